"""The speed at which a robot can still be at rest before anything that moves can reach it.

A mover is taken to keep its course, give or take a little, and to be able to stop anywhere on it.
So two robots that both brake by this rule do not stop in each other's way.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex, corners
from astar_planner.base.jit import helper, kernel
from astar_planner.settings import Settings

Floats = NDArray[np.float64]

REACTION = 0.3  # s until the next scan has come, and a lower limit has reached the wheels
TIME_GAP = 0.5  # s by which the robot must be gone from a place, or at rest, before a mover is due
MARGIN = 0.1  # m; a sensor sees only the near side of a thing, and only at one height
VEERING = 0.1  # m by which a mover may leave its course in each metre
PLACES, SPEEDS = 32, 40  # that are tried


class Dynamics(NamedTuple):
    """In m/s and m/s². `top` is the greater of `max_speed` and the measured speed."""

    speed: float
    top: float
    acceleration: float

    def stopping_distance(self, speed: float) -> float:
        return speed * REACTION + speed**2 / (2 * self.acceleration)

    def speed_to_reach(self, final: float, distance: float) -> float:
        """The greatest from which the robot can slow to `final` within that distance."""
        lag = self.acceleration * REACTION
        squared = lag**2 + final**2 + 2 * self.acceleration * max(distance, 0.0)
        return max(math.sqrt(squared) - lag, final)


class _Box(NamedTuple):
    """The rectangle round the robot's outline, in its own frame, and the room to keep from it."""

    middle: complex
    half_length: float
    half_width: float
    padding: float


def safe_speed(
    ahead: Points,
    movers: Sequence[tuple[ComplexPoints, complex]],
    dynamics: Dynamics,
    settings: Settings,
) -> float:
    """Infinity if any speed will do. `ahead` holds the robot's pose, and then its path's.

    A mover is its points and its velocity. The speed is that of the robot's fastest corner.
    """
    outline = corners(settings.outline)
    low = complex(outline.real.min(), outline.imag.min())
    half = (complex(outline.real.max(), outline.imag.max()) - low) / 2
    box = _Box(low + half, half.real, half.imag, settings.padding + MARGIN)

    places, yaws = as_complex(ahead), np.unwrap(ahead[:, 2])
    steps = np.abs(np.diff(places)) + np.abs(np.diff(yaws)) * np.abs(outline).max()
    along = np.append(0.0, steps.cumsum())
    distances = np.linspace(0, min(along[-1], dynamics.stopping_distance(dynamics.top)), PLACES)
    places, yaws = np.interp(distances, along, places), np.interp(distances, along, yaws)

    horizon = REACTION + dynamics.top / dynamics.acceleration + TIME_GAP
    due = np.full(PLACES, np.inf)
    for points, velocity in movers:
        if not _only_follows(points, velocity, places, dynamics.speed, horizon, settings):
            _bring_forward(due, places, yaws, box, points, velocity, horizon)
    return _greatest_speed(distances, due, dynamics) if due.min() < math.inf else math.inf


def _only_follows(
    points: ComplexPoints,
    velocity: complex,
    places: ComplexPoints,
    speed: float,
    horizon: float,
    settings: Settings,
) -> bool:
    """Whether it is behind, and will not catch up soon. To brake would bring it nearer."""
    if not (onward := complex(places[PLACES // 4] - places[0])):
        return False
    back = abs(onward) / onward
    gap = -((points - places[0]) * back).real.max() - settings.outer_radius
    return bool(gap > max((velocity * back).real - speed, 0.0) * horizon)


def warm_up() -> None:
    safe_speed(np.zeros((2, 3)), [(np.zeros(1, complex), 1j)], Dynamics(0.0, 1.0, 1.0), Settings())


@kernel
def _bring_forward(
    due: Floats,
    places: ComplexPoints,
    yaws: Floats,
    box: _Box,
    points: ComplexPoints,
    velocity: complex,
    horizon: float,
) -> None:
    """Lower `due`, the seconds until something could touch the robot at each place."""
    veering = VEERING * abs(velocity)
    for place in range(len(places)):
        to_robot = cmath.rect(1.0, -yaws[place])
        for point in points:
            time = 0.0
            while time < min(due[place], horizon):
                seen = (point + velocity * time - places[place]) * to_robot
                gap = _gap(box, seen) - veering * time
                if gap < 0.01:
                    due[place] = time
                else:  # it cannot close the gap sooner
                    time += gap / (abs(velocity) + veering)


@helper
def _gap(box: _Box, point: complex) -> float:
    along = max(abs(point.real - box.middle.real) - box.half_length, 0.0)
    across = max(abs(point.imag - box.middle.imag) - box.half_width, 0.0)
    return math.sqrt(along**2 + across**2) - box.padding


@kernel
def _greatest_speed(distances: Floats, due: Floats, dynamics: Dynamics) -> float:
    """A higher speed may be safe where a lower is not, as it passes ahead of a mover.

    That helps only a robot that has it already, so the search begins at the robot's own speed.
    """
    step, braking = dynamics.top / SPEEDS, dynamics.acceleration
    notch = min(math.ceil(dynamics.speed / step), SPEEDS)
    if _is_safe(notch * step, distances, due, braking):
        while notch < SPEEDS and _is_safe((notch + 1) * step, distances, due, braking):
            notch += 1
        return notch * step if notch < SPEEDS else np.inf
    while notch > 0 and not _is_safe(notch * step, distances, due, braking):
        notch -= 1
    return notch * step


@helper
def _is_safe(speed: float, distances: Floats, due: Floats, braking: float) -> bool:
    """Whether a robot that holds this speed while it reacts, and then brakes, is never met."""
    for place in range(len(distances)):
        braked_over = distances[place] - speed * REACTION
        left = math.sqrt(max(speed**2 - 2 * braking * max(braked_over, 0.0), 0.0))
        is_last = left == 0 or place == len(distances) - 1
        time = REACTION + (speed - (0.0 if is_last else left)) / braking
        if due[place] <= time + TIME_GAP:
            return False
        if is_last:
            break
    return True
