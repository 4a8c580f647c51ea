"""The directed hypergraph, its sparse operators, and the batches that networks read."""
