"""Known ways into the goal, read off the landmark tables, that let a search end early.

A landmark behind the start gives the same estimate to every cell that lies beyond the start as
seen from it, whether toward the goal or not, and the search would try them all. But the table
also holds the best route from that landmark to the goal. Once the search touches this route at
a total cost that nothing in its queue can beat, the rest is known.
"""

import numpy as np

from astar_planner.base.jit import kernel, unsigned
from astar_planner.planning.grid.astar import FLAGS, UNIT, GridGraph, Rules, fetch_row
from astar_planner.planning.grid.moves import NO_MOVE
from astar_planner.planning.grid.tables import Integers, Tables, row_of

NONE = -1


class Approaches:
    """The approaches to one search's goal, each traced when the search first heads along it."""

    def __init__(self, graph: GridGraph, tables: Tables, rules: Rules) -> None:
        self._graph, self._tables, self._rules = graph, tables, rules
        self._traced: dict[int, tuple[Integers, Integers]] = {}

    def ending(self, scores: Integers, current: int, least_estimate: int) -> Integers | None:
        """Flat indices from a reached cell to the goal, if they end a best route."""
        top, bottom, goal, slack = self._rules[:4]
        if (landmark := _landmark_behind(self._tables, current, goal)) == NONE:
            return None
        if landmark not in self._traced:
            longest = least_estimate + least_estimate // 4
            self._traced[landmark] = _descend(self._graph, self._tables, landmark, goal, longest)
        cells, remaining = self._traced[landmark]
        met = _meeting(scores, top, bottom, cells, remaining, int(least_estimate * slack))
        return None if met == NONE else cells[met::-1]


def load_approaches(graph: GridGraph, tables: Tables, passable_cell: int) -> None:
    """Compile or load the kernels, which only a search with tables needs, before it runs."""
    _landmark_behind(tables, passable_cell, passable_cell)
    cells, remaining = _descend(graph, tables, 0, passable_cell, 0)
    _meeting(cells, 0, 0, cells[:0], remaining, 0)


@kernel
def _landmark_behind(tables: Tables, cell: int, goal: int) -> int:
    """The one with the best bound; NONE if it lies beyond the goal, and so leads there itself."""
    own, at_goal = row_of(tables.ranks, cell), row_of(tables.ranks, goal)
    best, widest = NONE, 0
    for landmark in range(tables.costs.shape[1]):
        gap = tables.costs[at_goal, landmark] - tables.costs[own, landmark]
        if abs(gap) > widest:
            best, widest = landmark if gap > 0 else NONE, abs(gap)
    return best


@kernel
def _descend(
    graph: GridGraph, tables: Tables, landmark: int, goal: int, longest: int
) -> tuple[Integers, Integers]:
    """Walk down a table from the goal: each cell, and its cost to the goal on today's map."""
    _, cost, moves, successors, strides, steps = graph
    costs, ranks, unit = tables
    most = min(longest // UNIT + 2, len(cost))
    cells, remaining = np.empty(most, np.int64), np.empty(most, np.int64)
    cells[0], remaining[0], count, heading = goal, 0, 1, 0
    while count < most and remaining[count - 1] < longest:
        cell = cells[count - 1]
        legal = successors[NO_MOVE, moves[unsigned(cell)]]
        own, least_waste = costs[unsigned(row_of(ranks, cell)), landmark], 1 << 62
        # Straight on is tried first, and taken if it wastes nothing but the table's rounding.
        for move in (heading, 0, 1, 2, 3, 4, 5, 6, 7):
            if not legal >> move & 1:
                continue
            stride = strides[move]
            step = steps[move >> 2, cost[unsigned(cell)] + cost[unsigned(cell + stride)]]
            drop = (own - costs[unsigned(row_of(ranks, cell + stride)), landmark]) * unit
            if drop > 0 and step - drop < least_waste:
                least_waste, heading = step - drop, move
                cells[count], remaining[count] = cell + stride, remaining[count - 1] + step
                if least_waste < unit:
                    fetch_row(graph, tables, cell, 6 * stride)
                    break
        if least_waste == 1 << 62:
            break
        count += 1
    return cells[:count], remaining[:count]


@kernel
def _meeting(
    scores: Integers, top: int, bottom: int, cells: Integers, remaining: Integers, allowed: int
) -> int:
    """The position of the cell by which the goal costs least, if that is `allowed`; else NONE."""
    best = NONE
    for position in range(len(cells)):
        score = scores[unsigned(cells[position])]
        total = top - (score & ~FLAGS) + remaining[position]
        if score > bottom and total <= allowed:
            best, allowed = position, total - 1
    return best
