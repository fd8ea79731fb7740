"""`lm` and the fit: a thin front that hands over to the modules below it."""
