"""Reads trace files, whole or damaged."""
