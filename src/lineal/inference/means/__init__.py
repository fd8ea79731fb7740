"""The means of a factor's levels, and the differences between them."""
