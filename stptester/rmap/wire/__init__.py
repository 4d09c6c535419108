"""RMAP packets as bytes. Only this package knows a byte offset."""
