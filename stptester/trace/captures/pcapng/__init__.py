"""Wireshark's capture format."""
