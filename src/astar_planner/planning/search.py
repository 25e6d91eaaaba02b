"""A search over one costmap: its memory, and the batches that keep it within a budget."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.inflation import Costs
from astar_planner.maps.windows import Window
from astar_planner.planning import astar
from astar_planner.planning.astar import BUCKETS, FLAGS, UNIT, Graph, Heuristic, Queue
from astar_planner.planning.budget import Budget
from astar_planner.planning.moves import MOVES, NO_MOVE, find_moves, step_costs, successor_table
from astar_planner.settings import Settings

Cell = tuple[int, int]  # column, row
Cells = NDArray[np.int64]

# A search ends once nothing can beat its route by this share. The promise is 1 in 10,000.
SLACK = 9e-5


class Tables(NamedTuple):
    """`costs[landmark, cell] << shift` is the least cost between them, rounded down."""

    costs: NDArray[np.uint32]
    shift: int


NO_TABLES = Tables(np.zeros((0, 0), np.uint32), 0)
ACTIVE = 4


class Search:
    """A* on `cost`, which is shared with its owner: call `refresh` where it has changed."""

    def __init__(self, cost: Costs, settings: Settings) -> None:
        self.cost = cost
        self.moves = np.empty_like(cost)
        self._settings = settings
        self.refresh(Window.whole(cost.shape))
        # Rounding up keeps every heuristic below the true cost, and the flags' bits clear.
        steps = np.ceil(step_costs(settings.cost_travel_multiplier) * (UNIT // (FLAGS + 1)))
        self._graph = Graph(
            cost.shape[1],
            cost.ravel(),
            self.moves.ravel(),
            # The proof that pruning loses nothing needs optimal routes.
            successor_table(settings.connectivity, prune=settings.heuristic_weight == 1),
            steps.astype(np.int64) * (FLAGS + 1),
        )
        self._dearest_step = int(self._graph.steps[-1, -1])
        self._scores = np.zeros(cost.size, np.int64)  # untouched pages cost no time or memory
        self._bottom = self._top = 0
        self._entries = np.empty((0, 2), np.uint32)
        self._state = np.zeros(6, np.int64)

    def refresh(self, window: Window) -> None:
        around = window.grown(1, self.cost.shape)
        find_moves(self.cost, self._settings.cost_travel_multiplier, self.moves, around)

    def find(self, start: Cell, goal: Cell, budget: Budget, tables: Tables = NO_TABLES) -> None:
        """Search between two connected cells. At a limit the budget raises; see `nearest`."""
        name, weight = self._settings.heuristic, self._settings.heuristic_weight
        chosen = np.empty(0, np.int64)
        least = 0
        if len(tables.costs):
            name = "octile" if self._settings.connectivity == 8 else "manhattan"
            gaps = np.abs(
                tables.costs[:, self._index(start)].astype(np.int64)
                - tables.costs[:, self._index(goal)]
            )
            chosen = np.argsort(-gaps)[:ACTIVE]
            least = int(gaps.max()) << tables.shift
        diagonal = int(self._graph.steps[1, 0])
        per_long, per_short = {
            "octile": (UNIT, diagonal - UNIT),
            "manhattan": (UNIT, UNIT),
            "chebyshev": (UNIT, 0),
        }.get(name, (0, 0))
        heuristic = Heuristic(
            *goal, weight, name == "euclidean", per_long, per_short, *tables, chosen
        )
        least = max(least, int(math.dist(start, goal) * UNIT))
        width = max(
            least * SLACK / 2 if name != "euclidean" else UNIT / 8,
            2 * ((weight - 1) * least + (weight + 1) * self._dearest_step) / BUCKETS,
        )
        self._run(
            [start],
            heuristic,
            min(width, max(UNIT / 4, width / 64)),
            SLACK if weight == 1 else 0.0,
            budget,
        )

    def flood(self, seeds: Sequence[Cell], budget: Budget) -> None:
        """Find the least cost from the nearest seed to every cell; see `costs_so_far`."""
        width = max(UNIT, 2 * self._dearest_step / BUCKETS)
        nowhere = Heuristic(0, 0, 1.0, False, 0, 0, *NO_TABLES, np.empty(0, np.int64))
        self._run(seeds, nowhere, width, math.nan, budget)

    def route_to(self, cell: Cell) -> Cells:
        """The last search's route to a cell that it reached, as `(M, 2)` column and row."""
        return astar.trace(self._scores, self._graph.width, self._index(cell))

    def nearest(self) -> Cell:
        """The cell nearest to its goal among those that the last search expanded."""
        row, column = divmod(int(self._state[astar.NEAREST]), self._graph.width)
        return column, row

    def costs_so_far(self, rows: slice = slice(None)) -> NDArray[np.int64]:
        """The last search's cost to each cell, UNIT to a cell; -1 where it did not reach."""
        scores = self._scores.reshape(self.cost.shape)[rows]
        return np.where(scores > self._bottom, self._top - (scores & ~FLAGS), -1)

    def expanded(self) -> NDArray[np.bool_]:
        """Which cells the last search expanded."""
        closed = (self._scores > self._bottom) & (self._scores & astar.CLOSED != 0)
        return np.asarray(closed.reshape(self.cost.shape))

    def _index(self, cell: Cell) -> int:
        return cell[1] * self._graph.width + cell[0]

    def _run(
        self,
        seeds: Sequence[Cell],
        heuristic: Heuristic,
        width: float,
        slack: float,
        budget: Budget,
    ) -> None:
        heads, shift = np.zeros(BUCKETS, np.uint32), int(math.log2(width))
        self._raise_top()
        self._reserve(len(seeds) + 1)
        for entry, (column, row) in enumerate(seeds, 1):
            self._scores[self._index((column, row))] = self._top | NO_MOVE
            self._entries[entry] = row << 16 | column, entry - 1
        heads[0] = len(seeds)
        self._state[:] = 0, len(seeds), 0, len(seeds) + 1, self._index(seeds[0]), 2**62
        finished = False
        while not finished:
            batch = budget.next_batch()
            self._reserve(int(self._state[astar.USED]) + batch * len(MOVES))
            queue = Queue(heads, self._entries, self._state, shift)
            expanded, finished = astar.expand(
                self._graph,
                heuristic,
                queue,
                self._scores,
                self._top,
                self._bottom,
                1 + slack,
                batch,
            )
            budget.expansions += expanded

    def _raise_top(self) -> None:
        """Put this search's scores above every earlier one's."""
        span = (self.cost.size + 1) * self._dearest_step
        if self._top + span >= 2**63 - UNIT:
            self._scores[:] = self._top = 0
        self._bottom, self._top = self._top | FLAGS, self._top + span

    def _reserve(self, count: int) -> None:
        if count > len(self._entries):
            grown = np.empty((2 * count, 2), np.uint32)
            used = int(self._state[astar.USED])
            grown[:used] = self._entries[:used]
            self._entries = grown
