"""The planner: a map and its settings in, plans out."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.graph import Graph
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cells, Grid
from astar_planner.maps.inflation import Costs
from astar_planner.maps.layers import Keepout, Layers, Marks
from astar_planner.maps.windows import Window
from astar_planner.planning import path_check
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Connections
from astar_planner.planning.ends import End, centre
from astar_planner.planning.headings.planner import ALONE, HeadingPlanner, Leg
from astar_planner.planning.headings.robot import Robot
from astar_planner.planning.headings.trip import GridParts
from astar_planner.planning.heuristics import NO_TABLES, Tables
from astar_planner.planning.landmarks import Landmarks, table_count
from astar_planner.planning.lanes.choice import LaneChoice
from astar_planner.planning.lanes.drive import Grounds
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.network import Network, Stops
from astar_planner.planning.lanes.overlay import with_lanes
from astar_planner.planning.lanes.trip import plan_on_lanes
from astar_planner.planning.many.floods import Floods
from astar_planner.planning.many.goals import ManyGoals
from astar_planner.planning.many.places import Places
from astar_planner.planning.moves import route_cost, step_costs
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.search import Search
from astar_planner.planning.shaping import (
    centres_between,
    polyline_length,
    poses_along,
    shaped,
)
from astar_planner.planning.smoothing import Floor, Path
from astar_planner.planning.trip import Pose, Trip, TripFinder, checked_pose
from astar_planner.planning.waypoints import curved_through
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
        self.revision = 0  # grows whenever anything that plans depend on changes
        self._map = Costmap(layers)
        self._search = Search(self._map.cost, self.settings)
        self._connections = Connections(self._map.cost)
        _ = self._connections.for_robot  # now, so that the first plan's work follows its trip
        self._robot = Robot(self._map) if self.settings.has_headings else None
        self._landmarks: Landmarks | None = None
        self._landmarks_revision = 0
        self._stops = Stops.of(layers)
        self._network: Network | None = None  # made when it is needed

    @property
    def layers(self) -> Layers:
        return self._map.layers

    @property
    def grid(self) -> Grid:
        return self.layers.grid

    @property
    def settings(self) -> Settings:
        return self.layers.settings

    @property
    def costmap(self) -> Costs:
        """0 to 252 passable, 253 and above blocked. A read-only view: copy it to keep it."""
        view = self._map.cost.view()
        view.flags.writeable = False
        return view

    # Planning

    def plan(
        self,
        start: Pose,
        goal: Pose,
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The cheapest clear path, or a PlanningError. Another thread may set `cancel`."""
        return self._plan(start, goal, self._tolerance(tolerance), self._budget(cancel))

    def plan_toward(
        self, start: Pose, goal: Pose, *, cancel: threading.Event | None = None
    ) -> Plan:
        """As `plan`, but a goal off the map gives a partial plan to the nearest reachable cell."""
        budget = self._budget(cancel)
        return self._plan(start, goal, self.settings.tolerance, budget, allow_beyond_map=True)

    def plan_through(
        self,
        start: Pose,
        goals: Sequence[Pose],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """A path through each of `goals` in turn. The limits hold for all legs together."""
        if not 1 <= len(goals) <= MAX_WAYPOINTS:
            message = f"a route takes 1 to {MAX_WAYPOINTS:,} goals, not {len(goals):,}"
            raise PlanningError(Reason.INVALID_INPUT, message)
        tolerance, budget = self._tolerance(tolerance), self._budget(cancel)
        legs: list[Plan] = []
        for index, goal in enumerate(goals):
            try:
                leg = Leg(index > 0, goals[index + 1] if index + 1 < len(goals) else None)
                legs.append(self._plan(start, goal, tolerance, budget, leg=leg))
            except PlanningError as error:
                message = f"leg {index + 1} of {len(goals)}: {error}"
                raise PlanningError(error.reason, message, index, error.blocker) from None
            if legs[-1].partial:
                break
            start = legs[-1].poses[-1]
        if self._robot or self._stops or not self.settings.smooth:
            return joined(legs)
        with_yaw = len(goals[-1]) == 3 and not legs[-1].partial
        return curved_through(self.grid, self._floor(), self._map.radius, legs, with_yaw)

    def plan_to_nearest(
        self,
        start: Pose,
        goals: Sequence[Pose],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Plan:
        """The plan to the cheapest of `goals`. Its `goal_index` says which."""
        return self._many_goals(tolerance, cancel).nearest(start, goals)

    def cost_matrix(
        self,
        starts: Sequence[Pose],
        goals: Sequence[Pose],
        *,
        tolerance: float | None = None,
        cancel: threading.Event | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> NDArray[np.float64]:
        """`(S, G)` costs as `plan` gives them, or infinity. The limits hold for each search."""
        return self._many_goals(tolerance, cancel).matrix(starts, goals, progress)

    def cost_field(
        self, goal: Pose, *, tolerance: float | None = None, cancel: threading.Event | None = None
    ) -> NDArray[np.float64]:
        """The cost from each cell's centre to `goal`, shaped like the grid; else infinity."""
        return self._many_goals(tolerance, cancel).field(goal)

    def _many_goals(self, asked: float | None, cancel: threading.Event | None) -> ManyGoals:
        tolerance, new_budget = self._tolerance(asked), partial(self._budget, cancel)
        return ManyGoals(
            self.grid,
            self.settings.has_headings,
            Places(self._map, self._connections, self._search.moves, tolerance, new_budget),
            self._floods(),
            self._tables(),
            self._lanes(),
            lambda start, goal, budget: self._plan(start, goal, tolerance, budget),
            new_budget,
        )

    def _floods(self) -> Floods:
        return Floods(self._search, self._connections.for_robot, self.grid.resolution)

    def _lanes(self) -> LaneChoice | None:
        if self._stops is None:
            return None
        self._network = self._network or Network(self._stops, self._map)
        return LaneChoice(self._network, self._floods())

    def _plan(
        self,
        start: Pose,
        goal: Pose,
        tolerance: float,
        budget: Budget,
        allow_beyond_map: bool = False,
        leg: Leg = ALONE,
    ) -> Plan:
        start, goal = checked_pose("start", start), checked_pose("goal", goal)
        if (lanes := self._lanes()) is None:
            return self._plan_on_grid(start, goal, tolerance, budget, allow_beyond_map, leg)
        grounds = Grounds(
            self.layers,
            lambda a, b: self._plan_on_grid(a, b, tolerance, budget),
            lambda layers, a, b: Planner.from_layers(layers)._plan_on_grid(a, b, tolerance, budget),
            lambda poses: path_check.obstructed_segments(self._map, poses, 0),
            self.path_cost,
        )
        # A robot with headings may stand where the largest circle within it could not.
        reach = tolerance + (grounds.body if self._robot else 0)
        finder = TripFinder(self._map, self._connections, reach, budget)
        trip = finder.find(start, goal, allow_beyond_map)
        return plan_on_lanes(lanes, grounds, start, goal, trip, budget)

    def _plan_on_grid(
        self,
        start: Sequence[float],
        goal: Sequence[float],
        tolerance: float,
        budget: Budget,
        allow_beyond_map: bool = False,
        leg: Leg = ALONE,
    ) -> Plan:
        if self._robot:
            parts = GridParts(self._map, self._connections, self._search, self._tables())
            planner = HeadingPlanner(self._robot, parts, tolerance, budget)
            return planner.plan(start, goal, leg, allow_beyond_map)
        finder = TripFinder(self._map, self._connections, tolerance, budget)
        trip = finder.find(start, goal, allow_beyond_map)
        trip, cells = self._search_route(trip, budget)
        cost = route_cost(self._map.cost, cells, step_costs(self.settings.cost_travel_multiplier))
        path = self._shape_path(trip, cells, cost)
        return Plan(
            poses=poses_along(
                self.grid, path, start, () if trip.partial else goal, trip.goal_offset
            ),
            cells=cells,
            cost=cost * self.grid.resolution,
            length=polyline_length(path) * self.grid.resolution,
            expansions=budget.expansions,
            goal_offset=trip.goal_offset,
            partial=trip.partial,
            way_out=max(len(trip.way_out) - 1, 0),
        )

    def _search_route(self, trip: Trip, budget: Budget) -> tuple[Trip, Cells]:
        """The route, and the trip as far as it got."""
        tables = self._tables()
        try:
            return trip, self._search.find(trip.start.cell, trip.goal.cell, tables, budget)
        except PlanningError as error:
            if error.reason is Reason.CANCELLED or not self.settings.allow_partial:
                raise
        nearest = self._search.nearest()
        cut_short = trip._replace(goal=End(centre(nearest), nearest), partial=True)
        return cut_short, self._search.route_to(nearest)

    def _tables(self) -> Tables:
        return self._landmarks.tables if self._landmarks else NO_TABLES

    def _shape_path(self, trip: Trip, cells: Cells, cost: float) -> Path:
        path = centres_between(trip.start.point, cells, trip.goal.point)
        floor, radius = self._floor(), self._map.radius
        path = shaped(floor, radius, self.grid.resolution, path, cost, self.settings.smooth)
        return np.concatenate([trip.way_out[:-1], path]) if len(trip.way_out) else path

    def _budget(self, cancel: threading.Event | None) -> Budget:
        _ = self._connections.for_robot  # labelling is the map's work, so it is not on the clock
        return Budget(self.settings, cancel)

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
        return path_check.blocked_segments(self._map, np.asarray(poses), way_out)

    def path_cost(self, poses: ArrayLike) -> float:
        """The travel cost along `poses` on the current costmap, in metres."""
        return path_check.path_cost(self.grid, self._floor(), np.asarray(poses))

    def expanded(self) -> NDArray[np.bool_]:
        """Which cells the last search expanded, shaped like the grid."""
        return self._search.expanded()

    def _floor(self) -> Floor:
        return Floor(self._map.cost, self._search.moves, self.settings.cost_travel_multiplier)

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
        blocked = partial(path_check.obstructed_segments, self._map, way_out=0)
        if self._stops and (text := misfit(self._stops.lanes, blocked)):
            warnings.warn(text, stacklevel=2)

    def set_marks(self, points: ArrayLike) -> None:
        """Replace the obstacles that the map lacks by these `(K, 2)` points, in metres."""
        self.set_layers(self.layers.with_overlay(Marks("marks", points)))

    def set_layers(self, layers: Layers) -> None:
        """Take a map, settings and overlays at once. Only what differs is redone."""
        if not isinstance(layers, Layers):
            raise ValueError(f"layers must be Layers, not {type(layers).__name__}")
        stops = Stops.of(layers, self._stops)
        reconfigured = layers.settings != self.settings
        if in_place := self._map.can_update(layers):
            changed = self._map.update(layers)
        else:
            self._map = Costmap(layers)
            changed = [Window.whole(self._map.cost.shape)]

        if in_place and not reconfigured:
            for window in changed:
                self._search.refresh(window)
                if self._robot:
                    self._robot.refresh(window)
        else:
            warm_up(layers.settings)
            self._search = Search(self._map.cost, layers.settings)
            self._robot = Robot(self._map) if layers.settings.has_headings else None
        if changed:
            self._connections = Connections(self._map.cost, self._connections)
        if self._landmarks and not self._landmarks.hold_for(self._map, changed):
            self._landmarks.discard()
            self._landmarks = None
        if changed or reconfigured or stops is not self._stops:
            self._stops, self._network = stops, None
            self.revision += 1

    # Landmarks

    def prepare(self) -> None:
        """Build the landmark tables now. Plans are then quicker, and cost the same."""
        current = self.landmarks_ready and self._landmarks_revision == self.revision
        if table_count(self.settings, self._map.cost.size) and not current:
            self.start_landmarks().build()
        _ = self._connections.for_robot

    @property
    def needs_landmarks(self) -> bool:
        """Whether there could be tables, and none are ready or under way."""
        return not self._landmarks and table_count(self.settings, self._map.cost.size) > 0

    @property
    def landmarks_ready(self) -> bool:
        return self._landmarks is not None and self._landmarks.tables is not NO_TABLES

    def start_landmarks(self) -> Landmarks:
        """A snapshot whose `build` another thread can run. Plans use it once it is done."""
        if self._landmarks:
            self._landmarks.discard()
        self._search.clear()
        self._landmarks, self._landmarks_revision = Landmarks(self._map), self.revision
        return self._landmarks


_warming = threading.RLock()
_warmed: set[Callable[[], None]] = set()


def warm_up(settings: Settings | None = None) -> None:
    """Compile or load the kernels for this robot, once, so that no later call waits for one."""
    _once(_use_every_kernel)
    if settings and settings.has_headings:
        _once(_use_heading_kernels)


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


def _use_every_kernel() -> None:
    corridor = np.zeros((8, 3000), np.int8)  # longer than a batch, so an approach is traced
    planner = Planner(Grid(corridor, 0.1), Settings(max_planning_time=0, landmarks=1))
    corridor[0] = 100
    planner.update(Grid(corridor, 0.1))
    planner.set_keepout(Grid([[100]], 0.1))
    planner.prepare()
    parked, far = (0.5, 0.15), (299.0, 0.5)
    planner.plan(far, parked)
    planner.plan_through((1.0, 0.4), [(2.0, 0.5), (3.0, 0.4)])
    planner.blocked_segments(planner.plan(parked, far).poses)
    planner.set_marks([(9.0, 0.3), (9.0, 0.6)])
    with contextlib.suppress(PlanningError):
        planner.plan(parked, far)


def _use_heading_kernels() -> None:
    square = [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]
    settings = Settings(footprint=square, max_planning_time=0)
    planner = Planner(Grid(np.zeros((30, 30), np.int8), 0.1), settings)
    planner.blocked_segments(planner.plan((0.25, 1.0, 0.0), (2.0, 2.0, 3.0)).poses)
