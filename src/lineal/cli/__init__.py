"""The `lineal` command: arguments in, views out."""
