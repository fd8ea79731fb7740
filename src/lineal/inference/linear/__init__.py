"""What only least squares has: sums of squares, and tests of its assumptions."""
