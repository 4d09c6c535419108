"""Signals into the states of the link."""
