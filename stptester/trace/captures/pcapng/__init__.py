"""Wireshark's capture formats."""
