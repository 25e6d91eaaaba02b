"""Which returns the errors of the sensor and the pose could put on a mapped wall."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.sensing.marks import WEIGHT, Spans, X, Y
from astar_planner.sensing.view import SURE
from astar_planner.sensing.walls import Flags, Floats, Walls, is_near_a_wall, outward

# The share of its range by which a far return may miss its wall, whatever the pose: a map is
# warped, a depth camera's ranges are coarse, and the heading is fitted only to within this.
SPREAD = 0.04
FITTED_RETURNS = 400  # at most


class Errors(NamedTuple):
    """What is allowed for in one message, in metres and radians."""

    robot: complex  # the place about which a wrong heading turns the returns
    near: float  # within this of the robot, the pose does not matter
    noise: float
    position: float
    smear: float
    turn: float = 0.0  # the error in the heading that the message itself shows


@kernel
def best_turn(walls: Walls, returns: Spans, errors: Errors, most: float) -> float:
    """The least turn about the robot that puts the most far returns on walls.

    A wrong heading turns all returns alike. Allowing each a turn of its own would hide somebody
    who stands in a corridor, whose walls show that the heading is right.
    """
    best, fewest = 0.0, len(returns) + 1
    steps = math.ceil(most / (0.75 * SPREAD))
    for step in range(2 * steps + 1):
        turn = most * outward(step) / max(steps, 1)
        rotation, misses = cmath.rect(1.0, turn), 0
        for index in range(0, len(returns), len(returns) // FITTED_RETURNS + 1):
            ray = complex(returns[index, X], returns[index, Y]) - errors.robot
            if misses >= fewest:
                break
            if length_of(ray) > errors.near:
                misses += not is_near_a_wall(walls, errors.robot + ray * rotation, errors.position)
        if misses < fewest:
            best, fewest = turn, misses
    return best


@kernel
def weights(walls: Walls, returns: Spans, errors: Errors) -> Floats:
    """How much each return says for an obstacle that the map lacks: 0 if it may be a wall."""
    result, on_wall = np.zeros(len(returns)), could_be_walls(walls, returns, errors)
    for index in range(len(returns)):
        place = complex(returns[index, X], returns[index, Y])
        if on_wall[index]:
            continue
        if length_of(place - errors.robot) > errors.near:
            result[index] = returns[index, WEIGHT]
            continue
        # Noise takes a lone reading to twice its usual size, but hardly three side by side.
        alone = on_wall[max(index - 1, 0)] or on_wall[min(index + 1, len(returns) - 1)]
        if not (alone and is_near_a_wall(walls, place, 2 * errors.noise)):
            result[index] = SURE
    return result


@kernel
def could_be_walls(walls: Walls, spans: Spans, errors: Errors) -> Flags:
    result = np.zeros(len(spans), np.bool_)
    for index in range(len(spans)):
        result[index] = could_be_a_wall(walls, complex(spans[index, X], spans[index, Y]), errors)
    return result


@helper
def could_be_a_wall(walls: Walls, place: complex, errors: Errors) -> bool:
    ray = place - errors.robot
    distance = length_of(ray)
    is_far = distance > errors.near
    margin = errors.position + SPREAD * distance if is_far else errors.noise
    for attempt in range(2 if is_far and errors.turn else 1):
        turned = ray * cmath.rect(1.0, errors.turn) if attempt else ray
        if _arc_meets_a_wall(walls, errors, turned, distance, margin):
            return True
    return False


@helper
def _arc_meets_a_wall(
    walls: Walls, errors: Errors, ray: complex, distance: float, margin: float
) -> bool:
    steps = int(errors.smear * distance / max(margin, walls.cell / 2) + 0.5)
    for step in range(2 * steps + 1):
        turn = errors.smear * outward(step) / max(steps, 1)
        turned = ray * cmath.rect(1.0, turn) if step else ray
        if is_near_a_wall(walls, errors.robot + turned, margin):
            return True
    return False
