"""The numbers behind the plots. The modules above this package draw them."""
