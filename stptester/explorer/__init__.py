"""Draws scenarios at random, and shrinks those that fail. It drives no bench: `session` does that."""
