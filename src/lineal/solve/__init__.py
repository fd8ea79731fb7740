"""Blocks to cross-products to a solution. Arrays only: knows nothing of names or frames."""
