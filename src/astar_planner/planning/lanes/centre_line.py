"""The centre line of a route along lanes, and the curves that join paths. Units are metres."""

import cmath
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import (
    MOST_PIECES,
    ComplexPoints,
    Points,
    as_complex,
    distances_along,
    poses_at,
)

RADIUS = 1.2  # of a corner with room to spare
LONGEST_CUT = 1.2  # before and after a corner that its curve may replace, unless a car needs more
LARGEST_TURN = math.radians(5)  # between two poses of a curve
ADDED_COST = 1.02  # what a curve may cost, against the corner that it replaces
SHRINKING = (1.0, 0.7, 0.5, 0.3, 0.15)
SAME = 1e-6

PathCost = Callable[[Points], float]  # a path's cost, or infinity if it is not clear


class CentreLine(NamedTuple):
    poses: Points
    legs: NDArray[np.intp]  # for each pose, the leg that it is on or turns from
    too_tight: NDArray[np.bool_]  # for each pose, whether the robot cannot make its turn


class Rounding(NamedTuple):
    spacing: float
    least_radius: float
    deviation: float  # how far a curve may stray from its legs
    judge: PathCost


def centre_line(corners: ComplexPoints, rounding: Rounding) -> CentreLine:
    """Poses along two or more distinct corners, each rounded by the widest arc that fits."""
    pieces: list[tuple[NDArray[Any], ...]] = []
    here = corners[0]
    for leg in range(len(corners) - 1):
        tail, corner = corners[leg : leg + 2]
        arc, feasible = poses_at(corners[[leg + 1]], cmath.phase(corner - tail)), True
        if leg + 2 < len(corners):
            # Leave half of the next leg to the next corner, if there is one.
            ahead = (corners[leg + 2] - corner) / (2 if leg + 3 < len(corners) else 1)
            arc, feasible = _rounded(corner, cmath.phase(corner - tail), here, ahead, rounding)
        entry, leaving = as_complex(arc[[0, -1]])
        steps = min(max(round(abs(entry - here) / rounding.spacing), 1), MOST_PIECES)
        straight = here + np.arange(1, steps) / steps * (entry - here)
        if not pieces:
            straight = np.append(here, straight)
        piece = np.concatenate([poses_at(straight, arc[0, 2]), arc])
        piece = piece[int(abs(entry - here) < SAME) :]
        tight = (np.arange(len(piece)) >= len(piece) - len(arc)) & (not feasible)
        pieces.append((piece, np.full(len(piece), leg), tight))
        here = leaving
    return CentreLine(*map(np.concatenate, zip(*pieces, strict=True)))


def _rounded(
    corner: complex, yaw: float, here: complex, ahead: complex, rounding: Rounding
) -> tuple[Points, bool]:
    """A corner's poses, and whether the robot can turn so tightly."""
    turn = cmath.phase(ahead * cmath.rect(1, -yaw))
    if abs(turn) < SAME:
        return poses_at(np.array([corner]), yaw), True
    per_radius = math.tan(abs(turn) / 2)
    widest = min(
        min(abs(corner - here), abs(ahead)) / per_radius,
        rounding.deviation / (1 - math.cos(turn / 2) + SAME),
    )
    least = rounding.least_radius * 1.01
    wanted = min(max(min(max(RADIUS, 0.5 / per_radius), LONGEST_CUT / per_radius), least), widest)

    def arc(radius: float) -> Points:
        steps = max(round(radius * abs(turn) / rounding.spacing), abs(turn) // LARGEST_TURN + 1)
        turns = np.linspace(0, turn, int(steps) + 1)
        offsets = 1j * math.copysign(radius, turn) * (1 - np.exp(1j * turns)) - radius * per_radius
        yaws = (yaw + turns + math.pi) % math.tau - math.pi
        return poses_at(corner + offsets * cmath.rect(1, yaw), yaws)

    fallback = None
    for radius in dict.fromkeys(max(wanted * share, least) for share in SHRINKING):
        poses = arc(min(radius, widest))
        cost = rounding.judge(poses) if radius <= widest else math.inf
        if cost < math.inf:
            fallback = poses
            sharp = np.array(
                [poses[0], (corner.real, corner.imag, poses[len(poses) // 2, 2]), poses[-1]]
            )
            if cost <= rounding.judge(sharp) * ADDED_COST:
                break
    return arc(wanted) if fallback is None else fallback, wanted >= least


def blended(before: Points, after: Points, spacing: float, judge: PathCost) -> Points:
    """Two paths as one, with a curve in place of the kink where one ends and the other begins.

    This is for a round robot, whose yaws are set afterwards.
    """
    joined = np.concatenate([before[:-1], after])
    seam, places = len(before) - 1, as_complex(joined)
    if not 0 < seam < len(joined) - 1:
        return joined
    steps = np.diff(places)
    if abs(cmath.phase(steps[seam] * steps[seam - 1].conjugate())) < LARGEST_TURN:
        return joined
    for share in SHRINKING:
        count = math.ceil(share * LONGEST_CUT / spacing)
        first, last = max(seam - count, 0), min(seam + count, len(joined) - 1)
        start, end = places[first], places[last]
        # A cubic that leaves and meets the path along its own headings.
        pull = (abs(places[seam] - start) + abs(end - places[seam])) * 0.28
        pulls = np.minimum(pull, np.abs([places[seam] - start, end - places[seam]]))
        leaving, arriving = pulls * np.exp(1j * np.angle(steps[[first, last - 1]]))
        t = np.linspace(0, 1, 8 * count + 1)
        fine = (1 - t) ** 2 * (start + t * (2 * start + 3 * leaving))
        fine += t**2 * (end + (1 - t) * (2 * end - 3 * arriving))
        run = distances_along(fine)
        even = np.linspace(0, run[-1], math.ceil(run[-1] / spacing) + 1)
        curve = poses_at(np.interp(even, run, fine), 0.0)
        if judge(curve) <= judge(joined[first : last + 1]) * ADDED_COST < math.inf:
            return np.concatenate([joined[: first + 1], curve[1:-1], joined[last:]])
    return joined
