"""Bench and scenario files, and the tester that runs them."""
