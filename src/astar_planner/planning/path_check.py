"""Judge a path that already exists against a costmap."""

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.clearance import clearances
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Points
from astar_planner.planning.shaping import as_path
from astar_planner.planning.smoothing import Floor, measure
from astar_planner.planning.way_out import is_way_out

# Poses come back from metres, which at a UTM origin are rounded to about a nanometre.
FORGIVEN = 1e-5  # cells


def blocked_segments(
    costmap: Costmap, floor: Floor, poses: Points, way_out: int | None
) -> NDArray[np.intp]:
    """See `Planner.blocked_segments`."""
    grid, settings = costmap.layers.grid, costmap.layers.settings
    if not len(poses):
        return np.empty(0, np.intp)
    points, on_map = _on_grid(costmap, poses if len(poses) > 1 else poses.repeat(2, axis=0))
    _, clear = measure(floor, as_path(points))
    reaches_floor = int(clear.argmax()) if clear.any() else len(clear)
    doubtful = np.flatnonzero(~clear)
    needed = max(costmap.radius - FORGIVEN, 1e-10)
    distances = clearances(costmap.cost, points[doubtful], points[doubtful + 1], needed)
    clear[doubtful] = distances >= needed
    clear &= on_map[:-1] & on_map[1:]

    # A way out may be clear for a stretch, and then too near again before it reaches the floor.
    too_near = np.flatnonzero(~clear[: reaches_floor if way_out is None else way_out])
    if len(too_near) and (way_out or not clear[0]) and len(poses) > 1:
        opening = slice(too_near[-1] + 2)
        tolerance = settings.tolerance / grid.resolution
        if on_map[opening].all() and is_way_out(costmap, points[opening], tolerance, FORGIVEN):
            clear[too_near] = True
    return np.flatnonzero(~clear)


def path_cost(costmap: Costmap, floor: Floor, poses: Points) -> float:
    """See `Planner.path_cost`."""
    if len(poses) < 2:
        return 0.0
    costs, _ = measure(floor, as_path(_on_grid(costmap, poses)[0]))
    return float(costs.sum()) * costmap.layers.grid.resolution


def _on_grid(costmap: Costmap, poses: Points) -> tuple[Points, NDArray[np.bool_]]:
    """The poses in cells, pulled onto the grid for the kernels' sake, and which were on it."""
    grid = costmap.layers.grid
    with np.errstate(invalid="ignore", over="ignore"):
        points = grid.to_cells(poses[:, :2])
    # Unlike clip, these two also replace NaN.
    pulled = np.fmin(np.fmax(points, 0), (grid.width - 1e-9, grid.height - 1e-9))
    return pulled, np.abs(points - pulled).max(axis=1) < FORGIVEN
