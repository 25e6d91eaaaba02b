"""What lies behind a `Planner`: its parts, how they follow a change, and the steps of a plan."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from astar_planner.base.geometry import ComplexPoints, Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cells, Grid
from astar_planner.maps.layers import Layers
from astar_planner.maps.windows import Window
from astar_planner.planning import path_check
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import (
    EndpointFinder,
    Endpoints,
    PoseLike,
    checked_pose,
    on_open_floor,
)
from astar_planner.planning.grid.components import Connections
from astar_planner.planning.grid.dijkstra import GridDijkstra
from astar_planner.planning.grid.landmarks import Landmarks, tables_wanted
from astar_planner.planning.grid.moves import route_cost, step_costs
from astar_planner.planning.grid.search import Search
from astar_planner.planning.grid.tables import NO_TABLES, Tables
from astar_planner.planning.joins import End, centre
from astar_planner.planning.lanes.choice import LaneChoice
from astar_planner.planning.lanes.network import LaneNetwork, LaneSamples
from astar_planner.planning.lanes.path_builder import FreePlanner
from astar_planner.planning.lanes.trip import plan_on_lanes
from astar_planner.planning.many.goals import ManyGoals
from astar_planner.planning.many.places import EndCells
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.poses.guided_search import GridParts
from astar_planner.planning.poses.planner import ALONE, HeadingPlanner, Leg
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.shaping.path import centres_between, poses_along, quick_length, shaped
from astar_planner.planning.shaping.straightening import Terrain
from astar_planner.planning.shaping.waypoints import curved_through
from astar_planner.settings import Settings


class Preparation(Protocol):
    """Work that makes later plans quicker. Any thread may run it, and plans go on meanwhile."""

    done: bool

    def run(self) -> None: ...

    def discard(self) -> None:
        """End it early."""


class Engine:
    def __init__(self, layers: Layers) -> None:
        self.revision = 0  # grows whenever anything that plans depend on changes
        self.costmap = Costmap(layers)
        self.search = Search(self.costmap.cost, self.settings)
        self._connections = Connections(self.costmap.cost)
        _ = self._connections.for_robot  # now, so that the first plan's work follows its trip
        self._robot = RobotModel(self.costmap) if self.settings.has_headings else None
        self._landmarks: Landmarks | None = None
        self._landmarks_revision = 0
        self._samples = LaneSamples.of(layers)
        self._network: LaneNetwork | None = None  # made when it is needed

    @property
    def layers(self) -> Layers:
        return self.costmap.layers

    @property
    def grid(self) -> Grid:
        return self.layers.grid

    @property
    def settings(self) -> Settings:
        return self.layers.settings

    # Planning

    def plan_through(
        self, start: PoseLike, goals: Sequence[PoseLike], tolerance: float, budget: Budget
    ) -> Plan:
        legs: list[Plan] = []
        for index, goal in enumerate(goals):
            try:
                leg = Leg(index > 0, goals[index + 1] if index + 1 < len(goals) else None)
                legs.append(self.plan(start, goal, tolerance, budget, leg=leg))
            except PlanningError as error:
                message = f"leg {index + 1} of {len(goals)}: {error}"
                raise PlanningError(error.reason, message, index, error.blocker) from None
            if legs[-1].partial:
                break
            start = legs[-1].poses[-1]
        if self._robot or self._samples or not self.settings.smooth:
            return joined(legs)
        with_yaw = len(goals[-1]) == 3 and not legs[-1].partial
        return curved_through(self.grid, self._terrain(), self.costmap.radius, legs, with_yaw)

    def many_goals(self, tolerance: float, cancel: threading.Event | None) -> ManyGoals:
        new_budget = partial(self.budget, cancel)
        return ManyGoals(
            self.grid,
            self.settings.has_headings,
            EndCells(self.costmap, self._connections, self.search.moves, tolerance, new_budget),
            self._dijkstra(),
            self.tables,
            self._lanes(),
            lambda start, goal, budget: self.plan(start, goal, tolerance, budget),
            new_budget,
        )

    def _dijkstra(self) -> GridDijkstra:
        return GridDijkstra(self.search, self._connections.for_robot, self.grid.resolution)

    def _lanes(self) -> LaneChoice | None:
        if self._samples is None:
            return None
        self._network = self._network or LaneNetwork(self._samples, self.costmap)
        return LaneChoice(self._network, self._dijkstra())

    def plan(
        self,
        start: PoseLike,
        goal: PoseLike,
        tolerance: float,
        budget: Budget,
        allow_beyond_map: bool = False,
        leg: Leg = ALONE,
    ) -> Plan:
        if (lanes := self._lanes()) is None:
            return self._plan_on_grid(start, goal, tolerance, budget, allow_beyond_map, leg)
        start, goal = checked_pose("start", start), checked_pose("goal", goal)
        free = FreePlanner(
            self.layers,
            lambda a, b: self._plan_on_grid(a, b, tolerance, budget),
            lambda layers, a, b: Engine(layers)._plan_on_grid(a, b, tolerance, budget),
            lambda poses: path_check.obstructed_segments(self.costmap, poses, 0),
            self.path_cost,
        )
        # A robot with headings may stand where the largest circle within it could not.
        reach = tolerance + (free.body if self._robot else 0)
        finder = EndpointFinder(self.costmap, self._connections, reach, budget)
        trip = finder.find(start, goal, allow_beyond_map)
        return plan_on_lanes(lanes, free, start, goal, trip, budget)

    def _plan_on_grid(
        self,
        start: PoseLike,
        goal: PoseLike,
        tolerance: float,
        budget: Budget,
        allow_beyond_map: bool = False,
        leg: Leg = ALONE,
    ) -> Plan:
        start, goal = checked_pose("start", start), checked_pose("goal", goal)
        if self._robot:
            parts = GridParts(self.costmap, self._connections, self.search, self.tables)
            planner = HeadingPlanner(self._robot, parts, tolerance, budget)
            return planner.plan(start, goal, leg, allow_beyond_map)
        trip = on_open_floor(self.grid, self.search.moves, self._connections.for_robot, start, goal)
        if trip is None:
            finder = EndpointFinder(self.costmap, self._connections, tolerance, budget)
            trip = finder.find(start, goal, allow_beyond_map)
        trip, cells = self._search_route(trip, budget)
        cost = route_cost(
            self.costmap.cost, cells, step_costs(self.settings.cost_travel_multiplier)
        )
        path = self._shape_path(trip, cells, cost)
        return Plan(
            poses=poses_along(
                self.grid, path, start, () if trip.partial_reason else goal, trip.goal_offset
            ),
            cells=cells,
            cost=cost * self.grid.resolution,
            length=quick_length(path) * self.grid.resolution,
            expansions=budget.expansions,
            goal_offset=trip.goal_offset,
            partial_reason=trip.partial_reason,
            way_out=max(len(trip.way_out) - 1, 0),
        )

    def _search_route(self, trip: Endpoints, budget: Budget) -> tuple[Endpoints, Cells]:
        """The route, and the trip as far as it got."""
        try:
            return trip, self.search.find(trip.start.cell, trip.goal.cell, self.tables, budget)
        except PlanningError as error:
            if error.reason is Reason.CANCELLED or not self.settings.allow_partial:
                raise
            limit = error.reason
        nearest = self.search.nearest()
        cut_short = trip._replace(goal=End(centre(nearest), nearest), partial_reason=limit)
        return cut_short, self.search.route_to(nearest)

    @property
    def tables(self) -> Tables:
        return self._landmarks.tables if self._landmarks else NO_TABLES

    def _shape_path(self, trip: Endpoints, cells: Cells, cost: float) -> ComplexPoints:
        path = centres_between(trip.start.point, cells, trip.goal.point)
        terrain, radius = self._terrain(), self.costmap.radius
        path = shaped(terrain, radius, self.grid.resolution, path, cost, self.settings.smooth)
        return np.concatenate([trip.way_out[:-1], path]) if len(trip.way_out) else path

    def budget(self, cancel: threading.Event | None) -> Budget:
        _ = self._connections.for_robot  # labelling is the map's work, so it is not on the clock
        return Budget(self.settings, cancel)

    def _terrain(self) -> Terrain:
        return Terrain(self.costmap.cost, self.search.moves, self.settings.cost_travel_multiplier)

    def path_cost(self, poses: Points) -> float:
        return path_check.path_cost(self.grid, self._terrain(), poses)

    # Changes

    def set_layers(self, layers: Layers) -> None:
        samples = LaneSamples.of(layers, self._samples)
        reconfigured = layers.settings != self.settings
        if in_place := self.costmap.can_update(layers):
            changed = self.costmap.update(layers)
        else:
            self.costmap = Costmap(layers)
            changed = [Window.whole(self.costmap.cost.shape)]

        if in_place and not reconfigured:
            for window in changed:
                self.search.refresh(window)
                if self._robot:
                    self._robot.refresh(window)
        else:
            self.search = Search(self.costmap.cost, layers.settings)
            self._robot = RobotModel(self.costmap) if layers.settings.has_headings else None
        if changed:
            self._connections = Connections(self.costmap.cost, self._connections)
        if self._landmarks and not self._landmarks.hold_for(self.costmap, changed):
            self._landmarks.discard()
            self._landmarks = None
        if changed or reconfigured or samples is not self._samples:
            self._samples, self._network = samples, None
            self.revision += 1

    # Preparing

    def prepare(self) -> None:
        """Build the landmark tables now. Plans are then quicker, and cost the same."""
        current = self.prepared and self._landmarks_revision == self.revision
        if tables_wanted(self.settings) and not current:
            self.start_preparing().run()
        _ = self._connections.for_robot

    @property
    def needs_preparing(self) -> bool:
        """Whether there could be tables, and none are ready or under way."""
        return not self._landmarks and tables_wanted(self.settings) > 0

    @property
    def prepared(self) -> bool:
        return self._landmarks is not None and self._landmarks.tables is not NO_TABLES

    def start_preparing(self) -> Preparation:
        """It works on a snapshot. Plans use the result for as long as it holds."""
        if self._landmarks:
            self._landmarks.discard()
        if len(runs := self._connections.for_robot.runs):
            self.search.claim_memory(runs[0, 0], runs[-1, 1])
        self._landmarks, self._landmarks_revision = Landmarks(self.costmap), self.revision
        return self._landmarks
