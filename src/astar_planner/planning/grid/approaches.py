"""Known ways into the goal, read off the landmark tables, that let a search end early.

A landmark behind the start gives the same estimate to every cell that lies beyond the start as
seen from it, whether toward the goal or not, and the search would try them all. But the table
also holds the best route from that landmark to the goal. Once the search touches this route at
a total cost that nothing in its queue can beat, the rest is known.
"""

from typing import NamedTuple

import numpy as np

from astar_planner.base.jit import helper, kernel, prefetch, signed, unsigned
from astar_planner.maps.grid import Cells
from astar_planner.planning.grid.astar import (
    CURSOR,
    FLAGS,
    GridGraph,
    Heuristic,
    Queue,
    Rules,
    begin,
    expand,
    fetch_row,
    trace,
)
from astar_planner.planning.grid.moves import NO_MOVE
from astar_planner.planning.grid.tables import Integers, Tables, row_of

NONE = -1
FIRST_LOOK = 1024  # cells expanded before an approach is tried; the gaps then grow
EXPANDED, NEXT_LOOK = range(2)  # by position in `Approaches.state`


class Approaches(NamedTuple):
    """For each landmark, the cells from the goal toward it, and their costs to the goal."""

    cells: Integers
    remaining: Integers
    lengths: Integers  # 0 until the search heads along that approach
    state: Integers


def new_approaches(landmarks: int, longest: int) -> Approaches:
    cells, remaining = (np.empty((landmarks, longest), np.int64) for _ in range(2))
    return Approaches(cells, remaining, np.empty(landmarks, np.int64), np.empty(2, np.int64))


@kernel
def advance(
    graph: GridGraph,
    heuristic: Heuristic,
    queue: Queue,
    rules: Rules,
    scores: Integers,
    approaches: Approaches,
    seeds: int,
    batch: int,
    limit: int,
) -> tuple[int, bool, Cells]:
    """`expand`, with looks at the approaches. Given `seeds`, it first has a new search `begin`.

    Returns how many cells it expanded, whether the search is over, and if so any route.
    """
    lengths, state, total = approaches.lengths, approaches.state, 0
    if seeds:
        begin(queue, scores, rules.top, seeds)
        state[EXPANDED], state[NEXT_LOOK] = 0, FIRST_LOOK if len(heuristic.tables.costs) else limit
        for landmark in range(len(lengths)):
            lengths[landmark] = 0
    while True:
        wanted = min(batch - total, state[NEXT_LOOK] - state[EXPANDED])
        expanded, current = expand(graph, heuristic, queue, rules, scores, wanted, limit - total)
        total, state[EXPANDED] = total + expanded, state[EXPANDED] + expanded
        if current < 0 and rules.goal >= 0:
            ending = np.empty(1, np.int64)
            ending[0] = rules.goal
            break
        if current < 0 or total >= limit or state[EXPANDED] < state[NEXT_LOOK]:
            return total, current < 0, np.empty((0, 2), np.int64)
        state[NEXT_LOOK] = state[EXPANDED] + FIRST_LOOK + state[EXPANDED] // 3
        least = queue.state[CURSOR] << queue.shift
        ending = _ending(graph, heuristic.tables, rules, scores, approaches, current, least)
        if len(ending):
            break
    return total, True, trace(scores, rules.top, graph.width, ending)


@helper
def _ending(
    graph: GridGraph,
    tables: Tables,
    rules: Rules,
    scores: Integers,
    approaches: Approaches,
    current: int,
    least_estimate: int,
) -> Integers:
    """Flat indices from the goal back to a reached cell, if they end a best route; else none."""
    landmark = _landmark_behind(tables, current, rules.goal)
    if landmark == NONE:
        return approaches.cells[0, :0]
    cells, remaining = approaches.cells[landmark], approaches.remaining[landmark]
    if not approaches.lengths[landmark]:
        cells[0], remaining[0], longest = rules.goal, 0, least_estimate + least_estimate // 4
        length = _descend(graph, tables, scores, landmark, longest, cells, remaining)
        approaches.lengths[landmark] = length

    met, allowed = NONE, int(least_estimate * rules.slack)
    for position in range(approaches.lengths[landmark]):
        score = scores[unsigned(cells[position])]
        total = rules.top - (score & ~FLAGS) + remaining[position]
        if score > rules.bottom and total <= allowed:
            met, allowed = position, total - 1
    return cells[: met + 1]


@helper
def _landmark_behind(tables: Tables, cell: int, goal: int) -> int:
    """The one with the best bound; NONE if it lies beyond the goal, and so leads there itself."""
    own, at_goal = row_of(tables.ranks, cell), row_of(tables.ranks, goal)
    best, widest = NONE, 0
    for landmark in range(tables.costs.shape[1]):
        gap = tables.costs[at_goal, landmark] - tables.costs[own, landmark]
        if abs(gap) > widest:
            best, widest = landmark if gap > 0 else NONE, abs(gap)
    return best


@helper
def _descend(
    graph: GridGraph,
    tables: Tables,
    scores: Integers,
    landmark: int,
    longest: int,
    cells: Integers,
    remaining: Integers,
) -> int:
    """Walk down a table from `cells[0]`, at the costs of today's map. Returns how many cells."""
    _, cost, moves, successors, strides, steps = graph
    costs, ranks, unit = tables
    count, heading = signed(1), signed(0)
    while count < len(cells) and remaining[count - 1] < longest:
        cell = cells[count - 1]
        prefetch(scores, cell)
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
                    fetch_row(graph, tables, cell, 12 * stride)
                    break
        if least_waste == 1 << 62:
            break
        count += 1
    return int(count)
