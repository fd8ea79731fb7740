"""Ways to understand a fit: `explain`, `check` and the lessons."""
