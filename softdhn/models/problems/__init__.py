"""What is learned from: one split of one dataset, for each kind of thing that can be known."""
