"""Where the way between two components is shut.

The rows are cut into pieces at the ends of the runs on two maps: the real one, and one with some
obstacles lifted. A* over those pieces finds a route that is nearly all real floor, in far fewer
steps than there are cells.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.heap import Heap, new_heap, pop, push
from astar_planner.base.jit import helper, kernel
from astar_planner.maps.grid import Cell
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.components import Components, Indices

HOME, TARGET, FLOOR, LIFTED, SHUT = range(5)  # a search leads from one component to another
DETOUR = 256  # cells of floor that cost as much as one that is only free with obstacles lifted
BATCH = 10_000  # pieces between two looks at the clock
UNREACHED = 1 << 34


class Pieces(NamedTuple):
    """Piece i covers the flat indices `bounds[i]` up to `bounds[i + 1]`, all in one row."""

    width: int
    bounds: Indices
    kinds: NDArray[np.uint8]
    costs: NDArray[np.int64]  # of the best way to each so far; -1 once it is expanded
    entries: Indices  # the cell by which that way comes in
    exits: Indices  # the cell by which it last left HOME


def shut_place(
    real: Components, lifted: Components | None, start: Cell, goal: Cell, budget: Budget
) -> Cell:
    """Where a way from `start` leaves its component. With no `lifted` map, all cells are free."""
    height, width = real.shape
    # The search fills much of the component that it starts in, so that is the smaller.
    runs_at_start, runs_at_goal = ((real.labels == real.label(end)).sum() for end in (start, goal))
    backwards = runs_at_goal < runs_at_start
    source, target = (goal, start) if backwards else (start, goal)

    free = lifted.runs if lifted else np.array([[0, height * width]], np.int32)
    bounds, kinds = _cut(
        real.runs.ravel(),
        real.labels,
        free.ravel(),
        real.shape,
        real.label(source),
        real.label(target),
    )
    budget.spend(16 * len(kinds))
    entries, exits = np.empty((2, len(kinds)), np.int32)
    pieces = Pieces(width, bounds, kinds, np.full(len(kinds), UNREACHED), entries, exits)
    cell = np.int32(source[1] * width + source[0])
    first = bounds.searchsorted(cell, "right") - 1
    pieces.costs[first], entries[first] = 0, cell
    queue = new_heap(len(kinds), indexed=True)
    queue.items[0], queue.keys[0], queue.size[0] = first, 0, 1
    while kinds[last := queue.items[0]] != TARGET:
        budget.spend(16 * len(kinds))
        _advance(pieces, queue, *target)
    row, column = divmod(int((entries if backwards else exits)[last]), width)
    return column, row


@kernel
def _cut(
    real: Indices, labels: Indices, free: Indices, shape: tuple[int, int], home: int, target: int
) -> tuple[Indices, NDArray[np.uint8]]:
    """Merge the ends of two maps' runs, and of the rows, into the bounds and kinds of pieces."""
    height, width = shape
    bounds = np.empty(len(real) + len(free) + height + 1, np.int32)
    kinds = np.empty(len(bounds), np.uint8)
    cell = count = passed = passed_free = 0  # within a run, an odd number of ends has passed
    for row_end in range(width, (height + 1) * width, width):
        while cell < row_end:
            while passed < len(real) and real[passed] <= cell:
                passed += 1
            while passed_free < len(free) and free[passed_free] <= cell:
                passed_free += 1
            kind = LIFTED if passed_free & 1 else SHUT
            if passed & 1:
                label = labels[passed // 2]
                kind = HOME if label == home else TARGET if label == target else FLOOR
            bounds[count], kinds[count], count = cell, kind, count + 1
            cell = min(real[passed], row_end) if passed < len(real) else row_end
            cell = min(free[passed_free], cell) if passed_free < len(free) else cell
    bounds[count] = cell
    return bounds[: count + 1], kinds[:count]


@helper
def _piece_at(bounds: Indices, cell: int) -> int:
    """Numba's `searchsorted` would load scipy, which takes 14 MB."""
    low, high = 0, len(bounds)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bounds[middle] <= cell else (low, middle)
    return low


@kernel
def _advance(pieces: Pieces, queue: Heap, goal_column: int, goal_row: int) -> None:
    """Expand a batch of pieces, or until the best is of the TARGET."""
    width, bounds, kinds, costs, entries, exits = pieces
    for _ in range(BATCH):
        if kinds[queue.items[0]] == TARGET:
            break
        piece = pop(queue)
        cost, costs[piece] = costs[piece], -1
        row, column = entries[piece] // width, entries[piece] % width
        for step in range(-1, 2):
            # The cells that touch this piece in that row, as columns.
            offset, beside = (row + step) * width, int(step == 0)
            left = max(bounds[piece] - row * width - beside, 0)
            right = min(bounds[piece + 1] - row * width + beside, width)
            if not 0 <= offset < bounds[-1]:
                continue
            other = _piece_at(bounds, offset + left)
            while bounds[other] < offset + right:
                into = min(max(column, bounds[other] - offset), bounds[other + 1] - offset - 1)
                offered = cost + abs(into - column) * (DETOUR if kinds[piece] == LIFTED else 1)
                offered += DETOUR if kinds[other] == LIFTED else 1
                if kinds[other] != SHUT and offered < costs[other]:
                    costs[other], entries[other] = offered, offset + into
                    exits[other] = offset + into if kinds[piece] == HOME else exits[piece]
                    estimate = offered + abs(into - goal_column) + abs(row + step - goal_row)
                    push(queue, other, float(estimate))
                other += 1
