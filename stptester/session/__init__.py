"""Driving a device: the one `Session`, and the campaigns, check-ups and self-tests that use it."""
