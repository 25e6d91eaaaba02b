"""A search over one costmap: its memory, and the batches that keep it within a budget."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.grid import Cell, Cells
from astar_planner.maps.inflation import INSCRIBED, Costs
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid import astar
from astar_planner.planning.grid.approaches import advance, new_approaches
from astar_planner.planning.grid.astar import FLAGS, GRAIN, UNIT, GridGraph, Heuristic, Queue, Rules
from astar_planner.planning.grid.heuristics import NO_HEURISTIC, heuristic_to
from astar_planner.planning.grid.moves import Bytes, find_moves, step_costs, successor_table
from astar_planner.planning.grid.tables import Tables
from astar_planner.settings import Settings

# A search ends once nothing can beat its route by this share. The promise is 1 in 10,000.
SLACK = 8e-5
BUCKETS = 1 << 13
ROUTE_BATCH = 16384  # cells; a third of a millisecond
NARROWING = 8  # bits by which buckets narrow if a search expands more cells than there are
WIDEST_BUCKET = UNIT  # wider ones reopen more cells than their locality saves
# A smaller weight, or any weight once there are tables, saves less than pruning does.
LEAST_USEFUL_WEIGHT = 1.1


def grid_graph(cost: Costs, settings: Settings) -> GridGraph:
    """It shares `cost`."""
    moves = np.empty_like(cost)
    find_moves(cost, settings.cost_travel_multiplier, moves, Window.whole(cost.shape))
    # Rounding up keeps every heuristic below the true cost, and the flags' bits clear.
    steps = np.ceil(step_costs(settings.cost_travel_multiplier) * (UNIT // GRAIN)).astype(np.int64)
    successors = successor_table(settings.connectivity, prune=True)
    width = cost.shape[1]
    strides = astar.ROW_STEP * width + astar.COLUMN_STEP
    return GridGraph(width, cost.ravel(), moves.ravel(), successors, strides, steps * GRAIN)


class Search:
    """A* on `cost`, which is shared with its owner: call `refresh` where it has changed."""

    def __init__(self, cost: Costs, settings: Settings) -> None:
        self.cost = cost
        self._settings = settings
        self._graph = grid_graph(cost, settings)
        self.multiplier = settings.cost_travel_multiplier
        self.step_costs = step_costs(self.multiplier)
        self.moves = self._graph.moves.reshape(cost.shape)
        self._costliest_step = int(self._graph.steps[-1, -1])
        self._scores = np.zeros(cost.size, np.int64)  # untouched pages cost no time or memory
        self._bottom = self._top = 0
        heads, cells, beneath = (np.empty(BUCKETS, np.uint32) for _ in range(3))
        state, round = np.zeros(6, np.int64), np.zeros((4, astar.MOST_GAINS + 1), np.int64)
        self._queue = Queue(heads, cells, beneath, state, round, 0)
        self._approaches = new_approaches(max(settings.landmarks, 1), 2 * sum(cost.shape))
        # The ring should span the estimates that can be in the queue at once.
        self._narrowest_bucket = 4 * (self._costliest_step + astar.LONGEST_JUMP * UNIT) / BUCKETS

    @property
    def graph(self) -> GridGraph:
        return self._graph

    def refresh(self, window: Window) -> None:
        around = window.grown(1, self.cost.shape)
        find_moves(self.cost, self._settings.cost_travel_multiplier, self.moves, around)

    def claim_memory(self, first: int, end: int) -> None:
        """Touch the scores' pages between two flat indices, which a search would wait for."""
        self._scores[first:end:512] |= 0

    def find(self, start: Cell, goal: Cell, tables: Tables, budget: Budget) -> Cells:
        """The route between two connected cells. At a limit the budget raises; see `nearest`."""
        weight = self._settings.heuristic_weight
        greedy = weight >= LEAST_USEFUL_WEIGHT and not tables.costs.size
        heuristic = heuristic_to(goal, self._settings, tables, weight if greedy else 1.0)
        self._raise_top()
        index = goal[1] * self._graph.width + goal[0]
        slack, may_tie = 1.0 if greedy else 1 + SLACK, greedy or heuristic.per_shorter_side > 0
        rules = Rules(self._top, self._bottom, index, slack, not greedy, may_tie)
        if greedy:
            graph = self._prepare_greedy(weight)
        else:
            # A heuristic that is exact on open floor makes whole areas tie with the best route.
            # They are skipped only if the last bucket is narrower than the slack.
            within_slack = math.dist(start, goal) * UNIT * SLACK / 2
            graph = self._prepare_exact(within_slack if may_tie else math.inf)

        self._queue.cells[1] = start[1] * graph.width + start[0]
        *_, route = self._batches(graph, 1, heuristic, rules, budget)
        return route

    def flood(self, seeds: Cells, budget: Budget, moves: Bytes | None = None) -> None:
        """Find the least cost from the nearest seed to every cell; see `costs_so_far`.

        `moves` may be those of the same costs with more cells blocked.
        """
        for _ in self.spread(seeds, budget, moves):
            pass

    def spread(self, seeds: Cells, budget: Budget, moves: Bytes | None = None) -> Iterator[int]:
        """A `flood` that can be left early. Every cost below the one that it yields is final."""
        self._raise_top()
        rules = Rules(self._top, self._bottom, -1, 1.0, reopen=True, may_tie=False)
        graph = self._prepare_exact(math.inf)
        graph = graph if moves is None else graph._replace(moves=moves.ravel())
        self._make_room(len(seeds) + 1)
        self._queue.cells[1 : len(seeds) + 1] = seeds[:, 1] * graph.width + seeds[:, 0]
        for _ in self._batches(graph, len(seeds), NO_HEURISTIC, rules, budget):
            yield self._queue.state.item(astar.CURSOR) << self._queue.shift

    def route_to(self, cell: Cell) -> Cells:
        """The last search's route to a cell that it reached."""
        width = self._graph.width
        return astar.trace(self._scores, self._top, width, np.array([cell[1] * width + cell[0]]))

    def nearest(self) -> Cell:
        """The cell nearest to its goal among those that the last search expanded."""
        row, column = divmod(int(self._queue.state[astar.NEAREST]), self._graph.width)
        return column, row

    def costs_so_far(self, cells: slice | NDArray[np.int64] = slice(None)) -> NDArray[np.int64]:
        """The last search's cost to each cell, by flat index; -1 where it did not reach."""
        scores = self._scores[cells]
        return np.where(scores > self._bottom, self._top - (scores & ~FLAGS), -1)

    def expanded(self) -> NDArray[np.bool_]:
        """Which cells the last search expanded."""
        closed = self._scores > self._bottom
        closed[closed] = self._scores[closed] & astar.CLOSED != 0
        return closed.reshape(self.cost.shape)

    def _prepare_exact(self, bucket_width: float) -> GridGraph:
        self._size_ring(BUCKETS, max(min(bucket_width, WIDEST_BUCKET), self._narrowest_bucket))
        return self._graph

    def _prepare_greedy(self, weight: float) -> GridGraph:
        """A weighted search that reopened cells would do so over and over, so it reopens none.

        Its bound then needs every move, a ring that spans all estimates, and buckets narrower
        than the weight adds to a step.
        """
        width = (weight - 1) * UNIT / 2
        spread = (weight - 1) * sum(self.cost.shape) * UNIT + (weight + 1) * self._costliest_step
        self._size_ring(1 << math.ceil(math.log2(2 * spread / width + 2)), width)
        successors = successor_table(self._settings.connectivity, prune=False)
        return self._graph._replace(successors=successors)

    def _size_ring(self, buckets: int, width: float) -> None:
        """The width is rounded down to a power of two."""
        heads, cells, beneath, state, round, _ = self._queue
        heads = heads if len(heads) == buckets else np.empty(buckets, np.uint32)
        self._queue = Queue(heads, cells, beneath, state, round, int(math.log2(width)))

    def _raise_top(self) -> None:
        """Put the next search's scores above every earlier one's."""
        span = (self.cost.size + 1) * self._costliest_step
        if self._top + span >= 2**63 - UNIT:
            self._scores[:] = self._top = 0
        self._bottom, self._top = self._top | FLAGS, self._top + span

    def _batches(
        self, graph: GridGraph, seeds: int, heuristic: Heuristic, rules: Rules, budget: Budget
    ) -> Iterator[Cells]:
        """Search from the queue's first `seeds`. Each batch yields a route, empty but the last."""
        before, floor = budget.expansions, 0
        while True:
            budget.check()
            # Floods are often left early, and so are looked at sooner.
            batch = max(budget.batch, ROUTE_BATCH if rules.goal >= 0 else 0)
            while batch > 0:  # the queue's size must not decide where batches end
                search = graph, heuristic, self._queue, rules, self._scores, self._approaches
                # The one cell more shows that the search needs more than the budget has.
                expanded, over, route = advance(*search, seeds, batch, budget.left + 1)
                budget.count(expanded)
                if over:
                    yield route
                    return
                seeds, batch = 0, batch - expanded
                self._make_room(self._queue.state.item(astar.USED))
            yield route
            done = budget.expansions - before
            if not floor and done > self.cost.size // 4:  # no sooner, as it reads the whole map
                floor = int(np.count_nonzero(self.cost < INSCRIBED))
            if 0 < floor < done and rules.reopen and len(self._queue.heads) == BUCKETS:
                self._narrow_buckets()

    def _narrow_buckets(self) -> None:
        """For a search that opens the same cells over and over.

        That happens where many ways differ by less than a bucket's width, since a bucket is in no
        order. The open cells go on from the cheapest of the new buckets.
        """
        heads, cells, _, state, _, shift = self._queue
        waiting = np.unique(cells[1 : state[astar.USED]])
        waiting = waiting[self._scores[waiting] & astar.CLOSED == 0]
        self._size_ring(len(heads) << NARROWING, 1 << shift - NARROWING)
        heads, cells, beneath, state, _, _ = self._queue
        count, cursor = len(waiting), state[astar.CURSOR] << NARROWING
        cells[1 : count + 1], beneath[1 : count + 1] = waiting, np.arange(count)
        heads[:], heads[cursor % len(heads)] = 0, count
        state[[astar.CURSOR, astar.SIZE, astar.FREE, astar.USED]] = cursor, count, 0, count + 1

    def _make_room(self, used: int) -> None:
        queue, needed = self._queue, used + astar.MOST_GAINS
        if needed > len(queue.cells):
            cells, beneath = (np.resize(each, 2 * needed) for each in (queue.cells, queue.beneath))
            self._queue = queue._replace(cells=cells, beneath=beneath)
