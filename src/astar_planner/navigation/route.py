"""The one rule for keeping or replacing a route, for the planner's own goal and for queries."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Points
from astar_planner.navigation.live_map import LiveMap
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.transforms import Pose
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner

# Jitter in the robot's pose alone changes a route's cost by this much, plus a cell or two.
LEAST_SAVING = 0.2  # m
REJOIN_DISTANCE = 1.0  # m ahead at which a robot beside a kept route is led back onto it
MAX_DETOUR = 2.0  # times the straight line; a longer way back means a wall between robot and route
SAMPLES = 64  # poses of a kept route at which its distance from a rival is measured


def nearest_pose(poses: NDArray, point: Sequence[float]) -> tuple[int, float]:
    """The index of the pose nearest to `point`, and its distance in metres."""
    distances = np.hypot(poses[:, 0] - point[0], poses[:, 1] - point[1])
    index = int(distances.argmin())
    return index, float(distances[index])


def length_of(poses: Points) -> float:
    return float(np.hypot(*np.diff(poses[:, :2], axis=0).T).sum())


def is_clear(planner: Planner, plan: Plan, first: int = 0) -> bool:
    """Whether `plan` can still be driven from its pose `first` onward."""
    return not len(planner.blocked_segments(plan.poses[first:], max(plan.way_out - first, 0)))


class RouteKeeper:
    """Holds the route through `goals`, in the map's frame, until it is blocked, left or beaten."""

    def __init__(self, live_map: LiveMap, goals: Sequence[Pose]) -> None:
        self.goals = goals
        self.frame = live_map.frame
        self.plan: Plan | None = None
        self._map = live_map
        self._checked = (-1, 0)  # the revision on which the plan was clear, from this pose on
        self._planned_on = -1  # the revision
        self._compared = (-1, 0)  # the revision and the pose at which a rival was last searched

    def check(self, start: Pose, options: NodeSettings) -> None:
        """Drop the kept plan if it is blocked, or the robot has left it."""
        if self.plan and not self._still_good(self.plan, start, options):
            self.plan = None

    def update(
        self,
        start: Pose,
        search: Callable[[], Plan],
        options: NodeSettings,
        *,
        compare: bool,
        cancel: threading.Event | None,
    ) -> Plan:
        """The kept plan, or a new one from `search`, whose errors pass through.

        A route that is still good is compared with a new one only if `compare` is set, and only if
        it stops short or the map has changed since it was planned. That is repeated as the robot
        advances, because the same saving becomes a larger share of what remains.
        """
        self.check(start, options)
        if self.plan is None:
            return self._adopt(search())
        if not compare:
            return self.plan
        state = self._map.revision, self._locate(self.plan, start)[0]
        settled = self._map.revision == self._planned_on or state == self._compared
        if settled and not self.plan.partial:
            return self.plan
        try:
            rival = search()
        except PlanningError as error:
            if self.plan.partial or error.reason == Reason.CANCELLED:
                raise
            rival = self.plan
        self._compared = state
        if not self._beats(rival, self.plan, start, options):
            return self.plan
        if self.plan.partial and len(self.goals) == 1:
            rival = self._by_the_same_way(rival, self.plan, start, options, cancel)
        return self._adopt(rival)

    def remaining(self, start: Pose) -> float:
        """Metres from `start` to the kept plan and along it to its end."""
        if self.plan is None:
            return math.inf
        index, distance = self._locate(self.plan, start)
        return distance + length_of(self.plan.poses[index:])

    def rejoined(
        self, plan: Plan, start: Pose, search: Callable[[], Plan], cancel: threading.Event
    ) -> Plan:
        """The rest of a kept plan, beginning exactly at `start`."""
        if tuple(plan.poses[0, :2]) == start[:2] and len(plan.poses) > 1:
            return plan
        planner = self._map.planner
        ahead = max(math.ceil(REJOIN_DISTANCE / planner.grid.resolution), 2)
        join = self._locate(plan, start)[0] + ahead
        if join >= self._first_leg_end(plan):
            return self._adopt(search())
        try:
            lead_in = planner.plan(start, plan.poses[join], tolerance=0.0, cancel=cancel)
        except PlanningError:
            return self._adopt(search())
        direct = math.dist(start[:2], plan.poses[join, :2])
        if lead_in.partial or lead_in.length > MAX_DETOUR * direct:
            return self._adopt(search())
        poses = np.concatenate([lead_in.poses, plan.poses[join + 1 :]])
        cells = plan.cells[nearest_pose(plan.cells, lead_in.cells[-1])[0] + 1 :]
        return replace(
            plan,
            poses=poses,
            cells=np.concatenate([lead_in.cells, cells]),
            cost=planner.path_cost(poses),
            length=length_of(poses),
            expansions=lead_in.expansions,
            way_out=lead_in.way_out,
        )

    def _adopt(self, plan: Plan) -> Plan:
        self.plan = plan
        self._checked = (self._map.revision, 0)
        self._planned_on = self._map.revision
        return plan

    def _still_good(self, plan: Plan, start: Pose, options: NodeSettings) -> bool:
        planner = self._map.planner
        index, distance = self._locate(plan, start)
        # Poses are a cell apart, so a robot on the path can be half that from the nearest.
        if distance > options.max_deviation + planner.grid.resolution / 2:
            return False
        revision, clear_from = self._checked
        if revision != self._map.revision or index < clear_from:
            self._checked = (self._map.revision, index)
            return is_clear(planner, plan, index)
        return True

    def _beats(self, rival: Plan, plan: Plan, start: Pose, options: NodeSettings) -> bool:
        if rival is plan:
            return False
        planner = self._map.planner
        cell = planner.grid.resolution
        goal = self.goals[-1][:2]
        nearer = math.dist(plan.poses[-1, :2], goal) - math.dist(rival.poses[-1, :2], goal)
        if rival.partial != plan.partial:
            return plan.partial
        # A moved goal shifts by a cell as marks flicker; a partial route takes any progress.
        if abs(nearer) > (0.5 if plan.partial else 1.5) * cell:
            return nearer > 0
        index, distance = self._locate(plan, start)
        return self._saves(rival, distance + planner.path_cost(plan.poses[index:]), options)

    def _saves(self, rival: Plan, cost: float, options: NodeSettings) -> bool:
        """Whether `rival` is clearly cheaper than `cost`."""
        planner = self._map.planner
        least = max(options.replan_gain * cost, LEAST_SAVING + 2 * planner.grid.resolution)
        return cost - planner.path_cost(rival.poses) > least

    def _by_the_same_way(
        self,
        rival: Plan,
        plan: Plan,
        start: Pose,
        options: NodeSettings,
        cancel: threading.Event | None,
    ) -> Plan:
        """A route to `rival`'s end by the way that `plan` takes, unless `rival` is clearly cheaper.

        Otherwise each growth of the map could swap two near-equal ways round an obstacle.
        """
        planner = self._map.planner
        samples = np.linspace(self._locate(plan, start)[0], len(plan.poses) - 1, SAMPLES)
        places = plan.poses[samples.astype(int), :2]
        apart = np.array([nearest_pose(rival.poses, place)[1] for place in places])
        # Routes that are farthest apart at an end have no obstacle between them.
        if apart.max() <= max(options.max_deviation, apart[0], apart[-1]):
            return rival
        try:
            ends = [places[apart.argmax()], rival.poses[-1]]
            same_way = planner.plan_through(start, ends, tolerance=0.0, cancel=cancel)
        except PlanningError as error:
            if error.reason == Reason.CANCELLED:
                raise
            return rival
        if same_way.partial or self._saves(rival, planner.path_cost(same_way.poses), options):
            return rival
        return replace(same_way, partial=rival.partial, goal_offset=rival.goal_offset)

    def _locate(self, plan: Plan, start: Pose) -> tuple[int, float]:
        """The nearest pose of the first leg: a later one would skip a waypoint."""
        return nearest_pose(plan.poses[: self._first_leg_end(plan) + 1], start)

    def _first_leg_end(self, plan: Plan) -> int:
        if len(self.goals) == 1:
            return len(plan.poses) - 1
        return nearest_pose(plan.poses, self.goals[0])[0]
