"""ALT: tables of the least cost from a few landmarks, which bound the cost between any two cells.

By the triangle inequality, cost(a, b) >= |cost(landmark, a) - cost(landmark, b)|. That stays
true while no cell costs less than when the tables were built.
"""

import contextlib
import math
import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.inflation import INSCRIBED, Costs
from astar_planner.maps.windows import Window
from astar_planner.maps.zones import weighted
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.astar import GRAIN
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.fast_sweeping import sweep
from astar_planner.planning.grid.regions import Regions
from astar_planner.planning.grid.search import grid_graph
from astar_planner.planning.grid.tables import FAR, NO_TABLES, Tables, empty_tables
from astar_planner.settings import Settings

MAX_BYTES = 256_000_000
FEW = 4  # tables; they still give most of the gain of 16
SAMPLE = slice(None, None, 97)  # of the cells, which is enough to tell what the floor costs


def tables_wanted(settings: Settings) -> int:
    """Dijkstra's search has no use for any."""
    return 0 if settings.heuristic == "zero" else settings.landmarks


def table_count(settings: Settings, floor: int, room: float = math.inf) -> int:
    """How many tables a map with this many passable cells gets. FEW may take more than `room`."""
    fit = MAX_BYTES // (4 * floor) if floor else 0
    count = min(tables_wanted(settings), fit // 8 * 8 or fit)  # whole vectors, if it can
    while count > FEW and 4 * floor * count > room:
        count = max(count // 2, FEW)
    return count


class Landmarks:
    """A snapshot of the lasting part of a costmap, and the tables that `run` makes from it."""

    def __init__(self, costmap: Costmap, room: float) -> None:
        self.tables, self._room = NO_TABLES, room
        self.done = False
        self._settings = weighted(costmap.layers)
        self._cost = costmap.lasting_cost()
        np.minimum(self._cost, INSCRIBED, out=self._cost)
        self._discarded = threading.Event()

    def run(self) -> None:
        """Compute the tables. Any thread may call it; it mostly runs without the GIL."""
        settings = replace(self._settings, max_iterations=0, max_planning_time=0)
        with contextlib.suppress(PlanningError):  # the budget's, once discarded
            pause = Budget(settings, self._discarded).check
            self.tables = _build_tables(self._cost, settings, self._room, pause)
            self.done = True

    def discard(self) -> None:
        """End a build that is under way."""
        self._discarded.set()

    def hold_for(self, costmap: Costmap, changed: list[Window]) -> bool:
        """Whether the tables still never overestimate, and are the ones that the settings want."""
        old, new, cost = self._settings, weighted(costmap.layers), costmap.cost
        return (
            cost.shape == self._cost.shape
            and new.cost_travel_multiplier >= old.cost_travel_multiplier
            and new.connectivity == old.connectivity
            and tables_wanted(new) == tables_wanted(old)
            and not any((cost[window] < self._cost[window]).any() for window in changed)
        )


def load_table_kernels(settings: Settings) -> None:
    """Compile or load what building these settings' tables takes."""
    _build_tables(np.zeros((2, 2), np.uint8), settings, math.inf, lambda: None)


def _build_tables(
    cost: Costs, settings: Settings, room: float, pause: Callable[[], None]
) -> Tables:
    """Each component has landmarks of its own, in the same tables."""
    pause()
    components = Components(cost)
    if not (count := table_count(settings, components.area, room)):
        return NO_TABLES
    landmarks, longest = Regions(components).far_apart(count)
    graph = grid_graph(cost, settings)
    # The range need only be a fair guess: entries that stop at FAR still give bounds.
    passable = graph.cost[SAMPLE][graph.cost[SAMPLE] < INSCRIBED]
    step = int(graph.steps[0, 2 * int(passable.sum() // max(len(passable), 1))])
    tables = empty_tables(cost, count, max(longest * step // FAR, GRAIN))
    sweep(graph, tables, landmarks, pause)
    return tables
