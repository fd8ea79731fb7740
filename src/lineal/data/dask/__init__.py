"""Pieces of a table as Dask tasks."""
