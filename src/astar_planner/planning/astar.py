"""The A* loop and its queue. `search.py` sets them up and runs them in batches.

Costs are integers, UNIT to a cell, so equal routes tie exactly. All that a search knows of a
cell is one 64-bit score: `top` less the cost so far, with flags in the low bits. Each search
has a higher `top` than any before, so old scores lose to every new one and are never cleared.

The queue is a ring of buckets, each a stack of cells with nearly the same estimate. A cell taken
a little too early is opened again if a cheaper way turns up, and the search ends only when no
bucket can beat the goal's cost, so the result is exact whatever the buckets' width.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.jit import helper, kernel, prefetch
from astar_planner.maps.grid import Cells
from astar_planner.planning.moves import LEVEL, MOVES, NO_MOVE, Bytes

UNIT = 1 << 23
ARRIVAL, CLOSED, FLAGS = 15, 16, 31  # a score's low bits: the move that led here, and its state
LONGEST_JUMP = 16  # cells; a longer one covers more floor that the search would never have needed
LOOK_AHEAD = 3  # cells; about the time that a table's row takes to come from memory

COLUMN_STEP, ROW_STEP = np.array([*MOVES, (0, 0)]).T.copy()
LOWEST_BIT = np.array([(byte & -byte).bit_length() - 1 for byte in range(256)]).astype(np.uint8)

# What a search keeps between batches, by position in `Queue.state`.
CURSOR, SIZE, FREE, USED, NEAREST, NEAREST_DISTANCE = range(6)

unsigned: Any = np.uint64  # numba tests a signed index for wrapping at every use


class GridGraph(NamedTuple):
    """The cells, flat and row by row, and the moves between them."""

    width: int
    cost: Bytes
    moves: Bytes
    successors: Bytes  # [arrival, moves byte]
    steps: NDArray[np.int64]  # [diagonal, c_a + c_b]


class Heuristic(NamedTuple):
    """The goal, and what each distance to it adds to the estimate."""

    column: int
    row: int
    per_straight_line: float  # if this is set, the rest are unused
    per_longer_side: int
    per_shorter_side: int
    table_unit: int
    tables: NDArray[np.int32]  # [cell, landmark]


class Queue(NamedTuple):
    """Linked stacks. Entry 0 is never used, and ends a stack."""

    heads: NDArray[np.uint32]  # the top entry of each bucket; a power of two of them
    places: NDArray[np.uint32]  # row << 16 | column
    beneath: NDArray[np.uint32]
    state: NDArray[np.int64]
    shift: int  # an estimate's bucket is estimate >> shift


class Rules(NamedTuple):
    top: int
    bottom: int  # every earlier search's scores are at or below this
    goal: int  # a flat index, or -1 to reach every cell
    slack: float  # end once the goal costs at most this factor of the least estimate
    reopen: bool  # whether a cheaper way to an expanded cell counts


@helper
def _estimate(heuristic: Heuristic, column: int, row: int, cell: int, goal: int) -> int:
    dx, dy = abs(column - heuristic.column), abs(row - heuristic.row)
    if heuristic.per_straight_line:
        return int(math.sqrt(dx * dx + dy * dy) * heuristic.per_straight_line)
    by_sides = heuristic.per_longer_side * max(dx, dy) + heuristic.per_shorter_side * min(dx, dy)
    tables, gap = heuristic.tables, np.int32(0)
    for landmark in range(tables.shape[1]):
        difference = np.int32(tables[unsigned(cell), landmark] - tables[unsigned(goal), landmark])
        gap = max(gap, np.int32(abs(difference)))
    # Less one, because the tables are rounded.
    return max(by_sides, int(gap - 1) * heuristic.table_unit)


@helper
def _fetch_around(graph: GridGraph, scores: NDArray[np.int64], place: int) -> None:
    """Have the memory of a cell that is two turns from the top of the queue on its way."""
    cell = np.int64(place >> 16) * graph.width + np.int64(place & 0xFFFF)
    prefetch(graph.cost, cell)
    prefetch(graph.moves, cell)
    for row in (-1, 0, 1):
        prefetch(scores, cell + row * graph.width)


@kernel
def begin(queue: Queue, scores: NDArray[np.int64], top: int, width: int, seeds: Cells) -> None:
    """Empty the queue, then put the seeds in it at no cost."""
    heads, places, beneath, state, _ = queue
    for bucket in range(len(heads)):
        heads[bucket] = 0
    for index in range(len(seeds)):
        column, row = seeds[index, 0], seeds[index, 1]
        scores[row * width + column] = top | NO_MOVE
        places[index + 1], beneath[index + 1] = row << 16 | column, index
    heads[0], places[0], beneath[0] = len(seeds), 0, 0
    state[CURSOR], state[SIZE], state[FREE], state[USED] = 0, len(seeds), 0, len(seeds) + 1
    state[NEAREST], state[NEAREST_DISTANCE] = seeds[0, 1] * width + seeds[0, 0], 1 << 62


@kernel
def expand(
    graph: GridGraph,
    heuristic: Heuristic,
    queue: Queue,
    rules: Rules,
    scores: NDArray[np.int64],
    batch: int,
    limit: int,
) -> tuple[int, bool]:
    """Expand about `batch` cells and at most `limit`, or until the queue is nearly full.

    Returns how many, and whether the search is over.
    """
    width, cost, moves, successors, steps = graph
    heads, places, beneath, state, shift = queue
    top, bottom, goal, slack, reopen = rules
    ring = len(heads) - 1
    cursor, size, free, used = state[CURSOR], state[SIZE], state[FREE], state[USED]
    expanded, finished = 0, True
    while size:
        while not heads[unsigned(cursor & ring)]:
            cursor += 1
        arrived = goal >= 0 and scores[unsigned(goal)] > bottom
        if arrived and top - (scores[unsigned(goal)] & ~FLAGS) <= (cursor << shift) * slack:
            break

        # Take the newest cell from the cheapest bucket.
        entry = heads[unsigned(cursor & ring)]
        row, column = np.int64(places[entry] >> 16), np.int64(places[entry] & 0xFFFF)
        cell = row * width + column
        score = scores[unsigned(cell)]
        if (expanded >= batch or used + len(MOVES) > len(places)) and not score & CLOSED:
            finished = False
            break
        heads[unsigned(cursor & ring)] = beneath[entry]
        beneath[entry], free, size = free, np.int64(entry), size - 1
        _fetch_around(graph, scores, places[beneath[heads[unsigned(cursor & ring)]]])
        if score & CLOSED:
            continue
        scores[unsigned(cell)] = score | CLOSED
        expanded += 1
        arrival, score = unsigned(score & ARRIVAL), score & ~FLAGS
        own_cost = cost[unsigned(cell)]
        untried = np.int64(successors[arrival, moves[unsigned(cell)]])
        stride = ROW_STEP[arrival] * width + COLUMN_STEP[arrival]
        prefetch(scores, cell + LOOK_AHEAD * stride)
        prefetch(heuristic.tables, (cell + LOOK_AHEAD * stride) * heuristic.tables.shape[1])

        # Where the only move is straight on over level floor, make it without the queue.
        if untried == 1 << np.int64(arrival) and moves[unsigned(cell)] == LEVEL:
            step = steps[0, 2 * own_cost]
            for _ in range(LONGEST_JUMP):
                ahead = unsigned(cell + stride)
                if moves[ahead] != LEVEL or score - step <= scores[ahead]:
                    break
                if expanded == limit:
                    return expanded, False
                cell, score, expanded = cell + stride, score - step, expanded + 1
                column, row = column + COLUMN_STEP[arrival], row + ROW_STEP[arrival]
                scores[ahead] = score | np.int64(arrival) | CLOSED

        distance = (column - heuristic.column) ** 2 + (row - heuristic.row) ** 2
        if distance < state[NEAREST_DISTANCE]:
            state[NEAREST], state[NEAREST_DISTANCE] = cell, distance

        # Queue each neighbour that this cell gives a cheaper way to.
        while untried:
            move = LOWEST_BIT[unsigned(untried)]
            untried &= untried - 1
            next_column, next_row = column + COLUMN_STEP[move], row + ROW_STEP[move]
            neighbour = next_row * width + next_column
            step = steps[unsigned(move >> 2), own_cost + cost[unsigned(neighbour)]]
            offered, known = score - step, scores[unsigned(neighbour)]
            if offered <= known or (not reopen and known > bottom and known & CLOSED):
                continue
            scores[unsigned(neighbour)] = offered | move
            estimate = top - offered + _estimate(heuristic, next_column, next_row, neighbour, goal)
            bucket = estimate >> shift
            cursor = min(cursor, bucket) if size else bucket
            if free:
                new, free = unsigned(free), np.int64(beneath[unsigned(free)])
            else:
                new, used = unsigned(used), used + 1
            places[new], beneath[new] = (
                next_row << 16 | next_column,
                heads[unsigned(bucket & ring)],
            )
            heads[unsigned(bucket & ring)], size = new, size + 1
    state[CURSOR], state[SIZE], state[FREE], state[USED] = cursor, size, free, used
    return expanded, finished


@kernel
def trace(scores: NDArray[np.int64], top: int, width: int, column: int, row: int) -> Cells:
    """The route from where the search began to a cell that it reached."""
    most = min((top - scores[row * width + column]) // UNIT + 2, len(scores))
    route = np.empty((most, 2), np.int64)
    for index in range(most - 1, -1, -1):
        route[index, 0], route[index, 1] = column, row
        move = unsigned(scores[unsigned(row * width + column)] & ARRIVAL)
        if move == NO_MOVE:
            break
        column, row = column - COLUMN_STEP[move], row - ROW_STEP[move]
    return route[index:].copy()
