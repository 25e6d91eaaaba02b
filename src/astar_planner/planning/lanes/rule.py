"""The one rule of lanes, by which every path is judged. Units are cells.

A step follows an open lane that it heads along within `lane_deviation`. Any other step answers to
the nearest lane in plain sight: it trespasses as far as it advances along a closed one, or against
a one-way one. A path may trespass by MOST_TRESPASS, and by any length to leave a closed lane.
In a free zone no lane binds.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex, densely, project
from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.clearance import clearance, keeps_clearance
from astar_planner.maps.inflation import ROUNDING, Costs
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.planning.lanes.overlay import Lanes

MOST_TRESPASS = 0.5  # m
AISLE = 3.0  # m; lanes that are no farther apart may share one
TIE = 0.25  # cells; lanes that are no farther apart lie on each other
NO_LANE = -1
SAME_LANES = 200  # steps for which one list of the lanes nearby serves


class Course(NamedTuple):
    """What each step of a path, cut to about a cell, does on the lanes."""

    places: ComplexPoints  # between the steps
    segments: NDArray[np.intp]  # of the path that each is part of
    lanes: NDArray[np.int64]  # that it follows or answers to, or NO_LANE
    follows: NDArray[np.bool_]
    trespass: NDArray[np.float64]  # m so far, on a step that adds to it; else 0

    @property
    def broken(self) -> NDArray[np.bool_]:
        return self.trespass > MOST_TRESPASS


def course_of(world: LayeredMap, lanes: Lanes, points: Points) -> Course:
    """`points` are two or more, on the grid."""
    grid, settings = world.layers.grid, world.layers.settings
    cell, closed, ends = grid.resolution, lanes.closed(settings), lanes.in_cells(grid)
    places, segments = densely(as_complex(points), 1.0)
    followed = followed_lanes(ends, closed, places, settings.lane_deviation / cell + TIE, TIE)
    nearest, advances = _trace(
        world.cost, ends, closed, places, followed, world.radius, AISLE / 2 / cell
    )
    follows = followed != NO_LANE
    free = np.zeros(len(follows), np.bool_)
    if world.free is not None:
        free = world.free[places.imag.astype(np.int64), places.real.astype(np.int64)][1:] > 0
        nearest[free], follows[free], advances[free] = NO_LANE, False, 0

    on_lane = np.flatnonzero(nearest != NO_LANE)
    if len(on_lane) and closed[nearest[on_lane[0]]]:
        leaving = on_lane[np.logical_and.accumulate(closed[nearest[on_lane]])]
        gets_out = (
            len(leaving) < len(on_lane)
            or free[leaving[-1] :].any()
            or _gap(places[-1], ends[~closed]) * cell <= MOST_TRESPASS
        )
        near_end = _to_open_lane(world, ends[~closed], places[leaving[0]]) if gets_out else 0.0
        one_way = not lanes.graph.two_way[nearest[leaving[0]]]
        if gets_out and (one_way or advances[leaving].sum() <= 2 * near_end):
            advances[leaving] = 0
    total = advances.cumsum() * cell
    trespass = (total - np.minimum.accumulate(total.clip(max=0))) * (advances > 0)
    if len(advances) * cell > MOST_TRESPASS and nearest[-1] != NO_LANE and closed[nearest[-1]]:
        foot = feet(places[-1], ends[nearest[-1:]])[0]
        if _gap(foot, ends[~closed]) * cell > AISLE:  # it ends in a closed aisle
            trespass[-1] = math.inf
    return Course(places, segments, nearest, follows, trespass)


def broken_segments(world: LayeredMap, poses: Points) -> NDArray[np.intp]:
    """Those of a path in metres that break the rule."""
    for lanes in world.layers.of_kind(Lanes) if len(poses) > 1 else ():
        course = course_of(world, lanes, world.layers.grid.pulled_in(poses)[0])
        return np.unique(course.segments[course.broken])
    return np.empty(0, np.intp)


def feet(place: complex, ends: ComplexPoints) -> ComplexPoints:
    """The point of each lane that is nearest to a place."""
    tails, steps = ends[:, 0], ends[:, 1] - ends[:, 0]
    return tails + steps * project(place, tails, steps)[0]


def _gap(place: complex, ends: ComplexPoints) -> float:
    return float(np.abs(feet(place, ends) - place).min(initial=math.inf))


def _to_open_lane(world: LayeredMap, ends: ComplexPoints, place: complex) -> float:
    """How far the nearest is; infinity if the robot cannot drive straight to it."""
    if not len(places := feet(place, ends)):
        return math.inf
    foot = places[np.abs(places - place).argmin()]
    clear = keeps_clearance(
        world.cost, (place.real, place.imag), (foot.real, foot.imag), world.radius
    )
    return abs(foot - place) if clear else math.inf


@kernel
def followed_lanes(
    ends: ComplexPoints,
    closed: NDArray[np.bool_],
    places: ComplexPoints,
    deviation: float,
    tie: float,
) -> NDArray[np.int64]:
    """For each step, the nearest open lane that it heads along within `deviation`. In any unit."""
    lanes, lane = np.empty(len(places) - 1, np.int64), NO_LANE
    near, count, centre, reach = np.empty(len(ends), np.int64), 0, 0j, -1.0
    for i in range(len(lanes)):
        a, b = places[i], places[i + 1]
        # Most steps go on along the centre line, which saves a look at every other lane.
        if lane == NO_LANE or _offset(ends, lane, a, b) > tie:
            if not length_of((a + b) * 0.5 - centre) <= reach:
                centre, reach = (a + b) * 0.5, SAME_LANES * length_of(b - a)
                count = _open_near(ends, closed, centre, reach + deviation, near)
            lane, least = NO_LANE, deviation
            for other in near[:count]:
                offset = _offset(ends, other, a, b)
                if offset < least:
                    lane, least = other, offset
        lanes[i] = lane
    return lanes


@helper
def _open_near(
    ends: ComplexPoints,
    closed: NDArray[np.bool_],
    place: complex,
    reach: float,
    near: NDArray[np.int64],
) -> int:
    """List the open lanes whose boxes come within `reach` of a place. Returns how many."""
    count = 0
    for lane in range(len(ends)):
        a, b = ends[lane, 0] - place, ends[lane, 1] - place
        beyond = max(min(a.real, b.real), min(a.imag, b.imag))
        before = min(max(a.real, b.real), max(a.imag, b.imag))
        near[count], count = lane, count + (max(beyond, -before) <= reach and not closed[lane])
    return count


@kernel
def _trace(
    cost: Costs,
    ends: ComplexPoints,
    closed: NDArray[np.bool_],
    places: ComplexPoints,
    followed: NDArray[np.int64],
    radius: float,
    half_aisle: float,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The lane that each step answers to, and its trespass there: negative if it goes onward."""
    lanes, advances, gaps = followed.copy(), np.zeros(len(followed)), np.empty(len(ends))
    for i in range(len(lanes)):
        a, b = places[i], places[i + 1]
        if lanes[i] == NO_LANE:
            for other in range(len(ends)):
                gaps[other] = length_of(_foot(ends, other, a) - a)
            lanes[i] = _nearest_in_sight(cost, ends, closed, gaps, a, b, radius, half_aisle)
        if lanes[i] != NO_LANE:
            advances[i] = _trespass(ends, closed, lanes[i], a, b)
    return lanes, advances


@helper
def _nearest_in_sight(
    cost: Costs,
    ends: ComplexPoints,
    closed: NDArray[np.bool_],
    gaps: NDArray[np.float64],
    a: complex,
    b: complex,
    radius: float,
    half_aisle: float,
) -> int:
    """Among equals, the lane that allows most. Past a hidden one, only the same aisle's count."""
    reach = math.inf
    for _ in range(len(gaps)):
        gap = gaps.min()
        if gap >= reach:
            break
        lane, least = NO_LANE, math.inf
        for other in range(len(gaps)):
            if gaps[other] <= gap + TIE:
                gaps[other] = math.inf
                trespass = _trespass(ends, closed, other, a, b) + closed[other] * ROUNDING
                if trespass < least:
                    lane, least = other, trespass
        if gap <= radius:
            return lane
        # The robot need only reach the lane with its edge, as a lane may run close to a wall.
        end = a + (_foot(ends, lane, a) - a) * (1 - radius / gap)
        needed = max(radius - TIE, ROUNDING)
        if clearance(cost, a.real, a.imag, end.real, end.imag, needed) >= needed:
            return lane
        reach = half_aisle
    return NO_LANE


@helper
def _share(ends: ComplexPoints, lane: int, place: complex) -> float:
    """From 0 abreast of the lane's tail to 1 abreast of its head."""
    step = ends[lane, 1] - ends[lane, 0]
    return ((place - ends[lane, 0]) * step.conjugate()).real / (step.real**2 + step.imag**2 + 1e-30)


@helper
def _foot(ends: ComplexPoints, lane: int, place: complex) -> complex:
    share = min(max(_share(ends, lane, place), 0.0), 1.0)
    return ends[lane, 0] + share * (ends[lane, 1] - ends[lane, 0])


@helper
def _offset(ends: ComplexPoints, lane: int, a: complex, b: complex) -> float:
    """How far beside a lane a step is; infinity unless it heads along it, within 60 degrees."""
    step, share = ends[lane, 1] - ends[lane, 0], _share(ends, lane, (a + b) * 0.5)
    if not 0 <= share <= 1 or ((b - a) * step.conjugate()).real <= length_of((b - a) * step) / 2:
        return math.inf
    return length_of(ends[lane, 0] + share * step - (a + b) * 0.5)


@helper
def _trespass(
    ends: ComplexPoints, closed: NDArray[np.bool_], lane: int, a: complex, b: complex
) -> float:
    advance = length_of(_foot(ends, lane, b) - _foot(ends, lane, a))
    onward = _share(ends, lane, b) > _share(ends, lane, a)
    return -advance if onward and not closed[lane] else advance
