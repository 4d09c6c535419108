"""Checks and a trace in, the result record out."""
