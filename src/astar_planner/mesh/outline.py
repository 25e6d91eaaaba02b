"""Trace the floor on which a robot's circle fits, on a grid. Units are cells.

The outline is a contour of the squared distance to the nearest obstacle, sampled at the cells'
centres. Interpolating a squared distance between the corners of a unit square overrates it by at
most 1/2, so the contour at radius² + 1/2 is provably clear, along with all that it encloses.
"""

import math
from typing import Any

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from astar_planner.maps.inflation import LETHAL, MAX_COST, Costs, Inflation
from astar_planner.mesh.rings import Rings, check_outline_size

OVERRATED = 0.501  # a little over 1/2, so that no sample lies exactly on the contour
SMALL_RADIUS = 2.0  # below this, that margin would shut passages, so cells are cut in nine
BAND = 2.0  # distances are told apart this far on either side of the contour
DECAY = 0.4  # which spreads that band over the most values of a cost
OFF_MAP = 255
TILE = 128  # only the tiles that the outline crosses are traced


def traced(obstacles: NDArray[np.bool_], radius: float, may_overhang: bool) -> Rings:
    """The outline, about a point a cell. Unless the robot `may_overhang`, the edge is a wall."""
    fineness = 3 if radius < SMALL_RADIUS else 1
    if fineness > 1:
        obstacles = obstacles.repeat(fineness, axis=1).repeat(fineness, axis=0)
    level = (radius * fineness) ** 2 + OVERRATED
    codes, squared = _distances(obstacles, math.sqrt(level), may_overhang)
    inside = codes < np.count_nonzero(squared > level)
    changes = inside[1:] != inside[:-1], inside[:, 1:] != inside[:, :-1]
    check_outline_size(int(sum(map(np.count_nonzero, changes))))
    pieces = []
    for row in range(0, codes.shape[0] - 1, TILE):
        for column in range(0, codes.shape[1] - 1, TILE):
            tile = np.s_[row : row + TILE + 1, column : column + TILE + 1]
            if 0 < np.count_nonzero(inside[tile]) < inside[tile].size:
                pieces.append(_contours(squared[codes[tile]], level, column, row))
    lines = shapely.multilinestrings(np.concatenate(pieces)) if pieces else None
    rings = Rings.of_lines(shapely.get_parts(shapely.line_merge(lines, directed=True)))
    return rings._replace(points=(rings.points - (0.5 + 0.5j)) / fineness)


def framed(obstacles: NDArray[np.bool_], may_overhang: bool) -> Costs:
    """LETHAL or 0, with a cell more on each side, which stands for the map's edge."""
    return np.pad(obstacles, 1, constant_values=not may_overhang) * np.uint8(LETHAL)


def _distances(
    obstacles: NDArray[np.bool_], around: float, may_overhang: bool
) -> tuple[Costs, NDArray[np.float64]]:
    """A code for each cell of the map and a frame round it, and each code's least distance².

    The codes are an inflation's costs, so they fall as the distance grows.
    """
    near, far = max(around - BAND, 0.0), around + BAND
    codes = framed(obstacles, may_overhang)
    Inflation(near, max(codes.shape), far, DECAY).apply(codes)
    distances = np.minimum(near - np.log(np.arange(1, 257) / MAX_COST) / DECAY, far)
    squared = np.ceil(4 * distances**2 - 1e-6) / 4  # a distance is made of whole half cells
    squared[MAX_COST:] = 0
    if may_overhang:
        codes[[0, -1]] = codes[:, [0, -1]] = OFF_MAP
        squared[OFF_MAP] = -(far**2)  # which keeps the outline on the map
    return codes, squared


def _contours(values: NDArray[np.float64], level: float, column: int, row: int) -> NDArray:
    """Shapely lines with the higher values on their left."""
    tracer: Any = contourpy.contour_generator(z=values, line_type="ChunkCombinedOffset")
    (points,), (offsets,) = tracer.lines(level)
    # Rounded, so that a line ends exactly where the next tile's begins.
    points = (points + np.array([column, row])).round(6)
    lines = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return shapely.linestrings(points, indices=lines)
