"""The directed hypergraph, its sparse operators, and the part that some vertices can see."""
