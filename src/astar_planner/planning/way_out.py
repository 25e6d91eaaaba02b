"""The way out for a robot parked too near an obstacle. Units are cells.

Where no straight line will do, it is the planner in miniature: a window around the robot is
inflated by the little clearance that the robot has, less a cell, and searched for the nearest
cell that is passable on the real costmap.
"""

import math
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex, path_length, points_along
from astar_planner.maps.clearance import clearance, keeps_clearance
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Cells, Point, cells_at
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN, Inflation, Pause, no_pause
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.search import Search
from astar_planner.planning.joins import End, centre
from astar_planner.planning.nearby import NUDGE, Wanted, outwards
from astar_planner.planning.shaping.path import centres_between
from astar_planner.planning.shaping.straightening import (
    LONGEST_STEP,
    Terrain,
    round_corners,
    straighten,
)
from astar_planner.settings import Settings

Mask = NDArray[np.bool_]

SHORTEST = Settings(cost_travel_multiplier=0)
LAST_STRETCH = 1.5  # the nearest passable centre may lie this far beyond where the robot is clear
STRAIGHT_TRIES = 32
RAGGED = 0.05  # clearance that a robot may lose in passing a corner, and still be moving away


def is_occupied(world: LayeredMap, point: Point) -> bool:
    return bool(world.occupied(Window.at(point)).all())


def in_keepout(world: LayeredMap, point: Point) -> bool:
    return bool(world.kept_out(Window.at(point)).all())


def way_out(
    costmap: Costmap, start: Point, tolerance: float, budget: Budget, wanted: Wanted | None = None
) -> tuple[ComplexPoints, End] | None:
    """The shortest way from a cell that is not occupied to a passable centre, and that centre.

    A way to `wanted` cells passes nearer floor by, so it must not squeeze through a gap.
    """
    limit = _longest_way(costmap, start, tolerance)
    reach = min(limit, costmap.radius + 8)
    while True:
        surroundings = _Surroundings(costmap, start, reach + LAST_STRETCH, budget.spend)
        path = surroundings.shortest_way(budget.time_only(), wanted)
        if path is not None and _is_out_within(costmap, path, reach):
            outside = costmap.cost[path.imag.astype(int), path.real.astype(int)] < LETHAL
            if wanted and outside.sum() > costmap.radius + tolerance + 2 * LAST_STRETCH:
                return None
            cell = int(path[-1].real), int(path[-1].imag)
            return path, End(centre(cell), cell)
        if reach >= limit or (path is None and surroundings.shut_in):
            return None
        budget.check()
        reach = min(2 * reach, limit)


def is_way_out(world: LayeredMap, points: Points, tolerance: float, slack: float) -> bool:
    """Whether `(N, 2)` points keep the rules of a way out, give or take `slack`."""
    start = float(points[0, 0]), float(points[0, 1])
    length = path_length(as_complex(points))
    # The last segment may end up to a step beyond where the floor begins.
    if length > _longest_way(world, start, tolerance) + LAST_STRETCH + LONGEST_STEP:
        return False
    surroundings = _Surroundings(world, start, length)
    local = (points - surroundings.corner).tolist()
    return not is_occupied(world, start) and all(
        surroundings.allows((ax, ay), (bx, by), slack) for (ax, ay), (bx, by) in pairwise(local)
    )


def _longest_way(world: LayeredMap, start: Point, tolerance: float) -> float:
    return math.inf if in_keepout(world, start) else max(world.radius + tolerance, NUDGE)


def _is_out_within(costmap: Costmap, path: ComplexPoints, limit: float) -> bool:
    """Whether the robot is clear after `limit` along `path`, and then nearly at its end."""
    place = complex(points_along(path, limit))
    point = place.real, place.imag
    return path_length(path) <= limit + LAST_STRETCH and costmap.is_clear(point, point)


class _Surroundings:
    """What a way out must avoid within `reach` of the start. Points count from `corner`."""

    def __init__(self, world: LayeredMap, start: Point, reach: float, pause: Pause = no_pause):
        self._world, self._reach, self._pause = world, reach, pause
        self._window = window = Window.around(start, reach + world.radius + 1, world.cost.shape)
        self.corner = window.corner
        self.shut_in = False  # whether a search has shown that a larger window would not help
        self._start = x, y = start[0] - self.corner[0], start[1] - self.corner[1]
        solid = world.occupied(window)
        self._walls = solid * np.uint8(LETHAL)
        self._radius = max(clearance(self._walls, x, y, x, y, world.radius + 1) - 1, 0.0)
        self._from_edge = min(world.edge_distance(start) - 1, world.radius)
        pause(window.area)

        # A robot may leave the zone or the unknown ground that it stands in, but enter no other.
        zones = self._less_own_patch(world.kept_out(window) & ~solid)
        unknown = self._less_own_patch(world.cost[window] == UNKNOWN)
        under = Window.around(self._start, world.radius, unknown.shape)
        if unknown[under].any():
            rows, columns = np.ogrid[under.rows, under.columns]
            dx, dy = (abs(columns + 0.5 - x) - 0.5).clip(0), (abs(rows + 0.5 - y) - 0.5).clip(0)
            unknown[under] &= dx**2 >= world.radius**2 - dy**2
        self._closed = (zones | unknown) * np.uint8(LETHAL)
        pause(window.area)

    def _less_own_patch(self, cells: Mask) -> Mask:
        column, row = int(self._start[0]), int(self._start[1])
        if cells[row, column]:
            patches = Components((~cells).view(np.uint8), blocked=1)
            patches.erase(patches.label((column, row)), cells)
            self._pause(cells.size)
        return cells

    def allows(self, a: Point, b: Point, slack: float = 0.0) -> bool:
        self._pause(int((math.dist(a, b) + 2 * self._radius) * (2 * self._radius + 1)))
        share = NUDGE / max(math.dist(a, b), NUDGE)
        a = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])
        return (
            self._world.edge_distance(self._in_map_cells(b)) >= self._from_edge - slack
            and keeps_clearance(self._walls, a, b, self._radius - slack)
            and keeps_clearance(self._closed, a, b, 0)
        )

    def shortest_way(self, budget: Budget, wanted: Wanted | None) -> ComplexPoints | None:
        """Points on the map about a cell apart, from the start to a passable centre."""
        exits = outwards(
            self._world.cost, self._in_map_cells(self._start), self._reach, budget, wanted
        )
        nearest = [
            centre((column - self.corner[0], row - self.corner[1]))
            for column, row in islice(exits, STRAIGHT_TRIES)
        ]
        ends = (end for end in nearest if self.allows(self._start, end))
        straight = next((end for end in ends if not wanted or self._leads_away(end)), None)
        ways = [np.array([complex(*self._start), complex(*straight)])] if straight else []

        # Only a robot that stands in a zone or on unknown ground may wind its way to other floor.
        may_wind = (
            not wanted or self._world.cost[Window.at(self._in_map_cells(self._start))] >= LETHAL
        )
        if may_wind and (not straight or straight != nearest[0]):
            ways += self._searched_ways(budget, wanted)
        if not ways:
            return None
        anywhere = Terrain(self._walls, self._walls, 0.0)  # with no curves to fit, it is not read
        return round_corners(anywhere, min(ways, key=path_length), 0.0) + complex(*self.corner)

    def _leads_away(self, end: Point) -> bool:
        """Whether the robot gains room toward a centre, or toward its own place in that cell."""
        x, y = self._start
        return self._gains_room(end) or self._gains_room((int(end[0]) + x % 1, int(end[1]) + y % 1))

    def _gains_room(self, end: Point) -> bool:
        """Whether the straight way to `end` never gives up room that it had."""
        radius, steps = self._world.radius, math.ceil(2 * math.dist(self._start, end)) + 1
        most = np.zeros(2)
        for x, y in np.linspace(self._start, end, steps).tolist():
            self._pause(int(8 * radius**2))
            on_map = self._in_map_cells((x, y))
            room = (
                clearance(self._walls, x, y, x, y, radius),
                clearance(self._world.cost, *on_map, *on_map, radius),
            )
            most = np.maximum(most, room)
            if (most - room).max() > RAGGED:
                return False
        return True

    def _searched_ways(self, budget: Budget, wanted: Wanted | None) -> list[ComplexPoints]:
        """The shortest way over the grid, if there is one."""
        cost, radius, from_edge = self._walls.copy(), self._radius, self._from_edge
        if wanted:  # with no room given up
            first, world = centre((int(self._start[0]), int(self._start[1]))), self._world
            radius = max(clearance(cost, *self._start, *first, world.radius), radius)
            from_edge = min(world.edge_distance(self._in_map_cells(first)), world.radius)
        Inflation(radius, max(cost.shape)).apply(cost, self._pause)
        self._world.block_edge(self._window, cost, from_edge)
        search = Search(np.maximum(cost, self._closed, out=cost), SHORTEST)
        self._pause(cost.size)
        search.flood(np.array([self._start], np.int64), budget)

        exits = _rim(self._world.cost[self._window] < INSCRIBED)
        if wanted:
            exits = wanted(exits + self.corner) - self.corner
        width = cost.shape[1]
        sides = np.s_[:width], np.s_[-width:], np.s_[::width], np.s_[width - 1 :: width]
        self.shut_in = self._window.area == self._world.cost.size or all(
            search.costs_so_far(side).max() < 0 for side in sides
        )
        by_grid = search.costs_so_far(exits[:, 1] * width + exits[:, 0])
        if not (by_grid >= 0).any():
            return []
        # A route over the grid is up to 8.3 % longer than its straightened self.
        close = exits[(by_grid >= 0) & (by_grid <= 1.083 * by_grid[by_grid >= 0].min())]
        cell: Cell = tuple(close[np.hypot(*(close + 0.5 - self._start).T).argmin()].tolist())
        route = centres_between(self._start, search.route_to(cell), centre(cell))
        return [self._taut(straighten(Terrain(search.cost, search.moves, 0.0), route, False))]

    def _taut(self, corners: ComplexPoints) -> ComplexPoints:
        """The start lies off the safe floor that `straighten` keeps to, so skip on from it here."""
        first = 1
        while first + 1 < len(corners) and self.allows(
            self._start, (corners[first + 1].real, corners[first + 1].imag)
        ):
            first += 1
        return np.append(corners[0], corners[first:])

    def _in_map_cells(self, point: Point) -> Point:
        return point[0] + self.corner[0], point[1] + self.corner[1]


def _rim(floor: Mask) -> Cells:
    """The cells of `floor` that have a neighbour off it."""
    across = floor[:, :-2] & floor[:, 1:-1] & floor[:, 2:]
    floor[1:-1, 1:-1] &= ~(across[:-2] & across[1:-1] & across[2:])
    return cells_at(np.flatnonzero(floor), floor.shape[1])
