"""Tensor code: the hypergraph, layers, networks, losses and metrics. No Lightning, and no files."""
