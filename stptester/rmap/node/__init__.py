"""The reference behaviour of an RMAP target. Nothing here does I/O or reads a clock."""
