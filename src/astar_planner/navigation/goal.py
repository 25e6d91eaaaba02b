"""The life of the node's own goal, as a state machine. Its `Trip` holds the path."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation import status as says
from astar_planner.navigation.detours import NO_POINTS, Certain, Outcome, find_way
from astar_planner.navigation.goal_states import (
    Arrived,
    Awaiting,
    Ended,
    Following,
    Looking,
    Planning,
    Retrying,
    State,
    Waiting,
)
from astar_planner.navigation.offers import Course, Offer
from astar_planner.navigation.progress import (
    LONGEST_WAIT,
    ObstacleTimer,
    ProgressChecker,
    RestDetector,
)
from astar_planner.navigation.status import ARRIVED, IDLE, WAITING, Report, Status
from astar_planner.navigation.trip import Trip, Verdict
from astar_planner.navigation.world import AWAITED, WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.sensing.localisation import RobotPose
from astar_planner.sensing.transforms import Stamped, Transform

# How long the last path may stay out while its replacement is searched for.
NEW_GOAL_GRACE, BLOCKED_GRACE, NO_GRACE = 0.1, 0.02, 1e-9  # s
RETRY_PERIOD = 0.25  # s between searches that only marks or the robot's motion could help
MANOEUVRE_PAUSE = 4.0  # times the rest; a robot that creeps to and fro at a reversal looks at rest
DITHERING = 2.0  # times the patience for which obstacles have kept the robot from getting nearer
FRESH_POSE = 0.5  # s; a pose that has stopped arriving stands still too, and proves no rest


class Goal:
    """Call `step` after any change, and regularly, until the state is `Ended`. It never waits."""

    def __init__(
        self, pose: Stamped, world: WorldModel, trip: Trip, caught_up: Callable[[], bool]
    ) -> None:
        self.trip, self.state = trip, _planning(NEW_GOAL_GRACE)
        self._pose, self._world, self._caught_up = pose, world, caught_up
        self._progress, self._rest = ProgressChecker(), RestDetector()
        self._obstacle = ObstacleTimer(seed=repr(pose.transform))
        self._looked_at = NO_POINTS
        self._now = world.clock()
        self._searched = -math.inf, 0.0  # when the last search ended, and how long it took

    def step(self, *, yielding: bool = False) -> Report:
        """Look at the world once, and say what should be published.

        A robot is `yielding` while it is slowed for something that moves.
        """
        before, self._now, robot = self._now, self._world.clock(), None
        try:
            with suppress(PlanningError):  # so that it is shown even while there is no pose
                self._aim()
            robot = self._world.robot()
            self._aim()
            self._world.require_overlays()
            self._rest.update(robot.pose, self._now)
            self._check_path(robot, yielding)
            if offer := self.trip.result():
                self._take(offer, robot)
            self._check_clocks(robot, 0.0 if self.trip.held_up else self._now - before)
            if self._search_is_due(robot):
                self._search(robot.pose)
        except PlanningError as error:
            self.trip.withdraw()
            self._fail(error, robot)
        self.trip.renew(under_way=not isinstance(self.state, Retrying))
        return self.report

    @property
    def report(self) -> Report:
        grace = self.state.grace if isinstance(self.state, Planning) else 0.0
        return Report(self.trip.plan, self.state.status, grace)

    def divert(self, plan: Plan, robot: Pose, why: str, *, is_exempt: bool) -> bool:
        """Follow a supervisor's path, if it is good now, and count progress along it afresh."""
        self._aim()
        if not self.trip.impose(plan, robot, is_exempt):
            return False
        self._progress = ProgressChecker()
        self.state = Following(says.diverted(self.state.status, plan, why))
        return True

    def is_repeated_by(self, pose: Stamped) -> bool:
        """Under a supervisor, a goal that began afresh would lose its turn and its diversion."""
        with suppress(PlanningError):
            return self.trip.limit is not None and self.trip.goals == [self._world.on_map(pose)]
        return False

    def give_up(self, message: str, explanation: str, robot: RobotPose | None) -> None:
        self._end(message, explanation, robot)

    def resume(self) -> None:
        """Head for the goal again, after a diversion that did not lead there."""
        self._progress = ProgressChecker()
        self._plan_again()

    # What each step looks at

    def _aim(self) -> None:
        """Transform the goal into the map's frame once, and again only if that frame changes."""
        if not self.trip.goals or self._pose.frame != self._world.frame:
            if self.trip.request:
                self.state = _planning(NO_GRACE)
            self.trip.aim([target := self._world.on_map(self._pose)])
            self._pose = Stamped(self._world.frame, Transform.from_pose(*target))

    def _check_path(self, robot: RobotPose, yielding: bool) -> None:
        trip = self.trip
        # Somebody who tries starts by hand expects a path from each.
        by_hand = robot.source == "initialpose" and trip.course and trip.course.robot != robot.pose
        if by_hand or not trip.follow(robot.pose):
            self._plan_again()
            yielding |= trip.met_marks
        if yielding and not isinstance(self.state, Arrived):
            self._progress.blame_obstacles()

    def _take(self, offer: Offer, robot: RobotPose) -> None:
        trip, outcome = self.trip, offer.outcome
        self._searched = self._now, offer.seconds
        if not trip.prefers(offer):
            return
        if looking := isinstance(self.state, Looking):
            self._note_looked_at(self._world.sensors.seen_marks())
        if outcome.blockage:
            trip.intended = outcome.blockage.intended
            self._obstacle.blocked_at(outcome.blockage.place, robot.pose, self._now)
        if outcome.look and (looking or not self._is_patient(outcome)):
            self._look(offer, robot)
        elif outcome.blockage and self._should_wait(outcome):
            self._wait(offer, robot)
        elif outcome.error:
            self._fail(outcome.error, robot)
        elif trip.offer(offer, robot.pose):
            self._progress.stuck_since = None
            self.state = Following(says.following(offer, robot))
        elif isinstance(self.state, Planning) and trip.intended is None:
            self._progress.stalled += offer.seconds  # changes may outrun every search

    def _check_clocks(self, robot: RobotPose, elapsed: float) -> None:
        course = self.trip.course
        if isinstance(self.state, Waiting | Looking | Retrying):
            self._obstacle.still_blocked(self._now)
        match self.state:
            case Planning() if self.trip.intended is not None:
                self._progress.stalled += elapsed
            case Following() if course:
                self._follow(course, robot, elapsed)
            case Waiting() if course and not self._is_at_end():
                self._approach(course, robot, elapsed)
            case Waiting(status=status, outcome=outcome):
                if status.message != WAITING:
                    self.state = Waiting(says.standing(status, outcome), outcome)
                self._progress.blocked += elapsed
            case Looking() as state if course:
                self._watch(state, course, robot, elapsed)
            case Retrying(error=error):
                self._fail(error, robot)
                self._progress.blocked += elapsed
            case Arrived(since=since) if course:
                self._progress.stalled += elapsed
                self._settle(course, robot, since)
        if not isinstance(self.state, Ended):
            self._check_progress(robot)

    def _check_progress(self, robot: RobotPose) -> None:
        settings, status = self._world.configuration.goal, self.state.status
        # Obstacles that come and go begin each wait afresh, so all waits together have a limit.
        timeout = max(settings.retry_timeout, settings.progress_timeout)
        limit = 2 * (LONGEST_WAIT * settings.obstacle_patience + timeout)
        if 0 < settings.progress_timeout < self._progress.stalled:
            if isinstance(self.state, Arrived):
                self._arrive(robot, "but the robot's pose does not settle")
            else:
                self._end(Reason.NO_PROGRESS.value, says.stalled(settings, robot), robot)
        elif settings.progress_timeout and self._progress.blocked > limit:
            reason = status.message if status.failed else Reason.NO_PATH.value
            self._end(reason, says.crowded_out(limit, status, robot), robot)

    def _follow(self, course: Course, robot: RobotPose, elapsed: float) -> None:
        if not (self._is_at_end() and self.trip.may_arrive):
            driven = robot.source != "initialpose"
            self._progress.update(robot.pose, course.remaining, elapsed if driven else 0.0)
        elif not course.plan.partial:
            status = self._status(
                ARRIVED, f"{says.end_of(course.plan)}; waiting for the robot to rest"
            )
            self.state = Arrived(status, self._now)
        elif self._retried_long_enough():
            self._fail(says.shortfall(course.plan, self.trip.goals[0]), robot)

    def _settle(self, course: Course, robot: RobotPose, since: float) -> None:
        world, settings = self._world, self._world.configuration.goal
        manoeuvring = world.body.has_manoeuvre_left(robot.pose, course.plan.poses[-1])
        rest_time = world.scales.rest_time * (MANOEUVRE_PAUSE if manoeuvring else 1)
        if course.remaining > settings.arrival_tolerance + settings.max_deviation:
            self._plan_again()
        elif self._now - max(self._rest.since, since) >= rest_time and world.has_pose(FRESH_POSE):
            self._arrive(robot, "and at rest")

    def _approach(self, course: Course, robot: RobotPose, elapsed: float) -> None:
        """On the way to a stop."""
        beyond = math.dist(course.plan.poses[-1, :2], self.trip.goals[0][:2])
        self._progress.update(robot.pose, course.remaining + beyond, elapsed)

    def _watch(self, state: Looking, course: Course, robot: RobotPose, elapsed: float) -> None:
        """A look is over once the robot has turned to the place and rested, or if it cannot go."""
        scales, settings = self._world.scales, self._world.configuration.goal
        rested = self._now - self._rest.since
        if self._is_at_end():
            self.state = state = replace(state, there_since=min(state.there_since, self._now))
            # A robot whose pose is noisy never seems to rest.
            turned = self._now - state.there_since >= 2 * (scales.turn_time + scales.rest_time)
            is_over = turned or rested >= 2 * scales.rest_time
        else:
            self._approach(course, robot, elapsed)
            if self.trip.held_up:
                self._rest.since = self._now
            is_over = rested >= max(settings.obstacle_patience, 2 * scales.rest_time)
        if is_over:
            self._note_looked_at(np.vstack([state.place, self._world.sensors.seen_marks()]))
            self._plan_again()

    def _search(self, robot: Pose) -> None:
        world, trip = self._world, self.trip
        certain = Certain(world.sensors.seen_marks(), self._looked_at)
        scales = world.scales
        if self._progress.blocked > DITHERING * world.configuration.goal.obstacle_patience:
            # Each way round has been shut before the robot had turned to it, so none is short.
            scales = scales._replace(short_detour=0.0)
        trip.search(robot, partial(find_way, robot, trip.goals[0], trip.intended, certain, scales))

    def _search_is_due(self, robot: RobotPose) -> bool:
        state, (ended, took) = self.state, self._searched
        if self.trip.searching or isinstance(state, Ended):
            return False
        if isinstance(state, Arrived) and not (self.trip.plan and self.trip.plan.goal_offset):
            return False
        verdict = self.trip.verdict(robot.pose)
        if isinstance(state, Waiting) and not self._should_wait(state.outcome):
            return True
        if verdict is not Verdict.IMPROVE:
            return verdict is Verdict.SEARCH
        if isinstance(state, Following | Arrived):
            period = max(self._world.configuration.goal.replan_period, 1e-3)
            return self._now - ended >= period and self._caught_up()
        return self._now - ended >= max(RETRY_PERIOD, took)

    def _is_patient(self, outcome: Outcome) -> bool:
        patience = self._world.configuration.goal.obstacle_patience
        return bool(outcome.blockage) and self._now < self._obstacle.deadline(patience)

    def _should_wait(self, outcome: Outcome) -> bool:
        """With no other way, the robot drives on to the stop, from where it can see for itself."""
        if (patient := self._is_patient(outcome)) or outcome.plan:
            return patient
        course, blockage = self.trip.course, outcome.blockage
        has_stop = bool(blockage and blockage.stop) or bool(course and course.is_stop)
        # A robot at the stop may never seem to rest, if its pose is noisy.
        moving = self._now - self._rest.since < 2 * self._world.scales.rest_time
        return has_stop and (moving or self.trip.held_up) and not self._is_at_end()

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
        assert offer.outcome.blockage
        is_new = self.trip.stop_short(offer.outcome.blockage.stop, offer.request, robot.pose)
        if isinstance(self.state, Waiting) and not is_new:
            self.state = replace(self.state, outcome=offer.outcome)
        elif self.trip.course or self.trip.request:  # else the stop was stale
            self.state = Waiting(says.waiting(offer, robot), offer.outcome)

    def _look(self, offer: Offer, robot: RobotPose) -> None:
        look = offer.outcome.look
        assert look
        if not isinstance(self.state, Looking):
            self.trip.course = None  # a place to wait may be the same, and face another way
            self._rest, self._progress.stuck_since = RestDetector(), None
        if self.trip.stop_short(look.stop, offer.request, robot.pose):
            self.state = Looking(says.looking(offer, robot), look.place)
        elif not self.trip.course:
            self._plan_again()

    def _note_looked_at(self, places: Points) -> None:
        self._looked_at = np.unique(np.vstack([self._looked_at, places.round(1)]), axis=0)

    def _fail(self, error: PlanningError, robot: RobotPose | None) -> None:
        trip, last = self.trip, self.state.status
        trip.course = None
        status = says.failure(error, robot, trip.goals[0] if trip.goals else None)
        # The text of a failed search changes with every centimetre that the robot drifts.
        same = status.explanation == last.explanation or trip.request
        if status.message == last.message and same and not isinstance(self.state, Waiting):
            status = last
        self.state = Retrying(status, error) if trip.request else Awaiting(status)
        if error.reason in AWAITED or (trip.limit and trip.limit.paused):
            self._progress.stuck_since = None
        elif error.reason == Reason.INVALID_INPUT:
            self._end(status.message, str(error))
        elif self._retried_long_enough():
            timeout = self._world.configuration.goal.retry_timeout
            self._end(status.message, f"gave up after {timeout:g} s: {error}", robot)

    def _arrive(self, robot: RobotPose, how: str) -> None:
        assert self.trip.plan
        self._end(ARRIVED, f"{says.end_of(self.trip.plan)}, {how}", robot)

    def _end(self, message: str, explanation: str, robot: RobotPose | None = None) -> None:
        if message != ARRIVED:
            self.trip.give_up(message, explanation)
        self.trip.withdraw()
        self.state = Ended(says.ended(self._status(message, explanation), robot))

    def _status(self, message: str, explanation: str) -> Status:
        return replace(self.state.status, message=message, explanation=explanation)


def _planning(grace: float) -> State:
    return Planning(Status(IDLE, "no path until a search ends", active=True), grace)
