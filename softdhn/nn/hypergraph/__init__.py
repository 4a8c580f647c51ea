"""The directed hypergraph, its sparse operators, and the subgraph that some vertices can see."""
