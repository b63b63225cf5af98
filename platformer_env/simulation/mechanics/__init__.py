"""One module per game mechanic. `simulation.tick` calls them in order."""
