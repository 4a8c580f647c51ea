"""The datasets that have a name: published ones, and generated ones."""
