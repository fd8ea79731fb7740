"""`explain` and `check` for fits with fixed effects or instruments."""
