"""Least costs on the grid, by Dijkstra's search. Cells go by flat index, and costs are metres."""

import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import kernel
from astar_planner.maps.grid import cells_at
from astar_planner.planning.budget import Budget, until_a_limit
from astar_planner.planning.grid.astar import GRAIN, UNIT, GridGraph
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.fast_sweeping import load_sweep, sweep
from astar_planner.planning.grid.moves import NO_MOVE
from astar_planner.planning.grid.search import Search
from astar_planner.planning.grid.tables import FAR, Tables, empty_tables
from astar_planner.planning.request import Pairs

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

NONE = -1
SWEEP_FLOODS = 7  # a sweep takes as long as about this many floods of the whole floor
SWEEP_WIDTH = 16  # sources
MOST_SWEPT = 8_000_000  # passable cells, at 64 bytes each


class GridDijkstra:
    def __init__(self, search: Search, components: Components, resolution: float) -> None:
        self._search, self._components, self._resolution = search, components, resolution
        self._width = search.cost.shape[1]

    def cheapest(self, source: int, targets: Integers, budget: Budget) -> tuple[int, float]:
        """The position of the cheapest of `targets`, the first among equals, and its cost."""
        if not len(targets):
            return NONE, math.inf
        for batch, settled in enumerate(self._search.spread(self._cells([source]), budget)):
            costs = self._found(targets)
            # Most searches end sooner than it can be said whether any target is joined.
            if costs.min() < settled or (batch == 1 and not self._joined(source, targets).any()):
                break
        least = float(self._metres(costs.min()))
        return int(costs.argmin()) if least < math.inf else NONE, least

    def cost_to(self, cell: int) -> float:
        """From the source of the last search."""
        return float(self._metres(self._found(np.array([cell])))[0])

    def field(self, seeds: Integers, budget: Budget) -> Floats:
        """Each cell's cost to the cheapest seed."""
        self._search.flood(self._cells(seeds), budget)
        return self._metres(self._found(slice(None)))

    def owners(self, seeds: Integers) -> NDArray[np.int32]:
        """After `field`, each cell's cheapest seed as `cheapest` would choose it, or NONE."""
        costs = self._search.costs_so_far()
        reached = np.flatnonzero(costs > 0)
        owners = np.full(len(costs), NONE, np.int32)
        owners[seeds] = np.arange(len(seeds))
        _inherit(self._search.graph, costs, reached[costs[reached].argsort()], owners)
        return owners

    def between(self, starts: Integers, goals: Integers, pairs: Pairs) -> Floats:
        """`[start, goal]` for passable cells, with NaN where a search met a limit."""
        if len(goals) < len(starts):
            return self.between(goals, starts, pairs).T
        matrix = np.full((len(starts), len(goals)), np.inf)
        waiting, swept = np.ones(len(starts), np.bool_), np.zeros(len(starts), np.bool_)
        floor, tables = self._components.area, None
        while waiting.any():
            row, budget = int(waiting.argmax()), pairs.new_budget()
            waiting[row], joined = False, self._joined(starts[row], goals)
            others = np.flatnonzero(waiting & ~swept & self._joined(starts[row], starts))
            matrix[row] = self.to_all(starts[row], goals, budget)

            saved = min(len(others), SWEEP_WIDTH) * budget.expansions
            if (
                floor <= min(budget.most_expansions // 2, MOST_SWEPT)
                and saved > SWEEP_FLOODS * floor
            ):
                # Sources that lie near each other share the most work.
                rows = others[self._found(starts[others]).argsort()[:SWEEP_WIDTH]]
                tables = tables or self._new_tables()
                swept[rows] = True
                with until_a_limit():
                    matrix[rows] = self._swept(tables, starts[rows], goals, budget)
                    waiting[rows] = np.isinf(matrix[rows][:, joined]).any(axis=1)  # too far for it
            pairs.report(1 - waiting.mean())
        return matrix

    def to_all(self, source: int, targets: Integers, budget: Budget) -> Floats:
        """The cost to each target, with NaN where a limit was met."""
        costs, joined = np.full(len(targets), math.inf), self._joined(source, targets)
        if len(targets := targets[joined]):
            settled: float = 0
            with until_a_limit():
                for settled in self._search.spread(self._cells([source]), budget):
                    if self._found(targets).max() < settled:
                        break
                settled = math.inf
            found = self._found(targets)
            costs[joined] = np.where(found < settled, self._metres(found), math.nan)
        return costs

    def _new_tables(self) -> Tables:
        load_sweep(SWEEP_WIDTH)
        return empty_tables(self._search.cost, SWEEP_WIDTH, GRAIN)

    def _swept(self, tables: Tables, starts: Integers, goals: Integers, budget: Budget) -> Floats:
        """`[start, goal]`. Infinity may also mean too far to count."""
        pause = budget.for_searches(len(starts)).check
        sweep(self._search.graph, tables, list(starts[:, None]), pause)
        found = tables.at(goals)[:, : len(starts)].T.astype(np.int64)
        return self._metres(np.where(found < FAR, found * tables.unit, -1).view(np.uint64))

    def _joined(self, source: int, targets: Integers) -> NDArray[np.bool_]:
        labels = self._components.labels_at(np.append(targets, source))
        return (labels[:-1] == labels[-1]) & (labels[-1] != NONE)

    def _cells(self, indices: Integers | list[int]) -> Integers:
        return cells_at(np.asarray(indices, np.int64), self._width)

    def _found(self, cells: Integers | slice) -> NDArray[np.uint64]:
        """The last search's costs. Unsigned, so that "not reached" is the costliest."""
        return self._search.costs_so_far(cells).view(np.uint64)

    def _metres(self, found: NDArray[np.uint64]) -> Floats:
        return np.where(found.view(np.int64) < 0, np.inf, found * (self._resolution / UNIT))


@kernel
def _inherit(
    graph: GridGraph, costs: Integers, outward: Integers, owners: NDArray[np.int32]
) -> None:
    """Give each cell the first owner among the neighbours that its least cost comes through."""
    for cell in outward:
        legal = graph.successors[NO_MOVE, graph.moves[cell]]
        for move in range(NO_MOVE):
            if legal >> move & 1:
                neighbour = cell + graph.strides[move]
                step = graph.steps[move >> 2, graph.cost[cell] + graph.cost[neighbour]]
                earlier = owners[cell] == NONE or owners[neighbour] < owners[cell]
                if costs[neighbour] + step == costs[cell] and earlier:
                    owners[cell] = owners[neighbour]
