"""A specification and rows to a `Model`, the value that every statistic starts from."""
