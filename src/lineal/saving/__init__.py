"""Fits as files: the format, and its migrations."""
