"""Records and the cache: content keys, atomic writes and claims. No torch."""
