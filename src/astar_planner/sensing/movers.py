"""Finds what moves among a sensor's returns, and how fast.

A thing has moved if it stands where the sensor lately saw through, or just behind a place that has
been left, and if its own earlier returns have gone too. What is merely uncovered as the robot
drives fails the first test, and what comes into range fails the second. Neither needs the map.
All is kept in the odometry's frame, so that the localiser's jumps move nothing.
"""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.sensing.looks import (
    SECTOR,
    SECTORS,
    STRIDE,
    Look,
    Sweep,
    changed_things,
    changes,
    is_in_shadow,
    is_out_of_view,
    look_of,
    share_gone,
)

SLIP = 0.04  # m by which odometry and the sampling of a surface shift it between two looks
LOOKS, LOOK_PERIOD = 7, 0.29  # earlier looks, and the seconds between them
SLOWEST = 0.15  # m/s; the middle of a thing shifts so much as the view of it changes
FASTEST = 3.0  # m/s
BASELINE = 0.45  # s over which a velocity is measured: about one step of a walker
COASTING = 0.5  # s for which a thing that is lost from view is taken to go on
BRISK = 1.4  # m/s, which a walker may have reached while hidden
# What steps out this close, with this many returns, may be coming at 1 m/s until more is known.
CLOSE, SOLID, FIRST_SIGHT = 1.5, 4, 0.15  # m, returns, s
LINGERING = 8.0  # s after which what has halted is an obstacle like any other
GAPS = 20  # between messages, from which a sensor's usual one is learnt


class Mover(NamedTuple):
    points: ComplexPoints  # on the side that faces the sensor
    velocity: complex  # m/s


class _Glimpse(NamedTuple):
    stamp: float
    middle: complex
    points: ComplexPoints
    lunge: complex  # m/s: what to expect of it until its velocity is known


class _Halt(NamedTuple):
    stamp: float
    points: ComplexPoints
    places: ComplexPoints  # that it may fill


class _Track(NamedTuple):
    glimpses: tuple[_Glimpse, ...]
    velocity: complex = 0j  # 0 until it is seen to leave a place
    hidden_at: float = -math.inf  # when it should last have been behind something, or out of view

    @property
    def is_hidden(self) -> bool:
        return self.hidden_at > -math.inf

    @property
    def placed_at(self) -> float:
        """When the sensor last saw it, or could not have."""
        seen = self.glimpses[-1].stamp
        return max(seen, min(self.hidden_at, seen + MotionDetector.memory))

    def expected(self, stamp: float) -> complex:
        last = self.glimpses[-1]
        return last.middle + self.velocity * (stamp - last.stamp)

    def feared(self, stamp: float, now: float) -> list[Mover]:
        """Where it may have got to by now, given the sensor's last message.

        Out of sight it may have quickened. And as an edge cuts it off, the middle of what is seen
        shifts by up to half its width, so a short glimpse tells its course only roughly.
        """
        first, last = self.glimpses[0], self.glimpses[-1]
        since = now - last.stamp
        if not self.is_hidden:
            velocity = self.velocity or last.lunge * (stamp - first.stamp <= FIRST_SIGHT)
            return [Mover(last.points + self.velocity * since, velocity)] if velocity else []
        paces = np.linspace(abs(self.velocity), max(abs(self.velocity), BRISK), 3)
        doubt = math.atan2(STRIDE / 2, abs(last.middle - first.middle))
        courses = np.exp(1j * (cmath.phase(self.velocity) + np.linspace(-doubt, doubt, 5)))
        return [
            Mover(np.add.outer(course * paces * since, last.points).ravel(), course * paces[-1])
            for course in courses
        ]


class MotionDetector:
    """For one sensor. Stamps are in seconds, by any one clock."""

    memory = LOOKS * LOOK_PERIOD  # s

    def __init__(self) -> None:
        self.stamp = -math.inf
        self._heard = -math.inf
        self._gaps: deque[float] = deque(maxlen=GAPS)
        self._looks: deque[Look] = deque(maxlen=LOOKS)
        self._origins, self._depths = np.zeros(0, complex), np.zeros((0, SECTORS))  # of those
        self._tracks: list[_Track] = []
        self._halted: list[_Halt] = []

    def see(self, sweep: Sweep, now: float) -> None:
        if self._looks:
            self._gaps.append(now - self._heard)
        self.stamp, self._heard = sweep.stamp, now
        tolerance = SLIP + 2 * sweep.noise
        look = look_of(sweep, tolerance)
        if looks := self._looks:
            # The newest may be so recent that a slow walker has not yet left its place.
            earlier = looks[-2] if len(looks) > 1 else looks[-1]
            kinds = changes(look, earlier, self._origins, self._depths, tolerance)
            self._follow(changed_things(look.nearest, kinds), look, tolerance)
        if not looks or look.stamp >= looks[-1].stamp + LOOK_PERIOD:
            looks.append(look)
            self._origins = np.array([each.origin for each in looks])
            self._depths = np.array([each.depths for each in looks])

    def movers(self, now: float, *, hidden_too: bool = True) -> list[Mover]:
        return [
            mover
            for track in self._tracks
            if (hidden_too or not track.is_hidden) and now - track.placed_at <= 2 * COASTING
            for mover in track.feared(self.stamp, now)
        ]

    def halted(self) -> list[Mover]:
        """What has lately come to a stand, and is still there."""
        return [Mover(each.places, 0j) for each in self._halted]

    def suspect(self, reach: float) -> None:
        """Take what the last look shows within `reach` for somebody who has just walked up."""
        look = self._looks[-1]
        near = np.abs(look.nearest - look.origin) <= max(reach, look.least_range + SLIP)
        if near.any():
            self._halt(look.nearest[near], look)

    def overdue(self, now: float) -> float:
        """Seconds since a second message in a row failed to come; 0 or less if none has."""
        if len(self._gaps) < 2:
            return 0.0
        usual = sorted(self._gaps)[-2]  # the longest may have been an outage
        return now - self._heard - 2 * usual

    def _follow(
        self, things: list[tuple[ComplexPoints, bool]], look: Look, tolerance: float
    ) -> None:
        stamp, tracks = self.stamp, []
        self._halted = [
            each
            for each in self._halted
            if stamp - each.stamp <= LINGERING and share_gone(each.points, look, tolerance) < 0.5
        ]
        left: list[_Track] = []
        for track in (t for t in self._tracks if stamp - t.placed_at <= COASTING):
            # The sliver that the edge of the view leaves of a thing would tell a wrong velocity.
            if track.velocity and is_out_of_view(look, track.expected(stamp)):
                tracks.append(track._replace(hidden_at=stamp))
            else:
                left.append(track)
        for points, intrudes in sorted(things, key=lambda thing: -len(thing[0])):
            middle = complex(points.sum()) / len(points)
            toward = look.origin - middle
            startles = intrudes and len(points) >= SOLID and 0 < abs(toward) <= CLOSE
            glimpse = _Glimpse(stamp, middle, points, toward / abs(toward) if startles else 0j)
            misses = [abs(each.expected(stamp) - glimpse.middle) for each in left]
            nearest = misses.index(min(misses)) if left else -1
            if not left or misses[nearest] > STRIDE + FASTEST * self._gaps[-1] / 2:
                tracks.append(_Track((glimpse,)))
                continue
            earlier, had_moved, _ = left.pop(nearest)
            earlier = (*(g for g in earlier[:-1] if stamp - g.stamp <= BASELINE), earlier[-1])
            first, velocity = earlier[0], 0j
            shift, seconds = glimpse.middle - first.middle, stamp - first.stamp
            has_shifted = abs(shift) > SLOWEST * seconds > 0
            if has_shifted and any(_has_left(g.points, look, tolerance) for g in earlier):
                velocity = shift / seconds
            elif had_moved:
                self._halt(points, look)
            tracks.append(_Track((*earlier, glimpse), velocity / max(abs(velocity) / FASTEST, 1)))
        lost = [t._replace(hidden_at=stamp) if _is_hidden(t, look, tolerance) else t for t in left]
        self._tracks = tracks + lost

    def _halt(self, points: ComplexPoints, look: Look) -> None:
        is_too_near = np.abs(points - look.origin).min() <= look.least_range + SLIP
        places = np.append(points, [look.origin] * int(is_too_near))
        self._halted.append(_Halt(look.stamp, points, places))


def warm_up() -> None:
    detector, around = MotionDetector(), 5 * np.exp(1j * SECTOR * np.arange(SECTORS))
    for step in range(3):
        returns = np.array([1, 1 + 0.1j])[: 2 * step]
        sweep = Sweep(step / 10, 0j, around, returns, (0.0, 0.0, 0.0), 0.0, 0.0)
        detector.see(sweep, step / 10)
    share_gone(returns, look_of(sweep, 0.1), 0.1)
    is_in_shadow(look_of(sweep, 0.1), 1j)
    is_out_of_view(look_of(sweep, 0.1), 1j)


def _is_hidden(track: _Track, look: Look, tolerance: float) -> bool:
    """It is no longer where it was, and the sensor cannot see where it should be by now."""
    return (
        bool(track.velocity)
        and is_in_shadow(look, track.expected(look.stamp))
        and share_gone(track.glimpses[-1].points, look, tolerance) >= 0.5
    )


def _has_left(points: ComplexPoints, look: Look, tolerance: float) -> bool:
    """A fifth of its returns will do, as a flank may stay in place. One may have been stray.

    Half the tolerance is enough: this compares looks that are only a message or a few apart.
    """
    return share_gone(points, look, tolerance / 2) >= max(0.2, 1.5 / len(points))
