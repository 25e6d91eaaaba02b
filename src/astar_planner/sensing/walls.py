"""What the map says that a sensor should see.

Sensing works in metres in the grid's own frame: from its corner, along its rows and columns.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import helper, kernel, unsigned
from astar_planner.maps.grid import Grid
from astar_planner.settings import Settings

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

SAMPLED_CELLS, SAMPLED_WALLS = 400_000, 1000  # of each map, to tell whether two are one place
SHIFT = 2  # cells that a wall may move between two maps of one place


class Walls(NamedTuple):
    """The obstacles of a map."""

    data: NDArray[np.int8]
    cell: float  # m
    threshold: int
    unknown_blocks: bool

    @classmethod
    def of(cls, grid: Grid, settings: Settings) -> "Walls":
        return cls(
            grid.data, grid.resolution, settings.occupied_threshold, not settings.allow_unknown
        )


@helper
def is_near_a_wall(walls: Walls, place: complex, margin: float) -> bool:
    """Whether a place is off the grid, or within the margin of an obstacle's square."""
    data, cell, threshold, unknown_blocks = walls
    height, width = data.shape
    x, y, margin = place.real / cell, place.imag / cell, margin / cell
    if not (0 <= x < width and 0 <= y < height):
        return True
    # Most returns are on a wall, so the nearest rows come first.
    for step in range(2 * int(min(margin, height)) + 3):
        row = int(y) + outward(step)
        above = max(row - y, y - row - 1, 0.0)
        if above > margin or not 0 <= row < height:
            continue
        half_width = math.sqrt(margin * margin - above * above)
        for column in range(int(max(x - half_width, 0.0)), int(min(x + half_width, width - 1)) + 1):
            value = data[unsigned(row), unsigned(column)]
            if value >= threshold or (value < 0 and unknown_blocks):
                return True
    return False


@helper
def outward(step: int) -> int:
    """0, 1, -1, 2, -2 and so on."""
    return (step + 1) // 2 if step % 2 else -(step // 2)


@kernel
def wall_ranges(walls: Walls, origins: Points, directions: Points, reach: float) -> Floats:
    """How far each ray goes, to half a cell, until it is over an occupied cell; else infinity."""
    data, cell, threshold, _ = walls
    ranges = np.full(len(origins), np.inf)
    for ray in range(len(origins)):
        for step in range(int(min(2 * reach / cell, 2.0 * sum(data.shape)))):
            x = origins[ray, 0] / cell + directions[ray, 0] * step / 2
            y = origins[ray, 1] / cell + directions[ray, 1] * step / 2
            if (
                0 <= x < data.shape[1]
                and 0 <= y < data.shape[0]
                and data[int(y), int(x)] >= threshold
            ):
                ranges[ray] = step * cell / 2
                break
    return ranges


@kernel
def off_floor(walls: Walls, points: Points) -> int:
    """How many points lie on occupied or unknown cells."""
    (height, width), count = walls.data.shape, 0
    for index in range(len(points)):
        column = min(max(points[index, 0] / walls.cell, 0.0), width - 1.0)
        row = min(max(points[index, 1] / walls.cell, 0.0), height - 1.0)
        count += not 0 <= walls.data[int(row), int(column)] < walls.threshold
    return count


def same_place(old: Grid, new: Grid, threshold: int) -> bool:
    """Whether `new` is `old` grown or edited, and not, say, another floor.

    An edit adds walls or removes some. Another place does both, or changes most of them.
    """
    lost, gained = _contradicted(old, new, threshold), _contradicted(new, old, threshold)
    corners = new.to_cells(
        old.to_world([(0, 0), (old.width, 0), (0, old.height), old.data.shape[::-1]])
    )
    overlap = (corners.max(axis=0) > 0).all() and (
        corners.min(axis=0) < (new.width, new.height)
    ).all()
    return bool(overlap) and min(lost, gained) < 0.08 and max(lost, gained) < 0.6


def _contradicted(grid: Grid, other: Grid, threshold: int) -> float:
    """The share of the walls' faces in `grid` around which `other` shows only free floor."""
    stride = grid.data.size // SAMPLED_CELLS + 1
    while math.gcd(stride, grid.width) > 1:  # or whole columns would be missed
        stride += 1
    walls = np.flatnonzero(grid.data.ravel()[::stride] >= threshold) * stride
    walls = walls[:: len(walls) // SAMPLED_WALLS + 1]
    centres = np.column_stack(np.divmod(walls, grid.width)[::-1]) + 0.5
    faces = centres[_free_around(grid, centres, 1, threshold).any(axis=1)]
    there = other.to_cells(grid.to_world(faces))
    return float(
        _free_around(other, there, SHIFT, threshold).all(axis=1).sum() / max(len(faces), 1)
    )


def _free_around(grid: Grid, points: Points, reach: int, threshold: int) -> Flags:
    """For each column and row, which cells of the square around it are free floor."""
    offsets = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    cells = (points[:, None] + offsets).reshape(-1, 2)
    free = grid.holds(cells)
    values = grid.data[tuple(cells[free].astype(np.intp).T[::-1])]
    free[free] = (values >= 0) & (values < threshold)
    return free.reshape(len(points), len(offsets))
