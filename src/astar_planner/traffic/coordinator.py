"""The one place that grants floor. It answers each report at once, and has no timer of its own."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from astar_planner.traffic.floor import (
    SIDES,
    STEP,
    Floors,
    gaps,
    least_allowed,
    least_gaps,
    middle,
    overhang,
    warm_up_traffic,
)
from astar_planner.traffic.member import SILENT, Errand, Member
from astar_planner.traffic.messages import Answer, Report
from astar_planner.traffic.order import limit_for, outranked_by
from astar_planner.traffic.remedies import Adviser

ADVICE_PERIOD = 1.0  # s between looks for a remedy, while nothing has changed
LEAST_GRANT = 2  # steps, unless the robot needs each; every grant is a new path for its follower
DEAD = 30.0  # s of stalling, after which a robot counts as one that will not move
NEIGHBOURS, NEIGHBOURHOOD = 8, 12.0  # that a robot is told of, and within how many metres
NEWS_AGE = 1.0  # s that a neighbour may drive on, before a robot hears of it again
MOST_NAMED = 8


class Coordinator:
    """Pass it each robot's reports, and each robot its answers, from one thread."""

    def __init__(self, robots: Iterable[str], clock: Callable[[], float] = time.monotonic) -> None:
        warm_up_traffic()
        self.map = ""  # by `describe_map`. The fleet's map is that of most robots, or in a tie this
        self._clock, self._epoch = clock, uuid.uuid4().hex[:12]
        self._members: dict[str, Member] = {}
        self._adviser = Adviser(self._members.values())
        self._maps: Counter[str] = Counter()
        self._ended_sessions: set[str] = set()
        self._strangers: dict[str, float] = {}  # when each was last heard
        self._rival_until = -np.inf
        self.set_robots(robots)

    def set_robots(self, robots: Iterable[str]) -> None:
        """A robot that is left out gives up its floor. A new one stops all until it reports."""
        self._names = list(dict.fromkeys(robots))
        self._rows = {name: row for row, name in enumerate(self._names)}
        for gone in [self._members.pop(name) for name in self._members.keys() - self._rows.keys()]:
            self._maps[gone.report.map] -= 1
            for member in self._members.values():
                member.shared.pop(gone, None)
                member.errand.yields_to.pop(gone, None)
                member.errand.shunned.pop(gone, None)
                member.waits_for = None
        # By row: the hull of each robot's route, of all that it holds, and of where it is now.
        nowhere = np.full((3, len(self._names), SIDES), -np.inf)
        self._routes, self._hulls, self._whereabouts = nowhere
        self._positions = np.full(len(self._names), np.inf, complex)
        self._heard_at = np.zeros(len(self._names))
        for member in self._members.values():
            self._routes[self._rows[member.name]] = member.steps.max(axis=0)
            self._hold(member, member.granted)

    def answer(self, report: Report) -> Answer | None:
        """None for a stranger's report, or an outdated one. Raises ValueError for a faulty one."""
        now, me = self._clock(), self._members.get(report.robot)
        if report.robot not in self._rows:
            self._strangers = {
                name: at for name, at in self._strangers.items() if now - at < SILENT
            }
            self._strangers[report.robot] = now
            return None
        known = me.report if me and me.report.session == report.session else None
        if report.session in self._ended_sessions or (known and report.number <= known.number):
            return None
        is_new_route = not known or known.route != report.route
        if known and report.epoch != self._epoch:
            self._rival_until = now + SILENT
        if report.epoch != self._epoch or (is_new_route and not len(report.steps)):
            # Until a robot obeys this coordinator, a grant of the last may still be on its way.
            return Answer(report.session, report.number, self._epoch, reason="traffic_node")
        _check(report, len(report.steps if is_new_route or not me else me.steps))

        me = self._take(report, is_new_route, now)
        if not (hold_up := self._hold_up(me, now)) and not me.parked:
            self._grant(me, now)
            if now >= me.advised_at + ADVICE_PERIOD:
                me.advised_at = now
                self._adviser.advise(me, now)
        return self._answer(me, hold_up, now)

    # What there is to show

    @property
    def missing(self) -> list[str]:
        """The robots that have not reported yet. While there is one, nothing is granted."""
        return [name for name in self._names if name not in self._members]

    def granted_floor(self) -> dict[str, Floors]:
        return {name: member.held for name, member in self._members.items()}

    def waits(self) -> dict[str, str]:
        """Who stands waiting for whom."""
        members = self._members.values()
        return {
            each.name: each.waits_for.name for each in members if each.waits_for and each.waiting
        }

    def problems(self) -> list[str]:
        now, members = self._clock(), self._members.values()
        strangers = [name for name, at in self._strangers.items() if now - at < SILENT]
        site = self._site_map()
        found = {
            "nothing is granted until these report (check their namespace, use_traffic, map and "
            "pose), or are taken out of robots": self.missing,
            "these report, but are not in robots": strangers,
            "these are silent, and keep their floor": [m.name for m in members if m.silent(now)],
            f"these are not on the map {site}": [
                f"{each.name} (on {each.report.map})" for each in members if each.report.map != site
            ],
        }
        rival = ["another traffic_node answers the same robots: stop one"]
        texts = [f"{text}: {_listed(names)}" for text, names in found.items() if names]
        return texts + rival * bool(now < self._rival_until)

    # Reports

    def _take(self, report: Report, is_new_route: bool, now: float) -> Member:
        me = self._members.get(report.robot)
        if me is None:
            me = self._members[report.robot] = Member(report, now)
        else:
            self._maps[me.report.map] -= 1
        self._maps[report.map] += 1
        before, me.report = me.report, report
        if before.session != report.session:
            self._ended_sessions.add(before.session)
        if (before.session, before.goal) != (report.session, report.goal):
            me.errand, me.request = Errand.of(report, now), None
        if me.waiting and not me.stuck(now):
            me.errand.waited += now - me.heard_at

        strayed = overhang(me.held, report.body[0]).min(initial=np.inf) > 0
        if is_new_route or report.place > me.place or (report.waiting and not me.parked):
            me.moved_at = now
        if is_new_route:
            me.take_route(report, self._overlapping(me, report.steps, self._routes))
            self._routes[self._rows[me.name]] = me.steps.max(axis=0)
            me.advised_at = -np.inf
            for other in outranked_by(me, now):
                other.recalled = True
        if me.request and report.request == me.request.number:
            self._adviser.conclude(me, report.verdict, now)
            me.advised_at = -np.inf
        me.place, me.heard_at = max(me.place, report.place), now
        self._hold(me, max(me.granted, report.granted))
        if strayed:
            for other in self._overlapping(me, report.body, self._hulls):
                ahead = other.steps[other.place + 1 : other.granted + 1]
                other.recalled |= bool((gaps(ahead, report.body[0]) < 0).any())
        return me

    def _hold(self, me: Member, granted: int) -> None:
        me.hold(granted)
        soon = min(me.place + math.ceil(me.report.speed * NEWS_AGE / STEP), granted)
        row, about = self._rows[me.name], me.steps[me.place : soon + 1]
        self._positions[row] = me.position = middle(me.report.body[0])
        self._hulls[row], self._heard_at[row] = me.held.max(axis=0), me.heard_at
        self._whereabouts[row] = np.maximum(about.max(axis=0), me.report.body[0])

    def _overlapping(self, me: Member, floors: Floors, hulls: Floors) -> list[Member]:
        """The others whose row of `hulls` may overlap some of this floor."""
        rows = np.flatnonzero(gaps(hulls, floors.max(axis=0)) < 0).tolist()
        return [self._members[name] for row in rows if (name := self._names[row]) != me.name]

    def _site_map(self) -> str:
        return max(self._maps, key=lambda each: (self._maps[each], each == self.map), default="")

    def _hold_up(self, me: Member, now: float) -> str:
        """Why this robot is granted nothing, whoever is in its way."""
        if len(self._members) < len(self._names):
            return f"{_listed(self.missing)} to report to traffic_node"
        if now < self._rival_until:
            return "one of two traffic nodes to be stopped"
        if me.report.map != (site := self._site_map()):
            return f"the fleet's map, {site}; this robot is on another map, {me.report.map}"
        return ""

    # Grants

    def _grant(self, me: Member, now: float) -> None:
        wanted = min(me.place + me.report.reach + LEAST_GRANT, me.last)
        if me.granted >= min(me.place + me.report.reach + 1, me.last) or me.recalled:
            me.waits_for = None
            return
        limit, me.waits_for = limit_for(me, wanted, now)
        if limit <= me.granted:
            return
        # Safety rests on this alone: nobody is granted floor that another holds.
        new = me.steps[me.granted + 1 : limit + 1]
        for other in self._overlapping(me, new, self._hulls):
            stands = other.granted == other.place and not len(other.report.leftover)
            gap_now = least_gaps(me.steps[me.place][None], other.held)[0]
            taken = least_gaps(new, other.held) < (least_allowed(gap_now) if stands else 0.0)
            if taken.any():
                new, me.waits_for = new[: taken.argmax()], other
        self._hold(me, me.granted + len(new))

    def _answer(self, me: Member, hold_up: str, now: float) -> Answer:
        report = me.report
        reason, hopeless = (hold_up, False) if hold_up else _wait_of(me, now)
        answer = Answer(
            report.session,
            report.number,
            self._epoch,
            report.route,
            me.granted,
            me.recalled,
            reason,
            hopeless,
            bool(hold_up),
            self._neighbours(me, now),
        )
        if not me.request:
            return answer
        number, (_, name, _), avoid, clear_of, worth = me.request
        return answer._replace(
            request=number, request_for=name, avoid=avoid, clear_of=clear_of, worth=worth
        )

    def _neighbours(self, me: Member, now: float) -> Floors:
        """One that has not reported of late may be anywhere on its floor."""
        distances = np.abs(self._positions - me.position)
        distances[self._rows[me.name]] = np.inf
        nearest = distances.argsort()[:NEIGHBOURS]
        rows = nearest[distances[nearest] < NEIGHBOURHOOD]
        is_late = self._heard_at[rows, None] < now - NEWS_AGE
        return np.where(is_late, self._hulls[rows], self._whereabouts[rows])


def _check(report: Report, steps: int) -> None:
    if not 0 <= report.place <= report.granted < steps:
        raise ValueError(f"its steps {report.place} to {report.granted} are not on its route")
    if len(report.body) != 1 or report.speed <= 0 or report.reach < 1:
        raise ValueError("it needs one body, and a speed and a reach above 0")


def _wait_of(me: Member, now: float) -> tuple[str, bool]:
    """Whom a robot waits for, and whether nothing moves that would end the wait."""
    if not me.waits_for:
        return "", False
    queue = me.waits_for.queue(now)
    head, names = queue[-1], [each.name for each in queue[:MOST_NAMED]]
    names[-1] = head.name
    text = ", which waits for ".join(names)
    if head.silent(now):
        return f"{text}, which is silent", me.waiting
    if head.parked:
        why = "has no way to its goal" if head.report.goal else "is parked"
        return f"{text}, which {why}", me.waiting
    if head.waiting:
        return f"{text}; they are in each other's way", me.waiting
    if now - head.moved_at > DEAD:
        return f"{text}, which does not drive", me.waiting
    return text, False


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    return ", ".join(names[:MOST_NAMED]) + more
