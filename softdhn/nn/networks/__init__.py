"""One network per file. Any subclass of `Network` here that has a `name` is found by that name."""
