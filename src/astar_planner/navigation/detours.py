"""The search for the node's own goal: a way there, or a place to wait before what blocks it."""

import cmath
import math
import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points, Pose, as_complex, project, wrapped
from astar_planner.base.polyline import Polyline
from astar_planner.errors import Blocker, PlanningError, Reason
from astar_planner.maps.layers import Layers, Marks
from astar_planner.navigation.settings import Scales
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.sensing.marks import near

LEAST_APPROACH = 0.15  # m; a nearer stop is not worth a path
ONE_OBSTACLE = 1.0  # m of clear path that must lie between two blocked stretches
OFF_COURSE = 2.0  # m from the intended path, at which it is no longer the robot's
# A sensor sees only the near face of a thing. A goal this far behind a wider face is inside it.
HIDDEN_DEPTH, ON_THE_LINE = 0.5, 0.1  # m
IN_VIEW = math.radians(25)  # to each side of straight ahead, within which even a camera sees
NO_POINTS: Points = np.empty((0, 2))


class Blockage(NamedTuple):
    """Marks shut the `intended` path at `place`, with no short way round."""

    place: tuple[float, float]
    sensor: str  # that has seen them
    stop: Plan | None  # to a safe place before them, unless that is too near
    intended: Points


class Outcome(NamedTuple):
    """A `plan` or an `error`. With a `blockage`, the plan is the long way round."""

    plan: Plan | None = None
    error: PlanningError | None = None
    blockage: Blockage | None = None
    look: Blockage | None = None  # with an error: marks that may be gone, and would open a way

    @property
    def whole(self) -> Plan | None:
        return self.plan if self.plan and not self.plan.partial else None


def attempt(search: Callable[[], Plan]) -> Outcome:
    """A cancelled search still raises."""
    try:
        return Outcome(search())
    except PlanningError as error:
        if error.reason == Reason.CANCELLED:
            raise
        return Outcome(error=error)


class Certain(NamedTuple):
    """The marks that no look would remove."""

    seen: Points  # those that a sensor sees now
    looked_at: Points  # places; each stands for the whole of a thing there

    def among(self, marks: Marks, layers: Layers) -> Marks:
        seen = near(marks.points, self.seen, 2 * layers.grid.resolution)
        reach = layers.settings.outer_radius + HIDDEN_DEPTH
        return Marks(marks.name, marks.points[seen | near(marks.points, self.looked_at, reach)])


def find_way(
    start: Pose,
    goal: Pose,
    intended: Points | None,
    certain: Certain,
    scales: Scales,
    planner: Planner,
    cancel: threading.Event,
) -> Outcome:
    """`intended` is the whole path that the robot last meant to take."""
    return _WaySearch(start, goal, intended, certain, scales, planner, cancel).find()


def is_about(goal: Pose, error: PlanningError) -> bool:
    """Whether what blocks may be standing on the goal."""
    return bool(error.blocker and math.dist(error.blocker[1:], goal[:2]) <= 2 * HIDDEN_DEPTH)


def find_near_side(
    start: Pose,
    goal: Pose,
    tolerance: float | None,
    scales: Scales,
    planner: Planner,
    cancel: threading.Event,
) -> Outcome:
    """As `find_way`, but with no stop to wait or look at."""
    search = _WaySearch(start, goal, None, Certain(NO_POINTS, NO_POINTS), scales, planner, cancel)
    usual = attempt(lambda: planner.plan(start, goal, tolerance=tolerance, cancel=cancel))
    return (search.before_a_taken_goal(usual.plan, tolerance) or usual)._replace(blockage=None)


@dataclass
class _WaySearch:
    _start: Pose
    _goal: Pose
    _intended: Points | None
    _certain: Certain
    _scales: Scales
    _planner: Planner
    _cancel: threading.Event

    @cached_property
    def _marks(self) -> list[Marks]:
        return [marks for marks in self._planner.layers.of_kind(Marks) if len(marks.points)]

    def find(self) -> Outcome:
        outcome = self._to_goal()
        if self._marks and (outcome.error is None or outcome.error.reason in _BY_OBSTACLES):
            taken = self.before_a_taken_goal(outcome.plan)
            outcome = taken or self._before_a_long_detour(outcome) or outcome
            return outcome._replace(look=self._look()) if outcome.error else outcome
        return outcome

    def _to_goal(self) -> Outcome:
        planner = self._planner
        find = planner.plan_toward if planner.settings.allow_unknown else planner.plan
        return attempt(lambda: find(self._start, self._goal, cancel=self._cancel))

    def _to(self, pose: Points, tolerance: float | None = 0.0) -> Plan | None:
        plan = self._planner.plan
        return attempt(
            lambda: plan(self._start, pose, tolerance=tolerance, cancel=self._cancel)
        ).whole

    def _without_marks(
        self, intended: Points | None = None, but: Sequence[Marks] = ()
    ) -> Polyline | None:
        """The `intended` path if that is open with the marks lifted, and else the best then."""
        planner, layers = self._planner, self._planner.layers
        planner.set_layers(reduce(Layers.with_overlay, but, layers.without_marks()))
        try:
            if intended is not None and not len(planner.blocked_segments(intended)):
                return Polyline(intended)
            plan = self._to_goal().plan
            return Polyline(plan.poses) if plan else None
        finally:
            planner.set_layers(layers)

    def _rest_of_intended(self) -> Points | None:
        if (intended := self._intended) is None:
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
        if outcome.plan and outcome.plan.length <= least + self._scales.short_detour:
            return None
        path = self._without_marks(rest)
        if path is None or (
            outcome.plan and outcome.plan.length <= path.length + self._scales.short_detour
        ):
            return None

        def has_no_short_way_round(stretch: tuple[int, int]) -> bool:
            beyond = path.index_at(
                path.along[min(stretch[1], len(path.along) - 1)] + self._scales.standoff
            )
            past = self._to(path.poses[beyond], None if beyond == len(path.poses) - 1 else 0.0)
            return past is None or past.length > path.along[beyond] + self._scales.short_detour

        stretches = self._blocked_stretches(path)
        first = bisect_left(stretches, True, key=has_no_short_way_round)
        return self._waiting(outcome, path, stretches[first][0]) if first < len(stretches) else None

    def _waiting(self, outcome: Outcome, path: Polyline, blocked: int) -> Outcome:
        """`outcome`, with a stop before the path's pose `blocked`."""
        along = path.along[blocked] - self._scales.standoff
        stop = self._to(path.poses[path.index_at(along)]) if along > LEAST_APPROACH else None
        return outcome._replace(blockage=self._blockage(path, blocked, stop))

    def _blockage(self, path: Polyline, blocked: int, stop: Plan | None) -> Blockage:
        direct = stop and stop.length < path.along[blocked] + self._scales.short_detour
        stop = replace(stop, partial_reason=Reason.NO_PATH) if stop and direct else None
        x, y = path.poses[blocked, :2].tolist()
        return Blockage((x, y), self._nearest_mark(x, y).name, stop, path.poses)

    def _look(self) -> Blockage | None:
        """The first uncertain marks on the best way past the certain ones, and a view of them."""
        certain = [self._certain.among(marks, self._planner.layers) for marks in self._marks]
        if all(len(a.points) == len(b.points) for a, b in zip(certain, self._marks, strict=True)):
            return None
        path = self._without_marks(but=certain)
        if path is None or not (stretches := self._blocked_stretches(path)):
            return None
        blocked = stretches[0][0]
        stop = self._to(self._viewpoint(path, blocked), self._scales.standoff)
        look = self._blockage(path, blocked, stop)
        return look if look.stop else None

    def _viewpoint(self, path: Polyline, blocked: int) -> Points:
        """A pose that faces the mark from the standoff, or from nearer if a corner hides it."""
        mark = complex(*self._nearest_mark(*path.poses[blocked, :2].tolist())[1:])
        along = path.along[blocked] - self._scales.standoff
        if along < 0:  # the robot draws back, as the mark may be too near for its sensors
            place = path.points[0] + cmath.rect(along, cmath.phase(mark - path.points[0]))
            return np.array([place.real, place.imag, cmath.phase(mark - place)])
        poses = path.poses[path.index_at(along) : blocked + 1]
        x, y, yaw = next((pose for pose in poses if self._is_in_sight(pose, mark)), poses[0])
        bearing = cmath.phase(mark - complex(x, y))
        return np.array([x, y, yaw if abs(wrapped(bearing - yaw)) < IN_VIEW else bearing])

    def _is_in_sight(self, pose: Points, mark: complex) -> bool:
        grid = self._planner.grid
        eye, seen = grid.to_cells([(pose[0], pose[1]), (mark.real, mark.imag)])
        columns, rows = np.linspace(eye, seen, 2 * int(math.dist(eye, seen)) + 2)[:-2].astype(int).T
        return not (grid.data[rows, columns] >= self._planner.settings.occupied_threshold).any()

    def _nearest_mark(self, x: float, y: float) -> Blocker:
        nearest = [
            Blocker(
                marks.name, *marks.points[np.hypot(*(marks.points - (x, y)).T).argmin()].tolist()
            )
            for marks in self._marks
        ]
        return min(nearest, key=lambda mark: math.hypot(mark.x - x, mark.y - y))

    def before_a_taken_goal(
        self, usual: Plan | None, tolerance: float | None = None
    ) -> Outcome | None:
        """Stop on the near side of what stands on the goal. Its far side only looks free."""
        points = np.concatenate([NO_POINTS, *(marks.points for marks in self._marks)])
        offsets = points[:, 0] + 1j * points[:, 1] - complex(*self._goal[:2])
        if np.abs(offsets).min(initial=math.inf) > HIDDEN_DEPTH:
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
        # A thing on the goal shows one unbroken face, on both sides of the way in.
        across = np.sort(seen.imag)
        gap = ON_THE_LINE + self._planner.grid.resolution
        faces = np.split(across, np.flatnonzero(np.diff(across) > gap) + 1)
        right, left = min(faces, key=lambda face: np.abs(face).min())[[0, -1]]
        width = min(left - right, 2 * min(left, -right) + self._scales.pose_error)
        if not -ON_THE_LINE <= depth < width:
            return None

        first = stretches[-1][0]
        tolerance = self._planner.settings.tolerance if tolerance is None else tolerance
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
