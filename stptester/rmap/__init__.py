"""RMAP targets (ECSS-E-ST-50-52C) as this project tests them."""
