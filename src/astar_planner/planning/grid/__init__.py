"""Least-cost routes over cells: A*, its landmark tables, and Dijkstra's search."""
