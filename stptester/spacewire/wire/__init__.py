"""Characters as bits, and the limits that the standard sets."""
