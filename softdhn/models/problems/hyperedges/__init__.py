"""`learn_from: hyperedges`: the topics of some hyperedges are known."""
