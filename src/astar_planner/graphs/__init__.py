"""Directed graphs, their files and their router. Nothing here knows of grids."""
