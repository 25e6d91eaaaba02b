"""What the coordinator knows of one robot, and of the passages that it shares with others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from astar_planner.traffic.floor import NO_FLOOR, STEP, Floors, blocks_of, shared_stretches
from astar_planner.traffic.messages import Report

SILENT = 3.0  # s without a report
STALLED = 6.0  # s on one step, with floor to drive on; turning round takes less
OVERDUE = 30.0  # s of waiting on one goal, after which a robot outranks any priority
ALONGSIDE = 8  # steps; a shorter passage is a crossing


class Span(NamedTuple):
    """One robot's steps in a passage."""

    robot: "Member"
    first: int
    last: int
    until: list[int]  # for each step, the other's last that it overlaps, or -1

    @property
    def parks(self) -> bool:
        """Whether the robot's route ends in the passage."""
        return self.last == self.robot.last

    def blocks(self, other: "Member") -> bool:
        """Whether the robot holds floor here that `other` has yet to be granted."""
        robot, first = self.robot, self.first
        if robot.granted < first or robot.place > self.last:
            return False
        held = self.until[max(robot.place - first, 0) : robot.granted - first + 1]
        return max(held) > other.granted

    def first_to_meet(self, step: int) -> int | None:
        """The first step not yet granted that overlaps the other's route from `step` on."""
        for own in range(max(self.first, self.robot.granted + 1), self.last + 1):
            if self.until[own - self.first] >= step:
                return own
        return None


class Passage(NamedTuple):
    """A stretch in which two routes overlap, as one of the two robots sees it."""

    mine: Span
    theirs: Span

    @property
    def same_way(self) -> bool:
        return self.mine.until[-1] - self.mine.until[0] >= ALONGSIDE


class Attempt(NamedTuple):
    """How a remedy last went."""

    time: float = -math.inf
    verdict: str = ""
    successes: int = 0


class Request(NamedTuple):
    number: int
    key: tuple[str, str, int]  # the remedy, and the name and goal of the robot that it is for
    avoid: Floors
    clear_of: Floors
    worth: float


@dataclass
class Errand:
    """All that lasts as long as a robot's goal."""

    began: float
    waited: float = 0.0
    yields_to: dict["Member", int] = field(default_factory=dict)  # and on which goal of theirs
    shunned: dict["Member", tuple[Floors, int, int]] = field(default_factory=dict)  # route, steps
    attempts: dict[tuple[str, str, int], Attempt] = field(default_factory=dict)

    @classmethod
    def of(cls, report: Report, now: float) -> "Errand":
        """A restart must cost no robot its turn, so a goal's time until now counts as waiting."""
        return cls(began=now - report.age, waited=report.age)


class Member:
    """It holds the steps of its route from `place` to `granted`."""

    def __init__(self, report: Report, now: float) -> None:
        self.name, self.report = report.robot, report
        self.steps = self.held = self._blocks = NO_FLOOR
        self.widths = ""
        self.place = self.granted = self.last = 0
        self.position = 0j  # of the middle of its body
        self.recalled = False
        self.heard_at = self.moved_at = self.advised_at = now
        self.waits_for: Member | None = None  # whoever bounds its grant
        self.request: Request | None = None
        self.errand = Errand.of(report, now)
        self.shared: dict[Member, list[Passage]] = {}

    def take_route(self, report: Report, others: list["Member"]) -> None:
        """`others` are all whose routes it may overlap."""
        for other in self.shared:
            del other.shared[self]
            if other.waits_for is self:  # it may no longer, and a stale wait looks like a ring
                other.waits_for = None
        self.steps, self.widths, self._blocks = report.steps, report.widths, blocks_of(report.steps)
        self.place, self.granted, self.last = report.place, report.granted, len(report.steps) - 1
        self.recalled, self.waits_for, self.shared = False, None, {}
        for other in others:
            for first, until, their_first, their_until in shared_stretches(
                self.steps, self._blocks, self.place, other.steps, other._blocks, other.place
            ):
                mine = Span(self, first, first + len(until) - 1, until.tolist())
                their_last = their_first + len(their_until) - 1
                theirs = Span(other, their_first, their_last, their_until.tolist())
                self.shared.setdefault(other, []).append(Passage(mine, theirs))
                other.shared.setdefault(self, []).append(Passage(theirs, mine))

    def hold(self, granted: int) -> None:
        self.granted, report = granted, self.report
        steps = self.steps[self.place : granted + 1]
        self.held = np.concatenate([steps, report.leftover, report.body])

    def passages(self, up_to: int) -> Iterator[Passage]:
        """Those that begin by that step, and that neither robot has left."""
        for other, passages in self.shared.items():
            for passage in passages:
                mine, theirs = passage
                if mine.first <= up_to and mine.last >= self.place and theirs.last >= other.place:
                    yield passage

    def seconds_to(self, step: int) -> float:
        return max(step - self.place, 0) * STEP / self.report.speed

    def yields_to(self, other: "Member") -> bool:
        return self.errand.yields_to.get(other) == other.report.goal

    def lets_through(self, other: "Member", now: float) -> bool:
        """Whether `other` may pass before this robot parks in its way.

        In a busy aisle there is always one more to come, so goals given after a long wait may not.
        """
        return self.errand.waited < now - other.errand.began + OVERDUE

    @property
    def urgency(self) -> tuple[bool, float]:
        overdue = self.errand.waited > OVERDUE
        return overdue, -self.errand.began if overdue else self.report.priority

    @property
    def rank(self) -> tuple[bool, tuple[bool, float], float, str]:
        """The lower one gives way. A robot that makes way passes that duty on."""
        return self.report.aside, self.urgency, -self.errand.began, self.name

    @property
    def parked(self) -> bool:
        return self.last == 0

    @property
    def waiting(self) -> bool:
        report = self.report
        return bool(self.waits_for) and report.waiting and report.granted == self.granted

    def silent(self, now: float) -> bool:
        return now - self.heard_at > SILENT

    def halted(self, now: float) -> bool:
        """Whether it stands, and not because it waits for another."""
        return self.parked or self.silent(now) or now - self.moved_at > STALLED

    def queue(self, now: float) -> list["Member"]:
        """This robot, the one that it stands waiting for, and so on: to the head, or a ring."""
        queue = [self]
        while (last := queue[-1]).waiting and not last.silent(now) and last.waits_for not in queue:
            assert last.waits_for
            queue.append(last.waits_for)
        return queue

    def stuck(self, now: float) -> bool:
        """Whether it is halted, or queues behind a robot that is."""
        return self.queue(now)[-1].halted(now)
