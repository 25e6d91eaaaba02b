"""How an exact start or goal joins the grid, and where a blocked goal goes. Units are cells."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from astar_planner.maps.clearance import Point, is_clear
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.inflation import INSCRIBED, ROUNDING
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Components
from astar_planner.planning.heuristics import Cell

JOIN_REACH = 2.2  # takes in the centres of the eight cells around a point's own
USUAL_TRIES = 256  # places for a goal; so few are quick, and leave a partial route possible


class End(NamedTuple):
    """An exact point, and a passable cell whose centre it joins by a clear segment."""

    point: Point
    cell: Cell


def centre(cell: Cell) -> Point:
    return cell[0] + 0.5, cell[1] + 0.5


def joins(costmap: Costmap, point: Point) -> list[End]:
    """The ways for a point to join a centre, nearest first. A point that is too near has none.

    That is its own cell if possible. Otherwise it may lie between two components.
    """
    cost, radius = costmap.cost, costmap.radius
    own = int(point[0]), int(point[1])
    if cost[own[::-1]] < INSCRIBED and is_clear(cost, point, centre(own), radius):
        return [End(point, own)]
    if not is_clear(cost, point, point, radius):
        return []
    reach = JOIN_REACH + radius
    window = Window.around(point, reach, cost.shape)
    cells = np.argwhere(cost[window] < INSCRIBED)[:, ::-1] + window.corner
    ends: list[End] = []
    for cell in _nearest_first(cells, point, -1, reach):
        if ends and math.dist(point, centre(cell)) > JOIN_REACH:
            break
        if is_clear(cost, point, centre(cell), radius):
            ends.append(End(point, cell))
    return ends


def moved_goal(
    costmap: Costmap,
    components: Components,
    label: int,
    goal: Point,
    tolerance: float,
    budget: Budget,
) -> End | None:
    """The nearest place within `tolerance` in a component, with a cell to spare if one has it."""
    cost, radius = costmap.cost, costmap.radius
    fallback = None
    candidates = _outwards(costmap, components, label, goal, tolerance + JOIN_REACH)
    for tried, cell in enumerate(candidates):
        if tried >= USUAL_TRIES:
            budget.check()
        place = centre(cell)
        distance = math.dist(place, goal)
        if distance <= tolerance + ROUNDING:
            if is_clear(cost, place, place, radius + 1):
                return End(place, cell)
            fallback = fallback or End(place, cell)
        elif fallback:
            break
        else:  # no centre is near enough, but a point on the way to one may be
            share = tolerance / distance
            edge = goal[0] + share * (place[0] - goal[0]), goal[1] + share * (place[1] - goal[1])
            if is_clear(cost, edge, place, radius):
                return End(edge, cell)
    return fallback


def nearest_reachable(components: Components, label: int, point: Point) -> End:
    """The centre in a component that is nearest to a point, which may be off the map."""
    cells = components.nearest_in_runs(label, point)
    column, row = cells[np.hypot(*(cells + 0.5 - point).T).argmin()].tolist()
    return End(centre((column, row)), (column, row))


def _outwards(
    costmap: Costmap, components: Components, label: int, point: Point, reach: float
) -> Iterator[Cell]:
    """A component's cells within `reach`, nearest first, in rings so that near finds are quick."""
    inner, outer = -1.0, 16.0
    reach = min(reach, math.hypot(*costmap.cost.shape))
    while inner < reach:
        outer = min(outer, reach)
        cells = components.cells(
            label, costmap.cost, Window.around(point, outer, costmap.cost.shape)
        )
        yield from _nearest_first(cells, point, inner, outer)
        inner, outer = outer, 2 * outer


def _nearest_first(cells: np.ndarray, point: Point, inner: float, outer: float) -> Iterator[Cell]:
    distances = np.hypot(*(cells + 0.5 - point).T)
    ring = np.flatnonzero((distances > inner) & (distances <= outer))
    for index in ring[distances[ring].argsort(kind="stable")]:
        yield int(cells[index, 0]), int(cells[index, 1])
