"""The covariance of the coefficients: classical, White's, clustered and Newey-West."""
