"""Losses between histograms, and the transport solvers behind them. Pure tensor code."""
