"""How an exact start or goal joins the grid, and where a blocked goal goes. Units are cells."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Point
from astar_planner.maps.inflation import INSCRIBED, ROUNDING
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.components import Components
from astar_planner.planning.nearby import Sight, Wanted, outwards

JOIN_REACH = 2.2  # takes in the centres of the eight cells around a point's own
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
    own = int(point[0]), int(point[1])
    if costmap.cost[own[::-1]] < INSCRIBED and costmap.is_clear(point, centre(own)):
        return [End(point, own)]
    if not _is_clear(costmap, point, point, budget):
        return []
    ends: list[End] = []
    for cell in outwards(costmap.cost, point, JOIN_REACH + costmap.radius + tolerance, budget):
        if ends and math.dist(point, centre(cell)) > JOIN_REACH:
            break
        if _is_clear(costmap, point, centre(cell), budget):
            ends.append(End(point, cell))
    return ends


def moved_goal(
    costmap: Costmap, reachable: Wanted, goal: Point, tolerance: float, budget: Budget
) -> End | None:
    """The nearest place within `tolerance` that is reachable, and in sight of the goal.

    It has a cell to spare, if any has.
    """
    sight = Sight(costmap, goal, tolerance, budget)

    def within(reach: float) -> Iterator[Cell]:
        return outwards(costmap.cost, goal, reach, budget, lambda c: sight.visible(reachable(c)))

    for cell in within(tolerance + ROUNDING):
        if _is_clear(costmap, centre(cell), centre(cell), budget, spare=1):
            return End(centre(cell), cell)
    places = [
        place
        for cell in islice(within(tolerance + JOIN_REACH), 8)
        for place in _toward(costmap, cell, goal, budget)
        if sight.shows(np.array([place.point]))
    ]
    best = min(places, key=lambda place: math.dist(place.point, goal), default=None)
    return best if best and math.dist(best.point, goal) <= tolerance + ROUNDING else None


def _is_clear(costmap: Costmap, a: Point, b: Point, budget: Budget, spare: float = 0.0) -> bool:
    budget.spend(int(4 * costmap.radius**2))
    return costmap.is_clear(a, b, spare)


def nearest_reachable(components: Components, label: int, point: Point) -> End:
    """The centre in a component that is nearest to a point, which may be off the map."""
    cells = components.nearest_in_runs(label, point)
    column, row = cells[np.hypot(*(cells + 0.5 - point).T).argmin()].tolist()
    return End(centre((column, row)), (column, row))


def _toward(costmap: Costmap, cell: Cell, goal: Point, budget: Budget) -> Iterator[End]:
    """Places that join a cell's centre, each as far toward the goal as bisection finds room.

    Besides the direct line it tries the two along the axes, which meet a straight wall squarely.
    """
    x, y = centre(cell)

    def joinable(point: Point) -> bool:
        return math.dist(point, (x, y)) <= LONGEST_JOIN and _is_clear(
            costmap, point, (x, y), budget
        )

    for good in filter(joinable, [(x, y), (goal[0], y), (x, goal[1])]):
        bad = goal
        while math.dist(good, bad) > HAIR:
            middle = (good[0] + bad[0]) / 2, (good[1] + bad[1]) / 2
            if joinable(middle) and costmap.is_clear(middle, middle, HAIR):
                good = middle
            else:
                bad = middle
        yield End(good, cell)
