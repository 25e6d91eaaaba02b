"""Keeps a robot on its path while it brakes.

A robot takes time to stop. If it were told only to stop, it would leave a bend along the tangent,
and nobody has checked the floor there.
"""

import cmath
import math
from collections import deque

from astar_planner.base.geometry import Pose
from astar_planner.base.polyline import Polyline, Projection

NEARLY_STILL = 0.2  # m/s, from which a robot stops within a few centimetres
BASELINE = 0.2  # s over which the speed is measured: two periods of slow odometry
HARMLESS = 0.01  # m by which a robot may leave its path


class Coasting:
    """`rolling` is the most speed that the robot may still have, in m/s."""

    def __init__(self) -> None:
        self.rolling = 0.0
        self._backward = False
        self._driven: tuple[Polyline, Projection] | None = None
        self._track: deque[tuple[float, complex]] = deque()  # recent times and positions

    def note_place(self, line: Polyline, place: Projection) -> None:
        """The robot is being driven there."""
        self._driven = line, place

    def update(self, pose: Pose | None, speed: float, elapsed: float, braking: float) -> None:
        """Take the robot's pose, and the speed that it is commanded."""
        self.rolling = max(abs(speed), self.rolling - braking * elapsed)
        self._backward = speed < 0 if speed else self._backward
        if pose is None or elapsed == math.inf:
            self._track.clear()
            return
        now = self._track[-1][0] + elapsed if self._track else 0.0
        self._track.append((now, complex(pose[0], pose[1])))
        while len(self._track) > 2 and now - self._track[1][0] >= BASELINE - 1e-6:
            self._track.popleft()

    def curvature(self, pose: Pose, lookahead: float) -> float:
        """Of the arc that leads on along the path that was driven last."""
        if self._driven is None:
            return 0.0
        line, place = self._driven
        self._driven = line, (place := line.follow(pose, place, 2 * lookahead))
        if place.offset > lookahead or line.length - place.along < lookahead / 2:
            return 0.0
        aim = line.aiming_point(place.along, lookahead) - complex(pose[0], pose[1])
        aim *= cmath.rect(1, -pose[2])
        return 2 * aim.imag / abs(aim) ** 2 if aim else 0.0

    def turn_rate(self, curvature: float, braking: float) -> float:
        """To keep to that curvature at the robot's true speed; 0 if it need not be steered."""
        speed = min(self.rolling, self._measured_speed())
        distance = speed**2 / (2 * braking)
        if speed <= NEARLY_STILL or abs(curvature) * distance**2 / 2 <= HARMLESS:
            return 0.0
        return curvature * (-speed if self._backward else speed)

    def _measured_speed(self) -> float:
        if len(self._track) < 2:
            return 0.0
        (then, there), (now, here) = self._track[0], self._track[-1]
        return abs(here - there) / (now - then) if now > then else 0.0
