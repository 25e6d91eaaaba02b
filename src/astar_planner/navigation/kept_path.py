"""The path of a client that asks for one goal again and again, as Nav2's navigator does."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.navigation.alternatives import Comparison, unless_failed
from astar_planner.navigation.settings import GoalSettings
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner, engine_of

REJOIN_DISTANCE = 1.0  # m ahead at which a robot beside the path is led back onto it
MAX_DETOUR = 2.0  # times the straight line; a longer way back means a wall between robot and path


class KeptPath:
    """Holds the path through `goals` until it is blocked, left or beaten."""

    def __init__(self, goals: Sequence[Pose]) -> None:
        self._goals = goals
        self._plan: Plan | None = None
        self._planned_on: tuple[int, int] | None = None  # the planner's identity and revision

    def answer(
        self,
        planner: Planner,
        start: Pose,
        search: Callable[[], Plan],
        settings: GoalSettings,
        cancel: threading.Event,
    ) -> Plan:
        """The rest of the kept path from exactly `start`, or a new one from `search`."""
        kept, revision = self._plan, (id(planner), engine_of(planner).revision)
        candidate = None
        if kept and (place := self._place_if_drivable(planner, kept, start, settings)):
            if revision != self._planned_on or kept.partial:
                candidate = unless_failed(search)
            comparison = Comparison(planner, settings, start, self._goals[-1], kept, place)
            beaten = candidate and comparison.is_beaten_by(candidate)
            if not beaten and (rest := self._rejoined(planner, kept, place, start, cancel)):
                return rest
        self._plan = None
        self._plan, self._planned_on = candidate or search(), revision
        return self._plan

    def _place_if_drivable(
        self, planner: Planner, plan: Plan, start: Pose, settings: GoalSettings
    ) -> Projection | None:
        # On the first leg only: a later one would skip a waypoint.
        line = Polyline(plan.poses, planner.settings.has_headings)
        place = line.nearest(start, 0, self._first_leg_end(plan) + 1)
        way_out = max(plan.way_out - place.segment, 0)
        if place.offset > settings.max_deviation + 1e-9:
            return None
        return (
            None if len(planner.blocked_segments(plan.poses[place.segment :], way_out)) else place
        )

    def _rejoined(
        self, planner: Planner, plan: Plan, place: Projection, start: Pose, cancel: threading.Event
    ) -> Plan | None:
        given = 3 if planner.settings.has_headings else 2
        if tuple(plan.poses[0, :given]) == start[:given] and len(plan.poses) > 1:
            return plan
        join = place.segment + max(math.ceil(REJOIN_DISTANCE / planner.grid.resolution), 2)
        if join >= self._first_leg_end(plan):
            return None
        target = plan.poses[join]
        lead_in = unless_failed(lambda: planner.plan(start, target, tolerance=0.0, cancel=cancel))
        longest = MAX_DETOUR * math.dist(start[:2], target[:2])
        if not lead_in or lead_in.partial or lead_in.length > longest:
            return None
        poses = np.concatenate([lead_in.poses, plan.poses[join + 1 :]])
        joined_at = np.abs(plan.cells - lead_in.cells[-1]).sum(axis=1).argmin()
        return replace(
            plan,
            poses=poses,
            cells=np.concatenate([lead_in.cells, plan.cells[joined_at + 1 :]]),
            cost=planner.path_cost(poses),
            length=Polyline(poses).length,
            expansions=lead_in.expansions,
            way_out=lead_in.way_out,
        )

    def _first_leg_end(self, plan: Plan) -> int:
        if len(self._goals) == 1:
            return len(plan.poses) - 1
        return int(np.hypot(*(plan.poses[:, :2] - self._goals[0][:2]).T).argmin())
