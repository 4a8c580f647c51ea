"""Methods that ignore the structure, the features, or both."""
