"""A search over one costmap: its memory, and the batches that keep it within a budget."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.grid import Cell, Cells
from astar_planner.maps.inflation import Costs
from astar_planner.maps.windows import Window
from astar_planner.planning import astar
from astar_planner.planning.approaches import Approaches
from astar_planner.planning.astar import FLAGS, UNIT, GridGraph, Heuristic, Queue, Rules
from astar_planner.planning.budget import Budget
from astar_planner.planning.heuristics import NO_HEURISTIC, Tables, heuristic_to
from astar_planner.planning.moves import MOVES, Bytes, find_moves, step_costs, successor_table
from astar_planner.settings import Settings

# A search ends once nothing can beat its route by this share. The promise is 1 in 10,000.
SLACK = 9e-5
BUCKETS = 1 << 13
WIDEST_BUCKET = UNIT // 2  # wider ones reopen more cells than their locality saves
# A smaller weight, or any weight once there are tables, saves less than pruning does.
LEAST_USEFUL_WEIGHT = 1.1


class Search:
    """A* on `cost`, which is shared with its owner: call `refresh` where it has changed."""

    def __init__(self, cost: Costs, settings: Settings) -> None:
        self.cost = cost
        self.moves = np.empty_like(cost)
        self._settings = settings
        self.refresh(Window.whole(cost.shape))
        # Rounding up keeps every heuristic below the true cost, and the flags' bits clear.
        steps = np.ceil(step_costs(settings.cost_travel_multiplier) * (UNIT // (FLAGS + 1)))
        self._graph = GridGraph(
            cost.shape[1],
            cost.ravel(),
            self.moves.ravel(),
            successor_table(settings.connectivity, prune=True),
            steps.astype(np.int64) * (FLAGS + 1),
        )
        self._costliest_step = int(self._graph.steps[-1, -1])
        self._scores = np.zeros(cost.size, np.int64)  # untouched pages cost no time or memory
        self._bottom = self._top = 0
        heads, places, beneath = (np.empty(BUCKETS, np.uint32) for _ in range(3))
        self._queue = Queue(heads, places, beneath, np.zeros(6, np.int64), 0)

    @property
    def graph(self) -> GridGraph:
        return self._graph

    @property
    def scores(self) -> NDArray[np.int64]:
        """By flat index: the cheaper a cell was for the last search to reach, the higher."""
        return self._scores

    def refresh(self, window: Window) -> None:
        around = window.grown(1, self.cost.shape)
        find_moves(self.cost, self._settings.cost_travel_multiplier, self.moves, around)

    def clear(self) -> None:
        """Forget every search. This also claims the memory that a first search would wait for."""
        self._scores[:] = self._bottom = self._top = 0

    def find(self, start: Cell, goal: Cell, tables: Tables, budget: Budget) -> Cells:
        """The route between two connected cells. At a limit the budget raises; see `nearest`."""
        weight = self._settings.heuristic_weight
        greedy = weight >= LEAST_USEFUL_WEIGHT and not tables.costs.size
        heuristic = heuristic_to(goal, self._settings, tables, weight if greedy else 1.0)
        self._raise_top()
        index = goal[1] * self._graph.width + goal[0]
        rules = Rules(self._top, self._bottom, index, 1.0 if greedy else 1 + SLACK, not greedy)
        if greedy:
            graph = self._prepare_greedy(weight)
        else:
            # A heuristic that is exact on open floor makes whole areas tie with the best route.
            # They are skipped only if the last bucket is narrower than the slack.
            within_slack = math.dist(start, goal) * UNIT * SLACK / 2
            graph = self._prepare_exact(within_slack if heuristic.per_shorter_side else math.inf)

        approaches = Approaches(graph, tables, rules) if tables.costs.size else None
        for current, least in self._batches(graph, np.array([start]), heuristic, rules, budget):
            ending = approaches.ending(self._scores, current, least) if approaches else None
            if ending is not None:
                return np.concatenate([self.route_to(tuple(ending[0].tolist())), ending[1:]])
        return self.route_to(goal)

    def flood(self, seeds: Cells, budget: Budget, moves: Bytes | None = None) -> None:
        """Find the least cost from the nearest seed to every cell; see `costs_so_far`.

        `moves` may be those of the same costs with more cells blocked.
        """
        for _ in self.spread(seeds, budget, moves):
            pass

    def spread(self, seeds: Cells, budget: Budget, moves: Bytes | None = None) -> Iterator[int]:
        """A `flood` that can be left early. Every cost below the one that it yields is final."""
        self._raise_top()
        rules = Rules(self._top, self._bottom, -1, 1.0, True)
        graph = self._prepare_exact(math.inf)
        graph = graph if moves is None else graph._replace(moves=moves.ravel())
        for _, least in self._batches(graph, seeds, NO_HEURISTIC, rules, budget):
            yield least

    def route_to(self, cell: Cell) -> Cells:
        """The last search's route to a cell that it reached."""
        return astar.trace(self._scores, self._top, self._graph.width, *cell)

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
        """The ring should span the estimates that can be in the queue at once."""
        spread = 2 * (self._costliest_step + astar.LONGEST_JUMP * UNIT)
        self._size_ring(BUCKETS, max(min(bucket_width, WIDEST_BUCKET), 2 * spread / BUCKETS))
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
        heads, places, beneath, state, _ = self._queue
        heads = heads if len(heads) == buckets else np.empty(buckets, np.uint32)
        self._queue = Queue(heads, places, beneath, state, int(math.log2(width)))

    def _raise_top(self) -> None:
        """Put the next search's scores above every earlier one's."""
        span = (self.cost.size + 1) * self._costliest_step
        if self._top + span >= 2**63 - UNIT:
            self.clear()
        self._bottom, self._top = self._top | FLAGS, self._top + span

    def _batches(
        self, graph: GridGraph, seeds: Cells, heuristic: Heuristic, rules: Rules, budget: Budget
    ) -> Iterator[tuple[int, int]]:
        """Search to the end. Between batches, yield the next cell and the least estimate."""
        self._make_room(len(seeds) + 1)
        astar.begin(self._queue, self._scores, self._top, self._graph.width, seeds)
        batch, limit = budget.next_batch()
        while True:
            expanded, finished = astar.expand(
                graph, heuristic, self._queue, rules, self._scores, batch, limit
            )
            budget.expansions += expanded
            if finished:
                return
            heads, places, _, state, shift = self._queue
            if expanded < batch:  # the queue is full; its size must not decide where batches end
                self._make_room(state[astar.USED])
                batch, limit = batch - expanded, limit - expanded
                continue
            batch, limit = budget.next_batch()
            cursor = int(state[astar.CURSOR])
            row, column = divmod(int(places[heads[cursor % len(heads)]]), 1 << 16)
            yield row * self._graph.width + column, cursor << shift

    def _make_room(self, used: int) -> None:
        queue = self._queue
        if used + len(MOVES) > len(queue.places):
            self._queue = queue._replace(
                places=np.resize(queue.places, 2 * used), beneath=np.resize(queue.beneath, 2 * used)
            )
