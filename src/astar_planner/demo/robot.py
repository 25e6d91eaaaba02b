"""The built-in simulation's robot: a differential drive or a car, which walls stop."""

import math
from pathlib import Path

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.demo.models import ROUND, Model
from astar_planner.demo.world import Cylinder, World

DATA = Path(__file__).parent / "data"

# data/world.sdf describes the round robot to Gazebo.
BODY_HEIGHT = 0.5  # m
LIDAR_RANGE = 6.0  # m
BEAM_ANGLES = np.radians(np.arange(-179.5, 180))
ACCELERATION = 1.0  # m/s^2
TURN_ACCELERATION = 4.0  # rad/s^2


class Robot:
    """`contacts` counts the steps in which it drove into something."""

    def __init__(self, world: World, pose: Pose, model: Model = ROUND) -> None:
        self.model = model
        self.world = world
        self.pose = pose
        self.body = Cylinder(pose[0], pose[1], model.reach, BODY_HEIGHT)  # as others see it
        self.speed = 0.0
        self.turn_rate = 0.0
        self.contacts = 0

    def drive(self, speed: float, turn_rate: float, duration: float) -> None:
        """Obey a command in m/s and rad/s for `duration` seconds, a small fraction of one."""
        self.speed = _approach(self.speed, speed, ACCELERATION * duration)
        self.turn_rate = _approach(self.turn_rate, turn_rate, TURN_ACCELERATION * duration)
        if self.model.turning_radius:
            most = abs(self.speed) / self.model.turning_radius
            self.turn_rate = _approach(0.0, self.turn_rate, most)
        x, y, yaw = self.pose
        turn, step = self.turn_rate * duration, self.speed * duration
        moved = x + step * math.cos(yaw + turn / 2), y + step * math.sin(yaw + turn / 2)
        swings = turn and not self.model.radius
        if (step or swings) and self.world.gap(self.model, (*moved, yaw + turn), self.body) <= 0:
            self.contacts += 1
            self.speed, moved, turn = 0.0, (x, y), 0.0 if swings else turn
        self.pose = (*moved, math.remainder(yaw + turn, math.tau))
        self.body.x, self.body.y = moved


def _approach(value: float, target: float, most: float) -> float:
    return min(max(target, value - most), value + most)
