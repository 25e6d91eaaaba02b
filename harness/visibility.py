"""Shortest any-angle paths the slow and obvious way: a visibility graph, tested by shapely."""

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

SLACK = 1e-9  # m; a line may graze the outline


def floor_of(mesh):
    """The union of a mesh's polygons."""
    vertices = mesh.vertices
    return shapely.union_all([shapely.Polygon(vertices[each]) for each in mesh.polygons])


def shortest_lengths(floor, places):
    """`[from, to]` between some places; infinite where the floor does not join them."""
    nodes = np.vstack([places, np.unique(shapely.get_coordinates(floor), axis=0)])
    one, other = np.triu_indices(len(nodes), 1)
    grown = floor.buffer(SLACK, join_style="mitre")
    shapely.prepare(grown)
    seen = shapely.covers(grown, shapely.linestrings(np.stack([nodes[one], nodes[other]], axis=1)))
    lengths = np.zeros((len(nodes), len(nodes)))
    # scipy takes a weight near zero for no edge, so each has a little added.
    lengths[one[seen], other[seen]] = np.hypot(*(nodes[one] - nodes[other])[seen].T).clip(2e-8)
    return dijkstra(lengths, directed=False, indices=range(len(places)))[:, : len(places)]


def obstacle_squares(grid, blocked):
    """The cells of a mask as one geometry, in the map's frame."""
    rows, columns = np.nonzero(blocked)
    cells = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
    return in_metres(grid, cells)


def in_metres(grid, geometry):
    x, y, yaw = grid.origin
    turn = grid.resolution * np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    return shapely.transform(geometry, lambda cells: cells @ turn + (x, y))
