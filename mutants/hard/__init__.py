"""Defects of the kinds that real firmware has, which no one-step mutant resembles."""
