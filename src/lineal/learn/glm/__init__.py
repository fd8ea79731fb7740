"""`check` and `explain` for generalised linear models."""
