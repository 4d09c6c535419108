"""Kripke structures and formulas as Promela."""
