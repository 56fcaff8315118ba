"""RegConsist (Shrestha, Li and Košecká 2024): features that agree across overlapping views of one scene."""
