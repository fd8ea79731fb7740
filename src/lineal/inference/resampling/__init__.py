"""Random draws from a fit: simulated responses and the bootstrap."""
