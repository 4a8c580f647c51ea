"""The topic model: from labels and topic names to a histogram for everyone, and its error.

A `Learner` picks one of the `estimators` and returns an `Estimate`. For topics it fits the `model`,
which some of the `labels` test, with the preset's settings or `tuned` ones. `questions` chooses
what to label next, and `discovery` proposes topics to someone who has none.
"""
