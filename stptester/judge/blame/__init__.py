"""One defect, one failed rule: a failure that another broken rule explains counts under that rule."""
