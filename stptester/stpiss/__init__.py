"""STP-ISS-13 as this project tests it."""
