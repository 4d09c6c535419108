"""The tester's end of the bench: its link and the device's console."""
