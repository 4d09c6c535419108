"""What `doctor` checks on an STP-ISS bench."""
