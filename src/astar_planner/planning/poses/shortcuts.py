"""Smooth a chain of arcs, and turn it into poses. Units are cells.

Stretches of several lengths are each replaced by a curve between their ends, if that is clear and
cheaper. Bending now has a price, so curves come out as wide as the room allows. That price must not
talk a car out of turning round, so no curve reverses much further than the stretch did.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, kernel, lean_kernel, signed
from astar_planner.planning.poses.arcs import (
    FREE,
    Arcs,
    GridPose,
    Steering,
    connect,
    direction_of,
    effort,
    scaled,
    workspace,
)
from astar_planner.planning.poses.clearance import (
    LONGEST_STEP,
    WIDEST_TURN,
    RobotMap,
    chord,
    drive,
    room_at,
)
from astar_planner.planning.poses.collision import Yaws

PIECE = np.dtype([("place", "c16"), *((name, "f8") for name in ("yaw", "length", "turn", "cost"))])
SPANS = (3.0, 6.0, 12.0, 30.0, 8.0, 4.0, 2.0)  # robot sizes that a stretch covers, pass by pass
STRAIGHT = 0.01  # radians; a stretch that turns less is left alone


class ArcChain(NamedTuple):
    """Arcs from a pose."""

    place: complex
    yaw: float
    arcs: Arcs


def smoothed(
    scene: RobotMap, steering: Steering, chain: ArcChain, first: GridPose, last: GridPose
) -> ArcChain:
    """`first` and `last` give the directions beyond the ends, and a FREE yaw if an end may turn."""
    steering = steering._replace(per_bend=steering.size**2)
    curves = workspace()
    room = 4 * len(chain.arcs) + int(8 * np.abs(chain.arcs[:, 0]).sum() / steering.size) + 64
    old, new = np.empty(room, PIECE), np.empty(room, PIECE)
    old[0] = chain.place, chain.yaw, 0, 0, 0
    count = _append(scene, steering, old, 0, chain.arcs.ravel())
    for span in SPANS:
        if count:
            reach = span * steering.size
            count = _shorten(scene, steering, old, count, new, reach, first, last, curves)
            old, new = new, old
    arcs = np.column_stack([old["length"][:count], old["turn"][:count]])
    return ArcChain(complex(old["place"][0]), float(old["yaw"][0]), arcs)


@lean_kernel
def _append(
    scene: RobotMap, steering: Steering, pieces: NDArray[Any], count: int, arcs: NDArray[np.float64]
) -> int:
    """Add clear arcs, given flat, in short pieces. `pieces[count]` holds the pose at the end."""
    room = room_at(scene, pieces[count].place, cmath.rect(1.0, pieces[count].yaw))
    for index in range(0, len(arcs), 2):
        if not arcs[index] and not arcs[index + 1]:
            continue
        parts = max(math.ceil(abs(arcs[index]) / steering.size), 1)
        length, turn = arcs[index] / parts, arcs[index + 1] / parts
        for _ in range(parts):
            piece, following = pieces[count], pieces[count + 1]
            floor, room = drive(scene, piece.place, piece.yaw, room, length, turn, math.inf)
            piece.length, piece.turn = length, turn
            # Cut into other steps, an arc that only just clears may look blocked: it only costs.
            piece.cost = scaled(min(floor, (abs(length) + 1) * (1 + 4 * scene.multiplier)), length)
            piece.cost += effort(steering, length, turn, direction_of(length))
            following.place = piece.place + chord(length, turn) * cmath.rect(1.0, piece.yaw)
            following.yaw, count = piece.yaw + turn, count + 1
    return count


@helper
def _at_end(pose: GridPose, end: GridPose) -> GridPose:
    return GridPose(pose.place, FREE if end.yaw == FREE else pose.yaw, end.direction)


@lean_kernel
def _shorten(
    scene: RobotMap,
    steering: Steering,
    old: NDArray[Any],
    total: int,
    new: NDArray[Any],
    span: float,
    start: GridPose,
    end: GridPose,
    curves: Arcs,
) -> int:
    """One pass from `old` into `new`, over stretches that overlap by half. Returns the count."""
    count = taken = first = signed(0)
    while taken < total:
        covered = 0.0
        while taken < total and covered < (span / 2 if count else span):
            new[count] = old[taken]
            covered += abs(old[taken].length)
            count, taken = count + 1, taken + 1
        new[count] = old[taken]

        # The stretch is new[first:count].
        a = GridPose(new[first].place, new[first].yaw, direction_of(new[max(first - 1, 0)].length))
        b = GridPose(new[count].place, new[count].yaw, direction_of(old[taken].length))
        a, b = a if first else _at_end(a, start), b if taken < total else _at_end(b, end)
        cost, turning, reversing, direction = 0.0, 0.0, 0.0, a.direction
        for index in range(first, count):
            cost, turning = cost + new[index].cost, turning + abs(new[index].turn)
            reversing -= min(new[index].length, 0.0)
            following = direction_of(new[index].length)
            cost += steering.per_start * (following and following != direction)
            direction = following
        cost -= steering.per_start * (direction and direction == b.direction)
        if turning > STRAIGHT:
            _, row = connect(scene, steering, a, b, cost - 0.01, curves)
            length = abs(curves[row, 0]) + abs(curves[row, 2]) + abs(curves[row, 4])
            backward = (length - curves[row, 0] - curves[row, 2] - curves[row, 4]) / 2
            fits = first + length / steering.size + 4 + total - taken < len(new)
            if row >= 0 and fits and backward <= reversing + steering.size:
                new[first].yaw = curves[row, 6]
                count = _append(scene, steering, new, first, curves[row, :6])

        first, covered = count, 0.0
        while first and covered < span / 2:
            first -= 1
            covered += abs(new[first].length)
    return count


@kernel
def poses_of(place: complex, yaw: float, arcs: Arcs) -> tuple[ComplexPoints, Yaws]:
    """Poses along the arcs, about a cell apart, and closer in a tight turn."""
    steps = np.empty(len(arcs), np.int64)
    total = 1
    for i in range(len(arcs)):
        length, turn = abs(arcs[i, 0]), abs(arcs[i, 1])
        steps[i] = max(round(length), math.ceil(max(length / LONGEST_STEP, turn / WIDEST_TURN)))
        total += steps[i]
    places, yaws = np.empty(total, np.complex128), np.empty(total)
    places[0], yaws[0], count = place, yaw, 1
    for i in range(len(arcs)):
        length, turn = arcs[i, 0] / steps[i], arcs[i, 1] / steps[i]
        step, rotation = chord(length, turn) * cmath.rect(1.0, yaw), cmath.rect(1.0, turn)
        for _ in range(steps[i]):
            place, yaw, step = place + step, yaw + turn, step * rotation
            places[count], yaws[count], count = place, yaw, count + 1
    return places, yaws
