"""From a route of cells to poses. Points are complex, column + row j, in cells."""

import math
from collections.abc import Sequence

import numpy as np

from astar_planner.base.geometry import ComplexPoints, Points, path_length
from astar_planner.base.jit import kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.clearance import clearance, needed_for
from astar_planner.maps.grid import Cells, Grid, Point
from astar_planner.maps.inflation import Costs
from astar_planner.planning.shaping.bending import curved
from astar_planner.planning.shaping.straightening import (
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

quick_length = kernel(path_length)  # numpy alone would take a twentieth of a plan's time


@kernel
def centres_between(start: Point, cells: Cells, goal: Point) -> ComplexPoints:
    """The start, the centres of `cells`, and the goal, with no point repeated."""
    path = np.empty(len(cells) + 2, np.complex128)
    first, last = complex(start[0], start[1]), complex(goal[0], goal[1])
    for i in range(len(cells)):
        path[i + 1] = complex(cells[i, 0] + 0.5, cells[i, 1] + 0.5)
    begin = int(length_of(first - path[1]) < SAME_PLACE)
    end = len(path) - (length_of(last - path[-2]) < SAME_PLACE)
    path[begin], path[end - 1] = first, last
    return path[end - 1 if length_of(last - first) < SAME_PLACE else begin : end]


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
    needed, most_cost = needed_for(radius), cost * MOST_ADDED_COST
    route = _tidy_ends(terrain.cost, needed, route, LONGEST_SKIP)
    corners = straighten(terrain, route, True)

    def polygon() -> ComplexPoints:
        path = round_corners(terrain, corners, LONGEST_CUT)
        return _tidy_ends(terrain.cost, needed, path, LONGEST_STEP)

    if len(corners) > 2:
        ends = np.array([0, len(corners) - 1])
        curve = curved(terrain, radius, resolution, corners, ends, most_cost, polygon)
        if curve is not None:
            return _tidy_ends(terrain.cost, needed, curve, 0.0)
    # No shortcut adds cost, but on a trip of a few cells the exact ends can outweigh the route.
    path = polygon()
    return path if measure(terrain, path)[0][1:-1].sum() <= most_cost else route


@kernel
def _tidy_ends(cost: Costs, needed: float, path: ComplexPoints, reach: float) -> ComplexPoints:
    """Let each exact end skip ahead within `reach`: the point beside it often lies behind it.

    Where the path hooks back to a point beyond `reach`, the hook is pulled straight.
    """
    first, last = 0, len(path) - 1
    for inward in (1, -1):
        while last - first > 1:
            at = first if inward > 0 else last
            end, beside, onward = path[at], path[at + inward], path[at + 2 * inward]
            near = length_of(onward - end) <= reach
            if not near and ((beside - end).conjugate() * (onward - beside)).real >= 0:
                break
            if clearance(cost, end.real, end.imag, onward.real, onward.imag, needed) < needed:
                break
            path[at + inward] = end if near else (end + onward) * 0.5
            if not near:
                break
            first, last = (first + 1, last) if inward > 0 else (first, last - 1)
    return path[first : last + 1]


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
    poses = _poses(path, grid.corner, grid.x_axis * grid.resolution, (*start, 0.0)[2])
    poses[0, 0], poses[0, 1] = start[:2]
    for axis in range(2 if goal_offset else 0, len(goal)):
        poses[-1, axis] = goal[axis]
    return poses


@kernel
def _poses(path: ComplexPoints, corner: complex, column: complex, yaw: float) -> Points:
    """`column` is the step from one to the next, in metres. A lone pose has `yaw`."""
    poses = np.empty((len(path), 3))
    for i in range(len(path)):
        if i + 1 < len(path):
            step = (path[i + 1] - path[i]) * column
            yaw = math.atan2(step.imag, step.real)
        place = corner + path[i] * column
        poses[i, 0], poses[i, 1], poses[i, 2] = place.real, place.imag, yaw
    return poses
