"""Records a user's numpy-style function as a graph, and evaluates graphs on any backend."""
