"""The reference behaviour of an STP-ISS node. Nothing here does I/O or reads a clock."""
