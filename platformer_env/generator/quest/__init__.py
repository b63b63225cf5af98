"""Quest generation: multi-room levels on a 2D grid, with keys, doors and the other mechanics."""
