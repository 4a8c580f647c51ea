"""Plumbing that knows nothing of hypergraphs: errors, files, the cache and progress."""
