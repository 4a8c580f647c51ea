"""The folder that `softdhn profile` writes, and the `Project` that opens it.

A `Project` holds a ledger of decisions, a `folder` and a `model`. `job` is `softdhn.profile`, and
`run` takes what that was given into the project.
"""
