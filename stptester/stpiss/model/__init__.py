"""The state space of the reference node."""
