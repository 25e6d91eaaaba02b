"""What links cost a network, in metres of lane."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, kernel
from astar_planner.base.kernel_geometry import length_of
from astar_planner.layout.room import Floats, LaneFloor, price

SLANT, ASKEW = 0.6, 0.8  # what a link that is not along the walls costs: a metre at 45°, and once
BUSY_SLANT = 0.25  # of that, for the trips: they may cut a corner, but not weave along an aisle
SHORT = 1.5  # m; a shorter link costs what it lacks, as junctions need room
SPUR_SHARE = 0.2  # of a spur's length that counts, so that it bends no lane
NO_LENGTH, COLLAPSED = 0.01, 100.0  # m; and what a link with no direction costs
SHARPEST, OVERLAP = math.radians(20), 15.0  # what two links cost that part at a smaller angle
ALIGNED = 1e-6  # m

Flags = NDArray[np.bool_]


class Weights(NamedTuple):
    floor: LaneFloor
    order: float  # from 0 to 1, how much the building keeps to two directions
    haste: float  # what each metre of the mean trip between stations costs


@kernel
def link_costs(
    weights: Weights, tails: ComplexPoints, heads: ComplexPoints, is_spur: Flags, traffic: Floats
) -> Floats:
    """Of having each link, and of driving its share of the trips on it."""
    costs = np.empty(len(tails))
    for link in range(len(tails)):
        costs[link] = _cost(weights, tails[link], heads[link], is_spur[link], traffic[link])
    return costs


@kernel
def node_costs(
    weights: Weights, places: ComplexPoints, ends: ComplexPoints, is_spur: Flags, traffic: Floats
) -> Floats:
    """Of a node's links to some `ends`, with the node at each of some places."""
    costs, angles = np.empty(len(places)), np.empty(len(ends))
    for index in range(len(places)):
        cost = 0.0
        for arm in range(len(ends)):
            if cost < math.inf:
                cost += _cost(weights, places[index], ends[arm], is_spur[arm], traffic[arm])
                angles[arm] = cmath.phase(ends[arm] - places[index])
        costs[index] = cost + OVERLAP * _overlaps(angles) if cost < math.inf else cost
    return costs


@helper
def _cost(weights: Weights, tail: complex, head: complex, is_spur: bool, traffic: float) -> float:
    step, busy = head - tail, weights.haste * traffic
    length, aside = max(length_of(step), 1e-9), min(abs(step.real), abs(step.imag))
    slant = SLANT * 2 * abs(step.real * step.imag) / length + ASKEW * (aside > ALIGNED)
    slant *= weights.order * (1 + BUSY_SLANT * busy)
    short = (SPUR_SHARE - 1) * length if is_spur else max(SHORT - length, 0.0)
    return price(weights.floor, tail, head, busy) + slant + short + COLLAPSED * (length < NO_LENGTH)


@helper
def _overlaps(angles: Floats) -> int:
    """How many links have the next one, anticlockwise, too near."""
    count = 0
    for one in range(len(angles)):
        for other in range(len(angles)):
            turn = angles[other] - angles[one]
            if (turn + math.tau if turn < 0 or (not turn and other <= one) else turn) < SHARPEST:
                count += 1
                break
    return count
