"""Reprojection, view overlap, regions and region matching, as pure functions."""
