"""Meshes to posed views: ray casting, lighting, view grids and the procedural apartment."""
