"""Statistics of a fitted model, a module a subject. Results are data; nothing here prints."""
