"""STP-ISS-13 as this project tests it. Nothing here does I/O or reads a clock."""
