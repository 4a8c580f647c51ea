"""Networks for ordinary graphs, whose nodes are hyperedges of one member."""
