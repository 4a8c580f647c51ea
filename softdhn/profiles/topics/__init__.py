"""The topic model: from labels and topic names to a histogram for everyone, and its error."""
