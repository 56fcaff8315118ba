"""Tables derived from records. No torch."""
