"""Steps into edges and host orders, or into packets on an adapter."""
