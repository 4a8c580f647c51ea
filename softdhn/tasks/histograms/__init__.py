"""Predicting a histogram for every vertex."""
