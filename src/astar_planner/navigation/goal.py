"""The life of a goal, as a state machine. It asks for searches, and never waits for one."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.layers import Layers
from astar_planner.navigation import explanations
from astar_planner.navigation.goal_search import Outcome, Request, search_for_goal
from astar_planner.navigation.progress import (
    REST_DISTANCE,
    ObstacleTimer,
    ProgressChecker,
    RestDetector,
)
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.status import ARRIVED, IDLE, Report, Status
from astar_planner.navigation.tracking import TrackedPath
from astar_planner.navigation.world import AWAITED, WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.sensing.localisation import RobotPose
from astar_planner.sensing.transforms import Stamped, Transform

# How long the last path may stay out while its replacement is searched for.
NEW_GOAL_GRACE, BLOCKED_GRACE, NO_GRACE = 0.1, 0.02, 1e-9  # s
RETRY_PERIOD = 0.25  # s between searches that only marks or the robot's motion could help
REST_TIME = 1.0  # s
MANOEUVRE_REST_TIME = 4.0  # s; a robot that creeps to and fro at a reversal looks at rest
FACING = 0.05  # rad from the goal's yaw, within which no manoeuvre is left
FRESH_POSE = 0.5  # s; a pose that has stopped arriving stands still too, and proves no rest
SAME_STOP = 0.25  # m that a place to wait may shift without a new path


class State(Enum):
    AWAITING = auto()  # the map, the pose or a sensor is missing
    PLANNING = auto()  # there is no path until a search ends
    FOLLOWING = auto()
    WAITING = auto()  # an obstacle shuts the way; any path leads to a stop before it
    RETRYING = auto()  # there is no way
    ARRIVED = auto()  # the robot is at the goal, but not yet at rest
    ENDED = auto()


class _Attempt(NamedTuple):
    """A search, and what it depended on."""

    layers: Layers
    edits: tuple[int, bool]  # those of the world, and whether the planner was prepared
    start: Pose
    began: float


class Goal:
    """Call `step` after any change, and regularly, until `state` is ENDED."""

    def __init__(
        self, pose: Stamped, world: WorldModel, searcher: Searcher, caught_up: Callable[[], bool]
    ) -> None:
        self._caught_up = caught_up
        self._pose, self._world, self._searcher = pose, world, searcher
        self._target: Pose | None = None  # the goal in the map's frame
        self._path: TrackedPath | None = None
        self._intended: Points | None = None
        self._job: Job[Outcome] | None = None
        self._attempt: _Attempt | None = None
        self._planned_on: Layers | None = None
        self._outcome = Outcome()  # the last search's result
        self._searched_until = -math.inf
        self._stuck_since: float | None = None
        self._arrived_at = math.inf
        self._progress, self._rest = ProgressChecker(), RestDetector()
        self._obstacle_timer = ObstacleTimer()
        self._now = world.clock()
        self._plan_again(NEW_GOAL_GRACE)

    def step(self) -> Report:
        """Look at the world once, and say what should be published."""
        before, self._now = self._now, self._world.clock()
        self._robot: RobotPose | None = None
        try:
            with suppress(PlanningError):  # so that it is shown even while there is no pose
                self._place_goal()
            self._robot = robot = self._world.robot()
            target = self._place_goal()
            self._world.require_overlays()
            self._rest.update(robot.pose, self._now)
            self._check_path(robot)
            self._take_result(robot, target)
            self._check_clocks(robot, target, self._now - before)
            if self._job is None and self._search_is_due(robot):
                self._search(robot, target)
        except PlanningError as error:
            self.abandon()
            self._attempt = None
            self._fail(error)
        return self._report

    def abandon(self) -> None:
        if self._job:
            self._job.cancel.set()
            self._job = None

    # What each step looks at

    def _place_goal(self) -> Pose:
        """Transform the goal into the map's frame once, and again only if that frame changes."""
        frame = self._world.frame
        if self._target is None or self._pose.frame != frame:
            self._target, self._intended = self._world.on_map(self._pose), None
            self._pose = Stamped(frame, Transform.from_pose(*self._target))
            if self._attempt:
                self._plan_again(NO_GRACE)
        return self._target

    def _check_path(self, robot: RobotPose) -> None:
        if self._path is None:
            return
        assert self._attempt
        # Somebody who tries starts by hand expects a path from each.
        by_hand = robot.source == "initialpose" and robot.pose != self._attempt.start
        if by_hand or not self._path.is_drivable(self._world, robot.pose):
            self._plan_again(NO_GRACE if self._searcher.busy else BLOCKED_GRACE)

    def _take_result(self, robot: RobotPose, target: Pose) -> None:
        if not (self._job and self._job.done and self._attempt):
            return
        job, self._job, self._searched_until = self._job, None, self._now
        outcome = job.result()
        if not (outcome.plan or outcome.error):
            return
        self._outcome = outcome
        if outcome.obstacle:
            self._intended = outcome.intended
            self._obstacle_timer.blocked_at(outcome.obstacle, robot.pose, self._now)
        if outcome.obstacle and self._should_wait(outcome):
            self._wait(outcome, robot, target)
        elif outcome.error:
            self._fail(outcome.error)
        elif outcome.plan and self._adopt(outcome.plan, robot):
            self._intended, self._stuck_since = outcome.plan.poses, None
            self._enter(State.FOLLOWING, explanations.following(outcome, robot, target))

    def _check_clocks(self, robot: RobotPose, target: Pose, elapsed: float) -> None:
        settings, path = self._world.configuration.goal, self._path
        if self.state in (State.WAITING, State.RETRYING):
            self._obstacle_timer.still_blocked(self._now)
        if self.state is State.RETRYING and self._outcome.error:
            self._fail(self._outcome.error)
        elif self.state is State.PLANNING and self._intended is not None:
            self._progress.stalled += elapsed
        elif self.state is State.ARRIVED and path:
            self._settle(path, robot)
        elif self.state is State.FOLLOWING and path:
            if path.remaining > settings.arrival_tolerance:
                driven = robot.source != "initialpose"
                self._progress.update(robot.pose, path.remaining, elapsed if driven else 0.0)
            elif not path.plan.partial:
                self._arrived_at = min(self._arrived_at, self._now)
                self._rest.since = self._now
                explanation = "at the goal; waiting for the robot to rest"
                self._enter(State.ARRIVED, self._status(ARRIVED, explanation))
            elif self._retried_long_enough():
                self._fail(explanations.shortfall(path.plan, target))
        if 0 < settings.progress_timeout < self._progress.stalled:
            self._end(self._status(Reason.NO_PROGRESS.value, explanations.stalled(settings, robot)))

    def _search_is_due(self, robot: RobotPose) -> bool:
        attempt, idle = self._attempt, self._now - self._searched_until
        if self.state in (State.ARRIVED, State.ENDED):
            return False
        if self.state is State.PLANNING or attempt is None:
            return True
        moved = math.dist(robot.pose[:2], attempt.start[:2]) > REST_DISTANCE
        changed = moved or self._world.layers is not attempt.layers
        if self.state is State.FOLLOWING and self._path:
            # As the robot advances, the same saving becomes a larger share of what remains.
            outdated = changed and self._world.layers is not self._planned_on
            period = self._world.configuration.goal.replan_period
            due = (outdated or self._path.plan.partial) and idle >= max(period, 1e-3)
            return due and self._caught_up()
        rested = idle >= max(RETRY_PERIOD, self._searched_until - attempt.began)
        detour_due = self.state is State.WAITING and not self._should_wait(self._outcome)
        return self._edits() != attempt.edits or detour_due or (changed and rested)

    def _search(self, robot: RobotPose, target: Pose) -> None:
        world, path = self._world, self._path
        kept = (path.plan, path.place) if path and self.state is State.FOLLOWING else None
        request = Request(robot.pose, target, world.configuration.goal, self._intended, kept)
        self._attempt = _Attempt(world.layers, self._edits(), robot.pose, self._now)
        self._job = self._searcher.submit(world.layers, partial(search_for_goal, request))

    def _edits(self) -> tuple[int, bool]:
        return self._world.edits, self._searcher.prepared

    def _should_wait(self, outcome: Outcome) -> bool:
        """With no other way, the robot drives on to the stop, from where it can see for itself."""
        patience = self._world.configuration.goal.obstacle_patience
        within_wait = self._now < self._obstacle_timer.deadline(patience)
        if outcome.plan:
            return within_wait
        on_its_way = self._path is not None and self.state is State.WAITING
        moving = self._now - self._rest.since < 2 * REST_TIME
        return bool(outcome.stop or on_its_way) and (
            within_wait or (moving and not self._overdue())
        )

    def _overdue(self) -> bool:
        """A robot at the stop may never seem to rest, if its pose is noisy."""
        path = self._path
        return bool(path and path.remaining <= self._world.configuration.goal.arrival_tolerance)

    def _retried_long_enough(self) -> bool:
        if self._stuck_since is None:
            self._stuck_since = self._now
        return self._now - self._stuck_since >= self._world.configuration.goal.retry_timeout

    # Transitions

    def _plan_again(self, grace: float) -> None:
        self.abandon()
        self._path, self.state = None, State.PLANNING
        self._report = Report(None, Status(IDLE, "no path until a search ends", active=True), grace)

    def _adopt(self, plan: Plan, robot: RobotPose) -> bool:
        """Take a plan if it is good now, whatever has changed since its search began."""
        assert self._attempt
        path = TrackedPath(plan, self._attempt.layers)
        if path.is_drivable(self._world, robot.pose):
            self._path, self._planned_on = path, self._attempt.layers
            return True
        if self.state is State.PLANNING and self._intended is None:
            self._progress.stalled += self._now - self._attempt.began
        return False

    def _wait(self, outcome: Outcome, robot: RobotPose, target: Pose) -> None:
        stop, path = outcome.stop, self._path
        shifted = not path or (
            stop and abs(complex(*stop.poses[-1, :2]) - path.line.points[-1]) > SAME_STOP
        )
        if stop and shifted:
            if self._adopt(stop, robot):
                self._enter(State.WAITING, explanations.waiting(outcome, robot, target))
        elif not path and self.state is not State.WAITING:
            self._enter(State.WAITING, explanations.waiting(outcome, robot, target))

    def _settle(self, path: TrackedPath, robot: RobotPose) -> None:
        settings = self._world.configuration.goal
        yaw_error = abs(math.remainder(robot.pose[2] - path.plan.poses[-1, 2], math.tau))
        rest_time = (
            MANOEUVRE_REST_TIME if path.line.has_headings and yaw_error > FACING else REST_TIME
        )
        if path.remaining > settings.arrival_tolerance + settings.max_deviation:
            self._arrived_at = math.inf
            self._plan_again(BLOCKED_GRACE)
        elif self._now - self._rest.since >= rest_time and self._world.has_pose(FRESH_POSE):
            self._end(self._status(ARRIVED, "at the goal, and at rest"))
        elif 0 < settings.progress_timeout < self._now - self._arrived_at:
            self._end(self._status(ARRIVED, "at the goal, but the robot's pose does not settle"))

    def _fail(self, error: PlanningError) -> None:
        status = explanations.failure(error, self._robot, self._target)
        self._path = None
        if error.reason in AWAITED:
            self._stuck_since = None
        elif error.reason == Reason.INVALID_INPUT:
            return self._end(status)
        elif self._retried_long_enough():
            timeout = self._world.configuration.goal.retry_timeout
            return self._end(replace(status, explanation=f"gave up after {timeout:g} s: {error}"))
        self._outcome = replace(self._outcome, error=error)
        last = self._report.status
        # The text of a failed search changes with every centimetre that the robot drifts.
        reworded = self._attempt is None and status.explanation != last.explanation
        if status.message != last.message or reworded or self.state is State.WAITING:
            self._report = Report(None, status)
        self.state = State.RETRYING if self._attempt else State.AWAITING

    def _end(self, status: Status) -> None:
        self.abandon()
        self._path = None
        self._enter(State.ENDED, replace(status, active=False))

    def _enter(self, state: State, status: Status) -> None:
        self.state, self._report = state, Report(self._path.plan if self._path else None, status)

    def _status(self, message: str, explanation: str) -> Status:
        return replace(self._report.status, message=message, explanation=explanation)
