"""CTL on recorded traces."""
