"""RMAP traffic labelled as Kripke states, with one branch for each transaction."""
