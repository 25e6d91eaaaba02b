"""Tables of the least cost from a few far-apart cells, which bound the cost between any two.

By the triangle inequality, cost(a, b) >= |cost(landmark, a) - cost(landmark, b)|. That stays
true while no cell costs less than when the tables were built.
"""

import contextlib
import threading
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from astar_planner.errors import PlanningError
from astar_planner.jit import kernel
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import cells_at
from astar_planner.maps.inflation import INSCRIBED, Costs
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Components, Indices
from astar_planner.planning.heuristics import NO_TABLES, Tables
from astar_planner.planning.search import Search
from astar_planner.settings import Settings

MAX_BYTES = 256_000_000
CACHE_LINE = 64  # bytes
CHUNK = 1 << 15  # cells converted at a time, which keeps the temporary arrays small


def table_count(settings: Settings, cells: int) -> int:
    """How many tables a map of this size gets. Dijkstra's search has no use for any."""
    fit = MAX_BYTES // (4 * cells)
    whole_vectors = fit // 8 * 8 or fit
    return 0 if settings.heuristic == "zero" else min(settings.landmarks, whole_vectors)


class Landmarks:
    """A snapshot of the lasting part of a costmap, and the tables that `build` makes from it."""

    def __init__(self, costmap: Costmap) -> None:
        self.tables = NO_TABLES
        self._settings = costmap.layers.settings
        self._floor = costmap.lasting_cost()
        np.minimum(self._floor, INSCRIBED, out=self._floor)
        self._discarded = threading.Event()

    def build(self) -> None:
        """Compute the tables. Any thread may call it; it mostly runs without the GIL."""
        settings = replace(self._settings, max_iterations=0, max_planning_time=0)
        with contextlib.suppress(PlanningError):  # the budget's, once discarded
            self.tables = _build_tables(self._floor, settings, Budget(settings, self._discarded))

    def discard(self) -> None:
        """End a build that is under way."""
        self._discarded.set()

    def hold_for(self, costmap: Costmap, changed: list[Window]) -> bool:
        """Whether the tables still never overestimate, and are the ones that the settings want."""
        old, new, cost = self._settings, costmap.layers.settings, costmap.cost
        return (
            cost.shape == self._floor.shape
            and new.cost_travel_multiplier >= old.cost_travel_multiplier
            and new.connectivity == old.connectivity
            and table_count(new, cost.size) == table_count(old, cost.size)
            and not any((cost[window] < self._floor[window]).any() for window in changed)
        )


def _build_tables(cost: Costs, settings: Settings, budget: Budget) -> Tables:
    """Flood from one landmark after another. Each component has its own, in the same tables."""
    components, search = Components(cost), Search(cost, settings)
    costs = aligned_zeros(cost.size, table_count(settings, cost.size))
    if not len(components.runs):
        return Tables(costs, 1)
    chunks = [slice(first, first + CHUNK) for first in range(0, cost.size, CHUNK)]
    _, first_runs = np.unique(components.labels, return_index=True)
    seeds = components.runs[first_runs, 0].astype(np.int64)

    # The first flood, from anywhere, only finds the scale and the first landmark.
    unit = 0
    for landmark in (0, *range(costs.shape[1])):
        search.flood(cells_at(seeds, cost.shape[1]), budget)
        if not unit:
            farthest_apart = 2 * max(int(search.costs_so_far(chunk).max()) for chunk in chunks)
            unit = max(farthest_apart // 2**31 + 1, 1024)
        for chunk in chunks:
            costs[chunk, landmark] = search.costs_so_far(chunk) // unit
        _choose_next(costs, landmark + 1, components.runs, components.labels, seeds)
    return Tables(costs, unit)


def aligned_zeros(cells: int, count: int) -> NDArray[np.int32]:
    """An array in which no cell's row straddles two cache lines needlessly."""
    memory = np.zeros(4 * cells * count + CACHE_LINE, np.uint8)
    first = -memory.ctypes.data % CACHE_LINE
    return memory[first : first + 4 * cells * count].view(np.int32).reshape(cells, count)


@kernel
def _choose_next(
    costs: NDArray[np.int32], count: int, runs: Indices, labels: Indices, chosen: NDArray[np.int64]
) -> None:
    """In each component, the cell far from the nearest landmark and far from all of them.

    A landmark helps the trips that head toward or away from it, so the rim is the best place.
    """
    best = np.full(len(chosen), -1.0)
    for run in range(len(runs)):
        for cell in range(runs[run, 0], runs[run, 1]):
            nearest, total = costs[cell, 0], 0
            for landmark in range(count):
                nearest = min(nearest, costs[cell, landmark])
                total += costs[cell, landmark]
            merit = nearest * float(total) ** 3
            if merit > best[labels[run]]:
                best[labels[run]], chosen[labels[run]] = merit, cell
