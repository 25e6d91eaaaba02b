"""Simulated odometry and localisation: what a robot believes, and how late it says so."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.sensing.transforms import Stamped, Transform

WANDER_TIME = 20.0  # s over which the localiser's error changes
LAPSE_PERIOD = 20.0  # s from one peak of its error in heading to the next


class PoseMessage(NamedTuple):
    """The pose of frame `child`, for the topic /tf, /tf_static or odom."""

    topic: str
    child: str
    pose: Stamped


@dataclass(eq=False)
class Localiser:
    """Any field may change while the simulation runs. A change of `error` is a jump."""

    error: Pose = (0.0, 0.0, 0.0)  # added to the true pose on the map
    drift: tuple[float, float] = (0.0, 0.0)  # m and rad within which a further error wanders
    heading_lapse: float = 0.0  # rad by which the heading is further off, for seconds at a time
    wheel_error: float = 0.0  # the share by which odometry overcounts
    period: float = 0.0  # s between corrections, from map to odom
    stamp_lag: float = 0.0  # s by which their stamps are behind
    odometry_period: float = 0.0  # s between transforms from odom to base_link
    odometry_delay: float = 0.0  # s that they take to arrive
    echo_delay: float = 0.0  # s after which a second node sends each again; 0 is never
    odometry_in_tf: bool = True  # False stops them, as when a filter dies
    raw_error: Pose | None = None  # if set, odom is published too, and this far off
    uses_tf: bool = True  # False publishes only odom, in the map's frame

    def __post_init__(self) -> None:
        self._phases: list[float] = []
        self._last: Pose | None = None
        self._place, self._yaw = 0j, 0.0  # by odometry
        self._corrected_at = self._sent_at = -math.inf

    def messages(
        self, true: Pose, now: float, random: np.random.Generator
    ) -> list[tuple[float, PoseMessage]]:
        """What it sends at this instant, each with the time of its arrival."""
        believed = self._believed(true, now, random)
        if not self.uses_tf:
            return [(now, _message("odom", "map", "base_link", believed, now))]
        odometry, sent = self._odometry(true), []
        if self.odometry_in_tf and now - self._sent_at >= self.odometry_period - 1e-9:
            self._sent_at, link = now, _message("/tf", "odom", "base_link", odometry, now)
            sent += [(now + self.odometry_delay + late, link) for late in {0.0, self.echo_delay}]
        if now - self._corrected_at >= self.period - 1e-9:
            self._corrected_at, turn = now, believed[2] - odometry[2]
            shift = complex(*believed[:2]) - self._place * cmath.rect(1, turn)
            correction = shift.real, shift.imag, turn
            sent.append((now, _message("/tf", "map", "odom", correction, now - self.stamp_lag)))
        if self.raw_error:
            x, y, yaw = np.add(odometry, self.raw_error).tolist()
            sent.append((now, _message("odom", "odom", "base_link", (x, y, yaw), now)))
        return sent

    def _believed(self, true: Pose, now: float, random: np.random.Generator) -> Pose:
        self._phases = self._phases or random.uniform(0, math.tau, 3).tolist()
        (size, direction, turn), age = self._phases, now / WANDER_TIME
        drift = cmath.rect(self.drift[0] * math.sin(size + age), direction + 1.7 * age)
        place = complex(*true[:2]) + complex(*self.error[:2]) + drift
        yaw = true[2] + self.error[2] + self.drift[1] * math.sin(turn + 2.3 * age)
        # This power makes the median a tenth of the peak, as it was for a real AMCL.
        lapse = self.heading_lapse * math.sin(size + math.pi * now / LAPSE_PERIOD) ** 7
        return place.real, place.imag, yaw + lapse

    def _odometry(self, true: Pose) -> Pose:
        last, self._last = self._last or true, true
        step = complex(true[0] - last[0], true[1] - last[1]) * cmath.rect(1, self._yaw - last[2])
        self._place += step * (1 + self.wheel_error)
        self._yaw += math.remainder(true[2] - last[2], math.tau) * (1 + self.wheel_error)
        return self._place.real, self._place.imag, self._yaw


def _message(topic: str, parent: str, child: str, pose: Pose, stamp: float) -> PoseMessage:
    return PoseMessage(topic, child, Stamped(parent, Transform.from_pose(*pose), stamp))
