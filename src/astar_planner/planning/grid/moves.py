"""The moves between cells: which are legal, which are worth trying, and what they cost."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel
from astar_planner.maps.grid import Cells
from astar_planner.maps.inflation import INSCRIBED, MAX_COST, Costs
from astar_planner.maps.windows import Window

Bytes = NDArray[np.uint8]

# Column and row offsets. Bit i of a cell's byte allows move i. The queue is last in, first out,
# so the diagonals, which come last, are followed first: pruning expects that order.
MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
NO_MOVE = len(MOVES)  # how a search's first cell was reached

# Four legal diagonals imply four legal straight moves, which frees those bits for two cases.
OPEN = 0xF0  # at or above this, all nine cells of the neighbourhood are passable
LEVEL = 0xF0  # they all cost the same
GENTLE = 0xF1  # none costs sqrt(2) times another, so cutting a right angle always pays


def find_moves(cost: Costs, multiplier: float, moves: Bytes, window: Window) -> None:
    """Set the byte of each cell in `window` from the cost of its neighbourhood."""
    # (1 + m high / 252) < sqrt(2) (1 + m low / 252) holds if high - low < margin + 3 low / 8.
    margin = int(min(0.4 * MAX_COST / multiplier, 150)) if multiplier else 0
    rows, columns = window
    _find_moves(
        cost, margin, multiplier == 0, rows.start, rows.stop, columns.start, columns.stop, moves
    )


@kernel
def _find_moves(
    cost: Costs,
    margin: int,
    ignore_cost: bool,
    first_row: int,
    end_row: int,
    first_column: int,
    end_column: int,
    moves: Bytes,
) -> None:
    height, width = cost.shape
    byte = np.uint8  # numba would widen to 64 bits, and fit fewer in a vector
    count = end_column - first_column
    # Three rows with a cell more at each end. What lies off the map stays blocked.
    below = np.full(count + 2, INSCRIBED, byte)
    here = np.full(count + 2, INSCRIBED, byte)
    above = np.full(count + 2, INSCRIBED, byte)
    left, right = max(first_column - 1, 0), min(end_column + 1, width)
    for row in range(first_row - 2, end_row):
        below, here, above = here, above, below
        on_map = 0 <= row + 1 < height
        source = cost[row + 1 if on_map else 0, left:right]
        target = above[left - first_column + 1 :]
        for column in range(right - left):
            target[column] = source[column] if on_map else byte(INSCRIBED)
        if row < first_row:
            continue

        result = moves[row, first_column:]
        for column in range(count):
            sw, s, se = below[column], below[column + 1], below[column + 2]
            w, centre, e = here[column], here[column + 1], here[column + 2]
            nw, n, ne = above[column], above[column + 1], above[column + 2]
            legal = byte(
                (e < INSCRIBED)
                | (n < INSCRIBED) << 1
                | (w < INSCRIBED) << 2
                | (s < INSCRIBED) << 3
                | (max(n, e, ne) < INSCRIBED) << 4
                | (max(n, w, nw) < INSCRIBED) << 5
                | (max(s, w, sw) < INSCRIBED) << 6
                | (max(s, e, se) < INSCRIBED) << 7
            )
            low = min(sw, s, se, w, centre, e, nw, n, ne)
            high = max(sw, s, se, w, centre, e, nw, n, ne)
            spread = byte(high - low)
            gentle = spread < byte(margin + (low >> 2) + (low >> 3))
            kind = byte(GENTLE) if gentle else legal
            kind = byte(LEVEL) if (spread == 0) | ignore_cost else kind
            legal = kind if high < INSCRIBED else legal
            result[column] = legal if centre < INSCRIBED else byte(0)


@lru_cache
def successor_table(connectivity: int, prune: bool) -> Bytes:
    """`table[arrival, byte]`: the moves to try from a cell with that byte, reached by that move.

    Pruning leaves out a move if the cell before has a cheaper way to its target. On level floor
    it also leaves out a diagonal after a straight move, since the other order costs the same.
    docs/how-it-works.md shows that no optimal cost is lost.
    """

    def turning_at_most(degrees: int, arrival: int) -> int:
        if arrival == NO_MOVE or not prune:
            return 0xFF
        turns = (np.angle(complex(*move) / complex(*MOVES[arrival]), deg=True) for move in MOVES)
        return sum(1 << bit for bit, turn in enumerate(turns) if round(abs(turn)) <= degrees)

    table = np.empty((NO_MOVE + 1, 256), np.uint8)
    for arrival, row in enumerate(table):
        row[:] = np.arange(256) & turning_at_most(90, arrival)
        if connectivity == 4:
            row[[LEVEL, GENTLE]] = turning_at_most(90, arrival)
            row &= 0x0F
        else:
            row[GENTLE] = turning_at_most(45, arrival)
            row[LEVEL] = turning_at_most(0 if arrival < 4 else 45, arrival)
    return table


@lru_cache
def step_costs(multiplier: float) -> NDArray[np.float64]:
    """`costs[diagonal, c_a + c_b]`, in cells."""
    weights = 1 + multiplier * np.arange(2 * MAX_COST + 1) / (2 * MAX_COST)
    return np.outer([1.0, math.sqrt(2)], weights)


@helper
def route_cost(cost: Costs, cells: Cells, steps: NDArray[np.float64]) -> float:
    """The cost of a route in cells, given `step_costs`."""
    total = 0.0
    for i in range(1, len(cells)):
        column, row, last_column, last_row = (
            cells[i, 0],
            cells[i, 1],
            cells[i - 1, 0],
            cells[i - 1, 1],
        )
        diagonal = int(column != last_column and row != last_row)
        total += steps[diagonal, cost[row, column] + cost[last_row, last_column]]
    return total
