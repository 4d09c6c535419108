"""CTL on Kripke structures."""
