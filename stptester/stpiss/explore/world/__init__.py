"""Two nodes and the link between them, as a state machine."""
