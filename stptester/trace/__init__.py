"""The files that hold traces and captures."""
