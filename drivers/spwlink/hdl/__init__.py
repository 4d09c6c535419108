"""The `hdl://` link: a design in an HDL simulator, on simulated time."""
