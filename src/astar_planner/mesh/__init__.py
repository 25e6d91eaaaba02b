"""The navigation mesh: the floor as convex polygons, and exact shortest routes on them.

Building one needs the `mesh` extra: contourpy, shapely and pythoncdt.
"""
