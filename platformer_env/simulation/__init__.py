"""The simulation, traced through `compiler.language`. `tick.py` has the top-level logic."""
