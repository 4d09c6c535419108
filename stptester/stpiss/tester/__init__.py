"""The steps of STP-ISS scenarios, turned into traffic."""
