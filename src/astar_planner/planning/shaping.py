"""From a route of cells to poses. Points are complex, column + row j, in cells."""

import cmath
from collections.abc import Sequence

import numpy as np

from astar_planner.maps.clearance import keeps_clearance
from astar_planner.maps.geometry import ComplexPoints, as_complex
from astar_planner.maps.grid import Cells, Grid, Point, Points
from astar_planner.maps.inflation import Costs
from astar_planner.planning.curves import curved
from astar_planner.planning.smoothing import (
    LONGEST_CUT,
    LONGEST_STEP,
    Terrain,
    measure,
    round_corners,
    straighten,
)

SAME_PLACE = 1e-6  # cells
LONGEST_SKIP = 2.5**0.5  # cells; enough to skip any centre at which a path would turn back
MOST_ADDED_COST = 1.018  # the promise is 2 %


def centres_between(start: Point, cells: Cells, goal: Point) -> ComplexPoints:
    """The start, the centres of `cells`, and the goal, with no point repeated."""
    points = np.empty((len(cells) + 2, 2))
    points[0], points[-1] = start, goal
    np.add(cells, 0.5, out=points[1:-1])
    path = as_complex(points)
    if abs(path[0] - path[-1]) < SAME_PLACE:
        return path[-1:]
    if abs(path[0] - path[1]) < SAME_PLACE:
        path[1] = path[0]
        path = path[1:]
    if abs(path[-1] - path[-2]) < SAME_PLACE:
        path[-2] = path[-1]
        path = path[:-1]
    return path


def shaped(
    terrain: Terrain,
    radius: float,
    resolution: float,
    route: ComplexPoints,
    cost: float,
    smooth: bool,
) -> ComplexPoints:
    """Points about a cell apart along `route`, whose cells cost `cost`."""
    # An end deep in a slot is far from its centre, and is reached by a straight line of its own.
    if len(route) > 1 and abs(route.item(0) - route.item(1)) > LONGEST_SKIP:
        lead_in = round_corners(terrain, route[:2], 0.0)
        return np.append(lead_in[:-1], shaped(terrain, radius, resolution, route[1:], cost, smooth))
    if len(route) > 1 and abs(route.item(-1) - route.item(-2)) > LONGEST_SKIP:
        lead_out = round_corners(terrain, route[-2:], 0.0)
        return np.append(
            shaped(terrain, radius, resolution, route[:-1], cost, smooth), lead_out[1:]
        )
    return (
        _smoothed(terrain, radius, resolution, route, cost) if smooth and len(route) > 1 else route
    )


def _smoothed(
    terrain: Terrain, radius: float, resolution: float, route: ComplexPoints, cost: float
) -> ComplexPoints:
    route = _tidy_ends(terrain.cost, radius, route, LONGEST_SKIP)
    corners, most_cost = straighten(terrain, route), cost * MOST_ADDED_COST

    def polygon() -> ComplexPoints:
        path = round_corners(terrain, corners, LONGEST_CUT)
        return _tidy_ends(terrain.cost, radius, path, LONGEST_STEP)

    if len(corners) > 2:
        # Skipping as far as possible leaves bends on open floor, past the obstacle that caused
        # them. Seen from the goal, each can be skipped.
        backwards = round_corners(terrain, corners, 0.0)[::-1].copy()
        corners = straighten(terrain, backwards)[::-1].copy()
    if len(corners) > 2:
        ends = np.array([0, len(corners) - 1])
        curve = curved(terrain, radius, resolution, corners, ends, most_cost, polygon)
        if curve is not None:
            return _tidy_ends(terrain.cost, radius, curve, 0.0)
    # No shortcut adds cost, but on a trip of a few cells the exact ends can outweigh the route.
    path = polygon()
    return path if measure(terrain, path)[0][1:-1].sum() <= most_cost else route


def _tidy_ends(cost: Costs, radius: float, path: ComplexPoints, reach: float) -> ComplexPoints:
    """Let each exact end skip ahead within `reach`: the point beside it often lies behind it."""
    for _ in ("start", "goal"):
        while len(path) > 2:
            end, beside, following = path[:3].tolist()
            near = abs(following - end) <= reach
            hooks = ((beside - end).conjugate() * (following - beside)).real < 0
            ends = (end.real, end.imag), (following.real, following.imag)
            if not (near or hooks) or not keeps_clearance(cost, *ends, radius):
                break
            if not near:
                path[1] = (end + following) / 2
                break
            path = path[1:]
            path[0] = end
        path = path[::-1]
    return path


def poses_along(
    grid: Grid,
    path: ComplexPoints,
    start: Sequence[float],
    goal: Sequence[float],
    goal_offset: float,
) -> Points:
    """`(N, 3)` poses in the map's frame that head along `path`.

    The ends are as given, not as rounded on the way through cells. `goal` may be empty.
    """
    poses = np.empty((len(path), 3))
    poses[:, :2] = grid.to_world(path.view(np.float64).reshape(-1, 2))
    steps = (path[1:] - path[:-1]) * cmath.rect(1, grid.origin[2])
    poses[:-1, 2] = np.arctan2(steps.imag, steps.real)
    poses[-1, 2] = poses[-2, 2] if len(path) > 1 else (*start, 0.0)[2]
    poses[0, :2] = start[:2]
    given = slice(2 if goal_offset else 0, len(goal))
    poses[-1, given] = goal[given]
    return poses
