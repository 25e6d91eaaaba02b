"""What order alone cannot solve: a parked robot in the way, or robots that wait for each other.

The coordinator has no map. It asks a robot's own planner for a detour, or for a stop aside.
"""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from astar_planner.traffic.floor import NO_FLOOR, Floors, gaps
from astar_planner.traffic.member import Attempt, Member, Passage, Request, Span
from astar_planner.traffic.messages import DONE, IMPOSSIBLE
from astar_planner.traffic.order import LOOKOUT, ROUND_PARKED

SHORT_DETOUR, ANY_LENGTH = 4.0, 1e6  # m
PATIENCE = 8.0  # s that a robot has stood in the way, before any detour is worth it
WORTH_AVOIDING = 2.0  # s of waiting for an oncoming robot
RETRY = 3.0  # s before a remedy is asked for again
ELBOW_ROOM = 0.8  # m round a robot's start and goal, in which it may cross a route that it shuns
NEAREST = 24  # other robots that a request takes account of

LONG_WAY_ROUND, ROUND_ONCOMING, OUT_OF_RING = "long way round", "round oncoming", "out of ring"
ASIDE, PUSH, LET_PASS = "aside", "push", "let pass"
# How often each may succeed for one pair of goals. So nobody turns to and fro for ever.
MOST = {ROUND_PARKED: 8, LONG_WAY_ROUND: 8, ROUND_ONCOMING: 1, OUT_OF_RING: 2}
MOST_ASIDE = {ASIDE: 3, PUSH: 3, LET_PASS: 1}
ASKED_ONCE = (ROUND_ONCOMING, LET_PASS)


class Remedy(NamedTuple):
    kind: str
    robot: Member  # who is asked
    other: Member  # whom it goes round, or makes way for
    worth: float
    span: Span | None = None  # the other's steps that a detour keeps off


class Adviser:
    """`members` is the coordinator's live view of the fleet."""

    def __init__(self, members: Collection[Member]) -> None:
        self._members = members
        self._numbers = itertools.count(1)

    def advise(self, me: Member, now: float) -> None:
        """Ask for the first remedy that may help `me`, unless one is being tried."""
        for remedy in _remedies(me, now):
            robot, other = remedy.robot, remedy.other
            if robot.silent(now) or not _is_able(remedy):
                continue
            if robot.request or (other.request and not other.silent(now)):
                return  # two that dodge at once dodge into each other
            key = remedy.kind, other.name, other.report.goal
            attempt = robot.errand.attempts.get(key)
            if attempt is None or _is_due_again(remedy.kind, attempt, now):
                floors = self._stop_aside if remedy.kind in MOST_ASIDE else self._detour
                robot.request = Request(
                    next(self._numbers), key, *floors(remedy, now), remedy.worth
                )
                return

    def conclude(self, robot: Member, verdict: str, now: float) -> None:
        """Note how a robot's request went."""
        assert robot.request
        key, robot.request = robot.request.key, None
        successes = robot.errand.attempts.get(key, Attempt()).successes + (verdict == DONE)
        robot.errand.attempts[key] = Attempt(now, verdict, successes)
        kind, name, _ = key
        for other in self._members:
            if other.name == name and kind in MOST_ASIDE and verdict == DONE:
                other.errand.yields_to.pop(robot, None)
                for each in _with_its_betters(other):
                    robot.errand.yields_to[each] = each.report.goal

    def _detour(self, remedy: Remedy, now: float) -> tuple[Floors, Floors]:
        me, other, shunned = remedy.robot, remedy.other, remedy.robot.errand.shunned
        avoid = [each.held for each in self._near(me) if each.stuck(now)]
        if remedy.kind in (ROUND_PARKED, LONG_WAY_ROUND):
            ends = [each for each in shunned if shunned[each][1] == each.last]
            shunned[other] = other.steps, other.last, other.last
            chosen = [*ends, other]
        else:
            span = remedy.span or Span(other, other.place, other.granted, [])
            shunned[other] = other.steps, span.first, span.last
            chosen = list(shunned)
            avoid += [other.held] * (remedy.kind == OUT_OF_RING)
        for each in chosen:
            steps, first, last = shunned[each]
            if steps is each.steps:
                part = steps[max(first, each.place) : last + 1]
                avoid.append(part if first == each.last else _leaving_room(me, part))
        floors = np.concatenate([NO_FLOOR, *avoid])
        return floors[gaps(floors, me.steps[-1]) > 0], NO_FLOOR

    def _stop_aside(self, remedy: Remedy, now: float) -> tuple[Floors, Floors]:
        """A push may lead through robots that can move. They are then asked in turn."""
        me, near = remedy.robot, self._near(remedy.robot)
        betters = {*_with_its_betters(remedy.other), *_with_its_betters(me)} - {me}
        avoid = [
            each.held
            for each in near
            if remedy.kind != PUSH or each in betters or not each.report.movable or each.silent(now)
        ]
        clear_of = [each.steps[each.place :] for each in betters]
        clear_of += [floors for each in near for floors in (each.held, each.steps[-1:])]
        return np.concatenate([NO_FLOOR, *avoid]), np.concatenate(clear_of)

    def _near(self, me: Member) -> list[Member]:
        others = (each for each in self._members if each is not me)
        return sorted(others, key=lambda each: abs(each.position - me.position))[:NEAREST]


def _with_its_betters(robot: Member) -> list[Member]:
    """A robot that is making way stands in for those that it makes way for."""
    betters = filter(robot.yields_to, robot.errand.yields_to) if robot.report.aside else ()
    return [robot, *betters]


def _leaving_room(me: Member, steps: Floors) -> Floors:
    """An oncoming robot's steps, short of where `me` stands, and but for those by its goal."""
    reached = np.maximum.accumulate(gaps(steps, me.steps[me.place]) < ELBOW_ROOM)
    return steps[~reached & (gaps(steps, me.steps[-1]) > ELBOW_ROOM)]


def _is_able(remedy: Remedy) -> bool:
    report = remedy.robot.report
    return report.movable if remedy.kind in MOST_ASIDE else not report.aside


def _is_due_again(kind: str, attempt: Attempt, now: float) -> bool:
    left = attempt.successes < (MOST.get(kind) or MOST_ASIDE[kind])
    return left and kind not in ASKED_ONCE and now - attempt.time > RETRY


def _remedies(me: Member, now: float) -> Iterator[Remedy]:
    """All that may help, the cheapest first."""
    passages = sorted(me.passages(me.place + LOOKOUT), key=lambda each: each.mine.first)
    for mine, theirs in passages:
        if mine.blocks(theirs.robot) and theirs.blocks(me) and not theirs.robot.halted(now):
            yield from _for_a_ring([me, theirs.robot], {me: theirs, theirs.robot: mine})
            return
    queue = me.queue(now)
    if queue[-1].waiting and queue[-1].waits_for is me and not queue[-1].silent(now):
        yield from _for_a_ring(queue, {})
        return

    in_the_way = [theirs.robot for _, theirs in passages if theirs.blocks(me)] + queue[1:2]
    for other in dict.fromkeys(in_the_way):
        head = other.queue(now)[-1]
        if head.halted(now) and (head is other or head not in in_the_way):
            yield from _for_a_standing_robot(me, other, now - head.moved_at)
    for passage in passages:
        if not (passage.mine.blocks(passage.theirs.robot) or passage.theirs.robot.stuck(now)):
            yield from _for_a_coming_robot(passage, now)


def _for_a_ring(ring: list[Member], spans: dict[Member, Span]) -> Iterator[Remedy]:
    """Each waits for the next, and the last for the first."""
    ahead = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    behind = {other: robot for robot, other in ahead.items()}
    ranked = sorted(ring, key=lambda robot: robot.rank)
    # Among equals, a detour by any is cheaper than a stop. A higher priority is spared both.
    for _, group in itertools.groupby(ranked, key=lambda robot: robot.rank[:2]):
        equals = list(group)
        for robot in equals:
            yield Remedy(OUT_OF_RING, robot, ahead[robot], SHORT_DETOUR, spans.get(robot))
        for robot in equals:
            yield Remedy(ASIDE, robot, behind[robot], ANY_LENGTH)
    for robot in ranked:
        yield Remedy(PUSH, robot, behind[robot], ANY_LENGTH)


def _for_a_standing_robot(me: Member, other: Member, stood: float) -> Iterator[Remedy]:
    on_the_goal = gaps(other.held, me.steps[-1]).min() < 0
    if not on_the_goal:
        yield Remedy(ROUND_PARKED, me, other, SHORT_DETOUR)
    if other.parked or (other.waiting and not other.yields_to(me)):
        yield Remedy(ASIDE, other, me, ANY_LENGTH)
        yield Remedy(PUSH, other, me, ANY_LENGTH)
    if not on_the_goal and stood > PATIENCE:
        yield Remedy(LONG_WAY_ROUND, me, other, ANY_LENGTH)


def _for_a_coming_robot(passage: Passage, now: float) -> Iterator[Remedy]:
    mine, theirs = passage
    me, other = mine.robot, theirs.robot
    my_wait = other.seconds_to(theirs.last) - me.seconds_to(mine.first)
    their_wait = me.seconds_to(mine.last) - other.seconds_to(theirs.first)
    if their_wait <= 0:
        return
    if theirs.parks and gaps(other.steps[-1], me.steps[-1]) > 0:
        yield Remedy(ROUND_PARKED, me, other, SHORT_DETOUR)
        attempt = me.errand.attempts.get((ROUND_PARKED, other.name, other.report.goal), Attempt())
        shuts_me_out = attempt.verdict == IMPOSSIBLE and theirs.blocks(me)
        if shuts_me_out and other.lets_through(me, now) and not other.report.aside:
            yield Remedy(LET_PASS, other, me, ANY_LENGTH)
    wait = my_wait if theirs.blocks(me) else min(my_wait, their_wait)
    spared = me.urgency > other.urgency and not theirs.blocks(me)
    if wait > WORTH_AVOIDING and mine.until[-1] < mine.until[0] and not spared:
        yield Remedy(ROUND_ONCOMING, me, other, wait * me.report.speed, theirs)
