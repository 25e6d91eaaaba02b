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
SLACK = 1e-5  # cells


def blocked_segments(
    costmap: Costmap, floor: Floor, poses: Points, way_out: int | None
) -> NDArray[np.intp]:
    """See `Planner.blocked_segments`."""
    grid, settings = costmap.layers.grid, costmap.layers.settings
    points, on_map = _on_grid(costmap, poses if len(poses) > 1 else poses.repeat(2, axis=0))
    if not len(points):
        return np.empty(0, np.intp)
    _, clear = measure(floor, as_path(points))
    doubtful = np.flatnonzero(~clear)
    needed = max(costmap.radius - SLACK, 1e-10)
    distances = clearances(costmap.cost, points[doubtful], points[doubtful + 1], needed)
    clear[doubtful] = distances >= needed
    clear &= on_map[:-1] & on_map[1:]

    opening = int(clear.argmax()) if clear.any() else len(clear)
    if way_out is not None:
        opening = min(opening, way_out)
    if opening and len(poses) > 1 and on_map[: opening + 1].all():
        tolerance = settings.tolerance / grid.resolution
        clear[:opening] = is_way_out(costmap, points[: opening + 1], tolerance, SLACK)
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
    return pulled, np.abs(points - pulled).max(axis=1) < SLACK
