"""The built-in simulation's robot: a differential drive or a car, which walls stop."""

import math
from pathlib import Path

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.demo.models import ROUND, Model
from astar_planner.demo.world import BODY_HEIGHT, Chassis, World, body_at

DATA = Path(__file__).parent / "data"

# data/world.sdf describes the round robot to Gazebo.
LIDAR_RANGE = 6.0  # m
BEAM_ANGLES = np.radians(np.arange(-179.5, 180))
ACCELERATION = 1.0  # m/s^2
TURN_ACCELERATION = 4.0  # rad/s^2
NEARBY = 0.01  # m; only a wall this near the body is measured


class Robot:
    """`contacts` counts the steps in which it drove into something."""

    def __init__(self, world: World, pose: Pose, model: Model = ROUND) -> None:
        self.model = model
        self.world = world
        self.pose = pose
        self.body = Chassis(pose[0], pose[1], model.reach, BODY_HEIGHT, model, pose[2])
        self.speed = 0.0
        self.turn_rate = 0.0
        self.command = (0.0, 0.0)  # the last one
        self.contacts = 0
        self.stalled = False  # it brakes, whatever it is told
        self.touching: object = None  # what the last step drove into

    def drive(self, speed: float, turn_rate: float, duration: float) -> None:
        """Obey a command in m/s and rad/s for `duration` seconds, a small fraction of one."""
        self.command, self.touching = (speed, turn_rate), None
        if self.stalled:
            speed = turn_rate = 0.0
        self.speed = _approach(self.speed, speed, ACCELERATION * duration)
        self.turn_rate = _approach(self.turn_rate, turn_rate, TURN_ACCELERATION * duration)
        if self.model.turning_radius:
            most = abs(self.speed) / self.model.turning_radius
            self.turn_rate = _approach(0.0, self.turn_rate, most)
        x, y, yaw = self.pose
        turn, step = self.turn_rate * duration, self.speed * duration
        moved = x + step * math.cos(yaw + turn / 2), y + step * math.sin(yaw + turn / 2)
        swings = turn and not self.model.radius
        if step or swings:
            body = body_at(self.model, (*moved, yaw + turn))
            gap, thing = self.world.nearest(body, self.body, NEARBY)
            if gap <= 0:
                self.contacts, self.touching = self.contacts + 1, thing
                self.speed, moved, turn = 0.0, (x, y), 0.0 if swings else turn
        self.pose = (*moved, math.remainder(yaw + turn, math.tau))
        self.body.x, self.body.y, self.body.yaw = self.pose


def _approach(value: float, target: float, most: float) -> float:
    return min(max(target, value - most), value + most)
