"""SSDTP2, the framing of the SpaceWire-to-GigabitEther bridge, over TCP or a serial port."""
