"""The Mixture DHN where some hyperedges' topics are known."""
