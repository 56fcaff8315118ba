"""Segmentation networks and strict weight loading."""
