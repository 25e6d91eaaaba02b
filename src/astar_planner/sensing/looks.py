"""A message as seen from above, by sector, and what has changed since earlier ones."""

import cmath
import math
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
STRIDE = 0.35  # m between returns of one thing, such as a walker's two legs
WALKING = 2.0  # m/s, at most
INTRUDES, RECEDES = 1, 2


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


class Look(NamedTuple):
    """One message, by sector."""

    stamp: float
    origin: complex
    nearest: ComplexPoints  # NaN where there is no return
    depths: Floats  # how far the sensor surely saw through
    reach: Floats  # how far it could have; 0 outside its field of view
    least_range: float
    smear: float


def look_of(sweep: Sweep, tolerance: float) -> Look:
    x, y, yaw = sweep.frame
    turn = cmath.rect(1, yaw)
    field, offsets = sweep.field * turn, (sweep.returns - sweep.origin) * turn
    blur, drift = BLUR * SECTOR + sweep.smear, sweep.drift / 2  # the average ray is half as far off
    nearest, depths, reach = _by_sector(field, offsets, tolerance + drift, blur)
    origin = complex(x, y) + sweep.origin * turn
    return Look(
        float(sweep.stamp),
        origin,
        nearest + origin,
        depths - drift,
        reach,
        float(sweep.least_range),
        float(sweep.smear),
    )


def changed_things(nearest: ComplexPoints, kinds: Kinds) -> list[tuple[ComplexPoints, bool]]:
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


@helper
def _sector(offset: complex) -> int:
    return int(math.atan2(offset.imag, offset.real) / SECTOR + SECTORS) % SECTORS


@helper
def _saw_through(origin: complex, depths: Floats, place: complex, tolerance: float) -> bool:
    return bool(length_of(place - origin) < depths[_sector(place - origin)] - tolerance)


@kernel
def is_out_of_view(look: Look, place: complex) -> bool:
    return bool(look.reach[_sector(place - look.origin)] == 0)


@kernel
def is_in_shadow(look: Look, place: complex) -> bool:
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
def changes(
    look: Look, earlier: Look, origins: ComplexPoints, depths: Floats, tolerance: float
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
def share_gone(points: ComplexPoints, look: Look, tolerance: float) -> float:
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
