"""The steps of RMAP scenarios, turned into traffic."""
