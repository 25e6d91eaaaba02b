"""Wide curves that keep the promises. Units are cells.

The wire of `elastic.py` proposes a path. It is taken if it is clear and cheap enough; otherwise
a softer wire tries.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.clearance import RADIUS_SLACK, clearance
from astar_planner.planning.shaping.elastic import Joints, Wire, relaxed, spline
from astar_planner.planning.shaping.straightening import Terrain, round_corners, step_extra

# The stiffness in metres, and the thrift, of each wire that is tried.
WIRES = ((1.1, 1.0), (0.9, 3.0), (0.65, 4.0), (0.4, 5.0), (0.2, 5.0))
LEEWAY = 0.15  # m
SPACING = 0.2  # m between stations in the last round
ROUNDS = (2.0, 1.5, 1.0)  # each round's spacing, as a multiple of that
LEAST_SPACING = 2.0
# A map beyond these bounds is no floor plan, and is curved as if at them.
CELLS_A_METRE = (5.0, 200.0)
CLOSE_ROUNDS = np.array([2.0, 1.0])  # spacings that follow the walls of a tight place
PATCH = 4  # points on each side of a fault that are replaced with it
MOST_PATCHES = 32
MOST_FAULTS = 1000  # segments; so many mean a maze, in which no softer wire will fit either


def curved(
    terrain: Terrain,
    radius: float,
    resolution: float,
    path: ComplexPoints,
    joints: Joints,
    most_cost: float,
    guide: Callable[[], ComplexPoints],
) -> ComplexPoints | None:
    """Points about a cell apart near the polyline `path`, and through its `joints`.

    None if no curve is clear and within `most_cost`, its two end segments aside. Where only the
    grid's own route fits, a stretch comes from `guide`: a clear path through the same joints.
    """
    metre = min(max(1 / resolution, CELLS_A_METRE[0]), CELLS_A_METRE[1])
    spacings = np.array([each * max(SPACING * metre, LEAST_SPACING) for each in ROUNDS])
    for stiffness, thrift in WIRES:
        wire = Wire(stiffness * metre, thrift, LEEWAY * metre)
        stations, kept = relaxed(terrain, wire, path, joints, spacings)
        curve = spline(stations)
        cost, faults = _inspect(terrain, radius, curve)
        if len(faults) > MOST_FAULTS:
            return None
        if len(faults):
            curve = spline(relaxed(terrain, wire, stations, kept, CLOSE_ROUNDS)[0])
            cost, faults = _inspect(terrain, radius, curve)
        if len(faults):
            curve = _patched(terrain, curve, faults, guide())
            cost, faults = _inspect(terrain, radius, curve)
            if len(faults) or not np.isin(path[joints], curve).all():
                continue
        if cost <= most_cost:
            return curve
    return None


def _patched(
    terrain: Terrain, curve: ComplexPoints, faults: NDArray[np.int64], guide: ComplexPoints
) -> ComplexPoints:
    """The curve, with each stretch around its faults replaced by the nearest stretch of `guide`."""
    groups = np.split(faults, np.flatnonzero(np.diff(faults) > 2 * PATCH + 1) + 1)
    if len(groups) > MOST_PATCHES or not np.isfinite(curve).all():
        return curve
    pieces: list[ComplexPoints] = []
    done = 0
    for group in groups:
        first, last = max(group[0] - PATCH, 0), min(group[-1] + 1 + PATCH, len(curve) - 1)
        enter, leave = (np.abs(guide - curve[end]).argmin() for end in (first, last))
        skip = PATCH - 1
        inner = guide[enter + skip * (first > 0) : leave + 1 - skip * (last < len(curve) - 1)]
        corners = np.concatenate([curve[first : first + 1], inner, curve[last : last + 1]])
        pieces += curve[done:first], round_corners(terrain, corners, 0.0)[:-1]
        done = last
    return np.concatenate([*pieces, curve[done:]])


@kernel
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
