"""Frames, files and lazy sources as blocks of columns. Knows nothing of formulas."""
