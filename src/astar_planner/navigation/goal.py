"""The life of the node's own goal, as a state machine. Its `Trip` holds the path."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation import status as says
from astar_planner.navigation.detours import Outcome, find_way
from astar_planner.navigation.offers import Course, Offer
from astar_planner.navigation.progress import ObstacleTimer, ProgressChecker, RestDetector
from astar_planner.navigation.status import ARRIVED, IDLE, Report, Status
from astar_planner.navigation.trip import Trip, Verdict
from astar_planner.navigation.world import AWAITED, WorldModel
from astar_planner.sensing.localisation import RobotPose
from astar_planner.sensing.transforms import Stamped, Transform

# How long the last path may stay out while its replacement is searched for.
NEW_GOAL_GRACE, BLOCKED_GRACE, NO_GRACE = 0.1, 0.02, 1e-9  # s
RETRY_PERIOD = 0.25  # s between searches that only marks or the robot's motion could help
REST_TIME = 1.0  # s
MANOEUVRE_REST_TIME = 4.0  # s; a robot that creeps to and fro at a reversal looks at rest
FRESH_POSE = 0.5  # s; a pose that has stopped arriving stands still too, and proves no rest


@dataclass(frozen=True)
class State:
    status: Status


class Awaiting(State):
    """The map, the pose, a transform or a sensor is missing."""


@dataclass(frozen=True)
class Planning(State):
    """There is no path until a search ends."""

    grace: float


class Following(State):
    """The trip has a path."""


@dataclass(frozen=True)
class Waiting(State):
    """An obstacle shuts the way. Any path leads to a stop before it."""

    outcome: Outcome  # what there is besides waiting: a long way round, or an error


@dataclass(frozen=True)
class Retrying(State):
    """There is no way."""

    error: PlanningError


@dataclass(frozen=True)
class Arrived(State):
    """The robot is at the goal, but not yet at rest."""

    since: float


class Ended(State):
    """The status is the last."""


class Goal:
    """Call `step` after any change, and regularly, until the state is `Ended`. It never waits."""

    def __init__(
        self, pose: Stamped, world: WorldModel, trip: Trip, caught_up: Callable[[], bool]
    ) -> None:
        self.trip, self.state = trip, _planning(NEW_GOAL_GRACE)
        self._pose, self._world, self._caught_up = pose, world, caught_up
        self._progress, self._rest, self._obstacle = (
            ProgressChecker(),
            RestDetector(),
            ObstacleTimer(),
        )
        self._now = world.clock()
        self._searched = -math.inf, 0.0  # when the last search ended, and how long it took

    def step(self) -> Report:
        """Look at the world once, and say what should be published."""
        before, self._now, robot = self._now, self._world.clock(), None
        try:
            with suppress(PlanningError):  # so that it is shown even while there is no pose
                self._aim()
            robot = self._world.robot()
            self._aim()
            self._world.require_overlays()
            self._rest.update(robot.pose, self._now)
            self._check_path(robot)
            if offer := self.trip.result():
                self._take(offer, robot)
            self._check_clocks(robot, self._now - before)
            if self._search_is_due(robot):
                find = partial(find_way, robot.pose, self.trip.goals[0], self.trip.intended)
                self.trip.search(robot.pose, find)
        except PlanningError as error:
            self.trip.withdraw()
            self._fail(error, robot)
        self.trip.renew(under_way=not isinstance(self.state, Retrying))
        grace = self.state.grace if isinstance(self.state, Planning) else 0.0
        return Report(self.trip.plan, self.state.status, grace)

    # What each step looks at

    def _aim(self) -> None:
        """Transform the goal into the map's frame once, and again only if that frame changes."""
        if not self.trip.goals or self._pose.frame != self._world.frame:
            if self.trip.request:
                self.state = _planning(NO_GRACE)
            self.trip.aim([target := self._world.on_map(self._pose)])
            self._pose = Stamped(self._world.frame, Transform.from_pose(*target))

    def _check_path(self, robot: RobotPose) -> None:
        trip = self.trip
        # Somebody who tries starts by hand expects a path from each.
        by_hand = robot.source == "initialpose" and trip.course and trip.course.robot != robot.pose
        if by_hand or not trip.follow(robot.pose):
            self._plan_again()

    def _take(self, offer: Offer, robot: RobotPose) -> None:
        trip, outcome = self.trip, offer.outcome
        self._searched = self._now, offer.seconds
        if not trip.prefers(offer):
            return
        if outcome.blockage:
            trip.intended = outcome.blockage.intended
            self._obstacle.blocked_at(outcome.blockage.place, robot.pose, self._now)
        if outcome.blockage and self._should_wait(outcome):
            self._wait(offer, robot)
        elif outcome.error:
            self._fail(outcome.error, robot)
        elif trip.offer(offer, robot.pose):
            self._progress.stuck_since = None
            self.state = Following(says.following(offer, robot))
        elif isinstance(self.state, Planning) and trip.intended is None:
            self._progress.stalled += offer.seconds  # changes may outrun every search

    def _check_clocks(self, robot: RobotPose, elapsed: float) -> None:
        settings, course = self._world.configuration.goal, self.trip.course
        match self.state:
            case Planning() if self.trip.intended is not None:
                self._progress.stalled += elapsed
            case Following() if course:
                self._follow(course, robot, elapsed)
            case Waiting():
                self._obstacle.still_blocked(self._now)
            case Retrying(error=error):
                self._obstacle.still_blocked(self._now)
                self._fail(error, robot)
            case Arrived(since=since) if course:
                self._progress.stalled += elapsed
                self._settle(course, robot, since)
        if 0 < settings.progress_timeout < self._progress.stalled:
            if isinstance(self.state, Arrived):
                self._end(ARRIVED, "at the goal, but the robot's pose does not settle")
            elif not isinstance(self.state, Ended):
                self._end(Reason.NO_PROGRESS.value, says.stalled(settings, robot))

    def _follow(self, course: Course, robot: RobotPose, elapsed: float) -> None:
        if not self._is_at_end():
            driven = robot.source != "initialpose"
            self._progress.update(robot.pose, course.remaining, elapsed if driven else 0.0)
        elif not course.plan.partial:
            status = self._status(ARRIVED, "at the goal; waiting for the robot to rest")
            self.state = Arrived(status, self._now)
        elif self._retried_long_enough():
            self._fail(says.shortfall(course.plan, self.trip.goals[0]), robot)

    def _settle(self, course: Course, robot: RobotPose, since: float) -> None:
        world, settings = self._world, self._world.configuration.goal
        manoeuvring = world.body.has_manoeuvre_left(robot.pose, course.plan.poses[-1])
        rested = self._now - max(self._rest.since, since)
        if course.remaining > settings.arrival_tolerance + settings.max_deviation:
            self._plan_again()
        elif rested >= (MANOEUVRE_REST_TIME if manoeuvring else REST_TIME) and world.has_pose(
            FRESH_POSE
        ):
            self._end(ARRIVED, "at the goal, and at rest")

    def _search_is_due(self, robot: RobotPose) -> bool:
        state, (ended, took) = self.state, self._searched
        if self.trip.searching or isinstance(state, Arrived | Ended):
            return False
        verdict = self.trip.verdict(robot.pose)
        if isinstance(state, Waiting) and not self._should_wait(state.outcome):
            return True
        if verdict is not Verdict.IMPROVE:
            return verdict is Verdict.SEARCH
        if isinstance(state, Following):
            period = max(self._world.configuration.goal.replan_period, 1e-3)
            return self._now - ended >= period and self._caught_up()
        return self._now - ended >= max(RETRY_PERIOD, took)

    def _should_wait(self, outcome: Outcome) -> bool:
        """With no other way, the robot drives on to the stop, from where it can see for itself."""
        patience = self._world.configuration.goal.obstacle_patience
        within_wait = self._now < self._obstacle.deadline(patience)
        if outcome.plan:
            return within_wait
        course, blockage = self.trip.course, outcome.blockage
        has_stop = bool(blockage and blockage.stop) or bool(course and course.is_stop)
        # A robot at the stop may never seem to rest, if its pose is noisy.
        driving = self._now - self._rest.since < 2 * REST_TIME and not self._is_at_end()
        return has_stop and (within_wait or driving)

    def _is_at_end(self) -> bool:
        course = self.trip.course
        return bool(course and course.remaining <= self._world.configuration.goal.arrival_tolerance)

    def _retried_long_enough(self) -> bool:
        return self._progress.stuck_for(self._now) >= self._world.configuration.goal.retry_timeout

    # Transitions

    def _plan_again(self) -> None:
        self.trip.withdraw()
        self.state = _planning(NO_GRACE if self.trip.search_must_queue else BLOCKED_GRACE)

    def _wait(self, offer: Offer, robot: RobotPose) -> None:
        is_new = self.trip.stop_short(offer, robot.pose)
        if isinstance(self.state, Waiting) and not is_new:
            self.state = replace(self.state, outcome=offer.outcome)
        elif self.trip.course or self.trip.request:  # else the stop was stale
            self.state = Waiting(says.waiting(offer, robot), offer.outcome)

    def _fail(self, error: PlanningError, robot: RobotPose | None) -> None:
        trip, last = self.trip, self.state.status
        trip.course = None
        status = says.failure(error, robot, trip.goals[0] if trip.goals else None)
        # The text of a failed search changes with every centimetre that the robot drifts.
        same = status.explanation == last.explanation or trip.request
        if status.message == last.message and same and not isinstance(self.state, Waiting):
            status = last
        self.state = Retrying(status, error) if trip.request else Awaiting(status)
        if error.reason in AWAITED:
            self._progress.stuck_since = None
        elif error.reason == Reason.INVALID_INPUT:
            self._end(status.message, str(error))
        elif self._retried_long_enough():
            timeout = self._world.configuration.goal.retry_timeout
            self._end(status.message, f"gave up after {timeout:g} s: {error}")

    def _end(self, message: str, explanation: str) -> None:
        if message != ARRIVED:
            self.trip.give_up(message, explanation)
        self.trip.withdraw()
        self.state = Ended(replace(self._status(message, explanation), active=False))

    def _status(self, message: str, explanation: str) -> Status:
        return replace(self.state.status, message=message, explanation=explanation)


def _planning(grace: float) -> State:
    return Planning(Status(IDLE, "no path until a search ends", active=True), grace)
