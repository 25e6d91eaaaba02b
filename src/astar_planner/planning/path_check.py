"""Judge a path that already exists against a map and its overlays."""

import math
from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Points, as_complex
from astar_planner.maps.clearance import clear_segments
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import ROUNDING
from astar_planner.maps.layers import Layers
from astar_planner.maps.obstacles import LayeredMap, Obstacles
from astar_planner.planning.joins import centre
from astar_planner.planning.lanes.overlay import closed_stretches
from astar_planner.planning.poses.check import clear_moves
from astar_planner.planning.shaping.straightening import Terrain, measure
from astar_planner.planning.way_out import is_way_out

# Poses come back from metres, which at a UTM origin are rounded to about a nanometre.
POSE_SLACK = 1e-5  # cells


class PathChecker:
    """Checks paths as a `Planner` does, but inflates nothing, so a change takes little time."""

    def __init__(self, layers: Layers) -> None:
        self._map = Obstacles(layers)

    @property
    def layers(self) -> Layers:
        return self._map.layers

    def update(self, layers: Layers) -> None:
        if self._map.can_update(layers):
            self._map.update(layers)
        else:
            self._map = Obstacles(layers)

    def blocked_segments(self, poses: ArrayLike, way_out: int | None = None) -> NDArray[np.intp]:
        """See `Planner.blocked_segments`."""
        return blocked_segments(self._map, np.asarray(poses), way_out)


def blocked_segments(world: LayeredMap, poses: Points, way_out: int | None) -> NDArray[np.intp]:
    """See `Planner.blocked_segments`."""
    obstructed = obstructed_segments(world, poses, way_out)
    return reduce(np.union1d, closed_stretches(world.layers, poses).values(), obstructed)


def obstructed_segments(world: LayeredMap, poses: Points, way_out: int | None) -> NDArray[np.intp]:
    """Those that an obstacle blocks, as opposed to a closed lane."""
    grid, settings = world.layers.grid, world.layers.settings
    if not len(poses):
        return np.empty(0, np.intp)
    ends = poses if len(poses) > 1 else poses.repeat(2, axis=0)
    points, on_map = _on_grid(grid, ends)
    if settings.has_headings:
        return np.flatnonzero(
            ~(clear_moves(world, points, ends, way_out) & on_map[:-1] & on_map[1:])
        )
    clear = clear_segments(world.cost, points, max(world.radius - POSE_SLACK, 1e-10))
    inside = on_map
    if not settings.allow_unknown:
        x, y = points.T
        from_edge = np.minimum(np.minimum(x, grid.width - x), np.minimum(y, grid.height - y))
        inside = on_map & (from_edge >= world.radius - POSE_SLACK)
    clear &= inside[:-1] & inside[1:]

    if way_out is None:
        way_out = 0 if clear[0] else _first_on_floor(world, points, clear)
    # A way out may be clear for a stretch, and then too near again before it reaches the floor.
    too_near = np.flatnonzero(~clear[:way_out])
    if len(too_near) and len(poses) > 1:
        opening = slice(too_near[-1] + 2)
        tolerance = settings.tolerance / grid.resolution
        if on_map[opening].all() and is_way_out(world, points[opening], tolerance, POSE_SLACK):
            clear[too_near] = True
    return np.flatnonzero(~clear)


def path_cost(grid: Grid, terrain: Terrain, poses: Points) -> float:
    """See `Planner.path_cost`."""
    if len(poses) < 2:
        return 0.0
    costs, _ = measure(terrain, as_complex(_on_grid(grid, poses)[0]))
    return float(costs.sum()) * grid.resolution


def _first_on_floor(world: LayeredMap, points: Points, clear: NDArray[np.bool_]) -> int:
    """The first clear segment that starts between passable centres; else the count of them."""
    for index in np.flatnonzero(clear):
        columns, rows = (
            {math.floor(value - 0.5 + ROUNDING), math.ceil(value - 0.5 - ROUNDING)}
            for value in points[index]
        )
        around = map(centre, product(columns, rows))
        if all(world.is_clear(each, each) for each in around):
            return int(index)
    return len(clear)


def _on_grid(grid: Grid, poses: Points) -> tuple[Points, NDArray[np.bool_]]:
    """The poses in cells, pulled onto the grid for the kernels' sake, and which were on it."""
    if poses.ndim != 2 or poses.shape[1] not in (2, 3):
        raise ValueError(f"poses must be (N, 2) or (N, 3) numbers, not {poses.shape}")
    with np.errstate(invalid="ignore", over="ignore"):
        points = grid.to_cells(poses[:, :2])
    pulled = np.fmax(points, 0)  # unlike clip, fmax and fmin also replace NaN
    for axis, size in enumerate((grid.width, grid.height)):
        np.fmin(pulled[:, axis], size - 1e-9, out=pulled[:, axis])
    return pulled, np.maximum(*np.abs(points - pulled).T) < POSE_SLACK
