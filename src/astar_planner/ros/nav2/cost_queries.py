"""The costmap and the robot's outline, as Nav2's other servers want to be told them."""

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, Pose
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN, Costs
from astar_planner.navigation.inbox import Region
from astar_planner.planning.planner import Planner
from astar_planner.sensing.transforms import Transform
from astar_planner.settings import Settings

CIRCLE_CORNERS = 16  # as in Nav2
OFF_MAP = -1
UNSAID = -1  # a mask's unknown


def outline_at(settings: Settings, pose: Pose) -> Points:
    """The robot's corners, padded as Nav2 pads them."""
    if settings.footprint:
        corners = settings.footprint + np.sign(settings.footprint) * settings.footprint_padding
    else:
        angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
        corners = settings.outer_radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return Transform.from_pose(*pose).apply(corners)


def raw_costs(planner: Planner) -> Costs:
    """The costmap, with Nav2's 255 in place of the price that the search puts on unknown cells."""
    return _with_unknown(planner, planner.costmap, planner.grid.data)


def costs_at(planner: Planner, points: Points) -> NDArray[np.int64]:
    """The raw cost under each of `(N, 2)` points, or OFF_MAP."""
    on_map, cells = _cells_under(planner.grid, points)
    costs = np.full(len(points), OFF_MAP)
    costs[on_map] = _with_unknown(planner, planner.costmap[cells], planner.grid.data[cells])
    return costs


def outline_cost(planner: Planner, pose: Pose) -> int:
    """The highest raw cost along the outline; lethal across an obstacle or the map's edge."""
    corners = outline_at(planner.settings, pose)
    edges = np.roll(corners, -1, axis=0) - corners
    steps = int(2 * np.hypot(*edges.T).max() / planner.grid.resolution) + 2
    along = corners + np.linspace(0, 1, steps)[:, None, None] * edges
    costs = costs_at(planner, along.reshape(-1, 2))
    return LETHAL if np.isin(costs, (LETHAL, OFF_MAP)).any() else int(costs.max())


def on_unknown(grid: Grid, points: Points) -> NDArray[np.intp]:
    """The indices of those of `(N, 2)` points that lie on unknown cells."""
    on_map, cells = _cells_under(grid, points)
    return np.flatnonzero(on_map)[grid.data[cells] < 0]


def values_at(mask: Grid, points: Points, beyond: int) -> NDArray[np.int64]:
    """The mask's value under each of `(N, 2)` points, or `beyond` past its edge."""
    on_mask, cells = _cells_under(mask, points)
    values = np.full(len(points), beyond)
    values[on_mask] = mask.data[cells]
    return values


def square_region(centre: Pose, side: float, *, outside: bool = False) -> Region:
    """What Nav2's clearing services mean by `reset_distance`."""
    return lambda points: (np.abs(points - centre[:2]).max(axis=1) <= side / 2) != outside


def _cells_under(grid: Grid, points: Points) -> tuple[NDArray[np.bool_], tuple[NDArray, NDArray]]:
    with np.errstate(invalid="ignore", over="ignore"):
        places = grid.to_cells(points)
    on_map = grid.holds(places)
    columns, rows = places[on_map].astype(np.intp).T
    return on_map, (rows, columns)


def _with_unknown(planner: Planner, costs: Costs, occupancy: NDArray[np.int8]) -> Costs:
    settings = planner.settings
    if not (settings.allow_unknown and settings.unknown_cost and planner.grid.has_unknown):
        return costs
    return np.where((occupancy < 0) & (costs < INSCRIBED), np.uint8(UNKNOWN), costs)
