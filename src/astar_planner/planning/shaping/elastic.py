"""Bend a path as a stiff wire under tension would lie on the floor. Units are cells.

The wire's energy is its travel cost plus the square of its curvature. Stations along it move
sideways, and springs hold each to the cheapest floor beside it. To first order that is a banded
linear system, and a few rounds of it settle the wire. Nothing here promises clearance.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper
from astar_planner.base.kernel_geometry import length_of
from astar_planner.maps.inflation import INSCRIBED, MAX_COST, Costs
from astar_planner.planning.shaping.straightening import LONGEST_STEP, Terrain

Numbers = NDArray[np.float64]
Joints = NDArray[np.int64]  # the indices of the points that stay, the first and last among them

# What a station knows of each side: how far the cheapest floor goes, the spring beyond that, and
# how far the station may go at all.
CHEAP, SPRING, LIMIT = range(3)

PROBE = 3  # cells up a slope of cost that give its spring
BEYOND = 2.0  # cells that a station may go past the last that was looked at
WALL_MARGIN = 1.2  # cells kept from the first blocked sample, where there is room
DAMPING, LIMIT_SPRING, JOINT_SPRING = 1e-4, 6.0, 1e12
SOLVES = 4  # each finds which springs the next one presses
TINY = 1e-9


class Wire(NamedTuple):
    stiffness: float  # the length over which a bend dies away
    thrift: float  # how strongly costly floor pushes the wire off
    leeway: float  # how far it may go up a slope of cost


@helper
def relaxed(
    terrain: Terrain, wire: Wire, path: ComplexPoints, joints: Joints, finest: float, rounds: int
) -> tuple[ComplexPoints, Joints]:
    """The stations, and which of them are the joints. Their spacing halves, down to `finest`."""
    for done in range(rounds):
        spacing = finest * (2 - done / (rounds - 1))
        reach = max(int(spacing), PROBE)
        path, joints = _stations(path, joints, spacing)
        leeway = np.full(len(path), wire.leeway)
        near = int(wire.stiffness / spacing) + 1
        for joint in joints[1:-1]:  # one may lie up a slope, and its curve with it
            leeway[max(joint - near, 0) : joint + near + 1] = math.inf
        across, room, tension = _survey(terrain, wire, path, leeway, reach)
        bands, forces = _energy(wire, path, across, tension)
        for joint in joints:
            bands[joint, 0], across[joint] = JOINT_SPRING, 0
        shifts = _balance(bands, forces, room, spacing)
        for i in range(len(path)):
            # The test also fails for NaN, so a wire with no answer cannot grow without bound.
            path[i] += across[i] * (shifts[i] if abs(shifts[i]) < 4 * reach else 0.0)
    return path, joints


@helper
def _stations(path: ComplexPoints, joints: Joints, spacing: float) -> tuple[ComplexPoints, Joints]:
    """Even steps along each leg between two joints."""
    along, kept = np.zeros(len(path)), np.zeros(len(joints), np.int64)
    for i in range(1, len(path)):
        along[i] = along[i - 1] + length_of(path[i] - path[i - 1])
    for leg in range(1, len(joints)):
        length = along[joints[leg]] - along[joints[leg - 1]]
        kept[leg] = kept[leg - 1] + max(round(length / spacing), 2)
    stations = np.empty(kept[-1] + 1, np.complex128)
    stations[0] = path[0]
    for leg in range(1, len(joints)):
        i, steps = joints[leg - 1], kept[leg] - kept[leg - 1]
        first, stride = along[i], (along[joints[leg]] - along[i]) / steps
        for step in range(1, steps):
            while along[i + 1] < first + step * stride:
                i += 1
            share = (first + step * stride - along[i]) / (along[i + 1] - along[i])
            stations[kept[leg - 1] + step] = path[i] + share * (path[i + 1] - path[i])
        stations[kept[leg]] = path[joints[leg]]
    return stations, kept


@helper
def _cost_at(cost: Costs, point: complex) -> int:
    row, column = np.uint64(int(point.imag + 1) - 1), np.uint64(int(point.real + 1) - 1)
    on_map = row < np.uint64(cost.shape[0]) and column < np.uint64(cost.shape[1])
    return int(cost[row, column]) if on_map else INSCRIBED


@helper
def _look(
    cost: Costs, point: complex, way: complex, reach: int
) -> tuple[int, int, int, float, float]:
    """Go downhill from a point, and a little way up the first rise.

    Returns the lowest cost, the first and last step that have it, the rise over the square of
    its length, and how far a station may go.
    """
    lowest = _cost_at(cost, point)
    step, first, last, rise, run = 0, 0, 0, 0, 1
    while step < min(reach, last + PROBE):
        step, point = step + 1, point + way
        here = _cost_at(cost, point)
        if here >= INSCRIBED and (lowest < INSCRIBED or step == PROBE):
            return lowest, first, last, rise / run**2, step - WALL_MARGIN
        if last == step - 1 and here <= lowest:
            first = step if here < lowest else first
            lowest, last = here, step
        else:
            rise, run = max(here - lowest, 0), step - last
    return lowest, first, last, rise / run**2, step + BEYOND


@helper
def _survey(
    terrain: Terrain, wire: Wire, path: ComplexPoints, leeway: Numbers, reach: int
) -> tuple[ComplexPoints, Numbers, Numbers]:
    """Each station's way to its left, its room to the right and left, and its rate of travel."""
    cost, count, rate = terrain.cost, len(path), terrain.multiplier / MAX_COST
    across, room, tension = np.empty(count, np.complex128), np.empty((count, 2, 3)), np.empty(count)
    for i in range(count):
        chord = path[min(i + 2, count - 1)] - path[max(i - 2, 0)]
        across[i] = complex(-chord.imag, chord.real) * (1 / (length_of(chord) + TINY))
        own = _cost_at(cost, path[i])
        tension[i] = 1 + rate * own
        looks = _look(cost, path[i], -across[i], reach), _look(cost, path[i], across[i], reach)
        for side in range(2):
            lowest, _, cheap, steepness, limit = looks[side]
            lowest_opposite, opposite, _, _, _ = looks[1 - side]
            if lowest_opposite < lowest:  # the station is on this side's slope
                cheap = -opposite
                if opposite >= PROBE or not steepness:
                    steepness = (own - lowest_opposite) / opposite**2
                if own >= INSCRIBED:
                    limit = -WALL_MARGIN
            if rate * steepness:
                limit = min(limit, max(cheap + leeway[i], 0.0))
            room[i, side, CHEAP], room[i, side, LIMIT] = cheap - 0.5, limit
            room[i, side, SPRING] = wire.thrift * rate * steepness
        for kind in (CHEAP, LIMIT):  # in a narrow place, both sides aim for its middle
            overlap = min(room[i, 0, kind] + room[i, 1, kind], 0) / 2
            room[i, 0, kind] -= overlap
            room[i, 1, kind] -= overlap
    return across, room, tension


@helper
def _energy(
    wire: Wire, path: ComplexPoints, across: ComplexPoints, tension: Numbers
) -> tuple[Numbers, Numbers]:
    """The wire's own energy as a quadratic in the shifts: three bands of a matrix, and forces."""
    bands, forces = np.zeros((len(path), 3)), np.zeros(len(path))
    last_heading, last_length, last_tail, last_head = 0j, 0.0, 0.0, 0.0
    for i in range(len(path) - 1):
        length = length_of(path[i + 1] - path[i]) + TINY
        heading = (path[i + 1] - path[i]) * (1 / length)
        # A shift of either end, seen along the segment: it stretches the segment, and turns it.
        at_tail, at_head = across[i] * heading.conjugate(), across[i + 1] * heading.conjugate()
        tail, head = -at_tail.imag / length, at_head.imag / length
        pull = (tension[i] + tension[i + 1]) / 2
        _add_square(bands, forces, i, (tail, head, 0.0), 0.0, pull * length)
        forces[i] += pull * at_tail.real
        forces[i + 1] -= pull * at_head.real
        if i:
            side = (heading * last_heading.conjugate()).imag
            turn = math.copysign(length_of(heading - last_heading), side)
            per_span = 2 / (length + last_length)
            weight = wire.stiffness**2 * per_span
            _add_square(bands, forces, i - 1, (-last_tail, tail - last_head, head), turn, weight)
            # Swinging out makes a curve longer, and so less sharp.
            forces[i] -= turn * min(weight * per_span * turn**2 / 2, 2.0)
        last_heading, last_length, last_tail, last_head = heading, length, tail, head
    return bands, forces


@helper
def _add_square(
    bands: Numbers,
    forces: Numbers,
    i: int,
    by: tuple[float, float, float],
    value: float,
    weight: float,
) -> None:
    """Add half the weighted square of a value, which changes `by` so much with three shifts."""
    for one in range(min(3, len(forces) - i)):
        forces[i + one] -= weight * value * by[one]
        for other in range(one, 3):
            bands[i + one, other - one] += weight * by[one] * by[other]


@helper
def _balance(bands: Numbers, forces: Numbers, room: Numbers, spacing: float) -> Numbers:
    """The shifts at which the wire balances the springs that it presses."""
    count = len(forces)
    shifts, rows, springs = np.zeros(count + 2), np.empty((count, 3)), np.zeros((count, 2))
    for solve in range(SOLVES):
        if not _press(shifts, room, spacing, springs) and solve:
            break
        # Gaussian elimination. These hold what earlier rows add to this row and the next.
        diagonal = near = force = next_diagonal = next_force = 0.0
        for i in range(count):
            diagonal += bands[i, 0] + springs[i, 0]
            force += forces[i] + springs[i, 1]
            near, far, inverse = near + bands[i, 1], bands[i, 2], 1 / diagonal
            rows[i, 0], rows[i, 1], rows[i, 2] = force * inverse, near * inverse, far * inverse
            diagonal, next_diagonal = next_diagonal - near * near * inverse, -far * far * inverse
            force, next_force = next_force - near * rows[i, 0], -far * rows[i, 0]
            near = -far * near * inverse
        shift = last_shift = 0.0
        for i in range(count - 1, -1, -1):
            shift, last_shift = rows[i, 0] - rows[i, 2] * last_shift - rows[i, 1] * shift, shift
            shifts[i] = shift
    return shifts


@helper
def _press(shifts: Numbers, room: Numbers, spacing: float, springs: Numbers) -> bool:
    """Set each station's stiffness and force from the springs it presses. Whether any changed."""
    changed, before = False, -math.inf
    for i in range(len(room)):
        side, ahead = int(shifts[i] > 0), int(shifts[i + 1] > 0)
        past = abs(shifts[i]) - room[i, side, LIMIT]
        after = abs(shifts[i + 1]) - room[min(i + 1, len(room) - 1), ahead, LIMIT]
        # Of a run far past its limits only the worst is held. The others would be pulled out to
        # theirs, and the wire would wave.
        stop = LIMIT_SPRING if (past <= 0.5) | (past >= max(before, after)) else 0.0
        stiffness, force, before = DAMPING, 0.0, past
        for side in range(2):
            sign = 2.0 * side - 1
            cheap, limit = room[i, side, CHEAP], room[i, side, LIMIT]
            soft = room[i, side, SPRING] * (sign * shifts[i] > cheap)
            hard = stop * (sign * shifts[i] > limit)
            stiffness, force = stiffness + soft + hard, force + sign * (soft * cheap + hard * limit)
        changed |= springs[i, 0] != spacing * stiffness
        springs[i, 0], springs[i, 1] = spacing * stiffness, spacing * force
    return changed


@helper
def spline(stations: ComplexPoints) -> ComplexPoints:
    """Points about a cell apart on cubics through three or more stations."""
    count = len(stations)
    lengths, places = np.empty(count - 1), np.zeros(count, np.int64)
    for i in range(count - 1):
        lengths[i] = length_of(stations[i + 1] - stations[i]) + TINY
        places[i + 1] = places[i] + max(round(lengths[i]), math.ceil(lengths[i] / LONGEST_STEP))
    path = np.empty(places[-1] + 1, np.complex128)
    leaving = arriving = 0j
    for i in range(count - 1):
        chord = stations[i + 1] - stations[i]
        if i + 2 < count:  # the tangent of the circle through three stations
            ratio = lengths[i + 1] / lengths[i]
            arriving = chord * ratio + (stations[i + 2] - stations[i + 1]) * (1 / ratio)
            arriving *= 1 / (length_of(arriving) + TINY)
        # How the cubic leaves its chord at each end. At an end of the path it is a parabola.
        out, back = leaving * lengths[i] - chord, chord - arriving * lengths[i]
        out, back = back if i == 0 else out, out if i + 2 == count else back
        stride = 1 / (places[i + 1] - places[i])
        for step in range(places[i + 1] - places[i]):
            t = step * stride
            path[places[i] + step] = stations[i] + t * (chord + (1 - t) * (out + t * (back - out)))
        leaving = arriving
    path[-1] = stations[-1]
    return path
