"""Promela export, running SPIN and reading its output."""
