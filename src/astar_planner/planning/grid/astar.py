"""The A* loop and its bucket queue. `search.py` sets them up and runs them in batches.

Costs are integers, UNIT to a cell, so equal routes tie exactly. All that a search knows of a
cell is one 64-bit score: `top` less the cost so far, with flags in the low bits. Each search
has a higher `top` than any before, so old scores lose to every new one and are never cleared.

The queue is a ring of buckets, each a stack of cells with nearly the same estimate. A round takes
several of the cheapest cells, relaxes their neighbours, and queues those that gained; the processor
overlaps the work within each of these steps. A cell taken a little too early is opened again if a
cheaper way turns up, and the search ends only when no bucket can beat the goal's cost. So the
result is exact whatever the buckets' width and the rounds' size.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel, prefetch, signed, subroutine, unsigned
from astar_planner.maps.grid import Cells
from astar_planner.planning.grid.moves import LEVEL, MOVES, NO_MOVE, Bytes
from astar_planner.planning.grid.tables import Integers, Tables, row_of

UNIT = 1 << 23
GRAIN = 128  # every step costs a multiple of this, so tables in this unit are exact
ARRIVAL, CLOSED, FLAGS = 15, 16, 31  # a score's low bits: the move that led here, and its state
# In cells of cost. A longer jump covers floor that the search would never have needed, and could
# lead past the end of the ring.
LONGEST_JUMP = 48
LARGEST_ROUND, TIED_ROUND = 64, 24  # cells
FURTHER_BUCKETS = 32  # the most that a round takes from beyond the cheapest
MOST_GAINS = LARGEST_ROUND * len(MOVES)  # in one round

COLUMN_STEP, ROW_STEP = np.array([*MOVES, (0, 0)]).T.copy()
FIRST_MOVE = np.array([NO_MOVE, *((b & -b).bit_length() - 1 for b in range(1, 256))], np.uint8)

# What a search keeps between batches, by position in `Queue.state`.
CURSOR, SIZE, FREE, USED, NEAREST, NEAREST_DISTANCE = range(6)
# The rows of `Queue.round`: of each cell taken its index, score and moves; and the cells that gain.
TAKEN, SCORE, UNTRIED, GAINED = range(4)


class GridGraph(NamedTuple):
    """The cells, flat and row by row, and the moves between them."""

    width: int
    cost: Bytes
    moves: Bytes
    successors: Bytes  # [arrival, moves byte]
    strides: Integers  # what each move adds to a flat index
    steps: Integers  # [diagonal, c_a + c_b]


class Heuristic(NamedTuple):
    """The goal, and what each distance to it adds to the estimate."""

    column: int
    row: int
    per_straight_line: float  # if this is set, the rest are unused
    per_longer_side: int
    per_shorter_side: int
    tables: Tables


class Queue(NamedTuple):
    """Linked stacks. Entry 0 is never used, and ends a stack."""

    heads: NDArray[np.uint32]  # the top entry of each bucket; a power of two of them
    cells: NDArray[np.uint32]
    beneath: NDArray[np.uint32]
    state: Integers
    round: Integers
    shift: int  # an estimate's bucket is estimate >> shift


class Rules(NamedTuple):
    top: int
    bottom: int  # every earlier search's scores are at or below this
    goal: int  # a flat index, or -1 to reach every cell
    slack: float  # end once the goal costs at most this factor of the least estimate
    reopen: bool  # whether a cheaper way to an expanded cell counts
    may_tie: bool  # whether the heuristic can be exact, or more


@helper
def begin(queue: Queue, scores: Integers, top: int, seeds: int) -> None:
    """Keep only the queue's first `seeds` entries, which the caller has set, and at no cost."""
    heads, cells, beneath, state, _, _ = queue
    for bucket in range(len(heads)):
        heads[bucket] = 0
    for entry in range(1, seeds + 1):
        scores[cells[entry]], beneath[entry] = top | NO_MOVE, entry - 1
    heads[0], cells[0], beneath[0] = seeds, 0, 0
    state[CURSOR], state[SIZE], state[FREE], state[USED] = 0, seeds, 0, seeds + 1
    state[NEAREST], state[NEAREST_DISTANCE] = cells[1], 1 << 62


@subroutine
def expand(
    graph: GridGraph,
    heuristic: Heuristic,
    queue: Queue,
    rules: Rules,
    scores: Integers,
    batch: int,
    limit: int,
) -> tuple[int, int]:
    """Expand about `batch` cells and at most `limit`, or until the queue is nearly full.

    Returns how many, and the cell that is next, or -1 if the search is over.
    """
    heads, cells, _, state, _, shift = queue
    top, bottom, goal, slack, reopen, may_tie = rules
    expanded, last_bucket = 0, -1
    while state[SIZE]:
        while not heads[unsigned(state[CURSOR] & len(heads) - 1)]:
            state[CURSOR] += 1
        arrived = goal >= 0 and scores[unsigned(goal)] > bottom
        if arrived and top - (scores[unsigned(goal)] & ~FLAGS) <= (state[CURSOR] << shift) * slack:
            break
        if expanded >= min(batch, limit) or state[USED] + MOST_GAINS > len(cells):
            return expanded, signed(cells[heads[unsigned(state[CURSOR] & len(heads) - 1)]])
        # Among cells that tie, any one may lead all the way to the goal.
        most = (TIED_ROUND if state[CURSOR] > last_bucket else 1) if may_tie else LARGEST_ROUND
        most, last_bucket = min(most, limit - expanded), state[CURSOR]
        further = min(UNIT // 2 >> shift, FURTHER_BUCKETS) if reopen else 0
        taken = _take(graph, queue, scores, most, further)
        jumped, gained = _relax(graph, heuristic, queue, rules, scores, taken, limit - expanded)
        _push(graph, heuristic, queue, rules, scores, gained)
        expanded += taken + jumped
    return expanded, -1


@helper
def _take(graph: GridGraph, queue: Queue, scores: Integers, most: int, further: int) -> int:
    """Close up to `most` of the newest cells of the cheapest bucket, and of some `further` ones."""
    heads, cells, beneath, state, round, _ = queue
    bucket, size, free, count = state[CURSOR], state[SIZE], state[FREE], 0
    last = bucket + further
    while True:
        head = unsigned(bucket & len(heads) - 1)
        entry = signed(heads[head])
        while entry:
            cell = signed(cells[unsigned(entry)])
            score = scores[unsigned(cell)]
            scores[unsigned(cell)] = score | CLOSED
            round[TAKEN, unsigned(count)], round[SCORE, unsigned(count)] = cell, score
            count += not score & CLOSED  # else the entry is outdated
            prefetch(graph.moves, cell)
            for beside in (cell - graph.width, cell + graph.width):
                prefetch(scores, beside)
                prefetch(graph.cost, beside)
            following = signed(beneath[unsigned(entry)])
            beneath[unsigned(entry)], free, size, entry = free, entry, size - 1, following
            if count >= most:
                break
        heads[head], bucket = entry, bucket + 1
        if count >= most or not size or bucket > last:
            state[SIZE], state[FREE] = size, free
            return count


@helper
def _relax(
    graph: GridGraph,
    heuristic: Heuristic,
    queue: Queue,
    rules: Rules,
    scores: Integers,
    taken: int,
    limit: int,
) -> tuple[int, int]:
    """Offer each taken cell's neighbours a way. Returns how many were jumped over, and gained."""
    round, state, jumped, gained = queue.round, queue.state, 0, 0
    for slot in range(taken):
        cell, arrival = round[TAKEN, unsigned(slot)], round[SCORE, unsigned(slot)] & ARRIVAL
        byte = graph.moves[unsigned(cell)]
        round[UNTRIED, unsigned(slot)] = graph.successors[unsigned(arrival), byte]
    for slot in range(0 if rules.reopen else taken):
        cell, untried = round[TAKEN, slot], round[UNTRIED, slot]
        round[UNTRIED, slot] &= ~_to_closed_cells(graph, scores, rules.bottom, cell, untried)

    for later in range(taken):  # the newest comes last, so its neighbours go on top
        slot = unsigned(taken - 1 - later)
        cell, score, untried = round[TAKEN, slot], round[SCORE, slot], round[UNTRIED, slot]
        straight_on = (untried == 1 << (score & ARRIVAL)) & rules.reopen
        if straight_on & (graph.moves[unsigned(cell)] == LEVEL):
            cell, score, length = _jump(graph, scores, cell, score, limit - taken - jumped)
            jumped += length
        dx, dy = _offset(graph, heuristic, cell)
        if dx * dx + dy * dy < state[NEAREST_DISTANCE]:
            state[NEAREST], state[NEAREST_DISTANCE] = cell, dx * dx + dy * dy

        # Pruning seldom leaves more than three moves. Trying three at a time needs no branch.
        while True:
            second = untried & untried - 1
            third = second & second - 1
            for neighbour, offered, known in (
                _offer(graph, scores, cell, score, untried),
                _offer(graph, scores, cell, score, second),
                _offer(graph, scores, cell, score, third),
            ):
                gains = known - (offered & ~FLAGS) >> 63  # all ones, or none
                scores[unsigned(neighbour)] = max(known, offered & gains)
                round[GAINED, unsigned(gained)] = neighbour
                gained -= gains
            untried = third & third - 1
            if not untried:
                break
    return jumped, gained


@helper
def _jump(
    graph: GridGraph, scores: Integers, cell: int, score: int, limit: int
) -> tuple[int, int, int]:
    """Go straight on over level floor, without the queue. Returns the end, and the steps to it."""
    stride, length = graph.strides[unsigned(score & ARRIVAL)], 0
    step = graph.steps[0, 2 * graph.cost[unsigned(cell)]]
    lowest = score - LONGEST_JUMP * UNIT
    while length < limit and score - step >= lowest:
        ahead = unsigned(cell + stride)
        prefetch(scores, cell + 16 * stride)
        prefetch(graph.moves, cell + 16 * stride)
        if graph.moves[ahead] != LEVEL or score - step & ~FLAGS <= scores[ahead]:
            break
        cell, score, length = cell + stride, score - step, length + 1
        scores[ahead] = score | CLOSED
    return cell, score, length


@helper
def _offer(
    graph: GridGraph, scores: Integers, cell: int, score: int, moves: int
) -> tuple[int, int, int]:
    """The neighbour by the first of `moves`, or else the cell itself; its score by it, and now."""
    move = FIRST_MOVE[unsigned(moves)]
    neighbour = cell + graph.strides[move]
    both = graph.cost[unsigned(cell)] + graph.cost[unsigned(neighbour)]
    offered = (score & ~FLAGS) - graph.steps[unsigned(move >> 2 & 1), unsigned(both)] | move
    return neighbour, offered, scores[unsigned(neighbour)]


@helper
def _to_closed_cells(graph: GridGraph, scores: Integers, bottom: int, cell: int, moves: int) -> int:
    """Those of some legal moves that lead to a cell that this search has expanded."""
    closed = 0
    for move in range(NO_MOVE):
        score = scores[unsigned(cell + graph.strides[move] * (moves >> move & 1))]
        closed |= ((score > bottom) & (score & CLOSED != 0)) << move
    return closed


@helper
def _push(
    graph: GridGraph, heuristic: Heuristic, queue: Queue, rules: Rules, scores: Integers, count: int
) -> None:
    """Queue the cells that gained, each by its cost so far plus the heuristic."""
    heads, cells, beneath, state, round, shift = queue
    for slot in range(count):  # send for what these cells need, and the ones beyond them
        cell = round[GAINED, unsigned(slot)]
        onward = 2 * graph.strides[unsigned(scores[unsigned(cell)] & ARRIVAL)]
        prefetch(scores, cell + onward)
        prefetch(graph.cost, cell + onward)
        prefetch(graph.moves, cell)
        if len(heuristic.tables.costs):
            fetch_row(graph, heuristic.tables, cell, 0)
            fetch_row(graph, heuristic.tables, cell, onward)
    cursor, free, used = state[CURSOR] if state[SIZE] else 1 << 62, state[FREE], state[USED]
    for slot in range(count):
        cell = round[GAINED, unsigned(slot)]
        so_far = rules.top - (scores[unsigned(cell)] & ~FLAGS)
        bucket = so_far + _estimate(graph, heuristic, cell, rules.goal) >> shift
        head, cursor = unsigned(bucket & len(heads) - 1), min(cursor, bucket)
        if free:
            entry, free = unsigned(free), signed(beneath[unsigned(free)])
        else:
            entry, used = unsigned(used), used + 1
        cells[entry], beneath[entry], heads[head] = cell, heads[head], entry
    state[CURSOR], state[FREE], state[USED] = cursor, free, used
    state[SIZE] += count


@helper
def _offset(graph: GridGraph, heuristic: Heuristic, cell: int) -> tuple[int, int]:
    """Columns and rows between a cell and the goal."""
    row = signed(np.uint32(cell) // np.uint32(graph.width))
    return abs(cell - row * graph.width - heuristic.column), abs(row - heuristic.row)


@helper
def _estimate(graph: GridGraph, heuristic: Heuristic, cell: int, goal: int) -> int:
    dx, dy = _offset(graph, heuristic, cell)
    if heuristic.per_straight_line:
        return int(math.sqrt(dx * dx + dy * dy) * heuristic.per_straight_line)
    by_sides = heuristic.per_longer_side * max(dx, dy) + heuristic.per_shorter_side * min(dx, dy)
    costs, ranks, unit = heuristic.tables
    if not len(costs):
        return by_sides
    own, at_goal, gap = unsigned(row_of(ranks, cell)), unsigned(row_of(ranks, goal)), np.int32(0)
    for landmark in range(costs.shape[1]):
        gap = max(gap, np.int32(abs(np.int32(costs[own, landmark] - costs[at_goal, landmark]))))
    return max(by_sides, int(gap) * unit)


@helper
def fetch_row(graph: GridGraph, tables: Tables, cell: int, stride: int) -> None:
    """Have the tables' row of `cell + stride` on its way, and what the next such call needs."""
    ahead = min(max(cell + stride, 0), len(graph.cost) - 1)
    prefetch(tables.costs, row_of(tables.ranks, ahead) * tables.costs.shape[1])
    prefetch(tables.ranks, (ahead + stride) >> 5 << 1)
    prefetch(graph.cost, ahead)
    prefetch(graph.moves, ahead)


@kernel
def trace(scores: Integers, top: int, width: int, ending: Integers) -> Cells:
    """The route from where the search began to `ending[-1]`, and back along those flat indices."""
    most = min((top - scores[ending[-1]]) // UNIT + 2, len(scores))
    route = np.empty((most + len(ending) - 1, 2), np.int64)
    for index in range(len(ending)):
        row = signed(np.uint32(ending[index]) // np.uint32(width))
        route[-1 - index, 0], route[-1 - index, 1] = ending[index] - row * width, row
    column, row = route[most - 1, 0], route[most - 1, 1]
    for index in range(most - 1, -1, -1):
        route[index, 0], route[index, 1] = column, row
        move = unsigned(scores[unsigned(row * width + column)] & ARRIVAL)
        if move == NO_MOVE:
            break
        column, row = column - COLUMN_STEP[move], row - ROW_STEP[move]
    return route[index:]
