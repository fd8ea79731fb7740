"""Formula text to a tree to terms. Knows nothing of data."""
