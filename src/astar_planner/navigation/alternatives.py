"""The one rule for replacing a path that is still good, for the node's goal and for queries."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.settings import GoalSettings
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner

# Jitter in the robot's pose alone changes a path's cost by this much, plus a cell or two.
LEAST_SAVING = 0.2  # m
SAMPLES = 64  # poses of a kept path at which its distance from a candidate is measured


@dataclass(frozen=True)
class Comparison:
    """A robot at `start`, on its way to `goal`, is at `place` on the `kept` plan."""

    planner: Planner
    settings: GoalSettings
    start: Pose
    goal: Pose
    kept: Plan
    place: Projection

    def is_beaten_by(self, candidate: Plan) -> bool:
        kept, goal = self.kept, self.goal[:2]
        if candidate.partial != kept.partial:
            return kept.partial
        nearer = math.dist(kept.poses[-1, :2], goal) - math.dist(candidate.poses[-1, :2], goal)
        # A moved goal shifts by a cell as marks flicker; a partial path takes any progress.
        if abs(nearer) > (0.5 if kept.partial else 1.5) * self.planner.grid.resolution:
            return nearer > 0
        rest = self.planner.path_cost(kept.poses[self.place.segment :])
        return self._saves(candidate, self.place.offset + rest)

    def by_the_same_way(self, candidate: Plan, cancel: threading.Event) -> Plan:
        """A path to the candidate's end by the kept one's way, unless that clearly costs more.

        Otherwise each growth of the map could swap two near-equal ways round an obstacle.
        """
        samples = np.linspace(self.place.segment, len(self.kept.poses) - 1, SAMPLES)
        places, line = self.kept.poses[samples.astype(int), :2], Polyline(candidate.poses)
        apart = np.array([line.nearest(place).offset for place in places])
        # Paths that are farthest apart at an end have no obstacle between them.
        if apart.max() <= max(self.settings.max_deviation, apart[0], apart[-1]):
            return candidate
        ends = [places[apart.argmax()], candidate.poses[-1]]
        same_way = unless_failed(
            lambda: self.planner.plan_through(self.start, ends, tolerance=0.0, cancel=cancel)
        )
        if same_way is None:
            return candidate
        if same_way.partial or self._saves(candidate, self.planner.path_cost(same_way.poses)):
            return candidate
        return replace(
            same_way, partial_reason=candidate.partial_reason, goal_offset=candidate.goal_offset
        )

    def _saves(self, candidate: Plan, cost: float) -> bool:
        """Whether `candidate` is clearly cheaper than `cost`."""
        jitter = LEAST_SAVING + 2 * self.planner.grid.resolution
        saving = cost - self.planner.path_cost(candidate.poses)
        return saving > max(self.settings.replan_gain * cost, jitter)


def unless_failed(search: Callable[[], Plan]) -> Plan | None:
    """The plan, or None if there is none. A cancelled search still raises."""
    try:
        return search()
    except PlanningError as error:
        if error.reason == Reason.CANCELLED:
            raise
        return None
