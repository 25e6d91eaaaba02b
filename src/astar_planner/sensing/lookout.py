"""What all the sensors together see moving, and whether one of them has stopped looking."""

import cmath
import math

import numpy as np

from astar_planner.sensing.localisation import Placement
from astar_planner.sensing.looks import STRIDE, Sweep
from astar_planner.sensing.movers import BASELINE, MotionDetector, Mover
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.walls import Flags
from astar_planner.settings import Settings

STROLLING = 0.2  # m/s; less is within the error of a measured velocity
SOON = 1.0  # s, beyond those that the robot needs to stop


class Lookout:
    """Its clock is the odometry's stamp, so that a slow simulation changes no speed."""

    def __init__(self) -> None:
        self.speed = 0.0  # the robot's, as measured at the last message
        self._detectors: dict[str, MotionDetector] = {}
        self._outage = -math.inf, 0.0  # when the last long one ended, and how late the sensor was

    def see(self, source: str, sweep: Sweep, placement: Placement, settings: Settings) -> Flags:
        """Take a message whose `frame` is a pose on the map. Gives the returns that are leaving."""
        now = placement.latest_stamp or sweep.stamp
        stamp, detector = sweep.stamp or now, self._detectors.get(source)
        was_out = False
        if detector is None or not 0 <= stamp - detector.stamp <= detector.memory:
            if detector and (late := detector.overdue(now)) > 0:
                self._outage, was_out = (now, late), True
            detector = self._detectors[source] = MotionDetector()
        frame = _odometry(placement).inverse() @ Transform.from_pose(*sweep.frame)
        detector.see(sweep._replace(stamp=stamp, frame=frame.pose), now)
        if was_out:
            detector.suspect(settings.outer_radius + STRIDE)
        movers = detector.movers(stamp, hidden_too=False)
        top = max(self.speed, settings.max_speed)
        return _are_leaving(sweep, _moved(movers, frame.inverse()) if movers else [], top, settings)

    def movers(self, placement: Placement) -> list[Mover]:
        """In the map's frame."""
        now = placement.latest_stamp
        movers = [m for each in self._detectors.values() for m in each.movers(now or each.stamp)]
        return _moved(movers, _odometry(placement)) if movers else []

    def halted(self, placement: Placement) -> list[Mover]:
        """What has lately come to a stand, in the map's frame."""
        halted = [mover for each in self._detectors.values() for mover in each.halted()]
        return _moved(halted, _odometry(placement)) if halted else []

    def overdue(self, placement: Placement) -> float:
        """The most seconds by which a sensor is late.

        One that has just come back is late still, as a single message cannot show what moves.
        """
        now, (ended, late) = placement.latest_stamp, self._outage
        lates = [each.overdue(now) for each in self._detectors.values()]
        return max([*lates, late if 0 <= now - ended < BASELINE else 0.0])


def _are_leaving(sweep: Sweep, movers: list[Mover], top: float, settings: Settings) -> Flags:
    """Which returns are of things that the robot cannot catch up with soon, at its `top` speed.

    They will have gone when it gets there, so no path need go round them.
    """
    leaving = np.zeros(len(sweep.returns), np.bool_)
    for points, velocity in movers:
        offset = complex(points[np.abs(points - sweep.origin).argmin()]) - sweep.origin
        away = (velocity * offset.conjugate()).real / (abs(offset) or math.inf)
        made_up = max(top - away, 0.0) * (top / settings.max_acceleration + SOON)
        if away >= STROLLING and abs(offset) > settings.outer_radius + made_up:
            gaps = np.abs(sweep.returns[:, None] - points[:: len(points) // 8 + 1])
            leaving |= gaps.min(axis=1) <= STRIDE
    return leaving


def _moved(movers: list[Mover], transform: Transform) -> list[Mover]:
    x, y, yaw = transform.pose
    turn = cmath.rect(1, yaw)
    return [Mover(complex(x, y) + points * turn, velocity * turn) for points, velocity in movers]


def _odometry(placement: Placement) -> Transform:
    """The odometry's frame on the map."""
    return placement.of(placement.corrections[0].child) if placement.corrections else Transform()
