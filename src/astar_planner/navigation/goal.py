"""The life of a goal: wait, plan, keep, replan, arrive or give up. No threads and no ROS."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.localisation import Fix
from astar_planner.navigation.route import RouteKeeper
from astar_planner.navigation.status import ARRIVED, IDLE, OK, Status
from astar_planner.navigation.surroundings import Surroundings
from astar_planner.navigation.transforms import Pose, Stamped, Transform
from astar_planner.planning.plan import Plan

# A goal waits for these without limit. Other failures are tried again for `retry_timeout`.
AWAITED = (Reason.NO_MAP, Reason.NO_POSE, Reason.NO_SCAN)
RETRY_PERIOD = 0.25  # s between searches that only marks or the robot's motion could help
# The robot is at rest once it has moved and turned less than this for that long.
REST_DISTANCE, REST_ANGLE, REST_TIME = 0.02, 0.03, 1.0  # m, rad, s
FRESH_POSE = 0.5  # s; a pose that has stopped arriving stands still too, and proves no rest


@dataclass(frozen=True)
class _Attempt:
    """A search, and what it depended on."""

    ended: float
    revision: int
    edits: tuple[int, bool]  # those of the map, and whether landmarks were ready
    start: Pose
    seconds: float


@dataclass
class _Goal:
    pose: Stamped
    keeper: RouteKeeper | None = None
    attempt: _Attempt | None = None
    failure: PlanningError | None = None  # of that attempt
    stuck_since: float | None = None
    still: tuple[Pose, float] | None = None  # after arrival: where the robot has stood, since when
    reported: bool = False


class GoalLife:
    """Call `step` after any change, and regularly; then publish what has changed.

    `plan` is the path to follow, or None, and `edition` grows when it is to be published again.
    `status` is a new object whenever there is news. `on_outdated` is called before a search if
    the published path is no longer good.
    """

    def __init__(self, world: Surroundings, on_outdated: Callable[[], None] = lambda: None) -> None:
        self.plan: Plan | None = None
        self.edition = 0
        self.status = Status(IDLE, "waiting for a goal")
        self._world = world
        self._on_outdated = on_outdated
        self._goal: _Goal | None = None

    @property
    def has_goal(self) -> bool:
        return self._goal is not None

    def begin(self, goal: Stamped) -> None:
        """Take a new goal in the place of any other."""
        self._goal = _Goal(goal)

    def end(self, message: str, explanation: str) -> None:
        """Drop any goal and withdraw the path."""
        self._finish(Status(message, explanation))

    def step(self, cancel: threading.Event | None = None) -> None:
        """Look at the world once. A search that `cancel` stops is taken up by the next step."""
        goal = self._goal
        if goal is None:
            if self.status.message == IDLE:
                self._say_what_is_awaited()
            return
        fix = None
        try:
            fix = self._world.robot()
            keeper = self._keeper(goal)
            self._world.require_overlays()
            self._follow(goal, keeper, fix, cancel)
        except PlanningError as error:
            if error.reason != Reason.CANCELLED:
                self._fail(goal, error, fix)

    def check_path(self) -> None:
        """Call `on_outdated` if the path is no longer good. The next step replaces it."""
        if not (self.plan and self._goal and (keeper := self._goal.keeper)):
            return
        with suppress(PlanningError):  # a lost pose is for the next step to report
            keeper.check(self._world.robot().pose, self._world.options)
        if keeper.plan is None:
            self._on_outdated()

    def _keeper(self, goal: _Goal) -> RouteKeeper:
        """The goal is carried into the map's frame once, and again only if that frame changes."""
        live_map = self._world.map
        if goal.keeper is None or goal.keeper.frame != live_map.frame:
            pose = self._world.on_map(goal.pose)
            goal.pose = Stamped(live_map.frame, Transform.from_pose(*pose))
            goal.keeper = RouteKeeper(live_map, [pose])
        return goal.keeper

    def _follow(
        self, goal: _Goal, keeper: RouteKeeper, fix: Fix, cancel: threading.Event | None
    ) -> None:
        options, now = self._world.options, self._world.clock()
        if goal.attempt and fix.source == "initialpose" and fix.pose != goal.attempt.start:
            keeper.plan = None  # somebody is trying starts by hand, and expects a path from each
        near = options.arrival_tolerance + (options.max_deviation if goal.still else 0.0)
        if goal.still and keeper.remaining(fix.pose) > near:
            keeper.plan = None
        due = goal.attempt is not None and now - goal.attempt.ended >= options.replan_period
        plan = keeper.update(
            fix.pose,
            lambda: self._search(goal, keeper, fix.pose, cancel),
            options,
            compare=due and not goal.still,
            cancel=cancel,
        )
        if plan is not self.plan:
            goal.stuck_since = goal.still = None
            self._report(goal, plan, self._success(goal, keeper, plan, fix))
        elif keeper.remaining(fix.pose) <= near:
            self._at_the_end(goal, keeper, plan, fix)

    def _search(
        self, goal: _Goal, keeper: RouteKeeper, start: Pose, cancel: threading.Event | None
    ) -> Plan:
        if goal.failure and goal.attempt and not self._worth_retrying(goal.attempt, start):
            raise goal.failure.with_traceback(None)
        if self.plan and keeper.plan is None:
            self._on_outdated()
        live_map = self._world.map
        planner = live_map.planner
        find = planner.plan_toward if planner.settings.allow_unknown else planner.plan
        began = time.perf_counter()
        goal.failure = None
        try:
            return find(start, keeper.goals[0], cancel=cancel)
        except PlanningError as error:
            if error.reason != Reason.CANCELLED:
                goal.failure = error
            raise
        finally:
            seconds = time.perf_counter() - began
            now = self._world.clock()
            goal.attempt = _Attempt(now, live_map.revision, self._edits(), start, seconds)

    def _worth_retrying(self, attempt: _Attempt, start: Pose) -> bool:
        live_map = self._world.map
        moved = math.dist(start[:2], attempt.start[:2]) > REST_DISTANCE
        rested = self._world.clock() - attempt.ended >= max(RETRY_PERIOD, attempt.seconds)
        changed = moved or live_map.revision != attempt.revision
        return self._edits() != attempt.edits or (changed and rested)

    def _edits(self) -> tuple[int, bool]:
        return self._world.map.edits, self._world.map.planner.landmarks_ready

    def _at_the_end(self, goal: _Goal, keeper: RouteKeeper, plan: Plan, fix: Fix) -> None:
        if plan.partial:
            if self._out_of_patience(goal):
                raise self._shortfall(keeper, plan)
            return
        now = self._world.clock()
        if goal.still is None:
            self.status = replace(
                self.status,
                message=ARRIVED,
                explanation="at the goal; waiting for the robot to rest",
            )
        if goal.still is None or _moved(goal.still[0], fix.pose):
            goal.still = fix.pose, now
        elif now - goal.still[1] >= REST_TIME and self._world.has_pose_within(FRESH_POSE):
            self._finish(replace(self.status, explanation="at the goal, and at rest"))

    def _shortfall(self, keeper: RouteKeeper, plan: Plan) -> PlanningError:
        """Why the robot, at the end of a partial route, gets no further."""
        planner, goal = self._world.map.planner, keeper.goals[0]
        short = f"the route ends {math.dist(plan.poses[-1, :2], goal[:2]):.2f} m from the goal"
        column, row = planner.grid.to_cells(goal[:2])
        if not (0 <= column < planner.grid.width and 0 <= row < planner.grid.height):
            return PlanningError(Reason.GOAL_OUTSIDE_MAP, f"{short}, and the map has not grown")
        if 0 < planner.settings.max_iterations <= plan.expansions:
            return PlanningError(Reason.ITERATION_LIMIT, f"{short}; raise max_iterations")
        return PlanningError(Reason.TIME_LIMIT, f"{short}; raise max_planning_time")

    def _fail(self, goal: _Goal, error: PlanningError, fix: Fix | None) -> None:
        status = Status(error.reason.value, str(error), active=True)
        if fix:
            status = replace(status, start=fix.pose, start_source=fix.source)
        if goal.keeper:
            goal.keeper.plan = None
            status = replace(status, goal=goal.keeper.goals[0])
        if error.reason in AWAITED:
            goal.stuck_since = None
        elif error.reason == Reason.INVALID_INPUT:
            return self._finish(status)
        elif self._out_of_patience(goal):
            patience = self._world.options.retry_timeout
            return self._finish(
                replace(status, explanation=f"gave up after {patience:g} s: {error}")
            )
        # The text of a failed search changes with every centimetre that the robot drifts.
        steady = error.reason in (*AWAITED, Reason.NO_TRANSFORM)
        reworded = steady and status.explanation != self.status.explanation
        if not goal.reported or status.message != self.status.message or reworded:
            self._report(goal, None, status)

    def _out_of_patience(self, goal: _Goal) -> bool:
        now = self._world.clock()
        if goal.stuck_since is None:
            goal.stuck_since = now
        return now - goal.stuck_since >= self._world.options.retry_timeout

    def _success(self, goal: _Goal, keeper: RouteKeeper, plan: Plan, fix: Fix) -> Status:
        assert goal.attempt
        seconds = goal.attempt.seconds
        remarks = [f"{plan.length:.2f} m in {seconds * 1e3:.1f} ms, {plan.expansions} expansions"]
        if plan.way_out:
            remarks.append("the start is too near an obstacle, so the path first leads out")
        if plan.partial:
            remarks.append("partial: the path stops short of the goal")
        elif plan.goal_offset:
            remarks.append(f"the goal is blocked, and was moved by {plan.goal_offset:.2f} m")
        figures = {
            "length": plan.length,
            "cost": plan.cost,
            "expansions": plan.expansions,
            "goal_offset": plan.goal_offset,
            "partial": plan.partial,
            "planning_time": seconds,
        }
        return Status(OK, "; ".join(remarks), True, fix.source, fix.pose, keeper.goals[0], figures)

    def _say_what_is_awaited(self) -> None:
        try:
            status = Status(IDLE, "waiting for a goal", start_source=self._world.robot().source)
        except PlanningError as error:
            awaited = "a map" if error.reason == Reason.NO_MAP else "a pose"
            status = Status(IDLE, f"waiting for {awaited}: {error}")
        if status != self.status:
            self.status = status

    def _report(self, goal: _Goal, plan: Plan | None, status: Status) -> None:
        if plan is not self.plan or not goal.reported:
            self.edition += 1
        self.plan, self.status, goal.reported = plan, status, True

    def _finish(self, status: Status) -> None:
        self._goal = self.plan = None
        self.edition += 1
        self.status = replace(status, active=False)


def _moved(before: Pose, after: Pose) -> bool:
    turn = math.remainder(after[2] - before[2], math.tau)
    return math.dist(before[:2], after[:2]) > REST_DISTANCE or abs(turn) > REST_ANGLE
