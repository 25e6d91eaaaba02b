"""The search for the node's own goal: a way there, or a place to wait before what blocks it."""

import math
import threading
import time
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points, Pose, as_complex, project
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.errors import Blocker, PlanningError, Reason
from astar_planner.maps.layers import Marks
from astar_planner.navigation.alternatives import Comparison, unless_failed
from astar_planner.navigation.settings import GoalSettings
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner

SHORT_DETOUR = 4.0  # m that a way round may add, and still be taken at once
STANDOFF = 0.6  # m between a waiting robot and the first place that it cannot pass
LEAST_APPROACH = 0.15  # m; a nearer stop is not worth a path
ONE_OBSTACLE = 1.0  # m of clear path that must lie between two blocked stretches
OFF_COURSE = 2.0  # m from the intended path, at which it is no longer the robot's
# A sensor sees only the near face of a thing. A goal this far behind a wider face is inside it.
HIDDEN_DEPTH, ON_THE_LINE = 0.5, 0.1  # m


class Request(NamedTuple):
    start: Pose
    goal: Pose
    settings: GoalSettings
    intended: Points | None  # the whole path that the robot last meant to take
    kept: tuple[Plan, Projection] | None  # a path that is still good, which a new one must beat


@dataclass(frozen=True)
class Outcome:
    """A `plan` or an `error`; or neither, if the kept path is the best.

    `obstacle` is where marks shut the `intended` path with no short way round. Then `plan` is the
    long one, and `stop` leads to a safe place before the obstacle, unless that is too near.
    """

    plan: Plan | None = None
    error: PlanningError | None = None
    obstacle: tuple[float, float] | None = None
    sensor: str = ""  # that has seen it
    stop: Plan | None = None
    intended: Points | None = None
    seconds: float = 0.0


def search_for_goal(request: Request, planner: Planner, cancel: threading.Event) -> Outcome:
    began = time.perf_counter()
    outcome = _GoalSearch(request, planner, cancel).find()
    return replace(outcome, seconds=time.perf_counter() - began)


class _GoalSearch:
    def __init__(self, request: Request, planner: Planner, cancel: threading.Event) -> None:
        self._request, self._planner, self._cancel = request, planner, cancel
        self._start, self._goal = request.start, request.goal
        self._marks = [marks for marks in planner.layers.of_kind(Marks) if len(marks.points)]

    def find(self) -> Outcome:
        try:
            outcome = Outcome(self._to_goal())
        except PlanningError as error:
            if error.reason == Reason.CANCELLED:
                raise
            outcome = Outcome(error=error)
        if self._marks and (outcome.error is None or outcome.error.reason in _BY_OBSTACLES):
            taken = self._before_a_taken_goal(outcome.plan)
            outcome = taken or self._before_a_long_detour(outcome) or outcome
        kept = self._request.kept
        return self._against_the_kept_path(outcome, *kept) if kept else outcome

    def _to_goal(self) -> Plan:
        planner = self._planner
        find = planner.plan_toward if planner.settings.allow_unknown else planner.plan
        return find(self._start, self._goal, cancel=self._cancel)

    def _to(self, pose: Points, tolerance: float | None = 0.0) -> Plan | None:
        plan = self._planner.plan
        found = unless_failed(
            lambda: plan(self._start, pose, tolerance=tolerance, cancel=self._cancel)
        )
        return found if found and not found.partial else None

    def _against_the_kept_path(self, outcome: Outcome, kept: Plan, place: Projection) -> Outcome:
        request = self._request
        comparison = Comparison(self._planner, request.settings, *request[:2], kept, place)
        if outcome.obstacle or not outcome.plan or not comparison.is_beaten_by(outcome.plan):
            return Outcome()
        return (
            Outcome(comparison.by_the_same_way(outcome.plan, self._cancel))
            if kept.partial
            else outcome
        )

    def _without_marks(self, intended: Points | None = None) -> Polyline | None:
        """The `intended` path if the map itself leaves it open, and else the map's best."""
        planner, layers = self._planner, self._planner.layers
        planner.set_layers(layers.without_marks())
        try:
            if intended is not None and not len(planner.blocked_segments(intended)):
                return Polyline(intended)
            plan = unless_failed(self._to_goal)
            return Polyline(plan.poses) if plan else None
        finally:
            planner.set_layers(layers)

    def _rest_of_intended(self) -> Points | None:
        if (intended := self._request.intended) is None:
            return None
        place = Polyline(intended).nearest(self._start)
        return intended[place.segment :] if place.offset <= OFF_COURSE else None

    def _blocked_stretches(self, path: Polyline) -> list[tuple[int, int]]:
        """The first and last pose of each."""
        blocked = self._planner.blocked_segments(path.poses)
        gaps = np.flatnonzero(np.diff(path.along[blocked]) > ONE_OBSTACLE) + 1
        return [(int(run[0]), int(run[-1]) + 1) for run in np.split(blocked, gaps) if len(run)]

    def _before_a_long_detour(self, outcome: Outcome) -> Outcome | None:
        rest = self._rest_of_intended()
        least = (
            math.dist(self._start[:2], self._goal[:2]) if rest is None else Polyline(rest).length
        )
        if outcome.plan and outcome.plan.length <= least + SHORT_DETOUR:
            return None
        path = self._without_marks(rest)
        if path is None or (outcome.plan and outcome.plan.length <= path.length + SHORT_DETOUR):
            return None

        def has_no_short_way_round(stretch: tuple[int, int]) -> bool:
            beyond = path.index_at(path.along[min(stretch[1], len(path.along) - 1)] + STANDOFF)
            past = self._to(path.poses[beyond], None if beyond == len(path.poses) - 1 else 0.0)
            return past is None or past.length > path.along[beyond] + SHORT_DETOUR

        stretches = self._blocked_stretches(path)
        first = bisect_left(stretches, True, key=has_no_short_way_round)
        return self._waiting(outcome, path, stretches[first][0]) if first < len(stretches) else None

    def _waiting(self, outcome: Outcome, path: Polyline, blocked: int) -> Outcome:
        """`outcome`, with a stop before the path's pose `blocked`."""
        along = path.along[blocked] - STANDOFF
        stop = self._to(path.poses[path.index_at(along)]) if along > LEAST_APPROACH else None
        direct = stop and stop.length < along + SHORT_DETOUR
        stop = replace(stop, partial_reason=Reason.NO_PATH) if stop and direct else None
        x, y = path.poses[blocked, :2].tolist()
        sensor = self._nearest_mark(x, y).name
        return replace(outcome, obstacle=(x, y), sensor=sensor, stop=stop, intended=path.poses)

    def _nearest_mark(self, x: float, y: float) -> Blocker:
        nearest = [
            Blocker(
                marks.name, *marks.points[np.hypot(*(marks.points - (x, y)).T).argmin()].tolist()
            )
            for marks in self._marks
        ]
        return min(nearest, key=lambda mark: math.hypot(mark.x - x, mark.y - y))

    def _before_a_taken_goal(self, usual: Plan | None) -> Outcome | None:
        """Stop on the near side of what stands on the goal. Its far side only looks free."""
        points = np.concatenate([marks.points for marks in self._marks])
        offsets = points[:, 0] + 1j * points[:, 1] - complex(*self._goal[:2])
        if np.abs(offsets).min() > HIDDEN_DEPTH:
            return None
        path = self._without_marks()
        if path is None or not (stretches := self._blocked_stretches(path)):
            return None
        approach = complex(*self._goal[:2]) - path.points_at(path.length - 2 * HIDDEN_DEPTH)
        seen = offsets[np.abs(offsets) < 1.5 * HIDDEN_DEPTH] * np.exp(
            -1j * np.angle(approach)
        )  # the robot comes along +x
        on_line = (np.abs(seen.imag) < ON_THE_LINE) & (np.abs(seen) <= HIDDEN_DEPTH)
        depth = -seen.real[on_line].min(initial=math.inf)
        if not -ON_THE_LINE <= depth < np.ptp(seen.imag):
            return None

        first, tolerance = stretches[-1][0], self._planner.settings.tolerance
        for index in (first - 2, first - 1, first):  # with a cell or two to spare, if that may be
            end = np.array([*path.poses[max(index, 0), :2], self._goal[2]])
            # The end may have to move too, as when the robot already stands a little too near.
            slack = tolerance - math.dist(end[:2], self._goal[:2])
            if slack >= 0 and (plan := self._to(end, slack)):
                offset = math.dist(plan.poses[-1, :2], self._goal[:2])
                outcome = Outcome(replace(plan, goal_offset=offset))
                return self._before_a_long_detour(outcome) or outcome
        if usual:  # its end may be beside the thing, and in plain sight from the near side
            stop, moved = path.points[first], complex(*usual.poses[-1, :2])
            if project(as_complex(points), stop, np.array([moved - stop]))[1].min() > ON_THE_LINE:
                return None
        blocker = self._nearest_mark(*self._goal[:2])
        error = PlanningError(
            Reason.GOAL_BLOCKED,
            f"{blocker.name} sees something at ({blocker.x:.2f}, {blocker.y:.2f}) that stands on "
            f"the goal, and its near side is beyond the tolerance of {tolerance:g} m",
            blocker=blocker,
        )
        return self._waiting(Outcome(error=error), path, first)


_BY_OBSTACLES = (Reason.NO_PATH, Reason.GOAL_BLOCKED)
