"""Ordinary and weighted least squares."""
