"""Traffic labelled as states, and the files that hold it."""
