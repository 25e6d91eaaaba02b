"""Questions that leave the node's own goal alone, and the desk that answers them in order."""

import math
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from astar_planner.base.geometry import Points, Pose, as_complex, distances_along
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.detours import Outcome, attempt, find_near_side, is_about
from astar_planner.navigation.failure import with_ends
from astar_planner.navigation.inbox import MOST_WAITING, drain
from astar_planner.navigation.searcher import Searcher
from astar_planner.navigation.trip import Trip
from astar_planner.navigation.world import AWAITED, WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.sensing.transforms import Stamped, Transform

MOST_SEARCHES = 10  # for one query, each of whose paths was blocked by the time that it was found
INTERNAL_ERROR = PlanningError(Reason.INVALID_INPUT, "an internal error; see the planner's log")


@dataclass(frozen=True)
class PlanQuery:
    """A path through `goals`, from `start` or else from the robot.

    With `keep_route`, an unchanged goal stays on its last path while the settings stay the same.
    `patience` is how many seconds it waits for a missing map, pose or sensor.
    """

    goals: Sequence[Stamped]
    start: Stamped | None = None
    tolerance: float | None = None
    keep_route: bool = False
    patience: float = 0.0


@dataclass(frozen=True)
class Answer:
    """Either a plan in the map's `frame` or an error, and the seconds that the search took."""

    frame: str
    plan: Plan | None = None
    error: PlanningError | None = None
    seconds: float = 0.0
    start: Pose | None = None  # with `goals`, what was searched for
    goals: Sequence[Pose] = ()

    def __str__(self) -> str:
        failure = self.error and f"{self.error.reason}: {self.error}"
        outcome = f"ok: {self.plan.length:.2f} m" if self.plan else str(failure)
        return with_ends(outcome, self.start, self.goals)


@dataclass(frozen=True)
class Validity:
    """Whether a path can be driven, and else the indices of poses that begin a blocked segment.

    `checked` holds the poses from index `first` that were looked at, in the map's frame. It is None
    if none could be.
    """

    valid: bool
    blocked: Sequence[int] = ()
    first: int = field(default=0, compare=False)
    checked: Points | None = field(default=None, compare=False)


@dataclass
class _Ticket:
    query: PlanQuery
    done: Callable[[Answer], None]
    cancel: threading.Event
    asked: float
    trip: Trip
    searches: int = 0
    searching: bool = False


class QueryDesk:
    """`plan` and `ask` may be called from other threads. Callbacks run in `step`."""

    def __init__(
        self,
        world: WorldModel,
        searcher: Searcher,
        log: Callable[[str], None],
        on_route: Callable[[Plan], None],
    ) -> None:
        self._world, self._searcher, self._log = world, searcher, log
        self._posted: deque[_Ticket | Callable[[], None]] = deque()
        self._on_route = on_route
        self._checks: list[Callable[[], None]] = []
        self._tickets: deque[_Ticket] = deque()
        # By `keep_route`: the trip that is being asked about, and what it was asked with.
        self._trips: dict[bool, tuple[object, Trip]] = {}

    @property
    def trips(self) -> list[Trip]:
        """Those on which a client is driving the robot."""
        return [trip for _, trip in self._trips.values() if trip.under_way]

    @property
    def waiting(self) -> bool:
        return bool(self._tickets)

    def plan(self, query: PlanQuery, done: Callable[[Answer], None]) -> threading.Event:
        trip = Trip(self._world, self._searcher, query.tolerance)
        ticket = _Ticket(query, done, threading.Event(), self._world.clock(), trip)
        if len(self._posted) + len(self._tickets) > MOST_WAITING:
            busy = f"{MOST_WAITING} queries are waiting already; send fewer at once"
            done(self._refusal(PlanningError(Reason.TIME_LIMIT, busy)))
        else:
            self._posted.append(ticket)
        return ticket.cancel

    def ask(self, question: Callable[[], None]) -> bool:
        """Have the loop call `question`, which must be quick. False if too many are waiting."""
        if has_room := len(self._posted) < 2 * MOST_WAITING:
            self._posted.append(question)
        return has_room

    def collect(self) -> None:
        """Call this before applying inputs, so that an answer knows of all that came before."""
        for each in drain(self._posted):
            if isinstance(each, _Ticket):
                self._tickets.append(each)
                self._join_trip(each)
            else:
                self._checks.append(each)

    def step(self) -> None:
        while self._checks:
            self._checks.pop(0)()
        for ticket in list(self._tickets):
            try:
                answer = self._advance(ticket)
            except PlanningError as error:
                may_wait = self._world.clock() - ticket.asked < ticket.query.patience
                answer = None if may_wait and error.reason in AWAITED else self._refusal(error)
            except Exception:
                self._log(traceback.format_exc())
                answer = self._refusal(INTERNAL_ERROR)
            if answer:
                self._tickets.remove(ticket)
                # A trip with no way left holds no marks, so that old ones far away can expire.
                if answer.plan or (answer.error and answer.error.reason == Reason.NO_PATH):
                    ticket.trip.renew(under_way=bool(answer.plan))
                if answer.plan and ticket.query.keep_route:
                    self._on_route(answer.plan)
                ticket.done(answer)

    def close(self) -> None:
        """Answer all that is still open."""
        self.collect()
        for ticket in self._tickets:
            ticket.cancel.set()
        self.step()

    def validity(self, frame: str, poses: Points, lookahead: float = math.inf) -> Validity:
        """Of `(N, 3)` poses in `frame`, from the one nearest the robot, or else the first.

        The check ends at the first pose that is `lookahead` metres on.
        """
        world = self._world
        try:
            world.require_overlays()
            x, y, yaw = world.on_map(Stamped(frame, Transform()))
        except PlanningError:
            return Validity(False)
        if not len(poses):
            return Validity(False)
        places = Transform.from_pose(x, y, yaw).apply(poses[:, :2])
        on_map, first = np.column_stack([places, poses[:, 2] + yaw]), 0
        with suppress(PlanningError):
            first = world.body.nearest_pose(on_map, world.robot().pose)
        for trip in self.trips:
            trip.renew()
        along = distances_along(as_complex(places[first:]))[1:]
        rest = on_map[first : first + along.searchsorted(lookahead) + 2]
        blocked = [first + index for index in world.blocked_segments(rest, None)]
        return Validity(not blocked, blocked, first, rest)

    def _join_trip(self, ticket: _Ticket) -> None:
        """Queries for one last goal belong to one trip, if they are about the robot itself."""
        query = ticket.query
        if query.start is None or query.keep_route:
            question = query.goals[-1].transform, query.tolerance
            known, trip = self._trips.get(query.keep_route, (None, ticket.trip))
            ticket.trip = trip if known == question else ticket.trip
            self._trips[query.keep_route] = question, ticket.trip

    def _advance(self, ticket: _Ticket) -> Answer | None:
        world, trip = self._world, ticket.trip
        if ticket.cancel.is_set():
            raise PlanningError(Reason.CANCELLED, "the query was cancelled")
        if ticket.searching:
            if not (offer := trip.result()):
                return None
            ticket.searching = False
            ends = offer.request.start, offer.request.goals
            if (error := offer.outcome.error) and trip.prefers(offer):
                trip.goal_is_taken |= is_about(trip.goals[-1], error)
                trip.give_up(error.reason.value, str(error))
                return Answer(world.frame, None, error, offer.seconds, *ends)
            world.require_overlays()
            if trip.offer(offer, offer.request.start):
                return Answer(world.frame, trip.plan, None, offer.seconds, *ends)
            if ticket.searches >= MOST_SEARCHES:
                restless = "the obstacles change faster than a path can be found; ask again"
                raise PlanningError(Reason.TIME_LIMIT, restless)
        searching = self._searcher.busy or any(each.searching for each in self._tickets)
        if not searching and not world.looking_again:
            self._search(ticket)
        return None

    def _search(self, ticket: _Ticket) -> None:
        world, query, trip = self._world, ticket.query, ticket.trip
        start = world.on_map(query.start) if query.start else world.robot().pose
        if not query.keep_route:
            trip.aim(())
        trip.aim([world.on_map(goal) for goal in query.goals])
        world.require_overlays()
        find = partial(_find, start, trip.goals, query.tolerance)
        # A client clears the marks after a failure. The far side of a thing on the goal then looks
        # free again, and the robot would circle it for ever.
        if query.keep_route and trip.goal_is_taken and len(trip.goals) == 1:
            find = partial(find_near_side, start, trip.goals[0], query.tolerance, world.scales)
        trip.search_from_exactly(start, find, ticket.cancel)
        ticket.searches, ticket.searching = ticket.searches + 1, True

    def _refusal(self, error: PlanningError) -> Answer:
        return Answer(self._world.frame, error=error)


def _find(
    start: Pose,
    goals: Sequence[Pose],
    tolerance: float | None,
    planner: Planner,
    cancel: threading.Event,
) -> Outcome:
    if len(goals) == 1:
        return attempt(lambda: planner.plan(start, goals[0], tolerance=tolerance, cancel=cancel))
    return attempt(lambda: planner.plan_through(start, goals, tolerance=tolerance, cancel=cancel))
