"""Traffic in other programs' formats."""
