"""CTL: formulas, and their labelling on traces and Kripke structures. Knows nothing of STP-ISS."""
