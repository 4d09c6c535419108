"""Driving a unit from Python: `connect`, and what the pytest fixture shares with it."""
