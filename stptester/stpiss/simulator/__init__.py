"""The simulated device, with its defects and oddities."""
