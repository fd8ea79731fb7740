"""Expressions, transforms and contrasts: learned once from the data, replayed on any block."""
