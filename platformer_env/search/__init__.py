"""State-space search over the simulation kernel. It requires no env, so batches can import it."""
