"""Reads a footprint: a simple polygon in the base frame, in metres, with x ahead."""

import ast
import math
from itertools import permutations
from numbers import Real
from typing import Any

Polygon = tuple[tuple[float, float], ...]

MAX_POINTS = 128
MAX_REACH = 100.0  # m from the base
MAX_TEXT = 16_384  # characters
EXAMPLE = "[[0.5, 0.3], [-0.5, 0.3], [-0.5, -0.3], [0.5, -0.3]]"


def checked_footprint(value: Any) -> Polygon:
    """Pairs of numbers, or Nav2's string of them, as a polygon. Empty stays empty."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return ()  # None is how ROS reads `[]` in a parameter file
    points = _pairs(_parsed(value) if isinstance(value, str) else value)
    if not points:
        return ()
    # Many tools repeat the first point at the end.
    distinct = tuple(a for a, b in zip(points, points[1:] + points[:1], strict=True) if a != b)
    if len(distinct) < 3:
        raise ValueError(f"footprint needs at least three points, not {len(set(points))}")
    if len(distinct) > MAX_POINTS:
        raise ValueError(f"footprint has {len(distinct)} points, and the limit is {MAX_POINTS}")
    _check_simple(distinct)
    return distinct


def _parsed(text: str) -> Any:
    if len(text) > MAX_TEXT:
        raise ValueError(f"footprint is {len(text):,} characters long: use {MAX_POINTS} points")
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise _not_pairs(text) from None


def _pairs(value: Any) -> Polygon:
    try:
        pairs = [(x, y) for x, y in value]
    except (TypeError, ValueError):
        raise _not_pairs(value) from None
    for number in (number for pair in pairs for number in pair):
        if isinstance(number, bool) or not isinstance(number, Real) or number != number:
            raise _not_pairs(value)
    if any(max(abs(x), abs(y)) > MAX_REACH for x, y in pairs):
        raise ValueError(f"footprint is too large: its points are metres, up to {MAX_REACH:g}")
    return tuple((float(x), float(y)) for x, y in pairs)


def _not_pairs(value: Any) -> ValueError:
    return ValueError(f"footprint must be pairs of numbers such as {EXAMPLE}, not {value!r:.200}")


def _check_simple(polygon: Polygon) -> None:
    points = [complex(*point) for point in polygon]
    edges = list(zip(points, points[1:] + points[:1], strict=True))

    def along(edge: int, point: complex) -> complex:
        """The point in the frame in which that edge runs from 0 to 1."""
        start, end = edges[edge]
        return (point - start) / (end - start)

    def straddles(edge: int, other: int) -> bool:
        return math.prod(along(edge, end).imag for end in edges[other]) < 0

    if all(abs(along(0, point).imag) < 1e-9 for point in points):
        raise ValueError("footprint has no area: its points lie on one line")
    for one, other in permutations(range(len(edges)), 2):
        apart, corner = (other - one) % len(edges), along(one, points[other])
        touches = apart > 1 and abs(corner.imag) < 1e-12 and 0 <= corner.real <= 1
        crosses = 1 < apart < len(edges) - 1 and straddles(one, other) and straddles(other, one)
        if touches or crosses:
            raise ValueError(
                f"footprint crosses itself, at the edges from {list(polygon[one])} and from "
                f"{list(polygon[other])}: list its points in order around the robot"
            )
