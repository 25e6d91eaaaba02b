"""Wide curves that keep the promises. Units are cells.

The wire of `elastic.py` proposes a path. It is taken if it is clear and cheap enough; otherwise
a softer wire tries.
"""

import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, kernel, subroutine
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.clearance import RADIUS_SLACK, clearance
from astar_planner.planning.shaping.elastic import Joints, Wire, relaxed, spline
from astar_planner.planning.shaping.polygon import chained, polygon
from astar_planner.planning.shaping.straightening import Terrain, round_corners, step_extra

# The stiffness in metres, and the thrift, of each wire that is tried.
WIRES = ((1.1, 1.0), (0.9, 3.0), (0.65, 4.0), (0.4, 5.0), (0.2, 5.0))
LEEWAY = 0.15  # m
SPACING = 0.2  # m between stations in the last round
ROUNDS = 3
LEAST_SPACING = 2.0
# A map beyond these bounds is no floor plan, and is curved as if at them.
CELLS_A_METRE = (5.0, 200.0)
CLOSE_FIT = (1.0, 2)  # the spacing and the rounds that follow the walls of a tight place
PATCH = 4  # points on each side of a fault that are replaced with it
MOST_PATCHES = 32
MOST_FAULTS = 1000  # segments; so many mean a maze, in which no softer wire will fit either


@kernel
def curved(
    terrain: Terrain,
    radius: float,
    resolution: float,
    path: ComplexPoints,
    joints: Joints,
    most_cost: float,
) -> ComplexPoints:
    """Points about a cell apart near the clear polyline `path`, and through its `joints`.

    There are none if no curve is clear and within `most_cost`, its two end segments aside.
    """
    metre = min(max(1 / resolution, CELLS_A_METRE[0]), CELLS_A_METRE[1])
    for stiffness, thrift in WIRES:
        wire, stations, kept = Wire(stiffness * metre, thrift, LEEWAY * metre), path, joints
        for spacing, rounds in ((max(SPACING * metre, LEAST_SPACING), ROUNDS), CLOSE_FIT):
            stations, kept = relaxed(terrain, wire, stations, kept, spacing, rounds)
            curve = spline(stations)
            cost, faults = _inspect(terrain, radius, curve)
            if len(faults) > MOST_FAULTS:
                return path[:0]
            if not len(faults):
                break
        if len(faults):
            # Only the grid's own route fits. Rounded corners would miss any joints between.
            guide = path if len(joints) > 2 else polygon(terrain, radius, path)
            curve = _patched(terrain, curve, faults, guide)
            cost, faults = _inspect(terrain, radius, curve)
            for joint in joints:
                cost += 0.0 if curve[_nearest(curve, path[joint])] == path[joint] else math.inf
        if not len(faults) and cost <= most_cost:
            return curve
    return path[:0]


@helper
def _patched(
    terrain: Terrain, curve: ComplexPoints, faults: NDArray[np.int64], guide: ComplexPoints
) -> ComplexPoints:
    """The curve, with each stretch around its faults replaced by the nearest stretch of `guide`."""
    patched, patches, done, begun = curve[:0], 0, 0, faults[0]
    for index in range(len(faults)):
        following = faults[index + 1] if index + 1 < len(faults) else 2 * len(curve) + 4 * PATCH
        if following - faults[index] <= 2 * PATCH + 1:
            continue
        first, last = max(begun - PATCH, 0), min(faults[index] + 1 + PATCH, len(curve) - 1)
        if patches == MOST_PATCHES or not length_of(curve[last] - curve[first]) < math.inf:
            return curve
        enter = _nearest(guide, curve[first]) + (PATCH - 1) * (first > 0)
        leave = _nearest(guide, curve[last]) - (PATCH - 1) * (last < len(curve) - 1)
        inner = guide[enter : max(leave + 1, 0)]
        corners = chained(curve[first : first + 1], inner, curve[last : last + 1])
        patched = chained(patched, curve[done:first], round_corners(terrain, corners, 0.0)[:-1])
        patches, done, begun = patches + 1, last, following
    return chained(patched, curve[done:], curve[:0])


@subroutine
def _nearest(points: ComplexPoints, point: complex) -> int:
    best, least = 0, math.inf
    for index in range(len(points)):
        distance = length_of(points[index] - point)
        if distance < least:
            best, least = index, distance
    return best


@helper
def _inspect(
    terrain: Terrain, radius: float, path: ComplexPoints
) -> tuple[float, NDArray[np.int64]]:
    """The travel cost of all but the two end segments, and the segments that are not clear."""
    height, width = terrain.cost.shape
    needed = max(radius - RADIUS_SLACK, 1e-3)
    total, faults, count = 0.0, np.empty(len(path), np.int64), 0
    for i in range(len(path) - 1):
        a, b = path[i], path[i + 1]
        inset = min(a.real, b.real, a.imag, b.imag, width - a.real, width - b.real)
        inset = min(inset, height - a.imag, height - b.imag)
        clear = inset >= min(needed, 0.5) and length_of(b - a) > 0  # neither holds for NaN
        if clear:
            extra, safe = step_extra(terrain, a, b)
            total += length_of(b - a) + extra if 0 < i < len(path) - 2 else 0.0
            if not safe:
                room = clearance(terrain.cost, a.real, a.imag, b.real, b.imag, needed)
                clear = min(room, inset) >= needed
        faults[count], count = i, count + (not clear)
    return total, faults[:count]
