"""STP-ISS traffic labelled as Kripke states."""
