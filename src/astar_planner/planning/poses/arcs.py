"""The cheapest clear curve of up to three arcs between two poses. Units are cells.

An arc is a length and a turn: a line has no turn, a turn on the spot has no length, and a
negative length reverses. The candidates are Dubins' curves, with each arc driven either way if
the robot may reverse; one arc between two lines; and the pair of arcs that spreads the turning
over the whole distance.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, lean_kernel, signed, subroutine
from astar_planner.base.kernel_geometry import length_of, wrapped
from astar_planner.maps.grid import Point
from astar_planner.planning.poses.clearance import RobotMap, chord, drive, room_at
from astar_planner.planning.poses.collision import encloses_obstacle

Arcs = NDArray[np.float64]  # (N, 2) length and turn

NOTHING = 1e-9  # a length or a turn that is only rounding
SHORTEST_ARC = 0.02  # the direction of a shorter step would be lost in rounding
TRIES = 3  # of the candidates that look cheapest, how many are driven
REVERSING = 2.5  # times the cost of the same way forward; robots reverse slowly, and often blind
FREE = math.inf  # the yaw of an end that may face any way


class Steering(NamedTuple):
    """How the robot may move, and what that costs on top of the floor."""

    radius: float  # the tightest; 0 turns on the spot
    reverses: bool
    size: float  # the larger of that radius and the body; the costs below are in proportion
    per_turn: float  # for each radian while driving
    per_spot_turn: float
    per_bend: float  # for each radian, times the curvature
    per_start: float  # each time the robot sets off, or changes direction


class GridPose(NamedTuple):
    """An end of a path or of a curve."""

    place: complex
    yaw: float  # or FREE
    direction: int = 0  # in which the robot drives beyond it: 1 forward, -1 backward, 0 it stops

    @property
    def point(self) -> Point:
        return self.place.real, self.place.imag


@helper
def direction_of(length: float) -> int:
    return int(length > 0) - int(length < 0)


@helper
def effort(steering: Steering, length: float, turn: float, direction_before: int) -> float:
    """What an arc costs whatever the floor, beyond its length."""
    if not length:
        return abs(turn) * steering.per_spot_turn
    cost = abs(turn) * (steering.per_turn + steering.per_bend * abs(turn / length))
    return cost + steering.per_start if direction_of(length) != direction_before else cost


@helper
def _turn(steering: Steering, angle: float, radius: float, direction: int) -> float:
    """The cheaper way round a left (radius > 0) or right circle, next to a line driven that way."""
    short = wrapped(angle)
    if abs(short) < NOTHING:
        return 0.0
    if short * radius * direction >= 0:
        return short
    detour = (math.tau - 2 * abs(short)) * abs(radius)
    if steering.reverses and detour > steering.per_start + abs(short * radius) * (REVERSING - 1):
        return short
    return short - math.copysign(math.tau, short)


@helper
def _offer(curves: Arcs, count: int, arcs: tuple[float, float, float, float, float, float]) -> int:
    for index in range(6):
        curves[count, index] = arcs[index] if abs(arcs[index]) > NOTHING else 0.0
    return count + 1


@subroutine
def _with_line(
    steering: Steering,
    a: GridPose,
    b: GridPose,
    first: float,
    last: float,
    curves: Arcs,
    count: int,
) -> int:
    """Add the curves of an arc, a line and an arc, with these radii."""
    first, last = 0.0 if a.yaw == FREE else first, 0.0 if b.yaw == FREE else last
    left_a = cmath.rect(1.0, a.yaw) * 1j if first else 0j
    left_b = cmath.rect(1.0, b.yaw) * 1j if last else 0j
    for side in range(4):
        if (side & 1 and not first) or (side & 2 and not last):
            continue
        radius_a, radius_b = -first if side & 1 else first, -last if side & 2 else last
        between = b.place + left_b * radius_b - a.place - left_a * radius_a
        squared = between.real**2 + between.imag**2 - (radius_b - radius_a) ** 2
        if squared < -NOTHING:
            continue
        for direction in range(1, -2 if steering.reverses else 0, -2):
            line = direction * math.sqrt(max(squared, 0.0))
            yaw = cmath.phase(between * complex(line, radius_a - radius_b))
            if length_of(between) < NOTHING:  # one circle holds both poses
                yaw = a.yaw if a.yaw != FREE else b.yaw if b.yaw != FREE else 0.0
            out = 0.0 if a.yaw == FREE else _turn(steering, yaw - a.yaw, radius_a, direction)
            home = 0.0 if b.yaw == FREE else _turn(steering, b.yaw - yaw, radius_b, direction)
            curves[count, 6] = yaw - out
            count = _offer(curves, count, (out * radius_a, out, line, 0.0, home * radius_b, home))
    return count


@subroutine
def _three_turns(steering: Steering, a: GridPose, b: GridPose, curves: Arcs, count: int) -> int:
    """Add the curves of three tightest arcs, such as a three-point turn."""
    for radius in (steering.radius, -steering.radius):
        centre_a = a.place + cmath.rect(radius, a.yaw) * 1j
        between = b.place + cmath.rect(radius, b.yaw) * 1j - centre_a
        if length_of(between) >= 4 * steering.radius:
            continue
        spread = math.acos(length_of(between) / (4 * steering.radius))
        for angle in (spread, -spread):
            quarter = math.copysign(math.pi / 2, radius)
            first_joint = cmath.phase(between) + angle + quarter
            last_joint = cmath.phase(between) - angle - quarter
            one, two, three = first_joint - a.yaw, last_joint - first_joint, b.yaw - last_joint
            if steering.reverses:
                one, two, three = wrapped(one), wrapped(two), wrapped(three)
            else:
                one, three = _turn(steering, one, radius, 1), _turn(steering, three, radius, 1)
                two = _turn(steering, two, -radius, 1)
            curves[count, 6] = a.yaw
            arcs = one * radius, one, -two * radius, two, three * radius, three
            count = _offer(curves, count, arcs)
    return count


@subroutine
def _one_turn(
    steering: Steering, a: GridPose, b: GridPose, radius: float, curves: Arcs, count: int
) -> int:
    """Add the curves of a line, an arc and a line, such as passing a bay to back into it."""
    turn, across = wrapped(b.yaw - a.yaw), (b.place - a.place) * cmath.rect(1.0, -a.yaw)
    if abs(math.sin(turn)) < 0.1:
        return count
    for direction in range(1, -2 if steering.reverses else 0, -2):
        arc = direction * radius * abs(turn)
        rest = across - chord(arc, turn)
        last = rest.imag / math.sin(turn)
        first = rest.real - last * math.cos(turn)
        if steering.reverses or min(first, last) >= 0:
            curves[count, 6] = a.yaw
            count = _offer(curves, count, (first, 0.0, arc, turn, last, 0.0))
    return count


@subroutine
def _two_arcs(steering: Steering, a: GridPose, b: GridPose, curves: Arcs, count: int) -> int:
    """Add the two arcs with equal chords that join the poses, if they are not too tight."""
    across = b.place - a.place
    backward = steering.reverses and (across * cmath.rect(1.0, -a.yaw)).real < 0
    bearing = cmath.phase(-across if backward else across)
    leaves, arrives = wrapped(a.yaw - bearing), wrapped(b.yaw - bearing)
    if max(abs(leaves), abs(arrives)) > 2 or length_of(across) < 1:
        return count
    joint = (leaves - arrives) / 4
    span = length_of(across) / (-2 if backward else 2) / math.cos(joint)
    one, two = 2 * (joint - leaves), 2 * (arrives + joint)
    first, last = span / length_of(chord(1.0, one)), span / length_of(chord(1.0, two))
    if abs(one) * steering.radius > abs(first) or abs(two) * steering.radius > abs(last):
        return count
    curves[count, 6] = a.yaw
    return _offer(curves, count, (first, one, last, two, 0.0, 0.0))


@subroutine
def _price(steering: Steering, curve: Arcs, a: GridPose, b: GridPose) -> float:
    """A curve's effort. The path beyond `b` is taken to have paid for setting off."""
    cost, direction = 0.0, a.direction
    for index in range(0, 6, 2):
        length, turn = curve[index], curve[index + 1]
        if length or turn:
            if abs(length) < SHORTEST_ARC and (length or steering.radius):
                return math.inf
            cost, direction = cost + effort(steering, length, turn, direction), direction_of(length)
    return cost - steering.per_start if direction and direction == b.direction else cost


@helper
def scaled(cost: float, length: float) -> float:
    return cost * REVERSING if length < 0 else cost


def workspace() -> Arcs:
    """Room for the candidates of `connect`: three arcs, the first yaw, effort and least cost."""
    return np.empty((40, 9))


@lean_kernel
def connect(
    scene: RobotMap, steering: Steering, a: GridPose, b: GridPose, limit: float, curves: Arcs
) -> tuple[float, int]:
    """The cost of the best clear curve under `limit` and its row in `curves`, or -1 for none."""
    wide = max(min(2 * steering.size, length_of(b.place - a.place) / 3), steering.size)
    count = _with_line(steering, a, b, steering.radius, steering.radius, curves, signed(0))
    if wide > steering.radius:
        count = _with_line(steering, a, b, wide, wide, curves, count)
    if not steering.radius and not a.direction:
        count = _with_line(steering, a, b, 0.0, wide, curves, count)
    if not steering.radius and not b.direction:
        count = _with_line(steering, a, b, wide, 0.0, curves, count)
    if a.yaw != FREE and b.yaw != FREE:
        count = _two_arcs(steering, a, b, curves, count)
        count = _one_turn(steering, a, b, wide, curves, count)
        count = _one_turn(steering, a, b, steering.radius or wide / 2, curves, count)
        count = _three_turns(steering, a, b, curves, count) if steering.radius else count
    for row in range(count):
        curves[row, 7] = curves[row, 8] = _price(steering, curves[row], a, b)
        for index in range(0, 6, 2):
            curves[row, 8] += scaled(abs(curves[row, index]), curves[row, index])

    for _ in range(TRIES):
        row = 0
        for other in range(count):
            row = other if curves[other, 8] < curves[row, 8] else row
        if not count or curves[row, 8] >= limit:
            break
        place, yaw, cost = a.place, curves[row, 6], curves[row, 7]
        room = room_at(scene, place, cmath.rect(1.0, yaw))
        # An outline that hits nothing is clear all the way if it is clear at one end.
        if a.yaw == b.yaw == FREE and encloses_obstacle(
            scene.cost, scene.body, place, cmath.rect(1.0, yaw)
        ):
            cost = math.inf
        for index in range(0, 6, 2):
            length, turn = curves[row, index], curves[row, index + 1]
            if (length or turn) and cost < limit:
                floor, room = drive(scene, place, yaw, room, length, turn, limit - cost)
                cost += scaled(floor, length)
                place, yaw = place + chord(length, turn) * cmath.rect(1.0, yaw), yaw + turn
        if cost < limit:
            return cost, row
        curves[row, 8] = math.inf
    return math.inf, -1
