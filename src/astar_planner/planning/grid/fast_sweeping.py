"""The least costs from many sources at once, by fast sweeping.

A cell's costs from all sources are one vector. A tile of cells is swept up and down until nothing
in it changes. Then it offers its costs to the tiles around it, and those that gain become stale.
When no tile is stale, every cost is final; the order of the tiles decides only how soon. Each table
in turn leads, cheapest tile first as in Dijkstra's search, and the others come along for nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from astar_planner.base.heap import Heap, clear, new_heap, pop, push
from astar_planner.base.jit import (
    helper,
    kernel,
    lean_kernel,
    prefetch,
    signed,
    subroutine,
    unsigned,
)
from astar_planner.planning.grid.astar import COLUMN_STEP, FIRST_MOVE, ROW_STEP, GridGraph
from astar_planner.planning.grid.moves import LEVEL, NO_MOVE, OPEN
from astar_planner.planning.grid.search import grid_graph
from astar_planner.planning.grid.tables import FAR, Integers, Tables, empty_tables, row_of, rows_of
from astar_planner.settings import Settings

TILE = 32  # cells on a side
BATCH = 256  # tiles that are swept between two pauses
RIGHT, UP, LEFT, DOWN = 0b10010001, 0b00110010, 0b01100100, 0b11001000  # sets of moves

# What is known of a tile. As bits, the tables and the lines of cells that have gained since it
# was swept; and the row in the tables of the cheapest such cell.
STALE, LINES, ENTRY = range(3)


class Sweep(NamedTuple):
    graph: GridGraph
    tables: Tables
    vector: tuple[int, ...]  # an entry for each table; the tuple's type tells the compiler how many
    tiles: Integers
    across: int  # tiles side by side


def sweep(
    graph: GridGraph, tables: Tables, sources: list[Integers], pause: Callable[[], None]
) -> None:
    """Fill each table with the costs from its sources, which are passable cells by flat index.

    Steps are rounded down to the tables' unit, and costs stop at FAR. `pause` may raise.
    """
    graph = graph._replace(steps=np.minimum(graph.steps // tables.unit, 2**31 - 1 - FAR))
    tiles = np.zeros((tile_of(len(graph.cost) - 1, graph.width) + 1, 3), np.int64)
    work = Sweep(graph, tables, (0,) * tables.costs.shape[1], tiles, -(-graph.width // TILE))
    tables.costs[:] = FAR
    for table, cells in enumerate(sources):
        rows, at = rows_of(tables.ranks, cells), tile_of(cells, graph.width)
        tables.costs[rows, table], tiles[at, LINES], tiles[at, ENTRY] = 0, -1, rows
        tiles[at, STALE] |= np.int64(1) << table

    queue = new_heap(len(tiles), indexed=True)
    for table in range(len(sources)):  # a table that has led is final
        outward = []
        while len(settled := _lead(work, queue, table)):
            outward.append(settled)
            pause()
        if table == 0:
            # Going back gathers the other tables on the main ways, and going out spreads them.
            for batch in [each[::-1].copy() for each in outward[::-1]] + outward:
                _follow(work, batch)
                pause()


@cache
def load_sweep(count: int) -> None:
    """Compile or load the kernels for this many tables, so that no clock runs meanwhile."""
    cost = np.zeros((1, 1), np.uint8)
    graph, tables = grid_graph(cost, Settings()), empty_tables(cost, count, 1)
    sweep(graph, tables, [np.zeros(1, np.int64)], lambda: None)


def tile_of(cells: Any, width: int, side: int = TILE) -> Any:
    """The tile of a flat index, or of each in an array."""
    rows = cells // width
    return rows // side * -(-width // side) + (cells - rows * width) // side


@kernel
def _lead(work: Sweep, queue: Heap, table: int) -> Integers:
    """Settle a batch of the tiles that are stale in one table, cheapest first. Returns them."""
    tiles, costs = work.tiles, work.tables.costs
    clear(queue)
    for tile in range(len(tiles)):
        if tiles[tile, STALE] >> table & 1:
            push(queue, tile, float(costs[tiles[tile, ENTRY], table]))
    settled, count = np.empty(BATCH, np.int64), 0
    while queue.size[0] and count < BATCH:
        tile = pop(queue)
        settled[count], count = tile, count + 1
        gained = _settle(work, tile, table)
        for side in range(9):
            if gained >> side & 1:
                other = tile + (side // 3 - 1) * work.across + side % 3 - 1
                push(queue, other, float(costs[tiles[other, ENTRY], table]))
    return settled[:count]


@lean_kernel
def _follow(work: Sweep, order: Integers) -> None:
    for tile in order:
        if work.tiles[tile, STALE]:
            _settle(work, tile, signed(0))


@subroutine
def _settle(work: Sweep, tile: int, table: int) -> int:
    """Returns which of the 3 x 3 tiles around this one gained in `table`, as bits."""
    graph = work.graph
    left, bottom = tile % work.across * TILE, tile // work.across * TILE
    first, width = bottom * graph.width + left, min(TILE, graph.width - left)
    height = min(TILE, len(graph.cost) // graph.width - bottom)
    for y in range(height):
        row = row_of(work.tables.ranks, first + y * graph.width)
        for x in range(-1, width + 1):
            prefetch(work.tables.costs, (row + x) * len(work.vector))

    changed = news = work.tiles[tile, LINES]
    work.tiles[tile, STALE] = work.tiles[tile, LINES] = 0
    unseen = news
    while news:
        upward = _pass(work, first, width, height, news, 1)
        news = _pass(work, first, width, height, upward | unseen, -1)
        changed, unseen = changed | upward | news, 0

    gained = 0
    for y in range(height):
        if changed >> y & 1:
            for x in range(0, width, 1 if y == 0 or y == height - 1 else max(width - 1, 1)):
                outward = (x == 0) * LEFT | (x == width - 1) * RIGHT
                outward |= (y == 0) * DOWN | (y == height - 1) * UP
                gained |= _offer_out(work, tile, table, first, x, y, outward)
    return gained


@helper
def _pass(work: Sweep, first: int, width: int, height: int, news: int, way: int) -> int:
    """Go up and right, or down and left. Returns the lines that changed, as bits.

    A line is skipped unless it, or the one before, is among the `news` or has just changed.
    """
    changed, due = 0, False
    for step in range(height):
        y = step if way > 0 else height - 1 - step
        start = first + y * work.graph.width + (0 if way > 0 else width - 1)
        is_news = news >> y & 1 != 0
        lowered = (due or is_news) and _relax_line(work, start, width, way)
        changed, due = changed | lowered << y, lowered or is_news
    return changed


@helper
def _relax_line(work: Sweep, start: int, length: int, way: int) -> bool:
    """Relax each cell from the four neighbours that a pass has been over. Whether any changed."""
    graph, (costs, ranks, _), vector = work.graph, work.tables, work.vector
    lowered, own, behind, follows = 0, 0, 0, False
    for step in range(length):
        cell = start + way * step
        byte = graph.moves[unsigned(cell)]
        # A move's opposite is two bits on, so these are the bits of the moves back.
        legal = signed(graph.successors[NO_MOVE, byte]) >> 1 + way
        back = cell - way * graph.width if legal & 2 else cell
        if follows and byte >= OPEN:  # rows lie side by side as their cells do
            own, behind = own + way, behind + way
        elif byte:
            own, behind = row_of(ranks, cell), row_of(ranks, back)
        follows = byte >= OPEN
        if not byte:
            continue
        if byte == LEVEL and legal & 16:
            both = unsigned(2 * graph.cost[unsigned(cell)])
            side, corner = graph.steps[0, both], graph.steps[1, both]
            offers = (behind + 1, corner), (behind - 1, corner), (behind, side), (own - way, side)
        else:
            offers = (
                _offer(graph, cell, back, behind, way, 1, legal & 32),
                _offer(graph, cell, back, behind, -way, 1, legal & 16),
                _offer(graph, cell, back, behind, 0, 0, 1),
                _offer(graph, cell, cell, own, -way, 0, legal & 1),
            )
        lowered |= _relax(costs, vector, own, offers)
    return lowered != 0


@helper
def _offer(
    graph: GridGraph, cell: int, other: int, row: int, aside: int, diagonal: int, legal: int
) -> tuple[int, int]:
    """The row of the cell beside `other`, and the step from it. If illegal, one that loses."""
    aside = aside if legal else 0
    both = graph.cost[unsigned(cell)] + graph.cost[unsigned(other + aside)]
    return row + aside, graph.steps[diagonal, unsigned(both)]


@helper
def _offer_out(work: Sweep, tile: int, table: int, first: int, x: int, y: int, moves: int) -> int:
    """Relax the cells of other tiles that `moves` lead to. Returns as `_settle` does."""
    graph, (costs, ranks, _), vector, tiles, across = work
    cell = first + y * graph.width + x
    moves &= graph.successors[NO_MOVE, graph.moves[unsigned(cell)]]
    own, gained = row_of(ranks, cell), 0
    while moves:
        move = FIRST_MOVE[unsigned(moves)]
        moves &= moves - 1
        neighbour = cell + graph.strides[move]
        both = graph.cost[unsigned(cell)] + graph.cost[unsigned(neighbour)]
        row, step = row_of(ranks, neighbour), graph.steps[unsigned(move >> 2), unsigned(both)]
        lowered = _relax(costs, vector, row, ((own, step),))
        if lowered:
            right, up = (x + COLUMN_STEP[move]) // TILE, (y + ROW_STEP[move]) // TILE
            other = unsigned(tile + up * across + right)
            entry = unsigned(tiles[other, ENTRY])
            if not tiles[other, STALE] or costs[unsigned(row), table] < costs[entry, table]:
                tiles[other, ENTRY] = row
            tiles[other, STALE] |= lowered
            tiles[other, LINES] |= 1 << (y + ROW_STEP[move]) % TILE
            gained |= (lowered >> table & 1) << 3 * up + right + 4
    return gained


@intrinsic  # type: ignore[untyped-decorator]
def _relax(_typing: Any, costs: Any, vector: Any, own: Any, offers: Any) -> Any:
    """Lower row `own` by each (row, step) on offer. Returns the tables that changed, as bits.

    Numba's own loops do not become single vector instructions. LLVM splits these to fit the CPU.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), len(vector))
        data = context.make_array(costs)(context, builder, arguments[0]).data
        zeros = ir.Constant(kind, None)

        def address(row: Any) -> Any:
            first = builder.gep(data, [builder.mul(row, row.type(len(vector)))])
            return builder.bitcast(first, kind.as_pointer())

        old = new = builder.load(address(arguments[2]), align=4)
        for offer in cgutils.unpack_tuple(builder, arguments[3]):
            row, step = cgutils.unpack_tuple(builder, offer)
            step = builder.trunc(step, kind.element)
            step = builder.insert_element(zeros, step, kind.element(0))
            step = builder.shuffle_vector(step, zeros, zeros)
            offered = builder.add(builder.load(address(row), align=4), step)
            new = builder.select(builder.icmp_signed("<", offered, new), offered, new)
        builder.store(new, address(arguments[2]), align=4)
        changed = builder.bitcast(builder.icmp_signed("!=", new, old), ir.IntType(len(vector)))
        return builder.zext(changed, ir.IntType(64))

    return types.int64(costs, vector, own, offers), generate
