"""The plainest smooth path: straight lines with rounded corners. Units are cells."""

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.clearance import clearance, needed_for
from astar_planner.maps.inflation import Costs
from astar_planner.planning.shaping.straightening import (
    LONGEST_CUT,
    LONGEST_STEP,
    Terrain,
    round_corners,
)

_needed_for = helper(needed_for)


@helper
def polygon(terrain: Terrain, radius: float, corners: ComplexPoints) -> ComplexPoints:
    """Points about a cell apart along some clear corners."""
    path = round_corners(terrain, corners, LONGEST_CUT)
    return tidy_ends(terrain.cost, radius, path, LONGEST_STEP)


@helper
def tidy_ends(cost: Costs, radius: float, path: ComplexPoints, reach: float) -> ComplexPoints:
    """Let each exact end skip ahead within `reach`: the point beside it often lies behind it.

    Where the path hooks back to a point beyond `reach`, the hook is pulled straight.
    """
    first, last, needed = 0, len(path) - 1, _needed_for(radius)
    for inward in (1, -1):
        while last - first > 1:
            at = first if inward > 0 else last
            end, beside, onward = path[at], path[at + inward], path[at + 2 * inward]
            near = length_of(onward - end) <= reach
            if not near and ((beside - end).conjugate() * (onward - beside)).real >= 0:
                break
            if clearance(cost, end.real, end.imag, onward.real, onward.imag, needed) < needed:
                break
            path[at + inward] = end if near else (end + onward) * 0.5
            if not near:
                break
            first, last = (first + 1, last) if inward > 0 else (first, last - 1)
    return path[first : last + 1]


@helper
def chained(first: ComplexPoints, second: ComplexPoints, third: ComplexPoints) -> ComplexPoints:
    """As `np.concatenate`, which takes numba much longer to compile."""
    path, count = np.empty(len(first) + len(second) + len(third), np.complex128), 0
    for part in (first, second, third):
        for index in range(len(part)):
            path[count + index] = part[index]
        count += len(part)
    return path
