"""Conformance tester for the STP-ISS-13 transport protocol on SpaceWire."""

__version__ = "0.1.0"
