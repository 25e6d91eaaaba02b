"""A simulated robot's sensors and localiser, and the messages that they send."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from astar_planner.demo.localiser import Localiser, PoseMessage
from astar_planner.demo.robot import Robot
from astar_planner.demo.sensors import Sensor
from astar_planner.demo.solids import Floats
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Stamped

REMEMBERED_POSES = 8  # enough for the longest sweep


class Reading(NamedTuple):
    topic: str
    observation: Scan | Cloud


Message = PoseMessage | Reading


class Equipment:
    """The same seed and the same motion give the same messages."""

    def __init__(
        self, robot: Robot, sensors: Sequence[Sensor], localiser: Localiser, seed: int = 0
    ) -> None:
        self.robot, self.sensors, self.localiser = robot, sensors, localiser
        self._random = np.random.default_rng(seed)
        self._poses: deque[tuple[float, ...]] = deque(maxlen=REMEMBERED_POSES)
        self._due: dict[Sensor, float] = {}
        self._in_transit: list[tuple[float, int, Message]] = []
        self._order = itertools.count()

    def mounts(self) -> list[PoseMessage]:
        return [
            PoseMessage("/tf_static", each.frame, Stamped("base_link", each.mount()))
            for each in self.sensors
            if each.in_tf and each.frame != "base_link"
        ]

    def messages(self, now: float) -> list[Message]:
        """Call it after each step of the robot. Gives all that has arrived since the last."""
        x, y, yaw = self.robot.pose
        last_yaw = self._poses[-1][3] if self._poses else yaw
        self._poses.append((now, x, y, last_yaw + math.remainder(yaw - last_yaw, math.tau)))
        for arrival, message in self.localiser.messages(self.robot.pose, now, self._random):
            self._send(arrival, message)
        for sensor in self.sensors:
            while (due := self._due.setdefault(sensor, now)) <= now + 1e-9:
                self._due[sensor] += 1 / sensor.rate
                if sensor.health != "silent":
                    observation = sensor.measure(self.robot, self._track, due, self._random)
                    self._send(due + sensor.delay, Reading(sensor.topic, observation))
        arrived = []
        while self._in_transit and self._in_transit[0][0] <= now + 1e-9:
            arrived.append(heapq.heappop(self._in_transit)[2])
        return arrived

    def _send(self, arrival: float, message: Message) -> None:
        heapq.heappush(self._in_transit, (arrival, next(self._order), message))

    def _track(self, times: Floats) -> Floats:
        stamps, *coordinates = np.array(self._poses).T
        return np.column_stack([np.interp(times, stamps, each) for each in coordinates])
