"""`pan`, the verifier that SPIN generates: building it, running it and reading its output."""
