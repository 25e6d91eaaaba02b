"""Loads the planner's kernels by using them, so that no plan waits for the compiler."""

import contextlib
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.planning.grid.landmarks import load_table_kernels
from astar_planner.settings import Settings

if TYPE_CHECKING:
    from astar_planner.planning.planner import Planner

_warming = threading.RLock()
_warmed: set[Callable[[], None]] = set()


def warm_up(settings: Settings | None = None, *, preparing: bool = False) -> None:
    """Compile or load the kernels for this robot, once, so that no plan waits for one.

    Those of `prepare` load when it is first called, or here if `preparing`. A few that only
    waypoints and some ways out call are compiled here, but take no memory until they are used.
    """
    _once(_use_grid_kernels)
    if settings and settings.has_headings:
        _once(_use_heading_kernels)
    if preparing:
        load_table_kernels(settings or Settings())


def _once(work: Callable[[], None]) -> None:
    with _warming:
        if work in _warmed:
            return
        _warmed.add(work)  # already, because the planners that it makes come here too
        try:
            work()
        except BaseException:
            _warmed.remove(work)
            raise


def _planner(grid: Grid, settings: Settings) -> "Planner":
    from astar_planner.planning.planner import Planner  # which imports this module

    return Planner(grid, settings)


def _use_grid_kernels() -> None:
    corridor = np.zeros((8, 100), np.int8)
    planner = _planner(Grid(corridor, 0.1), Settings(max_planning_time=0))
    corridor[0] = 100
    planner.update(Grid(corridor, 0.1))
    planner.set_keepout(Grid([[100]], 0.1))
    parked, far = (0.5, 0.15), (9.7, 0.5)
    planner.path_cost(planner.plan(far, parked).poses)
    planner.blocked_segments(planner.plan(parked, far).poses)
    planner.set_marks([(5.0, 0.3), (5.0, 0.6)])
    with contextlib.suppress(PlanningError):
        planner.plan(parked, far)


def _use_heading_kernels() -> None:
    square = [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]
    settings = Settings(footprint=square, minimum_turning_radius=0.3, max_planning_time=0)
    planner = _planner(Grid(np.zeros((30, 30), np.int8), 0.1), settings)
    planner.blocked_segments(planner.plan((0.25, 1.0, 0.0), (2.0, 2.0, 3.0)).poses)
    planner.plan((1.0, 1.0, 0.0), (1.1, 1.02, 0.0))
