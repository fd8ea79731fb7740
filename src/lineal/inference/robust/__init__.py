"""Sandwich covariances: White's, clustered and Newey-West."""
