"""Exact distances from a few outlying places, which bound the distance between any two points."""

import numpy as np

from astar_planner.mesh.polyanya import distances_from
from astar_planner.mesh.polygons import POLYGON, TAIL, Mesh, centres

MOST_LANDMARKS = 12
# Among scattered obstacles each corner sees far, so a landmark costs much and helps little.
MOST_CROSSINGS = 200  # of each polygon, for all landmarks together


def with_landmarks(mesh: Mesh) -> Mesh:
    """Each lies in the largest part of the mesh, as far as can be from those before it."""
    if not len(mesh.part):
        return mesh
    polygon_of = np.zeros(len(mesh.points), np.int64)
    polygon_of[mesh.edges[:, TAIL]] = mesh.edges[:, POLYGON]
    middles, polygon = centres(mesh), int(np.bincount(mesh.part).argmax())
    left, nearest = MOST_CROSSINGS * len(mesh.part), np.full(len(mesh.points), np.inf)
    tables = np.zeros((len(mesh.points), MOST_LANDMARKS), np.float32)
    for count in range(MOST_LANDMARKS):
        distances, crossed = distances_from(mesh, middles[polygon], polygon, left)
        if (left := left - crossed) < 0:
            return mesh._replace(landmarks=tables[:, :count].copy())
        tables[:, count] = np.where(np.isfinite(distances), distances, 0)
        nearest = np.minimum(nearest, tables[:, count])
        polygon = int(polygon_of[nearest.argmax()])
    return mesh._replace(landmarks=tables)
