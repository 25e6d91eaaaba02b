"""Lay masks, each with an origin and resolution of its own, over a map: as walls, or as cost."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import kernel
from astar_planner.maps.grid import SLIVER, Grid
from astar_planner.maps.inflation import INSCRIBED, MAX_COST, Costs
from astar_planner.maps.layers import ExtraCost, Fence, Keepout, Layers, Overlay
from astar_planner.maps.zones import painted


def keepout_cells(layers: Layers) -> NDArray[np.int8] | None:
    """1 for each cell of the map that a keepout zone overlaps, else 0; None with no mask."""
    masks = (
        highest_over(each.mask, layers.grid, each.lowest_wall(layers.settings))
        for each in layers.of_kind(Keepout)
    )
    zones = painted(layers, lambda zone: zone.keepout)
    drawn = [] if zones is None else [zones.view(np.int8)]
    return _highest([np.sign(each, out=each) for each in masks] + drawn)


def cost_sources(layers: Layers) -> list[Overlay]:
    return [each for each in layers.overlays if isinstance(each, ExtraCost | Fence | Keepout)]


def extra_costs(layers: Layers) -> Costs | None:
    """The least that each cell of the map costs, or None if nothing adds to it."""
    grids = [each.grid for each in layers.of_kind(ExtraCost)]
    for keepout in layers.of_kind(Keepout):
        values = keepout.mask.data
        if ((values > 0) & (values < keepout.lowest_wall(layers.settings))).any():
            grids.append(keepout.mask)
    percents = (highest_over(grid, layers.grid, 1).view(np.uint8) for grid in grids)
    costs = [(each.astype(np.uint16) * MAX_COST // 100).astype(np.uint8) for each in percents]
    costs += [fence.outside.view(np.uint8) * np.uint8(INSCRIBED) for fence in layers.of_kind(Fence)]
    return _highest(costs)


def _highest(grids: list[NDArray[Any]]) -> NDArray[Any] | None:
    if not grids:
        return None
    highest = reduce(np.maximum, grids)
    highest.flags.writeable = False  # like a grid's data, so one compiled comparison serves
    return highest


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
