"""The least costs from 16 cells at once, for a cost matrix.

Each cell's 16 costs are one vector. A tile of cells is swept forward and back until nothing in it
changes, which makes the tiles beside a changed border stale. The sources lie near each other, so
one order of the tiles, inward and outward by turns, suits them all.
"""

from itertools import cycle
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from astar_planner.jit import helper, kernel
from astar_planner.planning.astar import COLUMN_STEP, ROW_STEP, UNIT, GridGraph
from astar_planner.planning.budget import Budget
from astar_planner.planning.landmarks import aligned_zeros
from astar_planner.planning.moves import NO_MOVE

WIDTH = 16  # sources
TILE = 16  # cells
PER_CELL = 13_860  # this times the root of 2 is all but whole, so rounding stays below 4 in 100,000
FAR = 2**31  # not reached, or too far for 32 bits
BATCH = 2048  # tiles between two looks at the clock
MAX_CELLS = 8_000_000  # at 64 bytes each

Integers = NDArray[np.int64]
Vectors = NDArray[np.uint32]
signed: Any = np.int64
unsigned: Any = np.uint64


class Sweep:
    def __init__(self, graph: GridGraph) -> None:
        steps = np.rint(graph.steps * (PER_CELL / UNIT)).astype(np.int64)
        self._graph = graph._replace(steps=steps)
        self._costs = aligned_zeros(len(graph.cost), WIDTH).view(np.uint32)
        # Compile now, off every clock.
        _settle(self._graph, self._costs, np.zeros((1, 1), np.bool_), np.zeros(0, np.int64))

    def costs(
        self, sources: Integers, targets: Integers, nearness: Integers, budget: Budget
    ) -> NDArray[np.float64]:
        """`[source, target]` in cells, by flat index. Infinity may also mean too far to count.

        `nearness` says for each cell of the map how near the sources it is, which sets the order.
        """
        by_tile = nearness.reshape(-1, self._graph.width)
        by_tile = np.array(
            [by_tile[r : r + TILE].max(axis=0) for r in range(0, len(by_tile), TILE)]
        )
        by_tile = np.maximum.reduceat(by_tile, np.arange(0, self._graph.width, TILE), axis=1)
        inward = by_tile.argsort(axis=None, kind="stable")

        self._costs[:] = FAR
        self._costs[sources, np.arange(len(sources))] = 0
        stale = np.zeros(by_tile.shape, np.bool_)
        for row, column in np.transpose(np.divmod(sources, self._graph.width)) // TILE:
            stale[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = True
        for order in cycle((inward, inward[::-1].copy())):
            for first in range(0, len(order), BATCH):
                budget.check()
                _settle(self._graph, self._costs, stale, order[first : first + BATCH])
            if not stale.any():
                break
        found = self._costs[targets, : len(sources)].T
        return np.where(found < FAR, found / PER_CELL, np.inf)


@intrinsic  # type: ignore[untyped-decorator]
def _relax(_typing: Any, costs: Any, cell: Any, offers: Any) -> Any:
    """Lower a cell's vector by each (neighbour, step) on offer, and say whether it changed.

    Numba's own loops do not become single vector instructions.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), WIDTH)
        data = context.make_array(costs)(context, builder, arguments[0]).data
        rows, zeros = builder.bitcast(data, vector.as_pointer()), ir.Constant(vector, None)
        own = builder.gep(rows, [arguments[1]])
        old = new = builder.load(own, align=4)
        for offer in cgutils.unpack_tuple(builder, arguments[2]):
            neighbour, step = cgutils.unpack_tuple(builder, offer)
            step = builder.trunc(step, vector.element)
            step = builder.insert_element(zeros, step, vector.element(0))
            step = builder.shuffle_vector(step, zeros, zeros)
            offered = builder.add(builder.load(builder.gep(rows, [neighbour]), align=4), step)
            new = builder.select(builder.icmp_unsigned("<", offered, new), offered, new)
        builder.store(new, own, align=4)
        changed = builder.bitcast(builder.icmp_unsigned("!=", new, old), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", changed, changed.type(0))

    return types.boolean(costs, cell, offers), generate


@helper
def _offer(graph: GridGraph, cell: int, legal: int, move: int) -> tuple[int, int]:
    """A move's neighbour and cost. An illegal move offers the cell itself."""
    stride = ROW_STEP[move] * graph.width + COLUMN_STEP[move]
    neighbour = cell + stride if legal >> move & 1 else cell
    both = graph.cost[unsigned(cell)] + graph.cost[unsigned(neighbour)]
    return neighbour, graph.steps[move >> 2, unsigned(both)]


@helper
def _pass(graph: GridGraph, costs: Vectors, bottom: int, left: int, back: bool) -> tuple[int, int]:
    """Sweep a tile once. Returns the rows and the columns that changed, as bits."""
    height = min(TILE, len(costs) // graph.width - bottom)
    width = min(TILE, graph.width - left)
    a, b, c, d = (0, 1, 4, 5) if back else (2, 3, 6, 7)  # to cells that the pass has been over
    rows = columns = 0
    for up in range(height):
        row = height - 1 - up if back else up
        for across in range(width):
            column = width - 1 - across if back else across
            cell = (bottom + row) * graph.width + left + column
            legal = signed(graph.successors[NO_MOVE, graph.moves[unsigned(cell)]])
            if legal:
                offers = (
                    _offer(graph, cell, legal, d),
                    _offer(graph, cell, legal, c),
                    _offer(graph, cell, legal, b),
                    _offer(graph, cell, legal, a),
                )
                changed = _relax(costs, cell, offers)
                rows, columns = rows | changed << row, columns | changed << column
    return rows, columns


@kernel
def _settle(graph: GridGraph, costs: Vectors, stale: NDArray[np.bool_], tiles: Integers) -> None:
    for tile in tiles:
        up, across = divmod(tile, stale.shape[1])
        if not stale[up, across]:
            continue
        rows, columns = _pass(graph, costs, up * TILE, across * TILE, False)
        back = True
        while True:
            if back:  # two calls, so that each is compiled for its own moves
                new_rows, new_columns = _pass(graph, costs, up * TILE, across * TILE, True)
            else:
                new_rows, new_columns = _pass(graph, costs, up * TILE, across * TILE, False)
            if not new_rows:
                break
            rows, columns, back = rows | new_rows, columns | new_columns, not back
        below, above = max(up - (rows & 1), 0), up + (rows >> TILE - 1)
        left, right = max(across - (columns & 1), 0), across + (columns >> TILE - 1)
        for row in range(below, min(above + 1, stale.shape[0])):
            for column in range(left, min(right + 1, stale.shape[1])):
                stale[row, column] = True
        stale[up, across] = False
