"""Statistics that only a generalised linear model has. Most of them fit it again."""
