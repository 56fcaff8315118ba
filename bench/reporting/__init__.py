"""Statistics, tables, plots and the HTML page, all derived from records. No torch."""
