"""One module per on-disk layout. Readers list files and parse cameras; they decode no image."""
