"""The planner: a map and its settings in, plans out."""

import contextlib
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.poses import PoseLike, checked_pose, checked_tolerance
from astar_planner.errors import MovedGoalsWarning, PlanningError, Reason
from astar_planner.graphs.graph import Graph
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import Costs
from astar_planner.maps.layers import Keepout, Layers, Marks, Overlay
from astar_planner.maps.zones import Zones
from astar_planner.planning import path_check
from astar_planner.planning.budget import Budget, until_a_limit
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.end_cells import EndCells
from astar_planner.planning.grid.landmarks import Landmarks, tables_wanted
from astar_planner.planning.grid.method import GridMethod
from astar_planner.planning.grid.tables import NO_TABLES
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.method import LaneMethod
from astar_planner.planning.lanes.overlay import Lanes, station
from astar_planner.planning.method import Method
from astar_planner.planning.plan import Plan
from astar_planner.planning.poses.method import PoseMethod
from astar_planner.planning.request import Pairs, Place, Request, check_list
from astar_planner.planning.timing import Limits
from astar_planner.planning.warm_up import warm_up
from astar_planner.settings import Settings

MAX_WAYPOINTS = 1000
DEFAULTS = Settings()

Target = PoseLike | str  # a pose, or a station's name


class Planner:
    """Plans on one map at a time. Calls from several threads take turns.

    Poses are x and y in metres, and optionally yaw in radians, in the map's frame. Every cost is
    in metres of open floor at the robot's top speed.
    """

    def __init__(self, grid: Grid, settings: Settings | None = None) -> None:
        self.__setstate__((Layers(grid, DEFAULTS if settings is None else settings), None))

    @classmethod
    def from_layers(cls, layers: Layers, method: type[Method] | None = None) -> "Planner":
        """A planner for a map, its settings and its overlays. `method` replaces the robot's own."""
        planner = cls.__new__(cls)
        planner.__setstate__((layers, method))
        return planner

    def __getstate__(self) -> tuple[Layers, type[Method] | None]:
        """A copy starts anew, because the parts of a planner share memory."""
        return self.layers, self._kind

    def __setstate__(self, state: tuple[Layers, type[Method] | None]) -> None:
        layers, self._kind = state
        warm_up(layers.settings)  # so that compiling never counts against a plan's limits
        self.revision = 0  # grows whenever anything that plans depend on changes
        self._lock, self._prepared_at = threading.RLock(), 0
        self._floor = Floor(layers)
        self._method = self._choose_method()
        _ = self._floor.connections.for_robot  # now, so that the first plan's work follows its trip

    def _choose_method(self) -> Method:
        kind = self._kind or (PoseMethod if self.settings.has_headings else GridMethod)
        method, self._limits = kind(self._floor), Limits.of(self.layers)
        for lanes in self.layers.of_kind(Lanes):
            method = LaneMethod(lanes, method)
        return method

    @property
    def layers(self) -> Layers:
        return self._floor.layers

    @property
    def grid(self) -> Grid:
        return self.layers.grid

    @property
    def settings(self) -> Settings:
        return self.layers.settings

    @property
    def costmap(self) -> Costs:
        """0 to 252 passable, 253 and above blocked. A read-only view: copy it to keep it."""
        view = self._floor.costmap.cost.view()
        view.flags.writeable = False
        return view

    # Planning

    def plan(
        self,
        start: Target,
        goal: Target,
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The cheapest clear path, or a PlanningError. Another thread may set `cancel`."""
        with self._lock:
            request = self._request(start, goal, tolerance)
            return self._timed(self._method.plan(request, self._budget(cancel)), request.start)

    def plan_toward(
        self, start: Target, goal: Target, *, cancel: threading.Event | None = None
    ) -> Plan:
        """As `plan`, but a goal off the map gives a partial plan to the nearest reachable cell."""
        with self._lock:
            request = self._request(start, goal, None)._replace(beyond_map=True)
            return self._timed(self._method.plan(request, self._budget(cancel)), request.start)

    def plan_through(
        self,
        start: Target,
        goals: Sequence[Target],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """A path through each of `goals` in turn. The limits hold for all legs together."""
        if isinstance(goals, str) or not isinstance(goals, Sized):
            check_list("goal", goals)
        if not 1 <= len(goals := list(goals)) <= MAX_WAYPOINTS:
            message = f"a trip takes 1 to {MAX_WAYPOINTS:,} goals, not {len(goals):,}"
            raise PlanningError(Reason.INVALID_INPUT, message)
        with self._lock:
            budget, legs = self._budget(cancel), list[Plan]()
            for index, goal in enumerate(goals):
                try:
                    request = self._request(legs[-1].poses[-1] if legs else start, goal, tolerance)
                    request = request._replace(
                        under_way=index > 0, onward=self._onward(goals, index)
                    )
                    legs.append(self._method.plan(request, budget))
                except PlanningError as error:
                    raise error.about(f"leg {index + 1} of {len(goals)}:", index) from None
                if legs[-1].partial:
                    break
            return self._timed(self._method.join(legs, request), self._place("start", start))

    def plan_to_nearest(
        self,
        start: Target,
        goals: Sequence[Target],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The plan to the cheapest of `goals`. Its `goal_index` says which."""
        starts, places = [self._place("start", start)], self._places("goal", goals)
        if not places:
            raise PlanningError(Reason.INVALID_INPUT, "there must be at least one goal")
        with self._lock:
            return self._timed(
                self._method.nearest(self._pairs(starts, places, tolerance, cancel)), starts[0]
            )

    def cost_matrix(
        self,
        starts: Sequence[Target],
        goals: Sequence[Target],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> NDArray[np.float64]:
        """`(S, G)` costs as `plan` gives them: infinity for no route, and NaN at a limit.

        A `MovedGoalsWarning` names the goals at which the robot does not fit.
        """
        with self._matrix(starts, goals, tolerance, cancel, progress) as pairs:
            return self._method.costs(pairs)

    def time_matrix(
        self,
        starts: Sequence[Target],
        goals: Sequence[Target],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> NDArray[np.float64]:
        """As `cost_matrix`, but of each plan's `duration`. It takes a plan for each pair."""
        with self._matrix(starts, goals, tolerance, cancel, progress) as pairs:
            unknown = np.full((len(starts), len(goals)), math.nan)
            return self._method.fill(
                unknown, pairs, lambda plan, start: self._timed(plan, start).duration
            )

    def cost_field(
        self,
        goal: Target,
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> NDArray[np.float64]:
        """The cost from each cell's centre to `goal`, shaped like the grid; else infinity."""
        with self._lock:
            pairs = self._pairs([], [self._place("goal", goal)], tolerance, cancel)
            goals = EndCells(self._floor, pairs).of_only_goal()
            return self._method.field(goals, pairs).reshape(self.grid.data.shape)

    def station(self, name: str) -> Place:
        """The x, y and perhaps yaw of the lanes' station of that name."""
        return self._place("place", name)

    @contextlib.contextmanager
    def _matrix(
        self,
        starts: Sequence[Target],
        goals: Sequence[Target],
        tolerance: float | None,
        cancel: threading.Event | None,
        progress: Callable[[float], None],
    ) -> Iterator[Pairs]:
        with self._lock:
            places = self._places("start", starts), self._places("goal", goals)
            yield (pairs := replace(self._pairs(*places, tolerance, cancel), report=progress))
        if pairs.moved:
            warnings.warn(MovedGoalsWarning(dict(sorted(pairs.moved.items()))), stacklevel=4)

    def _place(self, name: str, target: Target) -> Place:
        if isinstance(target, str):
            return station(self._limits.lanes, name, target)
        return checked_pose(name, target)

    def _places(self, name: str, targets: Sequence[Target]) -> list[Place]:
        check_list(name, targets)
        return [self._place(f"{name} at index {i}", each) for i, each in enumerate(targets)]

    def _onward(self, goals: Sequence[Target], index: int) -> Place | None:
        """The goal after this one. If it is no place, its own leg says so."""
        with contextlib.suppress(IndexError, PlanningError):
            return self._place("goal", goals[index + 1])
        return None

    def _timed(self, plan: Plan, start: Place) -> Plan:
        clock = partial(self._limits.times, start_yaw=start[2] if len(start) > 2 else None)
        object.__setattr__(plan, "clock", clock)  # a copy would take 1 % of a short plan's time
        return plan

    def _request(self, start: Target, goal: Target, tolerance: float | None) -> Request:
        ends = self._place("start", start), self._place("goal", goal)
        return Request(*ends, self._tolerance(tolerance))

    def _pairs(
        self,
        starts: list[Place],
        goals: list[Place],
        tolerance: float | None,
        cancel: threading.Event | None,
    ) -> Pairs:
        with until_a_limit():
            self._budget(cancel).check()
        return Pairs(starts, goals, self._tolerance(tolerance), partial(self._budget, cancel))

    def _tolerance(self, asked: float | None) -> float:
        return self.settings.tolerance if asked is None else checked_tolerance(asked)

    def _budget(self, cancel: threading.Event | None) -> Budget:
        _ = self._floor.connections.for_robot  # labelling is the map's work, so not on the clock
        return Budget(self.settings, cancel)

    # Looking at paths

    def blocked_segments(self, poses: ArrayLike, way_out: int | None = None) -> NDArray[np.intp]:
        """Each i for which `poses[i]` to `poses[i + 1]` is not allowed.

        That is too near an obstacle, off the map, or against the rule of the lanes. A parked
        robot's way out is forgiven if it keeps the rules for one: up to `way_out` opening
        segments, or as many as those rules allow. A lone pose counts as segment 0.
        """
        with self._lock:
            return path_check.blocked_segments(self._floor.costmap, np.asarray(poses), way_out)

    def path_cost(self, poses: ArrayLike) -> float:
        """What it costs to drive along any poses; infinity if one is off the map, or NaN."""
        with self._lock:
            if len(path := np.asarray(poses)) and not self.grid.pulled_in(path)[1].all():
                return math.inf
            return self._method.price(path) if len(path) > 1 else 0.0

    def price(self, plan: Plan, first: int = 0) -> float:
        """What `plan` costs now from its pose `first` on; infinity if that is not allowed."""
        rest = plan.poses[first:]
        with self._lock:
            blocked = self.blocked_segments(rest, max(plan.way_out - first, 0))
            return math.inf if len(blocked) else self.path_cost(rest)

    def expanded(self) -> NDArray[np.bool_]:
        """Which cells the last search expanded, shaped like the grid."""
        with self._lock:
            return self._floor.search.expanded()

    # Changes. One that is refused with a ValueError leaves the planner as it was.

    def update(self, grid: Grid) -> None:
        """Take a new map of any size. Only the cells around what differs are redone."""
        self._change(lambda layers: replace(layers, grid=grid))

    def configure(self, settings: Settings) -> None:
        """Take new settings."""
        self._change(lambda layers: replace(layers, settings=settings))

    def set_keepout(self, mask: Grid | None) -> None:
        """Treat the occupied cells of `mask`, a grid in the map's frame, as walls.

        Its lower values are costs, as in `set_costs`.
        """
        self._lay(Keepout.name, None if mask is None else Keepout(mask))

    def set_costs(self, name: str, grid: Grid | None) -> None:
        """Lay a named grid of extra costs, 0 to 100, over the map. `None` removes it."""
        self._change(lambda layers: layers.with_costs(name, grid))

    def set_lanes(self, graph: Graph | None) -> None:
        """Keep plans to these lanes; `None` removes them. Warns of those the robot does not fit."""
        with self._lock:
            self._lay(Lanes.name, lanes := None if graph is None else Lanes(graph))
            blocked = partial(path_check.obstructed_segments, self._floor.costmap, way_out=0)
            if lanes and (text := misfit(lanes, blocked)):
                warnings.warn(text, stacklevel=2)

    def set_zones(self, zones: Zones | None) -> None:
        """Lay the zones that `load_zones` gave; `None` removes them."""
        if not isinstance(zones, Zones | None):
            raise ValueError(f"zones must come from load_zones, not be a {type(zones).__name__}")
        self._lay(Zones.name, zones)

    def set_marks(self, points: ArrayLike) -> None:
        """Replace the obstacles that the map lacks by these `(K, 2)` points, in metres."""
        self._lay("marks", Marks("marks", points))

    def set_layers(self, layers: Layers) -> None:
        """Take a map, settings and overlays at once. Only what differs is redone."""
        if not isinstance(layers, Layers):
            raise ValueError(f"layers must be Layers, not {type(layers).__name__}")
        warm_up(layers.settings)
        with self._lock:
            old, changed = self.layers, self._floor.update(layers)
            alike = layers.settings == old.settings and layers.grid.same_geometry(old.grid)
            if not alike or any(layers.of_kind(k) != old.of_kind(k) for k in (Lanes, Zones)):
                try:
                    self._method = self._choose_method()
                except ValueError:
                    self.set_layers(old)
                    raise
            elif changed or layers.without_marks().overlays != old.without_marks().overlays:
                self._method.update(changed)
            else:
                return
            self.revision += 1

    def _lay(self, name: str, overlay: Overlay | None) -> None:
        self._change(
            lambda layers: layers.with_overlay(overlay) if overlay else layers.without(name)
        )

    def _change(self, edit: Callable[[Layers], Layers]) -> None:
        with self._lock:
            self.set_layers(edit(self.layers))

    # Preparing

    def prepare(self) -> None:
        """Build the landmark tables now. Plans are then quicker, and cost the same."""
        with self._lock:
            if tables_wanted(self.settings) and not (
                self.prepared and self._prepared_at == self.revision
            ):
                self.start_preparing().run()
            _ = self._floor.connections.for_robot

    def start_preparing(self, room: float = math.inf) -> Landmarks:
        """Work that any thread may `run` while plans go on. `room` is as in `table_count`."""
        with self._lock:
            self._prepared_at = self.revision
            return self._floor.new_landmarks(room)

    @property
    def prepared(self) -> bool:
        return self._floor.tables is not NO_TABLES

    @property
    def needs_preparing(self) -> bool:
        """Whether there could be tables, and none are ready or under way."""
        return not self._floor.landmarks and tables_wanted(self.settings) > 0
