"""The A* loop and its queue. `search.py` sets them up and runs them in batches.

Costs are integers, UNIT to a cell, so equal routes tie exactly. All that a search knows of a
cell is one 64-bit score: `top` less the cost so far, with flags in the low bits. Each search
has a higher `top` than any before, so old scores lose to every new one and are never cleared.

The queue is a ring of buckets, each a stack of cells with nearly the same estimate. A cell taken
a little too early is opened again if a cheaper way turns up, and the search ends only when no
bucket can beat the goal's cost, so the result is exact whatever the buckets' width.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.jit import helper, kernel
from astar_planner.planning.moves import MOVES, NO_MOVE, Bytes

UNIT = 1 << 23
ARRIVAL, CLOSED, FLAGS = 15, 16, 31  # a score's low bits: the move that led here, and its state
BUCKETS = 1 << 13

COLUMN_STEP, ROW_STEP = np.array(MOVES).T.copy()
LOWEST_BIT = np.array([(byte & -byte).bit_length() - 1 for byte in range(256)], np.int8)

# What a search keeps between batches, by position in `Queue.state`.
CURSOR, SIZE, FREE, USED, NEAREST, NEAREST_DISTANCE = range(6)

unsigned = np.uint64  # numba tests a signed index for wrapping at every use


class Graph(NamedTuple):
    """The cells, flat and row by row, and the moves between them."""

    width: int
    cost: Bytes
    moves: Bytes
    successors: Bytes  # [arrival, moves byte]
    steps: NDArray[np.int64]  # [diagonal, c_a + c_b]


class Heuristic(NamedTuple):
    """`per_long * max(dx, dy) + per_short * min(dx, dy)`, or the straight line, or the tables."""

    column: int
    row: int
    weight: float
    euclidean: bool
    per_long: int
    per_short: int
    tables: NDArray[np.uint32]  # [landmark, cell]
    table_shift: int
    chosen: NDArray[np.int64]


class Queue(NamedTuple):
    """Linked stacks. Entry 0 is never used, and ends a stack."""

    heads: NDArray[np.uint32]  # the top entry of each bucket
    entries: NDArray[np.uint32]  # row << 16 | column, and the entry beneath
    state: NDArray[np.int64]
    shift: int  # an estimate's bucket is estimate >> shift


@helper
def _estimate(heuristic: Heuristic, column: int, row: int, cell: int, goal: int) -> int:
    """A lower bound on the cost to the goal, times the weight."""
    dx, dy = abs(column - heuristic.column), abs(row - heuristic.row)
    if heuristic.euclidean:
        return int(math.sqrt(dx * dx + dy * dy) * UNIT * heuristic.weight)
    bound = heuristic.per_long * max(dx, dy) + heuristic.per_short * min(dx, dy)
    gap = 0
    for k in range(len(heuristic.chosen)):
        landmark = unsigned(heuristic.chosen[k])
        gap = max(
            gap,
            abs(
                np.int64(heuristic.tables[landmark, unsigned(cell)])
                - np.int64(heuristic.tables[landmark, unsigned(goal)])
            ),
        )
    bound = max(bound, (gap - 1) << heuristic.table_shift)  # less one, for the tables' rounding
    return int(bound * heuristic.weight)


@kernel
def expand(
    graph: Graph,
    heuristic: Heuristic,
    queue: Queue,
    scores: NDArray[np.int64],
    top: int,
    bottom: int,
    slack: float,
    batch: int,
) -> tuple[int, bool]:
    """Expand up to `batch` cells. Returns how many, and whether the search is over."""
    width, cost, moves, successors, steps = graph
    heads, entries, state, shift = queue
    cursor, size, free, used = state[CURSOR], state[SIZE], state[FREE], state[USED]
    goal = heuristic.row * width + heuristic.column
    expanded = 0
    finished = True
    while size:
        while not heads[unsigned(cursor % BUCKETS)]:
            cursor += 1
        goal_score = scores[unsigned(goal)]
        if goal_score > bottom and top - (goal_score & ~FLAGS) <= (cursor << shift) * slack:
            break
        if expanded == batch:
            finished = False
            break

        entry = heads[unsigned(cursor % BUCKETS)]
        place = np.int64(entries[entry, 0])
        heads[unsigned(cursor % BUCKETS)] = entries[entry, 1]
        entries[entry, 1], free = free, np.int64(entry)
        size -= 1
        row, column = place >> 16, place & 0xFFFF
        cell = row * width + column
        score = scores[unsigned(cell)]
        if score & CLOSED:
            continue
        scores[unsigned(cell)] = score | CLOSED
        expanded += 1
        distance = (column - heuristic.column) ** 2 + (row - heuristic.row) ** 2
        if distance < state[NEAREST_DISTANCE]:
            state[NEAREST], state[NEAREST_DISTANCE] = cell, distance

        own_cost = cost[unsigned(cell)]
        untried = np.int64(successors[unsigned(score & ARRIVAL), moves[unsigned(cell)]])
        while untried:
            move = unsigned(LOWEST_BIT[unsigned(untried)])
            untried &= untried - 1
            next_column, next_row = column + COLUMN_STEP[move], row + ROW_STEP[move]
            neighbour = next_row * width + next_column
            step = steps[move >> unsigned(2), own_cost + cost[unsigned(neighbour)]]
            offered = (score & ~FLAGS) - step
            known = scores[unsigned(neighbour)]
            if offered <= known:
                continue
            if (
                heuristic.weight > 1
                and known & CLOSED
                and offered - known < step * (heuristic.weight - 1)
            ):
                continue
            scores[unsigned(neighbour)] = offered | np.int64(move)
            estimate = top - offered + _estimate(heuristic, next_column, next_row, neighbour, goal)
            bucket = estimate >> shift
            cursor = min(cursor, bucket) if size else bucket
            if free:
                new, free = free, np.int64(entries[unsigned(free), 1])
            else:
                new, used = used, used + 1
            entries[unsigned(new), 0] = next_row << 16 | next_column
            entries[unsigned(new), 1] = heads[unsigned(bucket % BUCKETS)]
            heads[unsigned(bucket % BUCKETS)] = new
            size += 1
    state[CURSOR], state[SIZE], state[FREE], state[USED] = cursor, size, free, used
    return expanded, finished


@kernel
def trace(scores: NDArray[np.int64], width: int, last: int) -> NDArray[np.int64]:
    """Column and row of each cell on the route from where the search began to `last`."""
    count, cell = 1, last
    while scores[cell] & ARRIVAL != NO_MOVE:
        move = scores[cell] & ARRIVAL
        cell -= ROW_STEP[move] * width + COLUMN_STEP[move]
        count += 1
    route = np.empty((count, 2), np.int64)
    row, column = last // width, last % width
    for index in range(count - 1, -1, -1):
        route[index, 0], route[index, 1] = column, row
        if index:
            move = scores[row * width + column] & ARRIVAL
            column, row = column - COLUMN_STEP[move], row - ROW_STEP[move]
    return route
