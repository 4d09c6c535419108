"""The simulated RMAP target, its defects and its odd variants."""
