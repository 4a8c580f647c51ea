"""Learning from counts: a vertex's label is a few observations, such as its first ratings."""
