"""Plane geometry for kernels, a point at a time. Points are complex, as in `geometry.py`."""

import math

from astar_planner.base import geometry
from astar_planner.base.jit import helper

cross, dot, wrapped = helper(geometry.cross), helper(geometry.dot), helper(geometry.wrapped)


@helper
def length_of(step: complex) -> float:
    return math.sqrt(step.real**2 + step.imag**2)  # abs() guards against overflow, slowly


@helper
def distance_to_segment(point: complex, a: complex, b: complex) -> float:
    along = dot(point - a, b - a)
    share = min(along / dot(b - a, b - a), 1.0) if along > 0 else 0.0
    return length_of(point - a - (b - a) * share)


@helper
def squared_distance_to_box(a: complex, b: complex, box: complex) -> float:
    """From a segment to the rectangle that reaches from 0 to `box`.

    Unless they cross, the nearest pair of points has an end of the one or a corner of the other.
    """
    least, length = min(_from_point(a, box), _from_point(b, box)), length_of(b - a)
    if not length:
        return least
    along = (b - a).conjugate() * (1 / length)
    lowest, highest = math.inf, -math.inf
    for corner in (0j, complex(box.real, 0), complex(0, box.imag), box):
        seen = (corner - a) * along
        lowest, highest = min(lowest, seen.imag), max(highest, seen.imag)
        least = min(least, _from_point(seen, complex(length, 0)))
    in_x = min(a.real, b.real) <= box.real and max(a.real, b.real) >= 0
    in_y = min(a.imag, b.imag) <= box.imag and max(a.imag, b.imag) >= 0
    return 0.0 if in_x and in_y and lowest <= 0 <= highest else least


@helper
def _from_point(point: complex, box: complex) -> float:
    across = max(-point.real, point.real - box.real, 0.0)
    along = max(-point.imag, point.imag - box.imag, 0.0)
    return across * across + along * along
