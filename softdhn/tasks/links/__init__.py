"""Predicting the links between hyperedges."""
