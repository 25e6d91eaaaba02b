"""A robot's own account of the floor that it holds. It needs no planner and no ROS."""

import math
import uuid
from collections.abc import Callable

import numpy as np

from astar_planner.traffic.floor import NO_FLOOR, Floor, Floors, gaps, overhang
from astar_planner.traffic.member import SILENT
from astar_planner.traffic.messages import Answer, Report

REST = 1.0  # s within its margin of one place, after which a robot has stopped


class Reservation:
    """Call `track` with each pose, and `renew` with each route. Drive no further than `granted`."""

    def __init__(self, name: str, clock: Callable[[], float]) -> None:
        self.steps, self.place, self.granted = NO_FLOOR, 0, 0
        self.strayed = False  # whether the robot is off the floor that it holds
        self._name, self._clock, self._session = name, clock, uuid.uuid4().hex[:12]
        self._route = self._reports = 0
        self._widths = ""
        self._leftovers: list[Floors] = []
        self._body: Floor | None = None
        self._rest: tuple[Floor, float] | None = None  # where the robot has been, and since when
        self._answer = Answer(self._session, 0, "")
        self._answered_at = -math.inf
        self._least_number = 0  # of a report whose answer still counts

    @property
    def answer(self) -> Answer | None:
        """The newest, unless the coordinator has fallen silent."""
        return self._answer if self._clock() - self._answered_at <= SILENT else None

    @property
    def at_rest(self) -> bool:
        return self._rest is not None and self._clock() - self._rest[1] >= REST

    @property
    def held(self) -> Floors:
        return self.steps[self.place : self.granted + 1]

    @property
    def at_limit(self) -> bool:
        """Whether the robot has reached the end of its grant."""
        assert self._body is not None
        near = overhang(self.steps[self.granted], self._body) <= 0
        return self.place == self.granted or bool(near)

    @property
    def recalled(self) -> bool:
        return self._answer.route == self._route and self._answer.recalled

    def track(self, body: Floor, margin: float) -> None:
        """Give up the steps that the robot has left, and old grants once it cannot be on them."""
        self._body = body
        if self._rest is None or overhang(self._rest[0], body) > margin:
            self._rest = body, self._clock()
        if self._leftovers:
            kept = [each for each in self._leftovers if gaps(each, body).min() < 0]
            self._leftovers = [] if self.at_rest else kept
        if len(self.steps):
            out = overhang(self.held, body).clip(0)
            ahead = int(out.argmin())
            self.place, self.strayed = self.place + ahead, bool(out[ahead])

    def renew(self, steps: Floors, widths: str = "") -> None:
        """Take a route that begins where the robot is. It may still be braking on the last."""
        assert self._body is not None
        if self.granted and not (self.at_limit and self.at_rest):
            self._leftovers.append(self.held)
            self._rest = self._body, self._clock()
        self.steps, self._widths, self.place, self.granted = steps, widths, 0, 0
        self._route, self.strayed = self._route + 1, False

    def report(self, map_: str) -> Report:
        assert self._body is not None
        self._reports += 1
        known = self._answer.route == self._route
        return Report(
            self._name,
            self._session,
            self._reports,
            self._answer.epoch,
            map_,
            self._body[None],
            self._route,
            self.place,
            self.granted,
            NO_FLOOR if known else self.steps,
            "" if known else self._widths,
            np.concatenate(self._leftovers) if self._leftovers else NO_FLOOR,
            waiting=self.at_limit,
        )

    def hear(self, answer: Answer) -> None:
        if answer.session != self._session or answer.number < self._least_number:
            return
        # A new coordinator counts on what it is told, so no answer of the old one may follow.
        is_new = answer.epoch != self._answer.epoch
        self._least_number = (self._reports if is_new else answer.number) + 1
        self._answer, self._answered_at = answer, self._clock()
        if answer.route == self._route:
            self.granted = min(max(self.granted, answer.granted), len(self.steps) - 1)
