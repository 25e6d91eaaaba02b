"""The way out for a robot parked too near an obstacle. Units are cells.

Where no straight line will do, it is the planner in miniature: a window around the robot is
inflated by the little clearance that the robot has, less a cell, and searched for the nearest
cell that is passable on the real costmap.
"""

import math
from itertools import pairwise

import numpy as np

from astar_planner.maps.clearance import clearance, is_clear
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Point, Points
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN, Inflation
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.maps.windows import Window
from astar_planner.planning.astar import UNIT
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import End, centre
from astar_planner.planning.search import Search
from astar_planner.planning.shaping import centres_between, polyline_length
from astar_planner.planning.smoothing import LONGEST_STEP, Floor, Path, round_corners, straighten
from astar_planner.settings import Settings

SHORTEST = Settings(cost_travel_multiplier=0)
LAST_STRETCH = 1.5  # the nearest passable centre may lie this far beyond where the robot is clear
STRAIGHT_TRIES = 32
NUDGE = 1e-4  # a start may touch a wall, so a way out is judged from this far along it


def is_occupied(costmap: LayeredMap, point: Point) -> bool:
    return bool(costmap.occupied(Window.at(point)).all())


def way_out(
    costmap: Costmap, start: Point, tolerance: float, budget: Budget
) -> tuple[Path, End] | None:
    """The shortest way from a cell that is not occupied to a passable centre, and that centre."""
    limit = _longest_way(costmap, start, tolerance)
    reach = min(limit, costmap.radius + 8)
    while True:
        surroundings = _Surroundings(costmap, start, reach + LAST_STRETCH)
        path = surroundings.shortest_way(budget.time_only())
        if path is not None and _is_out_within(costmap, path, reach):
            cell = int(path[-1].real), int(path[-1].imag)
            return path, End(centre(cell), cell)
        if reach >= limit or (path is None and surroundings.farthest < reach):
            return None
        budget.check()
        reach = min(2 * reach, limit)


def is_way_out(costmap: LayeredMap, points: Points, tolerance: float, slack: float) -> bool:
    """Whether `(N, 2)` points keep the rules of a way out, give or take `slack`."""
    start = float(points[0, 0]), float(points[0, 1])
    length = float(np.hypot(*np.diff(points, axis=0).T).sum())
    # The last segment may end up to a step beyond where the floor begins.
    if length > _longest_way(costmap, start, tolerance) + LAST_STRETCH + LONGEST_STEP:
        return False
    surroundings = _Surroundings(costmap, start, length)
    local = (points - surroundings.corner).tolist()
    return not is_occupied(costmap, start) and all(
        surroundings.allows((ax, ay), (bx, by), slack) for (ax, ay), (bx, by) in pairwise(local)
    )


def in_keepout(costmap: LayeredMap, point: Point) -> bool:
    return bool(costmap.kept_out(Window.at(point)).all())


def _longest_way(costmap: LayeredMap, start: Point, tolerance: float) -> float:
    return math.inf if in_keepout(costmap, start) else max(costmap.radius + tolerance, NUDGE)


def _is_out_within(costmap: Costmap, path: Path, limit: float) -> bool:
    """Whether the robot is clear after `limit` along `path`, and then nearly at its end."""
    along = np.append(0, np.abs(np.diff(path)).cumsum())
    point = float(np.interp(limit, along, path.real)), float(np.interp(limit, along, path.imag))
    return along[-1] <= limit + LAST_STRETCH and is_clear(
        costmap.cost, point, point, costmap.radius
    )


class _Surroundings:
    """What a way out must avoid within `reach` of the start. Points count from `corner`."""

    def __init__(self, costmap: LayeredMap, start: Point, reach: float) -> None:
        window = Window.around(start, reach + costmap.radius + 1, costmap.cost.shape)
        self.corner = window.corner
        self.farthest = math.inf  # that the robot can travel in here, once that is known
        self._start = x, y = start[0] - self.corner[0], start[1] - self.corner[1]
        self._floor = costmap.cost[window] < INSCRIBED
        self._walls = costmap.occupied(window) * np.uint8(LETHAL)
        self._radius = max(clearance(self._walls, x, y, x, y, costmap.radius + 1) - 1, 0.0)

        # A robot may leave a zone or unknown ground that it stands in, but not enter one.
        own = int(y), int(x)
        zone, unknown = costmap.kept_out(window), costmap.cost[window] == UNKNOWN
        rows, columns = np.ogrid[: zone.shape[0], : zone.shape[1]]
        dx, dy = (abs(columns + 0.5 - x) - 0.5).clip(0), (abs(rows + 0.5 - y) - 0.5).clip(0)
        beyond_robot = dx**2 + dy**2 >= costmap.radius**2
        closed = (zone & ~zone[own]) | (unknown & ~unknown[own] & beyond_robot)
        self._closed = closed * np.uint8(LETHAL)

    def allows(self, a: Point, b: Point, slack: float = 0.0) -> bool:
        share = NUDGE / max(math.dist(a, b), NUDGE)
        a = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])
        return is_clear(self._walls, a, b, self._radius - slack) and is_clear(self._closed, a, b, 0)

    def shortest_way(self, budget: Budget) -> Path | None:
        """Points on the map about a cell apart, from the start to a passable centre."""
        cost = self._walls.copy()
        Inflation(self._radius, max(cost.shape)).apply(cost)
        search = Search(np.maximum(cost, self._closed), SHORTEST)
        floor = Floor(search.cost, search.moves, 0.0)

        exits = np.argwhere(self._floor)[:, ::-1]
        distances = np.hypot(*(exits + 0.5 - self._start).T)
        nearest = [centre(cell) for cell in exits[distances.argsort()[:STRAIGHT_TRIES]].tolist()]
        straight = next((end for end in nearest if self.allows(self._start, end)), None)
        ways = [np.array([complex(*self._start), complex(*straight)])] if straight else []
        if not straight or straight != nearest[0]:
            search.flood(np.array([self._start], np.int64), budget)
            by_grid = search.costs_so_far().reshape(cost.shape)
            self.farthest = by_grid.max() / UNIT + 1
            by_grid = by_grid[self._floor]
            if (by_grid >= 0).any():
                # A route over the grid is up to 8.3 % longer than its straightened self.
                close = (by_grid >= 0) & (by_grid <= 1.083 * by_grid[by_grid >= 0].min())
                cell: Cell = tuple(exits[close][distances[close].argmin()].tolist())
                route = centres_between(self._start, search.route_to(cell), centre(cell))
                ways.append(self._taut(straighten(floor, route)))
        if not ways:
            return None
        return round_corners(floor, min(ways, key=polyline_length), 0.0) + complex(*self.corner)

    def _taut(self, corners: Path) -> Path:
        """The start lies off the safe floor that `straighten` keeps to, so skip on from it here."""
        first = 1
        while first + 1 < len(corners) and self.allows(
            self._start, (corners[first + 1].real, corners[first + 1].imag)
        ):
            first += 1
        return np.append(corners[0], corners[first:])
