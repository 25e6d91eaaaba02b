"""Exact distances from points and segments to the squares of obstacle cells. Units are cells."""

import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import squared_distance_to_box
from astar_planner.maps.grid import Point
from astar_planner.maps.inflation import LETHAL, ROUNDING, Costs

# A point at exactly the radius comes back from metres, at a UTM origin, up to this much nearer.
RADIUS_SLACK = 1e-7
STRETCH = 8  # segments that one look at their surroundings can pass together


def needed_for(radius: float) -> float:
    """The least `clearance` that counts as keeping `radius`."""
    return max(radius - RADIUS_SLACK, ROUNDING)


def keeps_clearance(cost: Costs, a: Point, b: Point, radius: float) -> bool:
    """Whether the segment keeps `radius` from every obstacle, and touches none."""
    needed = needed_for(radius)
    return clearance(cost, *a, *b, needed) >= needed


@kernel
def clearance(cost: Costs, ax: float, ay: float, bx: float, by: float, reach: float) -> float:
    """The distance from the segment to the nearest obstacle, or `reach` if that is less."""
    height, width = cost.shape
    least = reach
    for row in range(max(int(min(ay, by) - reach), 0), min(int(max(ay, by) + reach) + 1, height)):
        enter, leave = _between(ay, by, row - reach, row + 1 + reach)
        x0, x1 = ax + enter * (bx - ax), ax + leave * (bx - ax)
        first, end = max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, width)
        gap_y = max(row - max(ay, by), min(ay, by) - row - 1, 0.0)
        for column in range(first, end):
            if cost[row, column] < LETHAL:
                continue
            gap_x = max(column - max(ax, bx), min(ax, bx) - column - 1, 0.0)
            if gap_x**2 + gap_y**2 < least**2:  # the box around the segment is no further away
                a, b = complex(ax - column, ay - row), complex(bx - column, by - row)
                least = min(least, math.sqrt(squared_distance_to_box(a, b, 1 + 1j)))
    return least


@kernel
def clear_segments(cost: Costs, points: Points, needed: float) -> NDArray[np.bool_]:
    """Whether each segment of a path on the map keeps `needed` from every obstacle."""
    clear = np.ones(len(points) - 1, np.bool_)
    for first in range(0, len(clear), STRETCH):
        end = min(first + STRETCH, len(clear))
        if _may_be_near(cost, points[first : end + 1], needed):
            for i in range(first, end):
                ax, ay, bx, by = points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1]
                clear[i] = clearance(cost, ax, ay, bx, by, needed) >= needed
    return clear


@helper
def _may_be_near(cost: Costs, points: Points, reach: float) -> bool:
    """False if the box around some points, grown by `reach`, is small and holds no obstacle."""
    left, right, low, high = math.inf, 0.0, math.inf, 0.0
    for i in range(len(points)):
        left, right = min(left, points[i, 0]), max(right, points[i, 0])
        low, high = min(low, points[i, 1]), max(high, points[i, 1])
    if min(right - left, high - low) > 4 * STRETCH:
        return True
    for row in range(max(int(low - reach), 0), min(int(high + reach) + 1, len(cost))):
        cells, highest = cost[row, max(int(left - reach), 0) : int(right + reach) + 1], np.uint8(0)
        for column in range(len(cells)):
            highest = max(highest, cells[column])
        if highest >= LETHAL:
            return True
    return False


@helper
def _between(start: float, end: float, low: float, high: float) -> tuple[float, float]:
    """The stretch of 0 to 1 over which a moving coordinate is within bounds; reversed if none."""
    if start == end:
        return (0.0, 1.0) if low <= start <= high else (1.0, 0.0)
    at_low, at_high = (low - start) / (end - start), (high - start) / (end - start)
    return max(min(at_low, at_high), 0.0), min(max(at_low, at_high), 1.0)
