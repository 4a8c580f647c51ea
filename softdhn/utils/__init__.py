"""Plumbing that knows nothing of hypergraphs: errors, files, text, the cache and progress."""
