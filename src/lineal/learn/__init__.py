"""Learning from a fit: `explain`, `check` and the lessons."""
