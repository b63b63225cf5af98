"""Selection of a start and an exit for a map that marks none."""
