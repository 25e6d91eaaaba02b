"""The way out for a robot parked too near an obstacle. Units are cells.

It is the planner in miniature: a window around the robot is inflated by the little clearance that
the robot has, less a cell, and searched for the nearest cell that is passable on the real costmap.
"""

import math

import numpy as np

from astar_planner.maps.clearance import Point, clearance, clearances
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Points
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN, Costs, Inflation
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import End, centre
from astar_planner.planning.search import Search
from astar_planner.planning.shaping import centres_between, polyline_length
from astar_planner.planning.smoothing import Floor, Path, round_corners, straighten
from astar_planner.settings import Settings

SHORTEST = Settings(cost_travel_multiplier=0)
HALF_DIAGONAL = math.sqrt(0.5)  # the floor begins up to this far before a passable centre


def is_occupied(costmap: Costmap, point: Point) -> bool:
    return bool(costmap.occupied(Window.around(point, -1, costmap.cost.shape)).all())


def way_out(
    costmap: Costmap, start: Point, tolerance: float, budget: Budget
) -> tuple[Path, End] | None:
    """The shortest way from a cell that is not occupied to a passable centre, and that centre."""
    limit = _longest_way(costmap, start, tolerance)
    reach = min(limit, 2 * costmap.radius + 8)
    while True:
        found = _way_out_within(costmap, start, reach, budget)
        if found and polyline_length(found[0]) <= reach:
            return found
        if reach >= limit:
            return None
        reach = limit if reach > max(costmap.cost.shape) else min(2 * reach, limit)


def is_way_out(costmap: Costmap, points: Points, tolerance: float, slack: float) -> bool:
    """Whether `(N, 2)` points keep the rules of a way out, give or take `slack`."""
    start = float(points[0, 0]), float(points[0, 1])
    length = float(np.hypot(*np.diff(points, axis=0).T).sum())
    # The last segment may end up to a step beyond where the floor begins.
    if length > _longest_way(costmap, start, tolerance) + 1.5:
        return False
    window, walls, radius = _surroundings(costmap, start, length)
    local = points - window.corner
    needed = max(radius - slack, slack)
    first = min(needed, clearance(walls, *local[0], *local[0], needed))  # a start may touch a wall
    kept = clearances(walls, local[:-1], local[1:], needed)
    return not is_occupied(costmap, start) and kept[0] >= first and bool((kept[1:] >= needed).all())


def _longest_way(costmap: Costmap, start: Point, tolerance: float) -> float:
    if costmap.kept_out(Window.around(start, -1, costmap.cost.shape)).all():
        return math.inf
    return costmap.radius + tolerance + HALF_DIAGONAL


def _surroundings(costmap: Costmap, start: Point, reach: float) -> tuple[Window, Costs, float]:
    """A window, the walls that a way out has in it, and the distance to keep from them."""
    shape = costmap.cost.shape
    window = Window.around(start, min(reach + costmap.radius + 1, max(shape)), shape)
    x, y = start[0] - window.corner[0], start[1] - window.corner[1]
    own = int(y), int(x)
    walls = costmap.occupied(window)

    # A robot may leave a zone or unknown ground that it stands in, but not enter one.
    zone = costmap.kept_out(window)
    if not zone[own]:
        walls |= zone
    unknown = costmap.cost[window] == UNKNOWN
    solid = walls * np.uint8(LETHAL)
    radius = max(clearance(solid, x, y, x, y, costmap.radius + 1) - 1, 0.0)
    if not unknown[own]:
        rows, columns = np.ogrid[: walls.shape[0], : walls.shape[1]]
        gaps = np.hypot((abs(columns + 0.5 - x) - 0.5).clip(0), (abs(rows + 0.5 - y) - 0.5).clip(0))
        solid[unknown & ~walls & (gaps >= costmap.radius)] = INSCRIBED
    return window, solid, radius


def _way_out_within(
    costmap: Costmap, start: Point, reach: float, budget: Budget
) -> tuple[Path, End] | None:
    window, cost, radius = _surroundings(costmap, start, reach)
    Inflation(radius, max(cost.shape)).apply(cost)
    left, low = window.corner
    search = Search(cost, SHORTEST)
    search.flood([(int(start[0]) - left, int(start[1]) - low)], budget)

    distances = search.costs_so_far()
    rows, columns = np.nonzero((distances >= 0) & (costmap.cost[window] < INSCRIBED))
    if not len(rows):
        return None
    # A route over the grid is up to 8 % longer than its straightened self, so compare those.
    floor = Floor(cost, search.moves, 0.0)
    by_grid = distances[rows, columns]
    straight = np.hypot(columns + left + 0.5 - start[0], rows + low + 0.5 - start[1])
    close = np.flatnonzero(by_grid <= 1.09 * by_grid.min())
    best = close[straight[close].argmin()]
    cell = int(columns[best]), int(rows[best])
    route = centres_between((start[0] - left, start[1] - low), search.route_to(cell), centre(cell))
    path = round_corners(floor, straighten(floor, route), 0.0) + complex(left, low)
    exit_cell = cell[0] + left, cell[1] + low
    return path, End(centre(exit_cell), exit_cell)
