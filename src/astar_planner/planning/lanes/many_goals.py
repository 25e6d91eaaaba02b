"""Cost matrices and fields on lanes, as `plan` would give them. Cells go by flat index."""

import math
from itertools import chain

import numpy as np

from astar_planner.maps.grid import cells_at
from astar_planner.planning.budget import Budget, until_a_limit
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.lanes.choice import LaneChoice
from astar_planner.planning.lanes.network import LaneNetwork
from astar_planner.planning.lanes.stretches import PLANNED_TRESPASS, TIE, Stretch, Stretches
from astar_planner.planning.request import Pairs

AT_A_LIMIT = Stretch(cost=math.nan)


def lane_matrix(
    floor: Floor,
    network: LaneNetwork,
    pairs: Pairs,
    rows: Integers,
    starts: Integers,
    goals: Integers,
) -> Floats:
    """`[start, goal]`, with NaN where only a plan can tell."""
    stretches = Stretches(floor, network)
    firsts, lasts = [[AT_A_LIMIT]] * len(starts), [[AT_A_LIMIT]] * len(goals)
    for index, (row, cell) in enumerate(zip(rows, starts, strict=True)):
        with until_a_limit():
            firsts[index] = stretches.firsts(cell, pairs.starts[row], pairs.new_budget())
    for index, cell in enumerate(goals):
        with until_a_limit():
            lasts[index] = stretches.lasts(cell, pairs.new_budget())
    costs = LaneChoice(network).costs([*chain(*firsts)], [*chain(*lasts)])
    for axis, side in enumerate((firsts, lasts)):
        costs = np.minimum.reduceat(costs, np.cumsum([0, *map(len, side[:-1])]), axis=axis)

    longest = stretches.longest_direct(*([each[0] for each in side] for side in (firsts, lasts)))
    short = np.abs(floor.grid.centres(starts)[:, None] - floor.grid.centres(goals)) <= longest
    block = np.ix_(short.any(axis=1), short.any(axis=0))
    direct = np.full(costs.shape, math.inf)
    direct[block] = floor.dijkstra.between(starts[block[0][:, 0]], goals[block[1][0]], pairs)
    goes_directly = short & ~(direct > longest)
    costs[goes_directly] = direct[goes_directly]
    if network.binds:  # the two lane cells do not tell whether these ways trespass
        firsts_at, lasts_at = (cells_at(each, floor.grid.width) + 0.5 for each in (starts, goals))
        for row, column in np.argwhere(goes_directly & (longest < math.inf)):
            in_closed = firsts[row][0].in_closed or lasts[column][0].in_closed
            if in_closed or not floor.costmap.is_clear(
                tuple(firsts_at[row]), tuple(lasts_at[column])
            ):
                costs[row, column] = math.nan
    return costs


def lane_field(
    floor: Floor, network: LaneNetwork, pairs: Pairs, goals: Integers, direct: Floats
) -> Floats:
    """Each cell's cost, given the `direct` ones to `goals`, each in a component of its own."""
    owners = floor.dijkstra.owners(goals) if len(goals) > 1 else np.zeros(len(direct), np.int32)
    cells, stretches = network.cells, Stretches(floor, network)
    joins, to_join = _nearest_of(floor, cells, pairs.new_budget())
    if len(network.open_cells) < len(cells):
        on_lane = np.flatnonzero(joins != NONE)
        others = on_lane[~network.may_leave_by(joins[on_lane], to_join[on_lane])]
        open_joins, to_open = _nearest_of(floor, network.open_cells, pairs.new_budget())
        joins[others], to_join[others] = open_joins[others], to_open[others]
    costs, cells = direct.copy(), np.append(NONE, cells)
    for index, goal in enumerate(goals):
        lasts, floor_cells = (
            stretches.lasts(goal, pairs.new_budget()),
            np.flatnonzero(owners == index),
        )
        last, rows = lasts[0], cells.searchsorted(joins[floor_cells])
        lawful = stretches.lawful_shortcuts(cells, np.array([last.cell]))[rows, 0] & last.allowed
        longest = np.where(lawful, (to_join[floor_cells] + last.cost) * TIE, 0)
        far = direct[floor_cells] > np.maximum(longest, PLANNED_TRESPASS)
        if last.area != NONE:
            far &= network.samples.areas.at(floor_cells) != last.area
        onward = LaneChoice(network).between(cells, np.array([each.cell for each in lasts]))
        onward += [each.cost if each.allowed else math.inf for each in lasts]
        costs[floor_cells[far]] = to_join[floor_cells[far]] + onward.min(axis=1)[rows[far]]
    return costs


def _nearest_of(floor: Floor, cells: Integers, budget: Budget) -> tuple[Integers, Floats]:
    """The cheapest of some cells, and its cost, for every cell of the map at once."""
    if not len(cells):
        return np.full(floor.grid.data.size, NONE), np.full(floor.grid.data.size, math.inf)
    costs = floor.dijkstra.field(cells, budget)
    return np.append(cells, NONE)[floor.dijkstra.owners(cells)], costs
