"""A problem is one split of one dataset: one kind for each `learn_from`, and one for links."""
