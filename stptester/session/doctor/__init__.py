"""`doctor`: finds adapters, and checks a bench before a run."""
