"""Settings, the registry and errors. No torch."""
