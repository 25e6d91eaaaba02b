"""A row of costs for each passable cell, and none for any other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import count_ones, helper, kernel, unsigned
from astar_planner.maps.inflation import INSCRIBED, Costs

FAR = 2**31 - 2**27  # not reached, or too far to count; adding a step cannot overflow
CACHE_LINE = 64  # bytes
PASSABLE, BEFORE = range(2)  # for every 32 cells: a bit each, and how many rows come before them

Ranks = NDArray[np.uint32]
Integers = NDArray[np.int64]


class Tables(NamedTuple):
    """`costs[row_of(ranks, cell), table] * unit` is a cell's cost from that table's source."""

    costs: NDArray[np.int32]
    ranks: Ranks
    unit: int

    def at(self, cells: Integers) -> NDArray[np.int32]:
        """`[cell, table]` for passable cells, by flat index."""
        return self.costs[rows_of(self.ranks, cells)]

    def lower_bounds(self, source: int, targets: Integers) -> Integers:
        """What the way to each target costs at least, by the triangle inequality."""
        rows = self.at(np.append(targets, source))
        return np.asarray(np.abs(rows[:-1] - rows[-1]).max(axis=1), np.int64) * self.unit


NO_TABLES = Tables(np.zeros((0, 0), np.int32), np.zeros((0, 2), np.uint32), 0)


def empty_tables(cost: Costs, count: int, unit: int) -> Tables:
    """Tables for the passable cells, in which no row straddles two cache lines needlessly."""
    ranks = np.zeros((cost.size // 32 + 1, 2), np.uint32)
    size = 4 * count * _fill_ranks(cost.ravel(), ranks)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    first = -memory.ctypes.data % CACHE_LINE
    return Tables(memory[first : first + size].view(np.int32).reshape(-1, count), ranks, unit)


@helper
def row_of(ranks: Ranks, cell: int) -> int:
    """The number of passable cells before this one."""
    group = unsigned(cell >> 5)
    return int(ranks[group, BEFORE] + count_ones(ranks[group, PASSABLE] & (1 << (cell & 31)) - 1))


@kernel
def rows_of(ranks: Ranks, cells: Integers) -> Integers:
    rows = np.empty(len(cells), np.int64)
    for i in range(len(cells)):
        rows[i] = row_of(ranks, cells[i])
    return rows


@kernel
def _fill_ranks(cost: Costs, ranks: Ranks) -> int:
    rows = 0
    for group in range(len(ranks)):
        bits = 0
        for bit in range(min(32, len(cost) - 32 * group)):
            bits |= (cost[unsigned(32 * group + bit)] < INSCRIBED) << bit
        ranks[group, PASSABLE], ranks[group, BEFORE] = bits, rows
        rows += count_ones(bits)
    return rows
