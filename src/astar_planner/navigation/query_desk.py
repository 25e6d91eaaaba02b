"""Answers queries. Nothing here touches the planner's own goal."""

import threading
import time
from collections.abc import Callable

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Points
from astar_planner.navigation.queries import Answer, PlanQuery, Validity
from astar_planner.navigation.route import RouteKeeper, is_clear, nearest_pose
from astar_planner.navigation.surroundings import Surroundings
from astar_planner.navigation.transforms import Stamped, Transform
from astar_planner.planning.plan import Plan

# How often a path is searched again because a change that came during its search blocks it.
RECHECKS = 2


class QueryDesk:
    """`catch_up` applies the changes that have arrived, and says whether any mattered."""

    def __init__(self, world: Surroundings, catch_up: Callable[[], bool]) -> None:
        self._world = world
        self._catch_up = catch_up
        self._keeper: RouteKeeper | None = None
        self._kept_for: object = None  # the question that the keeper's route answers

    def plan(self, query: PlanQuery, cancel: threading.Event) -> Answer:
        live_map, began = self._world.map, time.perf_counter()
        try:
            plan = self._find(query, cancel)
            for _ in range(RECHECKS):
                frame = live_map.frame
                changed = self._catch_up()
                if not changed or (frame == live_map.frame and is_clear(live_map.planner, plan)):
                    break
                plan = self._find(query, cancel)
        except PlanningError as error:
            return Answer(live_map.frame, error=error, seconds=time.perf_counter() - began)
        return Answer(live_map.frame, plan, seconds=time.perf_counter() - began)

    def check(self, frame: str, poses: Points) -> Validity:
        """Check `(N, 3)` poses in `frame`, from the one nearest the robot, or else all of them."""
        try:
            self._world.require_overlays()
            placement = Transform.from_pose(*self._world.on_map(Stamped(frame, Transform()))).planar
        except PlanningError:
            return Validity(False)
        if not len(poses):
            return Validity(False)
        on_map = poses[:, :2] @ placement[:, :2].T + placement[:, 2]
        try:
            first, _ = nearest_pose(on_map, self._world.robot().pose)
        except PlanningError:
            first = 0
        rest = np.column_stack([on_map, poses[:, 2]])[first:]
        blocked = self._world.map.planner.blocked_segments(rest) + first
        return Validity(not len(blocked), blocked.tolist())

    def _find(self, query: PlanQuery, cancel: threading.Event) -> Plan:
        if cancel.is_set():
            raise PlanningError(Reason.CANCELLED, "the query was cancelled")
        world = self._world
        start = world.on_map(query.start) if query.start else world.robot().pose
        goals = [world.on_map(goal) for goal in query.goals]
        world.require_overlays()

        def search() -> Plan:
            planner, tolerance = world.map.planner, query.tolerance
            if len(goals) == 1:
                return planner.plan(start, goals[0], tolerance=tolerance, cancel=cancel)
            return planner.plan_through(start, goals, tolerance=tolerance, cancel=cancel)

        if not query.keep_route:
            return search()
        question = goals, world.map.frame, world.map.settings
        if self._keeper is None or question != self._kept_for:
            self._keeper, self._kept_for = RouteKeeper(world.map, goals), question
        keeper = self._keeper
        kept = keeper.plan
        plan = keeper.update(start, search, world.options, compare=True, cancel=cancel)
        return keeper.rejoined(plan, start, search, cancel) if plan is kept else plan
