"""The folder that `softdhn profile` writes, and the `Project` that opens it."""
