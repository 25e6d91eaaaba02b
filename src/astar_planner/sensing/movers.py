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
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Pose
from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import length_of

Floats = NDArray[np.float64]
Kinds = NDArray[np.int8]

SECTORS = 360  # only the nearest return in each counts, which bounds the work for any sensor
SECTOR = math.tau / SECTORS  # rad
BLUR = 2  # sectors to each side by which a sweep, a lost beam or wheel slip may shift an edge
SLIP = 0.04  # m by which odometry and the sampling of a surface shift it between two looks
LOOKS, LOOK_PERIOD = 7, 0.29  # earlier looks, and the seconds between them
STRIDE = 0.35  # m between returns of one thing, such as a walker's two legs
SLOWEST = 0.15  # m/s; the middle of a thing shifts so much as the view of it changes
WALKING, FASTEST = 2.0, 3.0  # m/s, at most
BASELINE = 0.45  # s over which a velocity is measured: about one step of a walker
COASTING = 0.5  # s for which a thing that is lost from view is taken to go on
BRISK = 1.4  # m/s, which a walker may have reached while hidden
# What steps out this close, with this many returns, may be coming at 1 m/s until more is known.
CLOSE, SOLID, FIRST_SIGHT = 1.5, 4, 0.15  # m, returns, s
LINGERING = 8.0  # s after which what has halted is an obstacle like any other
INTRUDES, RECEDES = 1, 2
GAPS = 20  # between messages, from which a sensor's usual one is learnt


class Mover(NamedTuple):
    points: ComplexPoints  # on the side that faces the sensor
    velocity: complex  # m/s


class Sweep(NamedTuple):
    """One message's returns, in a frame whose pose in the odometry's is `frame`."""

    stamp: float
    origin: complex
    field: ComplexPoints  # from the origin to as far as it can see, in each direction
    returns: ComplexPoints
    frame: Pose
    noise: float  # m of range
    least_range: float  # m; what is nearer gives its returns at this range, if any
    smear: float = 0.0  # rad by which a return's bearing may be wrong
    drift: float = 0.0  # m by which the origin of its ray may be


class _Look(NamedTuple):
    """One message, by sector."""

    stamp: float
    origin: complex
    nearest: ComplexPoints  # NaN where there is no return
    depths: Floats  # how far the sensor surely saw through
    reach: Floats  # how far it could have; 0 outside its field of view
    least_range: float
    smear: float


class _Glimpse(NamedTuple):
    stamp: float
    middle: complex
    points: ComplexPoints
    lunge: complex  # m/s: what to expect of it until its velocity is known


class _Track(NamedTuple):
    glimpses: tuple[_Glimpse, ...]
    velocity: complex = 0j  # 0 until it is seen to leave a place
    is_hidden: bool = False  # it has gone behind something, and may come out again

    def expected(self, stamp: float) -> complex:
        last = self.glimpses[-1]
        return last.middle + self.velocity * (stamp - last.stamp)

    def feared(self, now: float) -> complex:
        """Its velocity, or for the moment that it takes to measure that, the worst likely one."""
        if self.is_hidden:
            return self.velocity * max(BRISK / abs(self.velocity), 1)
        is_new = now - self.glimpses[0].stamp <= FIRST_SIGHT
        return self.velocity or self.glimpses[-1].lunge * is_new


class MotionDetector:
    """For one sensor. Stamps are in seconds, by any one clock."""

    memory = LOOKS * LOOK_PERIOD  # s

    def __init__(self) -> None:
        self.stamp = -math.inf
        self._heard = -math.inf
        self._gaps: deque[float] = deque(maxlen=GAPS)
        self._looks: deque[_Look] = deque(maxlen=LOOKS)
        self._origins, self._depths = np.zeros(0, complex), np.zeros((0, SECTORS))  # of those
        self._tracks: list[_Track] = []
        self._halted: list[tuple[_Glimpse, ComplexPoints]] = []  # with the places that it may fill

    def see(self, sweep: Sweep, now: float) -> None:
        if self._looks:
            self._gaps.append(now - self._heard)
        self.stamp, self._heard = sweep.stamp, now
        tolerance = SLIP + 2 * sweep.noise
        look = _look_of(sweep, tolerance)
        if looks := self._looks:
            # The newest may be so recent that a slow walker has not yet left its place.
            earlier = looks[-2] if len(looks) > 1 else looks[-1]
            kinds = _changes(look, earlier, self._origins, self._depths, tolerance)
            self._follow(_things(look.nearest, kinds), look, tolerance)
        if not looks or look.stamp >= looks[-1].stamp + LOOK_PERIOD:
            looks.append(look)
            self._origins = np.array([each.origin for each in looks])
            self._depths = np.array([each.depths for each in looks])

    def movers(self, now: float, *, hidden_too: bool = True) -> list[Mover]:
        """Where they will have got to by now."""
        return [
            Mover(last.points + track.velocity * (now - last.stamp), velocity)
            for track in self._tracks
            if (velocity := track.feared(self.stamp))
            and (hidden_too or not track.is_hidden)
            and now - (last := track.glimpses[-1]).stamp <= self._lifetime(track) + COASTING
        ]

    def halted(self) -> list[Mover]:
        """What has lately come to a stand, and is still there."""
        return [Mover(places, 0j) for _, places in self._halted]

    def overdue(self, now: float) -> float:
        """Seconds since a second message in a row failed to come; 0 or less if none has."""
        if len(self._gaps) < 2:
            return 0.0
        usual = sorted(self._gaps)[-2]  # the longest may have been an outage
        return now - self._heard - 2 * usual

    def _follow(
        self, things: list[tuple[ComplexPoints, bool]], look: _Look, tolerance: float
    ) -> None:
        stamp, tracks = self.stamp, []
        self._halted = [
            (each, places)
            for each, places in self._halted
            if stamp - each.stamp <= LINGERING and _share_gone(each.points, look, tolerance) < 0.5
        ]
        left = [t for t in self._tracks if stamp - t.glimpses[-1].stamp <= self._lifetime(t)]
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
                is_too_near = np.abs(points - look.origin).min() <= look.least_range + SLIP
                self._halted.append((glimpse, np.append(points, [look.origin] * int(is_too_near))))
            tracks.append(_Track((*earlier, glimpse), velocity / max(abs(velocity) / FASTEST, 1)))
        lost = [each._replace(is_hidden=_is_hidden(each, look, tolerance)) for each in left]
        self._tracks = tracks + lost

    def _lifetime(self, track: _Track) -> float:
        return self.memory if track.is_hidden else COASTING


def warm_up() -> None:
    detector, around = MotionDetector(), 5 * np.exp(1j * SECTOR * np.arange(SECTORS))
    for step in range(3):
        returns = np.array([1, 1 + 0.1j])[: 2 * step]
        sweep = Sweep(step / 10, 0j, around, returns, (0.0, 0.0, 0.0), 0.0, 0.0)
        detector.see(sweep, step / 10)
    _share_gone(returns, _look_of(sweep, 0.1), 0.1)
    _is_in_shadow(_look_of(sweep, 0.1), 1j)


def _look_of(sweep: Sweep, tolerance: float) -> _Look:
    x, y, yaw = sweep.frame
    turn = cmath.rect(1, yaw)
    field, offsets = sweep.field * turn, (sweep.returns - sweep.origin) * turn
    blur = BLUR * SECTOR + sweep.smear
    nearest, depths, reach = _by_sector(field, offsets, tolerance + sweep.drift, blur)
    origin = complex(x, y) + sweep.origin * turn
    return _Look(
        float(sweep.stamp),
        origin,
        nearest + origin,
        depths - sweep.drift,
        reach,
        float(sweep.least_range),
        float(sweep.smear),
    )


def _things(nearest: ComplexPoints, kinds: Kinds) -> list[tuple[ComplexPoints, bool]]:
    """The changed returns, in groups, and whether each intrudes. A lone one may be stray."""
    if np.count_nonzero(kinds) < 2:
        return []
    points, intrudes = nearest[kinds > 0], kinds[kinds > 0] == INTRUDES
    labels, things = _groups(points), []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        whole = labels == label
        front = whole & intrudes
        # Somebody who steps away from a wall uncovers it, and that is no part of them.
        has_front = bool(front.sum() >= max(2, whole.sum() / 3))
        things.append((points[front if has_front else whole], has_front))
    return things


def _is_hidden(track: _Track, look: _Look, tolerance: float) -> bool:
    """It is no longer where it was, and the sensor cannot see where it should be by now."""
    return (
        bool(track.velocity)
        and _is_in_shadow(look, track.expected(look.stamp))
        and _share_gone(track.glimpses[-1].points, look, tolerance) >= 0.5
    )


def _has_left(points: ComplexPoints, look: _Look, tolerance: float) -> bool:
    """A fifth of its returns will do, as a flank may stay in place. One may have been stray.

    Half the tolerance is enough: this compares looks that are only a message or a few apart.
    """
    return _share_gone(points, look, tolerance / 2) >= max(0.2, 1.5 / len(points))


@helper
def _sector(offset: complex) -> int:
    return int(math.atan2(offset.imag, offset.real) / SECTOR + SECTORS) % SECTORS


@helper
def _saw_through(origin: complex, depths: Floats, place: complex, tolerance: float) -> bool:
    return bool(length_of(place - origin) < depths[_sector(place - origin)] - tolerance)


@kernel
def _is_in_shadow(look: _Look, place: complex) -> bool:
    """Whether the place is in the field of view, but behind something that is no part of it."""
    sector, distance = _sector(place - look.origin), length_of(place - look.origin)
    return bool(look.depths[sector] + STRIDE / 2 < distance < look.reach[sector])


@kernel
def _by_sector(
    field: ComplexPoints, offsets: ComplexPoints, tolerance: float, blur: float
) -> tuple[ComplexPoints, Floats, Floats]:
    """A look's arrays. A return also hides what is within `tolerance` or `blur` of it."""
    rays, reach = np.zeros(SECTORS), np.full(SECTORS, np.inf)
    for ray in field:
        sector, length = _sector(ray), length_of(ray)
        for aside in range(sector - 1, sector + 2):  # a coarse sensor skips sectors
            rays[aside % SECTORS] = max(rays[aside % SECTORS], length)
    for sector in range(SECTORS):
        _lower(reach, sector, blur + SECTOR, rays[sector])

    nearest, ranges = np.full(SECTORS, complex(np.nan, np.nan)), np.full(SECTORS, np.inf)
    for offset in offsets:
        sector, distance = _sector(offset), length_of(offset)
        if distance < ranges[sector]:
            nearest[sector], ranges[sector] = offset, distance
    depths = reach.copy()
    for sector in range(SECTORS):
        _lower(depths, sector, max(math.atan(tolerance / ranges[sector]), blur), ranges[sector])
    return nearest, depths, reach


@helper
def _lower(depths: Floats, sector: int, angle: float, depth: float) -> None:
    """To that depth, in the sectors within an angle of one."""
    width = round(min(angle, math.pi) / SECTOR)
    for aside in range(sector - width, sector + width + 1):
        depths[aside % SECTORS] = min(depths[aside % SECTORS], depth)


@kernel
def _changes(
    look: _Look, earlier: _Look, origins: ComplexPoints, depths: Floats, tolerance: float
) -> Kinds:
    """Which returns intrude on what any past look saw through, or recede from `earlier`'s."""
    kinds = np.zeros(SECTORS, np.int8)
    for sector, point in enumerate(look.nearest):
        if math.isnan(point.real):
            continue
        before = earlier.nearest[_sector(point - earlier.origin)]
        step = length_of(point - before)
        if tolerance < step <= WALKING * (look.stamp - earlier.stamp):
            kinds[sector] = RECEDES * _saw_through(look.origin, look.depths, before, tolerance)
        doubt = (point - look.origin) * 1j * look.smear
        for past in range(len(origins)):
            origin, depth = origins[past], depths[past]
            if (
                _saw_through(origin, depth, point, tolerance)
                and _saw_through(origin, depth, point + doubt, tolerance)
                and _saw_through(origin, depth, point - doubt, tolerance)
            ):
                kinds[sector] = INTRUDES
                break
    return kinds


@kernel
def _groups(points: ComplexPoints) -> NDArray[np.intp]:
    """For each point, the first that it is joined to by steps of a STRIDE."""
    labels = np.full(len(points), -1, np.intp)
    for first in range(len(points)):
        members = [first]
        if labels[first] < 0:
            labels[first] = first
            while members:
                member = points[members.pop()]
                for other in range(first, len(points)):
                    if labels[other] < 0 and length_of(points[other] - member) <= STRIDE:
                        labels[other] = first
                        members.append(other)
    return labels


@kernel
def _share_gone(points: ComplexPoints, look: _Look, tolerance: float) -> float:
    """Those that are in the field of view, and have no return near them now."""
    gone = 0
    for point in points:
        if not _saw_through(look.origin, look.reach, point, tolerance):
            continue
        gone += 1
        reach = tolerance + length_of(point - look.origin) * SECTOR / 2
        for other in look.nearest:
            if length_of(other - point) <= reach:
                gone -= 1
                break
    return gone / len(points)
