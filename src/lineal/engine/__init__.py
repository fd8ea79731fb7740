"""Passes over rows: blocks, the sums taken from them, and which rows and levels a model has."""
