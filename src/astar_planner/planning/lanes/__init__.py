"""Trips on two levels: a graph of lanes for the long way, and the grid for the rest."""
