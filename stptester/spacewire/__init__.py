"""The SpaceWire link itself: the encoding and data link layers of ECSS-E-ST-50-12C."""
