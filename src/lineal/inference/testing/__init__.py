"""Tests of hypotheses about the coefficients, and of what a fit assumes of its errors."""
