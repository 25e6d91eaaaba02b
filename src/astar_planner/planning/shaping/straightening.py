"""Straighten a route and round its corners, without losing clearance or adding cost.

A new segment must stay on safe floor: between four passable centres, or on the edge between
two. Every such point is a robot's radius from every obstacle, so no distance is measured here.
Points are complex numbers, column + row j, in cells.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, kernel, subroutine
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.inflation import INSCRIBED, MAX_COST, ROUNDING, Costs
from astar_planner.planning.grid.moves import LEVEL, OPEN, Bytes

GRAZE = 0.25  # cells of cost near obstacles that a shortcut may add, if it saves as much length
ROUNDING_COST = 1.015  # what a rounded corner may cost, against the sharp one
LONGEST_CUT = 16.0  # cells before and after a corner that its curve may replace
ON_BORDER = 1e-10  # cells; far less than ROUNDING, so that it moves no point off the safe floor
SECOND_SPACING = 3.0  # cells between the places at which the way back may turn
COARSE = 6  # a shortcut may be shorter than it could be by one part in this many
LONGEST_STEP = 1.25  # cells between poses


class Terrain(NamedTuple):
    """What travel costs, off the grid's own moves too."""

    cost: Costs
    moves: Bytes
    multiplier: float


@helper
def _is_safe(cost: Costs, point: complex) -> bool:
    """Whether the one, two or four centres that `point` lies between are passable."""
    height, width = cost.shape
    # The map's edge is not inflated: its outer half cell is as clear as the centres beside it.
    left = max(math.floor(point.real - 0.5 + ROUNDING), 0)
    right = min(math.ceil(point.real - 0.5 - ROUNDING), width - 1)
    low = max(math.floor(point.imag - 0.5 + ROUNDING), 0)
    high = min(math.ceil(point.imag - 0.5 - ROUNDING), height - 1)
    return max(cost[low, left], cost[low, right], cost[high, left], cost[high, right]) < INSCRIBED


@helper
def _across_border(start: float, change: float, size: int) -> int:
    """For a coordinate that stays on a border between cells, the step to the other; else 0."""
    border = math.floor(start + 0.5)
    if abs(change) > ON_BORDER or abs(start - border) > ON_BORDER or not 0 < border < size:
        return 0
    return -1 if start >= border else 1


@subroutine
def _walk(terrain: Terrain, a: complex, b: complex, allowed: float) -> tuple[float, bool]:
    """The cost that a segment has on top of its length, and whether it stays on safe floor.

    A finite `allowed` ends the walk once the segment is unsafe or has more than that.
    """
    cost, moves, multiplier = terrain
    dx, dy = b.real - a.real, b.imag - a.imag
    # A segment along a border could count in the cells on either side, so it pays the higher.
    beside_column = _across_border(a.real, dx, cost.shape[1])
    beside_row = _across_border(a.imag, dy, cost.shape[0])
    dx, dy = 0.0 if beside_column else dx, 0.0 if beside_row else dy
    squared_length = dx * dx + dy * dy
    scale = math.sqrt(squared_length) * multiplier / MAX_COST
    column, row = int(a.real), int(a.imag)
    # How far along the segment, from 0 to 1, it next leaves its column and its row.
    leaves_column = (column + (dx > 0) - a.real) / dx if dx else math.inf
    leaves_row = (row + (dy > 0) - a.imag) / dy if dy else math.inf
    per_column, per_row = abs(1 / dx), abs(1 / dy)
    entered, extra, safe = 0.0, 0.0, True
    while True:
        left = min(leaves_column, leaves_row, 1.0)
        beside = cost[np.uint64(row + beside_row), np.uint64(column + beside_column)]
        higher = max(cost[np.uint64(row), np.uint64(column)], beside)
        extra += (left - entered) * min(higher, MAX_COST) * scale
        if moves[np.uint64(row), np.uint64(column)] < OPEN:
            # The piece crosses up to three quarters of the cell: those of its two ends, and
            # that of its point nearest to the centre.
            foot = ((column + 0.5 - a.real) * dx + (row + 0.5 - a.imag) * dy) / (
                squared_length or 1.0
            )
            for along in (entered, max(entered, min(left, foot)), left):
                safe &= _is_safe(cost, complex(a.real + along * dx, a.imag + along * dy))
            if not safe and allowed < math.inf:
                return extra, False
        if extra > allowed or left > 1 - ROUNDING:
            return extra, safe
        entered = left
        if leaves_column < leaves_row:
            column += 1 if dx > 0 else -1
            leaves_column += per_column
        else:
            row += 1 if dy > 0 else -1
            leaves_row += per_row


@helper
def step_extra(terrain: Terrain, a: complex, b: complex) -> tuple[float, bool]:
    """As `_walk` with no limit. Most steps join neighbours on level floor, and need no walk."""
    column, row, next_column, next_row = int(a.real), int(a.imag), int(b.real), int(b.imag)
    neighbours = abs(next_column - column) <= 1 and abs(next_row - row) <= 1
    if neighbours and terrain.moves[row, column] == terrain.moves[next_row, next_column] == LEVEL:
        return length_of(b - a) * terrain.multiplier * terrain.cost[row, column] / MAX_COST, True
    return _walk(terrain, a, b, math.inf)


@kernel
def measure(terrain: Terrain, path: ComplexPoints) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """For each segment of a path on the map: its travel cost, and whether it is on safe floor."""
    costs, safe = np.empty(len(path) - 1), np.empty(len(path) - 1, np.bool_)
    for i in range(len(costs)):
        extra, safe[i] = step_extra(terrain, path[i], path[i + 1])
        costs[i] = length_of(path[i + 1] - path[i]) + extra
    return costs, safe


@kernel
def straighten(terrain: Terrain, route: ComplexPoints, both_ways: bool) -> ComplexPoints:
    """The corners that are left of `route` when each skips ahead as far as a shortcut can.

    That leaves bends on open floor, past the obstacle that caused them. Seen from the goal, each
    can be skipped, so `both_ways` goes back over the result.
    """
    for back in range(2):
        corners = _skip_ahead(terrain, route)
        if back:
            return _backwards(corners, math.inf)
        if not both_ways or len(corners) <= 2:
            break
        route = _backwards(corners, SECOND_SPACING)
    return corners


@helper
def _backwards(corners: ComplexPoints, spacing: float) -> ComplexPoints:
    """The corners from last to first, with points between them at most `spacing` apart."""
    count = 1
    for i in range(1, len(corners)):
        count += int(length_of(corners[i] - corners[i - 1]) / spacing) + 1
    points = np.empty(count, np.complex128)
    points[count - 1] = corners[0]
    for i in range(1, len(corners)):
        steps = int(length_of(corners[i] - corners[i - 1]) / spacing) + 1
        stride, count = (corners[i - 1] - corners[i]) * (1 / steps), count - steps
        for step in range(steps):
            points[count - 1 + step] = corners[i] + stride * step
    return points


@helper
def _route_extra(terrain: Terrain, a: complex, b: complex) -> float:
    """As `step_extra`. A move between two centres lies half in each cell."""
    column, row, next_column, next_row = int(a.real), int(a.imag), int(b.real), int(b.imag)
    move = complex(next_column - column, next_row - row)
    if a != complex(column + 0.5, row + 0.5) or b != a + move or length_of(move) > 1.5:
        return step_extra(terrain, a, b)[0]
    both = terrain.cost[row, column] + terrain.cost[next_row, next_column]
    return float(length_of(b - a) * both * (terrain.multiplier / (2 * MAX_COST)))


@helper
def _skip_ahead(terrain: Terrain, route: ComplexPoints) -> ComplexPoints:
    lengths, extras = np.zeros(len(route)), np.zeros(len(route))  # from the route's start
    for i in range(1, len(route)):
        lengths[i] = lengths[i - 1] + length_of(route[i] - route[i - 1])
        extras[i] = extras[i - 1] + _route_extra(terrain, route[i - 1], route[i])

    corners = np.empty_like(route)
    corners[0], count = route[0], 1
    anchor, last = 0, len(route) - 1
    while anchor < last:
        # Stride further until a shortcut fails, then bisect. The start tries the very end first.
        good, bad = anchor + 1, last + 1
        target = min(anchor + 8, last) if anchor else last
        while bad - good > (1 if bad > last else 1 + (good - anchor) // COARSE):
            saved = lengths[target] - lengths[anchor] - length_of(route[target] - route[anchor])
            allowed = extras[target] - extras[anchor] + min(saved, GRAZE) + ROUNDING
            extra, safe = _walk(terrain, route[anchor], route[target], allowed)
            if safe and extra <= allowed:
                good = target
            else:
                bad = target
            target = min(3 * good - 2 * anchor + 8, last if bad > last else (good + bad) // 2)
        corners[count], count = route[good], count + 1
        anchor = good
    return corners[:count]


@helper
def _add_line(path: ComplexPoints, count: int, end: complex) -> int:
    """Continue `path[:count]` to `end` in equal steps of about a cell. Returns the new count."""
    start = path[count - 1]
    length = length_of(end - start)
    steps = max(round(length), math.ceil(length / LONGEST_STEP - 1e-6))
    stride = (end - start) * (1 / max(steps, 1))
    for step in range(steps):
        path[count + step] = end - stride * (steps - 1 - step)
    return count + steps


@kernel
def round_corners(terrain: Terrain, corners: ComplexPoints, longest_cut: float) -> ComplexPoints:
    """Points about a cell apart along `corners`, each turn a parabola where one fits."""
    room = 1
    for i in range(1, len(corners)):
        room += int(length_of(corners[i] - corners[i - 1])) + 4
    path, curve = np.empty(room, np.complex128), np.empty(room, np.complex128)
    path[0], count = corners[0], 1
    for i in range(1, len(corners) - 1):
        corner = corners[i]
        back, ahead = path[count - 1] - corner, corners[i + 1] - corner
        back_length, ahead_length = length_of(back), length_of(ahead)
        curve[0], steps = corner, 0
        cut = longest_cut
        while cut >= 1 and not steps:
            # Take up to half of the next leg, and leave no stub of a line on the last.
            before = back_length if back_length < cut + 0.5 else cut
            after = min(cut, ahead_length / 2)
            if min(before, after) < 0.5:
                break
            start, end = (
                corner + back * (before / back_length),
                corner + ahead * (after / ahead_length),
            )
            steps = _fit_curve(terrain, start, corner, end, curve)
            cut = min(cut, max(before, after)) / 2
        count = _add_line(path, count, curve[0] if steps else corner)
        for step in range(steps):
            path[count + step] = curve[step + 1]
        count += steps
    return path[: _add_line(path, count, corners[-1])]


@helper
def _fit_curve(
    terrain: Terrain, start: complex, corner: complex, end: complex, curve: ComplexPoints
) -> int:
    """Fill `curve` with a parabola. Returns its number of steps, or 0 if unsafe or too costly."""
    legs = length_of(corner - start) + length_of(end - corner)
    sharp = (
        legs + _walk(terrain, start, corner, math.inf)[0] + _walk(terrain, corner, end, math.inf)[0]
    )
    allowed = sharp * ROUNDING_COST
    steps = max(round(legs), 2)
    # With this, steps are even where the legs differ and the turn is slight.
    split = length_of(corner - start) / legs
    curve[0] = start
    for step in range(1, steps + 1):
        share = step / steps
        t = share / (split + math.sqrt(split * split + (1 - 2 * split) * share))
        curve[step] = start * (1 - t) ** 2 + corner * (2 * t * (1 - t)) + end * t**2
        extra, safe = _walk(terrain, curve[step - 1], curve[step], allowed)
        allowed -= length_of(curve[step] - curve[step - 1]) + extra
        if not safe or allowed < 0:
            return 0
    return steps
