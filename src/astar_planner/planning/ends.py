"""How an exact start or goal joins the grid, and where a blocked goal goes. Units are cells."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from astar_planner.maps.clearance import is_clear
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Cells, Point
from astar_planner.maps.inflation import INSCRIBED, ROUNDING, Costs
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Components

JOIN_REACH = 2.2  # takes in the centres of the eight cells around a point's own
# Looking this far, or at this many cells, is too quick to be worth failing a time limit for.
USUAL_REACH, USUAL_TRIES = 64, 256
LONGEST_JOIN = 1.5  # from a moved goal to its centre, which keeps that a single step
HAIR = 1e-3  # what a goal at the very edge of the floor keeps in hand


class End(NamedTuple):
    """An exact point, and a passable cell whose centre it joins by a clear segment."""

    point: Point
    cell: Cell


def centre(cell: Cell) -> Point:
    return cell[0] + 0.5, cell[1] + 0.5


def joins(costmap: Costmap, point: Point, tolerance: float, budget: Budget) -> list[End]:
    """The ways for a point to join a centre, nearest first. A point that is too near has none.

    That is its own cell if possible. Otherwise it may lie between two components, or deep in a
    slot that holds the robot but no centre.
    """
    cost, radius = costmap.cost, costmap.radius
    own = int(point[0]), int(point[1])
    if cost[own[::-1]] < INSCRIBED and is_clear(cost, point, centre(own), radius):
        return [End(point, own)]
    if not is_clear(cost, point, point, radius):
        return []
    ends: list[End] = []
    for cell in _outwards(cost, point, JOIN_REACH + radius + tolerance, budget):
        if ends and math.dist(point, centre(cell)) > JOIN_REACH:
            break
        if is_clear(cost, point, centre(cell), radius):
            ends.append(End(point, cell))
    return ends


def moved_goal(
    costmap: Costmap,
    reachable: Callable[[Cells], Cells],
    goal: Point,
    tolerance: float,
    budget: Budget,
) -> End | None:
    """The nearest reachable place within `tolerance`, with a cell to spare if one has it."""
    for cell in _outwards(costmap.cost, goal, tolerance + ROUNDING, budget, reachable):
        if is_clear(costmap.cost, centre(cell), centre(cell), costmap.radius + 1):
            return End(centre(cell), cell)
    nearest = _outwards(costmap.cost, goal, tolerance + JOIN_REACH, budget, reachable)
    places = [place for cell in islice(nearest, 8) for place in _toward(costmap, cell, goal)]
    best = min(places, key=lambda place: math.dist(place.point, goal), default=None)
    return best if best and math.dist(best.point, goal) <= tolerance + ROUNDING else None


def nearest_reachable(components: Components, label: int, point: Point) -> End:
    """The centre in a component that is nearest to a point, which may be off the map."""
    cells = components.nearest_in_runs(label, point)
    column, row = cells[np.hypot(*(cells + 0.5 - point).T).argmin()].tolist()
    return End(centre((column, row)), (column, row))


def _toward(costmap: Costmap, cell: Cell, goal: Point) -> Iterator[End]:
    """Places that join a cell's centre, each as far toward the goal as bisection finds room.

    Besides the direct line it tries the two along the axes, which meet a straight wall squarely.
    """
    cost, radius, (x, y) = costmap.cost, costmap.radius, centre(cell)

    def joinable(point: Point) -> bool:
        return math.dist(point, (x, y)) <= LONGEST_JOIN and is_clear(cost, point, (x, y), radius)

    for good in filter(joinable, [(x, y), (goal[0], y), (x, goal[1])]):
        bad = goal
        while math.dist(good, bad) > HAIR:
            middle = (good[0] + bad[0]) / 2, (good[1] + bad[1]) / 2
            if joinable(middle) and is_clear(cost, middle, middle, radius + HAIR):
                good = middle
            else:
                bad = middle
        yield End(good, cell)


def _outwards(
    cost: Costs,
    point: Point,
    reach: float,
    budget: Budget,
    wanted: Callable[[Cells], Cells] = lambda cells: cells,
) -> Iterator[Cell]:
    """The passable cells within `reach`, nearest first, in rings so that near finds are quick."""
    inner, outer = -1.0, 16.0
    reach = min(reach, math.hypot(*cost.shape))
    while inner < reach:
        outer = min(outer, reach)
        if outer > USUAL_REACH:
            budget.check()
        window = Window.around(point, outer, cost.shape)
        cells = wanted(np.argwhere(cost[window] < INSCRIBED)[:, ::-1] + window.corner)
        distances = np.hypot(*(cells + 0.5 - point).T)
        ring = np.flatnonzero((distances > inner) & (distances <= outer))
        for tried, index in enumerate(ring[distances[ring].argsort(kind="stable")]):
            if tried >= USUAL_TRIES:
                budget.check()
            yield int(cells[index, 0]), int(cells[index, 1])
        inner, outer = outer, 1.5 * outer
