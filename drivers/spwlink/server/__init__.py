"""Serves a simulated far end on real time, as an SSDTP bridge with a console beside it."""

from spwlink.server.loop import Server

__all__ = ["Server"]
