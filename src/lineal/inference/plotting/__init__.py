"""The numbers behind the plots. `lineal.present.plots` draws them."""
