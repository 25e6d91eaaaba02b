"""Known ways into the goal, read off the landmark tables, that let a search end early.

A landmark behind the start gives the same estimate to every cell that lies beyond the start as
seen from it, whether toward the goal or not, and the search would try them all. But the table
also holds the best route from that landmark to the goal. Once the search touches this route at
a total cost that nothing in its queue can beat, the rest is known.
"""

import numpy as np
from numpy.typing import NDArray

from astar_planner.jit import kernel, prefetch
from astar_planner.maps.grid import Cells, cells_at
from astar_planner.planning.astar import COLUMN_STEP, FLAGS, ROW_STEP, UNIT, GridGraph, Rules
from astar_planner.planning.heuristics import Tables
from astar_planner.planning.moves import NO_MOVE

Integers = NDArray[np.int64]


class Approaches:
    """The approaches to one search's goal, each traced when the search first heads along it."""

    def __init__(self, graph: GridGraph, tables: Tables, rules: Rules) -> None:
        self._graph, self._tables, self._rules = graph, tables, rules
        self._traced: dict[int, tuple[Integers, Integers]] = {}

    def ending(self, scores: Integers, current: int, least_estimate: int) -> Cells | None:
        """The cells from one that the search has reached to the goal, if they end a best route."""
        top, bottom, goal, slack, _ = self._rules
        gaps = self._tables.costs[goal] - self._tables.costs[current]
        landmark = int(np.abs(gaps).argmax())
        if gaps[landmark] <= 0:
            return None  # a landmark beyond the goal leads the search there by itself
        if landmark not in self._traced:
            longest = least_estimate + least_estimate // 4
            self._traced[landmark] = _descend(self._graph, *self._tables, landmark, goal, longest)
        cells, remaining = self._traced[landmark]
        found = scores[cells]
        totals = np.where(found > bottom, top - (found & ~FLAGS) + remaining, 1 << 62)
        best = int(totals.argmin())
        if totals[best] > least_estimate * slack:
            return None
        return cells_at(cells[best::-1], self._graph.width)


@kernel
def _descend(
    graph: GridGraph, tables: NDArray[np.int32], unit: int, landmark: int, goal: int, longest: int
) -> tuple[Integers, Integers]:
    """Walk down a table from the goal: each cell, and its cost to the goal on today's map."""
    width, cost, moves, successors, steps = graph
    most = min(longest // UNIT + 2, len(cost))
    cells, remaining = np.empty(most, np.int64), np.empty(most, np.int64)
    cells[0], remaining[0], count, heading = goal, 0, 1, 0
    while count < most and remaining[count - 1] < longest:
        cell = cells[count - 1]
        legal = successors[NO_MOVE, moves[cell]]
        least_waste = 1 << 62
        # Straight on is tried first, and taken if it wastes nothing but the table's rounding.
        for move in (heading, 0, 1, 2, 3, 4, 5, 6, 7):
            stride = ROW_STEP[move] * width + COLUMN_STEP[move]
            if not legal >> move & 1:
                continue
            step = steps[move >> 2, cost[cell] + cost[cell + stride]]
            drop = (tables[cell, landmark] - tables[cell + stride, landmark]) * unit
            if drop > 0 and step - drop < least_waste:
                least_waste, heading = step - drop, move
                cells[count], remaining[count] = cell + stride, remaining[count - 1] + step
                if least_waste <= unit:
                    prefetch(tables, (cell + 8 * stride) * tables.shape[1])
                    break
        if least_waste == 1 << 62:
            break
        count += 1
    return cells[:count], remaining[:count]
