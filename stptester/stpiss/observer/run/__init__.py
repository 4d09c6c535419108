"""The layer of requests: in a run, the tester knows what it sent and what it asked for."""
