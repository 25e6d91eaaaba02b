"""From a route of cells to poses, in one compiled call. Points are column + row j, in cells."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points
from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.grid import Cells, Point
from astar_planner.planning.grid.moves import route_cost
from astar_planner.planning.shaping.bending import curved
from astar_planner.planning.shaping.polygon import chained, polygon, tidy_ends
from astar_planner.planning.shaping.straightening import (
    Terrain,
    measure,
    round_corners,
    straighten,
)

SAME_PLACE = 1e-6  # cells
LONGEST_SKIP = 2.5**0.5  # cells; enough to skip any centre at which a path would turn back
MOST_ADDED_COST = 1.018  # the promise is 2 %
BOTH_WAYS: Any = np.True_  # numba would compile a kernel again for a plain constant

Given = tuple[float, ...]  # an end's x, y and yaw in the map's frame; NaN where the path decides


class Shaping(NamedTuple):
    """What all paths on one floor share."""

    terrain: Terrain
    step_costs: NDArray[np.float64]
    radius: float
    resolution: float
    smooth: bool
    corner: complex  # of the grid, in metres
    column: complex  # the step from one to the next, in metres


def given(pose: Sequence[float], moved: bool = False) -> Given:
    """Of an end that has `moved`, only the yaw still holds."""
    x, y, yaw = (*pose, math.nan, math.nan, math.nan)[:3]
    return (math.nan, math.nan, yaw) if moved else (x, y, yaw)


@kernel
def shaped(
    shaping: Shaping,
    way_out: ComplexPoints,
    start: Point,
    cells: Cells,
    goal: Point,
    first: Given,
    last: Given,
) -> tuple[Points, float, float]:
    """Poses about a cell apart along a route; their length, and the route's cost, in metres."""
    terrain, radius, resolution = shaping.terrain, shaping.radius, shaping.resolution
    cost = route_cost(terrain.cost, cells, shaping.step_costs)
    lead_in, path, lead_out = _with_leads(terrain, centres_between(start, cells, goal))
    if shaping.smooth and len(path) > 1:
        path, most_cost = (
            tidy_ends(terrain.cost, radius, path, LONGEST_SKIP),
            cost * MOST_ADDED_COST,
        )
        corners, ends = straighten(terrain, path, BOTH_WAYS), np.empty(2, np.int64)
        ends[0], ends[1], curve = 0, len(corners) - 1, path[:0]
        if len(corners) > 2:
            curve = curved(terrain, radius, resolution, corners, ends, most_cost)
        if len(curve):
            path = tidy_ends(terrain.cost, radius, curve, 0.0)
        else:
            path = _within(terrain, polygon(terrain, radius, corners), most_cost, path)
    path = chained(way_out[:-1], chained(lead_in, path, lead_out), path[:0])
    poses, length = poses_along(shaping, path, first, last)
    return poses, length, cost * resolution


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


@helper
def _with_leads(
    terrain: Terrain, route: ComplexPoints
) -> tuple[ComplexPoints, ComplexPoints, ComplexPoints]:
    """An end deep in a slot is far from its centre, and gets a straight line of its own."""
    lead_in = lead_out = route[:0]
    if len(route) > 1 and length_of(route[0] - route[1]) > LONGEST_SKIP:
        lead_in, route = round_corners(terrain, route[:2], 0.0)[:-1], route[1:]
    if len(route) > 1 and length_of(route[-1] - route[-2]) > LONGEST_SKIP:
        lead_out, route = round_corners(terrain, route[-2:], 0.0)[1:], route[:-1]
    return lead_in, route, lead_out


@helper
def _within(
    terrain: Terrain, path: ComplexPoints, most_cost: float, route: ComplexPoints
) -> ComplexPoints:
    """No shortcut adds cost, but on a trip of a few cells the exact ends can outweigh `route`."""
    for cost in measure(terrain, path)[0][1:-1]:
        most_cost -= cost
    return path if most_cost >= 0 else route


@kernel
def poses_along(
    shaping: Shaping, path: ComplexPoints, first: Given, last: Given
) -> tuple[Points, float]:
    """`(N, 3)` poses in the map's frame that head along `path`, and their length in metres.

    The ends are as given, not as rounded on the way through cells.
    """
    poses, length = np.empty((len(path), 3)), 0.0
    yaw = 0.0 if math.isnan(first[2]) else first[2]  # for a lone pose
    for i in range(len(path)):
        if i + 1 < len(path):
            step = (path[i + 1] - path[i]) * shaping.column
            yaw, length = math.atan2(step.imag, step.real), length + length_of(step)
        place = shaping.corner + path[i] * shaping.column
        poses[i, 0], poses[i, 1], poses[i, 2] = place.real, place.imag, yaw
    poses[0, 0], poses[0, 1] = first[0], first[1]
    for axis in range(3):
        if not math.isnan(last[axis]):
            poses[-1, axis] = last[axis]
    return poses, length
