"""Tables of the least cost from a few far-apart cells, which bound the cost between any two.

By the triangle inequality, cost(a, b) >= |cost(landmark, a) - cost(landmark, b)|. That stays
true while no cell costs less than when the tables were built.
"""

import threading
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from astar_planner.errors import PlanningError
from astar_planner.jit import kernel
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.inflation import INSCRIBED, Costs
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Components, Indices
from astar_planner.planning.search import NO_TABLES, Cell, Search, Tables
from astar_planner.settings import Settings

MAX_BYTES = 256_000_000


def table_count(settings: Settings, cells: int) -> int:
    """How many tables a map of this size gets. Dijkstra's search has no use for any."""
    if settings.heuristic == "zero":
        return 0
    return min(settings.landmarks, MAX_BYTES // (4 * cells))


class Landmarks:
    """A snapshot of a costmap, less its scan marks, and the tables that `build` makes from it."""

    def __init__(self, costmap: Costmap) -> None:
        self.tables = NO_TABLES
        self._layers = costmap.layers
        self._floor = costmap.without_marks()
        np.minimum(self._floor, INSCRIBED, out=self._floor)
        self._discarded = threading.Event()

    def build(self) -> None:
        """Compute the tables. Any thread may call it; it mostly runs without the GIL."""
        settings = replace(
            self._layers.settings, heuristic_weight=1, max_iterations=0, max_planning_time=0
        )
        try:
            self.tables = _build_tables(self._floor, settings, Budget(settings, self._discarded))
        except PlanningError:
            return  # discarded

    def discard(self) -> None:
        """End a build that is under way."""
        self._discarded.set()

    def hold_for(self, costmap: Costmap, changed: list[Window]) -> bool:
        """Whether the tables still never overestimate, and are the ones that the settings want."""
        old, new = self._layers, costmap.layers
        return (
            new.grid.same_geometry(old.grid)
            and new.settings.cost_travel_multiplier == old.settings.cost_travel_multiplier
            and new.settings.connectivity == old.settings.connectivity
            and table_count(new.settings, self._floor.size)
            == table_count(old.settings, self._floor.size)
            and not any((costmap.cost[window] < self._floor[window]).any() for window in changed)
        )


def _build_tables(cost: Costs, settings: Settings, budget: Budget) -> Tables:
    """Each landmark is the cell farthest from those before it. Every component gets its own."""
    components = Components(cost)
    search = Search(cost, settings)
    costs = np.zeros((table_count(settings, cost.size), cost.size), np.uint32)
    if not components.count:
        return Tables(costs, 0)
    _, first_runs = np.unique(components.labels, return_index=True)
    seeds = components.runs[first_runs, 0].astype(np.int64)
    shift = 0
    for index in range(-1, len(costs)):
        rows, columns = np.divmod(seeds, cost.shape[1])
        search.flood(list(zip(columns.tolist(), rows.tolist(), strict=True)), budget)
        found = search.costs_so_far().ravel()
        if index < 0:
            shift = max(int(2 * found.max()).bit_length() - 32, 0)
        costs[max(index, 0)] = found.clip(0) >> shift
        _find_farthest(costs[: max(index, 0) + 1], components.runs, components.labels, seeds)
    return Tables(costs, shift)


@kernel
def _find_farthest(
    costs: NDArray[np.uint32], runs: Indices, labels: Indices, farthest: NDArray[np.int64]
) -> None:
    best = np.full(len(farthest), -1)
    for run in range(len(runs)):
        for cell in range(runs[run, 0], runs[run, 1]):
            nearest = costs[0, cell]
            for landmark in range(1, len(costs)):
                nearest = min(nearest, costs[landmark, cell])
            if nearest > best[labels[run]]:
                best[labels[run]], farthest[labels[run]] = nearest, cell
