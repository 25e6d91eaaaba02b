"""The only holder of a path: for the node's own goal, and for a client that keeps asking."""

import math
import threading
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import Reason
from astar_planner.navigation import offers
from astar_planner.navigation.failure import Failure
from astar_planner.navigation.offers import Course, Finder, Offer, Request
from astar_planner.navigation.progress import REST_DISTANCE
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.world import Change, WorldModel
from astar_planner.planning.body import body_for
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner

STRETCH = 1.0  # m ahead in which the robot is looked for first
SKIPPED = 0.5  # m more along the path than the robot moved; that is a hop to another stretch
SAME_STOP = 0.25  # m that a place to wait may shift without a new path
SILENCE = 10.0  # s after which a trip that nobody has renewed is over


class Verdict(Enum):
    """Whether a search is called for."""

    KEEP = auto()  # nothing has changed that a search could use
    IMPROVE = auto()  # a search may find something better, and can wait
    SEARCH = auto()  # it should begin now


class Limit(NamedTuple):
    """What a supervisor lets out of a path. Of any other path, it has let out nothing yet."""

    plan: Plan | None
    open: bool  # all of it, and it leads to the goal
    reached: bool  # the robot is at the end of what it may drive
    paused: bool = False  # no more is let out for now, and what is in the way may be waiting too


class Trip:
    """The way to `goals`. Call `follow`; `search` if the `verdict` is so; `offer` the `result`."""

    def __init__(
        self, world: WorldModel, searcher: Searcher, tolerance: float | None = None
    ) -> None:
        self.tolerance = tolerance  # in place of the setting
        self.goals: Sequence[Pose] = ()  # in the map's frame
        self.course: Course | None = None
        self.intended: Points | None = None  # the whole path that the robot last meant to take
        self.goal_is_taken = False  # whether a search has found the goal shut in on every side
        self.met_marks = False  # whether new marks blocked the path that was checked last
        self.request: Request | None = None  # of the last search
        self.limit: Limit | None = None
        self.is_shut = False  # whether that found no way, so that there is none to turn back from
        self._world, self._searcher = world, searcher
        self._frame = world.frame
        self._job: Job[Offer] | None = None
        self._renewed = -math.inf

    @property
    def plan(self) -> Plan | None:
        return self.course.plan if self.course else None

    @property
    def may_arrive(self) -> bool:
        return self.limit is None or (self.limit.plan is self.plan and self.limit.open)

    @property
    def held_up(self) -> bool:
        """Whether the robot stands at its limit, which is no fault of its own."""
        return self.limit is not None and self.limit.reached

    @property
    def searching(self) -> bool:
        return self._job is not None

    @property
    def search_must_queue(self) -> bool:
        return self._searcher.busy

    @property
    def under_way(self) -> bool:
        """Whether a robot depends on it. Marks are then kept, or it would turn back to look."""
        return self._world.clock() < self._renewed + SILENCE

    def renew(self, *, under_way: bool = True) -> None:
        self._renewed = self._world.clock() if under_way else -math.inf

    def aim(self, goals: Sequence[Pose]) -> None:
        """Other goals, or a map in another frame, end all that was known of the way."""
        if (goals, self._world.frame) != (self.goals, self._frame):
            self.goals, self._frame, self.intended = goals, self._world.frame, None
            self.is_shut = False
            self.withdraw()

    def withdraw(self) -> None:
        """Drop the path, and any search."""
        if self._job:
            self._job.stop.set()
        self.course = self.request = self._job = None

    def give_up(self, reason: str, explanation: str) -> None:
        """Withdraw for good, and report where the robot is stuck, or else the last search."""
        if self.request and reason not in (Reason.CANCELLED, Reason.INVALID_INPUT):
            layers, start = self.request.layers, self.request.start
            if self.course and reason == Reason.NO_PROGRESS:
                layers, start = self._world.layers, self.course.robot
            self._world.on_failure(
                Failure(reason, explanation, layers, start, self.goals, self.tolerance)
            )
        self.withdraw()

    # Is the path still good?

    def follow(self, robot: Pose) -> bool:
        """Move the robot's place on. False if the path is no longer good, and was withdrawn."""
        if self.course:
            self.course = self._followed(self.course, robot)
            if self.course is None:
                self.withdraw()
                return False
        return True

    def verdict(self, robot: Pose) -> Verdict:
        world, last = self._world, self.request
        if self.course and self.course.imposed and not self.course.plan.goal_offset:
            return Verdict.KEEP
        if last is None or (change := world.change_since(last.layers)) is Change.RULES:
            return Verdict.SEARCH
        changed = change or math.dist(robot[:2], last.start[:2]) > REST_DISTANCE
        if rival := self._rival():
            # As the robot advances, the same saving becomes a larger share of what remains.
            outdated = changed and world.change_since(rival.planned_on)
            return Verdict.IMPROVE if outdated or rival.plan.partial else Verdict.KEEP
        if change is Change.MAP or last.prepared != self._searcher.prepared:
            return Verdict.SEARCH
        return Verdict.IMPROVE if changed else Verdict.KEEP

    def _followed(self, course: Course, robot: Pose) -> Course | None:
        """The course with the robot's new place; None if the robot can no longer drive it."""
        world, place = self._world, course.place
        blocked = partial(world.blocked_segments, only_obstacles=course.is_exempt)
        body, moved = world.body, math.dist(robot[:2], course.robot[:2])
        change, self.met_marks = world.change_since(course.clear_on), False
        if not body.steers_like(body_for(course.planned_on.settings)):
            return None
        if not body.stands_at(robot, course.robot):
            place = course.line.follow(robot, place, STRETCH + moved)
        in_order = abs(place.along - course.place.along) <= moved + SKIPPED
        if not in_order or place.offset > world.configuration.goal.max_deviation + 1e-9:
            return None
        if change or place.segment < course.place.segment:
            plan, first = course.plan, place.segment
            if blocked(plan.poses[first:], max(plan.way_out - first, 0)):
                self.met_marks = change is Change.MARKS
                return None
        if not body.can_rejoin(blocked, robot, course.line, place, world.lookahead):
            return None
        return course._replace(clear_on=world.layers, robot=robot, place=place)

    def _rival(self) -> Course | None:
        """The held path, if a new one must beat it. One that was made to other rules has no say."""
        course = self.course
        if not course or course.is_stop:
            return None
        return None if self._world.change_since(course.planned_on) is Change.RULES else course

    # Searching

    def search(self, start: Pose, find: Finder) -> None:
        """Have the search thread run `find`, and price what it finds."""
        self._submit(start, partial(offers.new_path, find), threading.Event())

    def search_from_exactly(self, start: Pose, find: Finder, cancel: threading.Event) -> None:
        """As `search`, but a path is offered in any case, and a kept one begins at `start` too."""
        self.follow(start)
        improve = self.verdict(start) is not Verdict.KEEP
        self._submit(start, partial(offers.path_from_the_start, find, improve), cancel)

    def _submit(
        self,
        start: Pose,
        work: Callable[[Request, Planner, threading.Event], Offer],
        cancel: threading.Event,
    ) -> None:
        world, prepared = self._world, self._searcher.prepared
        self.request = request = Request(
            world.layers,
            world.configuration.goal,
            world.scales,
            prepared,
            start,
            self.goals,
            world.layers.settings.tolerance if self.tolerance is None else self.tolerance,
            self._rival(),
            self.intended,
        )

        def timed(planner: Planner, cancel: threading.Event) -> Offer:
            began = world.clock()
            return work(request, planner, cancel)._replace(seconds=world.clock() - began)

        self._job = self._searcher.submit(world.layers, timed, cancel)

    def result(self) -> Offer | None:
        """The search's, once, when it has ended. Raises if it was cancelled."""
        if not (self._job and self._job.done()):
            return None
        job, self._job = self._job, None
        offer = job.result()
        self.is_shut = offer.outcome.error is not None
        return offer

    # Is an offer better, and still good?

    def prefers(self, offer: Offer) -> bool:
        """Whether its outcome should take the held path's place, be that a plan or a failure."""
        held, plan = self.plan, offer.outcome.plan
        if held is None or offer.held_price == math.inf:
            return True
        if plan is None or offer.outcome.blockage:
            return False
        if plan.partial != held.partial:
            return held.partial
        goal, layers = self.goals[-1][:2], offer.request.layers
        nearer = math.dist(held.poses[-1, :2], goal) - math.dist(plan.poses[-1, :2], goal)
        # A moved goal shifts by a cell as marks flicker; a partial path takes any progress.
        if abs(nearer) > (0.5 if held.partial else 1.5) * layers.grid.resolution:
            return nearer > 0
        imposed = self.course is not None and self.course.imposed
        return not imposed and offer.request.is_saving(offer.price, offer.held_price)

    def offer(self, offer: Offer, robot: Pose) -> bool:
        """Take its plan if that is better, and good now, whatever has changed since the search."""
        if offer.outcome.plan and self.prefers(offer):
            course = self._course(offer.outcome.plan, offer.request)
        elif offer.rejoined and self.course:
            course = self._course(offer.rejoined, offer.request)
            course = course._replace(planned_on=self.course.planned_on)
        else:
            return False
        if taken := self._take(course, robot):
            self.intended = course.plan.poses
        return taken

    def stop_short(self, stop: Plan | None, request: Request, robot: Pose) -> bool:
        """Lead only to a stop before an obstacle. Whether that makes a new path."""
        held = self.course
        if held and held.is_stop:
            if not stop or math.dist(stop.poses[-1, :2], held.plan.poses[-1, :2]) <= SAME_STOP:
                return False
        elif held:
            self.course = None
        return bool(stop and self._take(self._course(stop, request, is_stop=True), robot))

    def impose(self, plan: Plan, robot: Pose, is_exempt: bool) -> bool:
        """Take a path from outside, if it is good now. Only one that ends nearer replaces it."""
        layers = self._world.layers
        line = self._world.body.line(plan.poses)
        start = tuple(plan.poses[0])
        offered = Course(plan, line, layers, None, start, imposed=True, is_exempt=is_exempt)
        course = self._followed(offered, robot)
        if course:
            self.withdraw()
            self.course, self.intended = course, None
        return course is not None

    def _course(self, plan: Plan, request: Request, is_stop: bool = False) -> Course:
        layers = request.layers
        line = body_for(layers.settings).line(plan.poses)
        return Course(plan, line, layers, layers, request.start, is_stop=is_stop)

    def _take(self, course: Course, robot: Pose) -> bool:
        followed = self._followed(course, robot) if self._frame == self._world.frame else None
        if followed is None and not self._rival():
            self.request = None  # the result is stale, so the next search is due at once
        self.course = followed or self.course
        return followed is not None
