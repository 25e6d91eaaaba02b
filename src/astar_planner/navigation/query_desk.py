"""Answers queries in the order of their arrival. Nothing here touches the planner's own goal."""

import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from astar_planner.base.geometry import Points, as_complex, distances_along
from astar_planner.base.polyline import Polyline
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.layers import Layers
from astar_planner.navigation.inbox import MOST_WAITING, drain
from astar_planner.navigation.kept_path import KeptPath
from astar_planner.navigation.queries import Answer, PlanQuery, Validity
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.world import AWAITED, WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.sensing.transforms import Stamped, Transform

MOST_SEARCHES = 10  # for one query, each of whose paths was blocked by the time that it was found
TRIP_SILENCE = 10.0  # s after which a client that asked from the robot's pose has ended its trip
INTERNAL_ERROR = PlanningError(Reason.INVALID_INPUT, "an internal error; see the planner's log")


@dataclass
class _Ticket:
    query: PlanQuery
    done: Callable[[Answer], None]
    cancel: threading.Event
    asked: float
    searches: int = 0
    job: Job[Answer] | None = None
    layers: Layers | None = None  # that the job works on


class QueryDesk:
    """`plan` and `ask` may be called from other threads. Callbacks run in `step`."""

    def __init__(self, world: WorldModel, searcher: Searcher, log: Callable[[str], None]) -> None:
        self._world, self._searcher, self._log = world, searcher, log
        self._posted: deque[_Ticket | Callable[[], None]] = deque()
        self._checks: list[Callable[[], None]] = []
        self._tickets: deque[_Ticket] = deque()
        self._kept: tuple[object, KeptPath] | None = None  # a question, and its path
        self._trip: tuple[Transform | None, float] = None, -math.inf  # its goal; when last asked

    @property
    def on_trip(self) -> bool:
        """Whether a client is driving the robot along our paths."""
        return self._world.clock() - self._trip[1] < TRIP_SILENCE

    @property
    def waiting(self) -> bool:
        return bool(self._tickets)

    def plan(self, query: PlanQuery, done: Callable[[Answer], None]) -> threading.Event:
        ticket = _Ticket(query, done, threading.Event(), self._world.clock())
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
                query = each.query
                if query.start is None and query.goals[-1].transform != self._trip[0]:
                    self._trip = query.goals[-1].transform, -math.inf  # a new one begins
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
                if ticket.query.start is None:
                    self._track_trip(answer)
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
            robot = world.robot().pose
            first = int(np.hypot(*(places - robot[:2]).T).argmin())
            if world.layers.settings.has_headings:  # what is left of a turn on the spot, not all
                first = Polyline(on_map, has_headings=True).nearest(robot).segment
        if self.on_trip:
            self._trip = self._trip[0], world.clock()
        along = distances_along(as_complex(places[first:]))[1:]
        rest = on_map[first : first + along.searchsorted(lookahead) + 2]
        blocked = [first + index for index in world.blocked_segments(rest, None)]
        return Validity(not blocked, blocked, first, rest)

    def _advance(self, ticket: _Ticket) -> Answer | None:
        if ticket.cancel.is_set():
            raise PlanningError(Reason.CANCELLED, "the query was cancelled")
        if ticket.job:
            if not ticket.job.done:
                return None
            job, ticket.job = ticket.job, None
            if self._is_still_valid(answer := job.result(), ticket.layers):
                return answer
            if ticket.searches >= MOST_SEARCHES:
                restless = "the obstacles change faster than a path can be found; ask again"
                raise PlanningError(Reason.TIME_LIMIT, restless)
        searching = self._searcher.busy or any(each.job for each in self._tickets)
        if not searching and not self._world.looking_again:
            self._search(ticket)
        return None

    def _is_still_valid(self, answer: Answer, layers: Layers | None) -> bool:
        """Whether an answer is right on the newest state."""
        world, plan = self._world, answer.plan
        if plan is None:
            return True
        world.require_overlays()
        if answer.frame != world.frame:
            return False
        return layers is world.layers or not world.blocked_segments(plan.poses, plan.way_out)

    def _search(self, ticket: _Ticket) -> None:
        world, query = self._world, ticket.query
        start = world.on_map(query.start) if query.start else world.robot().pose
        goals = [world.on_map(goal) for goal in query.goals]
        world.require_overlays()
        frame, settings, kept = world.frame, world.configuration.goal, None
        if query.keep_route:
            question = goals, frame, world.layers.settings
            if self._kept is None or self._kept[0] != question:
                self._kept = question, KeptPath(goals)
            kept = self._kept[1]

        def work(planner: Planner, cancel: threading.Event) -> Answer:
            find = (
                partial(planner.plan, start, goals[0])
                if len(goals) == 1
                else partial(planner.plan_through, start, goals)
            )
            search: Callable[[], Plan] = partial(find, tolerance=query.tolerance, cancel=cancel)
            began = time.perf_counter()
            try:
                plan = kept.answer(planner, start, search, settings, cancel) if kept else search()
            except PlanningError as error:
                return Answer(frame, error=error, seconds=time.perf_counter() - began)
            seconds = time.perf_counter() - began
            return Answer(frame, plan, None, seconds)

        ticket.searches, ticket.layers = ticket.searches + 1, world.layers
        ticket.job = self._searcher.submit(world.layers, work, ticket.cancel)

    def _track_trip(self, answer: Answer) -> None:
        """A trip with no way left holds no marks, so that old ones far away can expire."""
        if answer.plan:
            self._trip = self._trip[0], self._world.clock()
        elif answer.error and answer.error.reason == Reason.NO_PATH:
            self._trip = self._trip[0], -math.inf

    def _refusal(self, error: PlanningError) -> Answer:
        return Answer(self._world.frame, error=error)
