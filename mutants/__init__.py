"""Mutation testing: every one-step change of the reference device must fail the suite, or be equivalent."""
