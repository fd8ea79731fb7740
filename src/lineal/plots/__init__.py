"""Plots, a function each, which draw on the axes they are given. Importing one loads matplotlib."""
