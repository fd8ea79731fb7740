"""Views of results: R's text, tables, plots and the report. No arithmetic."""
