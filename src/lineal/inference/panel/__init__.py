"""What only fits with fixed effects or instruments have."""
