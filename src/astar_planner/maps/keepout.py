"""Lay a mask, with an origin and resolution of its own, over a map."""

import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import kernel
from astar_planner.maps.grid import Grid

SLIVER = 1e-6  # cells; a thinner overlap is rounding, as where both grids share their borders


def keepout_cells(mask: Grid, grid: Grid, threshold: int) -> NDArray[np.int8]:
    """1 for each cell of `grid` that a mask cell at or above `threshold` overlaps, else 0."""
    covered = highest_over(mask, grid, threshold)
    return np.sign(covered, out=covered)


def highest_over(mask: Grid, grid: Grid, threshold: int) -> NDArray[np.int8]:
    """For each cell of `grid`, the highest value from `threshold` up that overlaps it, else 0."""
    if mask.same_geometry(grid):
        return mask.data * (mask.data >= threshold)
    corner, along_row, along_column = grid.to_cells(mask.to_world([(0, 0), (1, 0), (0, 1)]))
    axes = np.array([corner, along_row - corner, along_column - corner])
    covered = np.zeros(grid.data.shape, np.int8)
    _cover(mask.data, threshold, axes, covered)
    return covered


@kernel
def _cover(mask: NDArray[np.int8], threshold: int, axes: Points, covered: NDArray[np.int8]) -> None:
    """Two squares overlap unless the direction of one of their sides separates them."""
    height, width = covered.shape
    ux, uy, vx, vy = axes[1, 0], axes[1, 1], axes[2, 0], axes[2, 1]
    half_box = (abs(ux) + abs(uy)) / 2
    side = math.hypot(ux, uy)
    apart = side * (side / 2 - SLIVER) + half_box
    for mask_row in range(mask.shape[0]):
        for mask_column in range(mask.shape[1]):
            value = mask[mask_row, mask_column]
            if value < threshold:
                continue
            x = axes[0, 0] + (mask_column + 0.5) * ux + (mask_row + 0.5) * vx
            y = axes[0, 1] + (mask_column + 0.5) * uy + (mask_row + 0.5) * vy
            extent = half_box - SLIVER
            for row in range(max(int(y - extent), 0), min(math.ceil(y + extent), height)):
                for column in range(max(int(x - extent), 0), min(math.ceil(x + extent), width)):
                    dx, dy = column + 0.5 - x, row + 0.5 - y
                    if abs(dx * ux + dy * uy) < apart and abs(dx * vx + dy * vy) < apart:
                        covered[row, column] = max(covered[row, column], value)
