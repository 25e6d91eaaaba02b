"""How much room the robot has, and what it costs to drive an arc. Units are cells.

A table of distances to the nearest obstacle clears most arcs at a glance. Only those that pass
within a cell or two of one get the exact check.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, signed, subroutine
from astar_planner.maps.inflation import INSCRIBED, LETHAL, MAX_COST, Costs
from astar_planner.planning.poses.collision import Outline, bow, outline_hits

# Between poses the robot cuts the arc's chord, which is up to 1.25 * 0.1 / 8 away.
LONGEST_STEP, WIDEST_TURN, SPARE = 1.25, 0.1, 0.02
# The table holds for a cell's centre, and the outline is sampled a cell apart.
TABLE_ERROR = math.sqrt(0.5) + 0.5 + SPARE
FENCED = 1e9
CROWDING = 2.0  # the cost of touching distance, against that of the costliest cell


class RobotMap(NamedTuple):
    """A robot on a costmap."""

    cost: Costs
    nearness: Costs  # MAX_COST less the distance to an obstacle, in steps of `nearness_unit`
    nearness_unit: float
    multiplier: float
    body: Outline
    rim: ComplexPoints  # points around the outline, at most a cell apart
    core: complex  # the centre of the body's largest circle; it pays the cells' costs
    core_radius: float
    around_core: float  # the radius of the padded body about that point
    comfort: float  # less room than this around the body costs extra
    stride: float  # how far the body moves between two looks at the table


@helper
def cell_at(cells: NDArray[Any], place: complex) -> tuple[Any, Any]:
    """Row and column of the nearest cell on the map."""
    row = min(max(int(place.imag), 0), cells.shape[0] - 1)
    return np.uint64(row), np.uint64(min(max(int(place.real), 0), cells.shape[1] - 1))


@helper
def _from_edge(cells: Costs, place: complex) -> float:
    return min(place.real, cells.shape[1] - place.real, place.imag, cells.shape[0] - place.imag)


@helper
def _distance_by(scene: RobotMap, nearness: int, edge: float) -> float:
    """Roughly how far the nearest obstacle is; negative only inside one."""
    if nearness >= LETHAL:
        return -1.0 if edge >= 0 else 0.0
    distance = (MAX_COST - signed(nearness)) * scene.nearness_unit
    return float(min(distance, edge) if scene.body.stays_on_map else distance)


@helper
def _distance(scene: RobotMap, place: complex) -> float:
    nearness = scene.nearness[cell_at(scene.nearness, place)]
    return _distance_by(scene, nearness, _from_edge(scene.cost, place))


@subroutine
def room_at(scene: RobotMap, place: complex, facing: complex) -> float:
    """The room around the padded body: at most TABLE_ERROR too much; -inf if it surely has none."""
    enough = max(scene.comfort, scene.stride + TABLE_ERROR)
    room = _distance(scene, place + scene.core * facing) - scene.around_core
    if room >= enough:
        return room
    # Looking at every point is quicker than skipping some, as no look then waits for another.
    nearness, edge = np.uint8(0), math.inf
    for index in range(len(scene.rim)):
        point = place + scene.rim[index] * facing
        nearness = max(nearness, scene.nearness[cell_at(scene.nearness, point)])
    for index in range(len(scene.body.corners)):
        edge = min(edge, _from_edge(scene.cost, place + scene.body.corners[index] * facing))
    distance = _distance_by(scene, int(nearness), edge)
    return min(distance - scene.body.padding, 2 * enough) if distance >= 0 else -math.inf


@helper
def weight_at(scene: RobotMap, place: complex, facing: complex) -> float:
    """The cost of a cell's length of travel, as the grid search counts it."""
    core = place + scene.core * facing
    cost = scene.cost[cell_at(scene.cost, core)]
    # Beside an obstacle the outline decides. Elsewhere such a cell is behind a fence.
    if cost >= INSCRIBED and _distance(scene, core) > scene.core_radius + 1:
        return FENCED
    return 1 + min(cost, MAX_COST) * scene.multiplier * (1 / MAX_COST)


@helper
def chord(length: float, turn: float) -> complex:
    """Where an arc from the origin along the x axis ends. A negative length reverses."""
    half = cmath.rect(1.0, turn / 2)
    return half * (length * half.imag / (turn / 2) if turn else length)


@subroutine
def _arc_hits(scene: RobotMap, place: complex, facing: complex, length: float, turn: float) -> bool:
    steps = max(math.ceil(abs(turn) / WIDEST_TURN), 1)
    length, turn = length / steps, turn / steps
    step, rotation = chord(length, turn), cmath.rect(1.0, turn)
    by = scene.body.padding + SPARE + bow(scene.body, abs(length), turn) + abs(length * turn) / 8
    for _ in range(steps):
        onward, turned = place + step * facing, facing * rotation
        if outline_hits(scene.cost, scene.body, place, facing, onward, turned, by):
            return True
        place, facing = onward, turned
    return False


@subroutine
def drive(
    scene: RobotMap,
    place: complex,
    yaw: float,
    room: float,
    length: float,
    turn: float,
    limit: float,
) -> tuple[float, float]:
    """The cost of an arc from a clear pose with that `room`, and the room at its end.

    The cost is infinite if the body touches an obstacle, or if it would pass `limit`.
    """
    travel = abs(length) + abs(turn) * scene.body.reach  # of the fastest corner
    steps = max(math.ceil(travel / scene.stride), math.ceil(abs(turn)), 1)
    length, turn, travel = length / steps, turn / steps, travel / steps
    step, rotation, facing = chord(length, turn), cmath.rect(1.0, turn), cmath.rect(1.0, yaw)
    cost, weight = 0.0, weight_at(scene, place, facing)
    for _ in range(steps):
        onward, turned = place + step * facing, facing * rotation
        next_room, next_weight = room_at(scene, onward, turned), weight_at(scene, onward, turned)
        crowding = max(1 - (room + next_room) / (2 * scene.comfort), 0.0)
        cost += abs(length) * (weight + next_weight) / 2
        cost += travel * CROWDING * scene.multiplier * crowding * crowding
        if not cost <= limit or next_room == -math.inf or next_weight == FENCED:
            return math.inf, 0.0
        if _from_edge(scene.cost, onward) < abs(length * turn) / 4:
            return math.inf, 0.0
        if room + next_room <= travel + 2 * TABLE_ERROR and _arc_hits(
            scene, place, facing, length, turn
        ):
            return math.inf, 0.0
        place, facing, room, weight = onward, turned, next_room, next_weight
    return cost, room
