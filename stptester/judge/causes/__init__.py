"""Failures grouped by cause, from the results of a run alone."""
