"""`lm` and the fit: a thin front that hands over to the packages below it."""
