"""A user's own recording: finding its files, and reading them as people really save them."""
