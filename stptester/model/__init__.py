"""State-space exploration, Promela export and SPIN."""
