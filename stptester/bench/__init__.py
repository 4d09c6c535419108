"""Bench files and scenario files, and the simulated device behind `sim://`."""
