"""A formula and a source to a `Model`: the plain value that every statistic starts from."""
