"""Every report, made from the one result record."""
