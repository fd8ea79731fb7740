"""Generalised linear models, by reweighted passes of the fold that least squares makes once."""
