"""The planner: a map and its settings in, plans out."""

import contextlib
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.graph import Graph
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import Costs
from astar_planner.maps.layers import Keepout, Layers, Marks
from astar_planner.planning import path_check
from astar_planner.planning.ends import PoseLike
from astar_planner.planning.engine import Engine
from astar_planner.planning.grid.landmarks import load_table_kernels
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.overlay import Lanes, with_lanes
from astar_planner.planning.plan import Plan
from astar_planner.settings import Settings

MAX_WAYPOINTS = 1000


class Planner:
    """Plans on one map at a time, from one thread at a time.

    Poses are x and y in metres, and optionally yaw in radians, in the map's frame.
    """

    def __init__(self, grid: Grid, settings: Settings | None = None) -> None:
        self._begin(Layers(grid, Settings() if settings is None else settings))

    @classmethod
    def from_layers(cls, layers: Layers) -> "Planner":
        """A planner for a map, its settings and its overlays together."""
        planner = cls.__new__(cls)
        planner._begin(layers)
        return planner

    def __getstate__(self) -> Layers:
        """A copy starts anew, because the parts of a planner share memory."""
        return self.layers

    def __setstate__(self, layers: Layers) -> None:
        self._begin(layers)

    def _begin(self, layers: Layers) -> None:
        warm_up(layers.settings)  # so that compiling never counts against a plan's limits
        self._engine = Engine(layers)

    @property
    def layers(self) -> Layers:
        return self._engine.costmap.layers

    @property
    def grid(self) -> Grid:
        return self.layers.grid

    @property
    def settings(self) -> Settings:
        return self.layers.settings

    @property
    def costmap(self) -> Costs:
        """0 to 252 passable, 253 and above blocked. A read-only view: copy it to keep it."""
        view = self._engine.costmap.cost.view()
        view.flags.writeable = False
        return view

    # Planning

    def plan(
        self,
        start: PoseLike,
        goal: PoseLike,
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The cheapest clear path, or a PlanningError. Another thread may set `cancel`."""
        return self._engine.plan(
            start, goal, self._tolerance(tolerance), self._engine.budget(cancel)
        )

    def plan_toward(
        self, start: PoseLike, goal: PoseLike, *, cancel: threading.Event | None = None
    ) -> Plan:
        """As `plan`, but a goal off the map gives a partial plan to the nearest reachable cell."""
        budget = self._engine.budget(cancel)
        return self._engine.plan(
            start, goal, self.settings.tolerance, budget, allow_beyond_map=True
        )

    def plan_through(
        self,
        start: PoseLike,
        goals: Sequence[PoseLike],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """A path through each of `goals` in turn. The limits hold for all legs together."""
        if not 1 <= len(goals) <= MAX_WAYPOINTS:
            message = f"a trip takes 1 to {MAX_WAYPOINTS:,} goals, not {len(goals):,}"
            raise PlanningError(Reason.INVALID_INPUT, message)
        return self._engine.plan_through(
            start, goals, self._tolerance(tolerance), self._engine.budget(cancel)
        )

    def plan_to_nearest(
        self,
        start: PoseLike,
        goals: Sequence[PoseLike],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The plan to the cheapest of `goals`. Its `goal_index` says which."""
        return self._engine.many_goals(self._tolerance(tolerance), cancel).nearest(start, goals)

    def cost_matrix(
        self,
        starts: Sequence[PoseLike],
        goals: Sequence[PoseLike],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> NDArray[np.float64]:
        """`(S, G)` costs as `plan` gives them, or infinity. The limits hold for each search."""
        return self._engine.many_goals(self._tolerance(tolerance), cancel).matrix(
            starts, goals, progress
        )

    def cost_field(
        self,
        goal: PoseLike,
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> NDArray[np.float64]:
        """The cost from each cell's centre to `goal`, shaped like the grid; else infinity."""
        return self._engine.many_goals(self._tolerance(tolerance), cancel).field(goal)

    def _tolerance(self, asked: float | None) -> float:
        try:
            return (self.settings if asked is None else Settings(tolerance=asked)).tolerance
        except ValueError as error:
            raise PlanningError(Reason.INVALID_INPUT, str(error)) from None

    # Looking at paths

    def blocked_segments(self, poses: ArrayLike, way_out: int | None = None) -> NDArray[np.intp]:
        """Each i for which `poses[i]` to `poses[i + 1]` is too near an obstacle or off the map.

        A parked robot's way out is forgiven if it keeps the rules for one: up to `way_out`
        opening segments, or as many as those rules allow. A lone pose counts as segment 0.
        """
        return path_check.blocked_segments(self._engine.costmap, np.asarray(poses), way_out)

    def path_cost(self, poses: ArrayLike) -> float:
        """The travel cost along `poses` on the current costmap, in metres."""
        return self._engine.path_cost(np.asarray(poses))

    def price(self, plan: Plan, first: int = 0) -> float:
        """What `plan` costs now from its pose `first` on, in the unit of `Plan.cost`.

        It is infinity if that part is no longer allowed.
        """
        rest = plan.poses[first:]
        blocked = self.blocked_segments(rest, max(plan.way_out - first, 0))
        return math.inf if len(blocked) else self.path_cost(rest)

    def expanded(self) -> NDArray[np.bool_]:
        """Which cells the last search expanded, shaped like the grid."""
        return self._engine.search.expanded()

    # Changes. One that is refused with a ValueError leaves the planner as it was.

    def update(self, grid: Grid) -> None:
        """Take a new map of any size. Only the cells around what differs are redone."""
        self.set_layers(replace(self.layers, grid=grid))

    def configure(self, settings: Settings) -> None:
        """Take new settings."""
        self.set_layers(replace(self.layers, settings=settings))

    def set_keepout(self, mask: Grid | None) -> None:
        """Treat the occupied cells of `mask`, a grid in the map's frame, as walls.

        Its lower values are costs, as in `set_costs`.
        """
        layers = self.layers.without(Keepout.name)
        self.set_layers(layers if mask is None else layers.with_overlay(Keepout(mask)))

    def set_costs(self, name: str, grid: Grid | None) -> None:
        """Lay a named grid of extra costs, 0 to 100, over the map. `None` removes it."""
        self.set_layers(self.layers.with_costs(name, grid))

    def set_lanes(self, graph: Graph | None) -> None:
        """Keep plans to these lanes; `None` removes them. Warns of those the robot does not fit."""
        self.set_layers(with_lanes(self.layers, graph))
        blocked = partial(path_check.obstructed_segments, self._engine.costmap, way_out=0)
        for lanes in self.layers.of_kind(Lanes):
            if text := misfit(lanes, blocked):
                warnings.warn(text, stacklevel=2)

    def set_marks(self, points: ArrayLike) -> None:
        """Replace the obstacles that the map lacks by these `(K, 2)` points, in metres."""
        self.set_layers(self.layers.with_overlay(Marks("marks", points)))

    def set_layers(self, layers: Layers) -> None:
        """Take a map, settings and overlays at once. Only what differs is redone."""
        if not isinstance(layers, Layers):
            raise ValueError(f"layers must be Layers, not {type(layers).__name__}")
        warm_up(layers.settings)
        self._engine.set_layers(layers)

    def prepare(self) -> None:
        """Build the landmark tables now. Plans are then quicker, and cost the same."""
        self._engine.prepare()


def engine_of(planner: Planner) -> Engine:
    """For the server, which follows a planner's changes and prepares it on another thread."""
    return planner._engine


_warming = threading.RLock()
_warmed: set[Callable[[], None]] = set()


def warm_up(settings: Settings | None = None, *, preparing: bool = False) -> None:
    """Compile or load the kernels for this robot, once, so that no plan waits for one.

    Those of `prepare` load when it is first called, or here if `preparing`.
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


def _use_grid_kernels() -> None:
    corridor = np.zeros((8, 100), np.int8)
    planner = Planner(Grid(corridor, 0.1), Settings(max_planning_time=0))
    corridor[0] = 100
    planner.update(Grid(corridor, 0.1))
    planner.set_keepout(Grid([[100]], 0.1))
    parked, far = (0.5, 0.15), (9.7, 0.5)
    planner.path_cost(planner.plan(far, parked).poses)
    planner.plan_through((1.0, 0.4), [(2.0, 0.5), (3.0, 0.4)])
    planner.blocked_segments(planner.plan(parked, far).poses)
    planner.set_marks([(5.0, 0.3), (5.0, 0.6)])
    with contextlib.suppress(PlanningError):
        planner.plan(parked, far)


def _use_heading_kernels() -> None:
    square = [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]
    settings = Settings(footprint=square, max_planning_time=0)
    planner = Planner(Grid(np.zeros((30, 30), np.int8), 0.1), settings)
    planner.blocked_segments(planner.plan((0.25, 1.0, 0.0), (2.0, 2.0, 3.0)).poses)
