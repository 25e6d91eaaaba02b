"""Whether a polygon touches an obstacle's square, standing or moving. Units are cells.

Two shapes that start apart first touch where a corner of one meets an edge of the other. So it is
enough to follow the polygon's corners past the squares, and the squares' corners past the polygon.
On a straight move those tracks are segments. In a turn they bow by a known amount at most, which
is added to the padding, and which shorter steps make as small as is wanted.
"""

import cmath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, corners
from astar_planner.base.jit import helper, kernel, subroutine
from astar_planner.base.kernel_geometry import length_of, squared_distance_to_box, wrapped
from astar_planner.maps.inflation import LETHAL, ROUNDING, Costs
from astar_planner.settings import Settings

Yaws = NDArray[np.float64]

PRECISION = 1e-3  # a turning robot that passes nearer than this may count as touching


class Outline(NamedTuple):
    """A padded polygon in the base frame. A round robot is one point, padded by its radius."""

    corners: ComplexPoints
    padding: float
    reach: float  # of the farthest corner from the base
    stays_on_map: bool


def outline_of(settings: Settings, resolution: float) -> Outline:
    outline = corners(settings.outline) / resolution
    reach = float(np.abs(outline).max())
    return Outline(outline, settings.padding / resolution, reach, not settings.allow_unknown)


@subroutine
def _passes_within(a: complex, b: complex, box: complex, distance: float) -> bool:
    """Whether a segment comes within `distance` of the rectangle from 0 to `box`."""
    if min(a.real, b.real) > box.real + distance or max(a.real, b.real) < -distance:
        return False
    if min(a.imag, b.imag) > box.imag + distance or max(a.imag, b.imag) < -distance:
        return False
    return squared_distance_to_box(a, b, box) <= distance * distance


@subroutine
def outline_hits(
    cost: Costs,
    body: Outline,
    a: complex,
    facing_a: complex,
    b: complex,
    facing_b: complex,
    by: float,
) -> bool:
    """Whether the outline comes within `by` of an obstacle, if every track were a segment."""
    height, width = cost.shape
    for index in range(len(body.corners)):
        tail, head = body.corners[index - 1], body.corners[index]
        tail_a, head_a = a + tail * facing_a, a + head * facing_a
        tail_b, head_b = b + tail * facing_b, b + head * facing_b
        left = min(tail_a.real, head_a.real, tail_b.real, head_b.real) - by
        right = max(tail_a.real, head_a.real, tail_b.real, head_b.real) + by
        low = min(tail_a.imag, head_a.imag, tail_b.imag, head_b.imag) - by
        high = max(tail_a.imag, head_a.imag, tail_b.imag, head_b.imag) + by
        if body.stays_on_map and (left < 0 or low < 0 or right > width or high > height):
            return True

        # Seen from the edge, which then runs from 0 along the x axis.
        length = length_of(head - tail)
        direction = (head - tail) * (1 / length) if length else 1 + 0j
        view_a, view_b = (direction * facing_a).conjugate(), (direction * facing_b).conjugate()
        half_a = (abs(view_a.real) + abs(view_a.imag)) / 2 + by
        half_b = (abs(view_b.real) + abs(view_b.imag)) / 2 + by
        for row in range(max(int(low), 0), min(int(high) + 1, height)):
            for column in range(max(int(left), 0), min(int(right) + 1, width)):
                if cost[np.uint64(row), np.uint64(column)] < LETHAL:
                    continue
                square = complex(column, row)
                side_a = ((square + (0.5 + 0.5j) - tail_a) * view_a).imag
                side_b = ((square + (0.5 + 0.5j) - tail_b) * view_b).imag
                if side_a * side_b > 0 and abs(side_a) > half_a and abs(side_b) > half_b:
                    continue
                if _passes_within(tail_a - square, head_a - square, 1 + 1j, by):
                    return True
                if _passes_within(head_a - square, head_b - square, 1 + 1j, by):
                    return True
                for corner in (square, square + 1, square + 1j, square + (1 + 1j)):
                    seen_a, seen_b = (corner - tail_a) * view_a, (corner - tail_b) * view_b
                    if _passes_within(seen_a, seen_b, complex(length, 0), by):
                        return True
    return False


@helper
def bow(body: Outline, distance: float, turn: float) -> float:
    """The most that a track strays from its segment: an eighth of its acceleration."""
    farthest = body.reach + body.padding + distance + 2
    return (farthest * turn * turn + 2 * distance * abs(turn)) / 8


@subroutine
def encloses_obstacle(cost: Costs, body: Outline, place: complex, facing: complex) -> bool:
    height, width = cost.shape
    reach = body.reach
    for row in range(max(int(place.imag - reach), 0), min(int(place.imag + reach) + 1, height)):
        for column in range(
            max(int(place.real - reach), 0), min(int(place.real + reach) + 1, width)
        ):
            if cost[np.uint64(row), np.uint64(column)] < LETHAL:
                continue
            centre = (complex(column + 0.5, row + 0.5) - place) * facing.conjugate()
            inside = False
            for index in range(len(body.corners)):
                tail, head = body.corners[index - 1] - centre, body.corners[index] - centre
                if (tail.imag > 0) != (head.imag > 0):
                    inside ^= (tail.conjugate() * head).imag * (head.imag - tail.imag) > 0
            if inside:
                return True
    return False


@kernel
def touching(cost: Costs, body: Outline, places: ComplexPoints, yaws: Yaws) -> NDArray[np.bool_]:
    """At which of these poses the body touches an obstacle."""
    result = np.empty(len(places), np.bool_)
    by = max(body.padding, ROUNDING)
    for i in range(len(places)):
        place, facing = places[i], cmath.rect(1.0, yaws[i])
        result[i] = outline_hits(cost, body, place, facing, place, facing, by)
        result[i] = result[i] or encloses_obstacle(cost, body, place, facing)
    return result


@kernel
def blocked_moves(
    cost: Costs, body: Outline, places: ComplexPoints, yaws: Yaws
) -> NDArray[np.bool_]:
    """For each even move from one pose to the next, whether the body touches an obstacle."""
    result = np.empty(len(places) - 1, np.bool_)
    by = max(body.padding, ROUNDING)
    for i in range(len(result)):
        step, turn = places[i + 1] - places[i], wrapped(yaws[i + 1] - yaws[i])
        a, facing_a = places[i], cmath.rect(1.0, yaws[i])
        clear_before = i > 0 and not result[i - 1]
        result[i] = not clear_before and encloses_obstacle(cost, body, a, facing_a)

        # Halve the stride where it cannot tell, and double it again where it can.
        done, stride = 0.0, 1.0
        while done < 1 and not result[i]:
            stride = min(stride, 1 - done)
            b = places[i] + step * (done + stride)
            facing_b = cmath.rect(1.0, yaws[i] + turn * (done + stride))
            doubt = bow(body, length_of(step) * stride, turn * stride)
            if not outline_hits(cost, body, a, facing_a, b, facing_b, by + doubt):
                a, facing_a, done, stride = b, facing_b, done + stride, 2 * stride
            elif doubt > PRECISION / 2:
                stride /= 2
            else:
                result[i] = True
    return result
