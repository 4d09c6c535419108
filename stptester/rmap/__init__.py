"""RMAP targets (ECSS-E-ST-50-52C) as this project tests them. We have not read the standard's own text."""
