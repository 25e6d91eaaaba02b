"""The built-in simulation's robot: a round differential drive that walls stop."""

import math
from pathlib import Path

import numpy as np

from astar_planner.demo.world import Cylinder, World
from astar_planner.sensing.transforms import Pose

DATA = Path(__file__).parent / "data"

# data/world.sdf describes the same robot to Gazebo.
BODY_RADIUS = 0.18  # m: 4 cm inside the default robot_radius, to allow for tracking error
BODY_HEIGHT = 0.5  # m
LIDAR_RANGE = 6.0  # m
BEAM_ANGLES = np.radians(np.arange(-179.5, 180))
ACCELERATION = 1.0  # m/s^2
TURN_ACCELERATION = 4.0  # rad/s^2


class Robot:
    """`contacts` counts the steps in which it drove into something."""

    def __init__(self, world: World, pose: Pose, radius: float = BODY_RADIUS) -> None:
        self.world = world
        self.pose = pose
        self.body = Cylinder(pose[0], pose[1], radius, BODY_HEIGHT)
        self.speed = 0.0
        self.turn_rate = 0.0
        self.contacts = 0

    def drive(self, speed: float, turn_rate: float, duration: float) -> None:
        """Obey a command in m/s and rad/s for `duration` seconds, a small fraction of one."""
        self.speed = _approach(self.speed, speed, ACCELERATION * duration)
        self.turn_rate = _approach(self.turn_rate, turn_rate, TURN_ACCELERATION * duration)
        x, y, yaw = self.pose
        turn, step = self.turn_rate * duration, self.speed * duration
        moved = x + step * math.cos(yaw + turn / 2), y + step * math.sin(yaw + turn / 2)
        if step and self.world.clearance(*moved, self.body) <= self.body.radius:
            self.contacts += 1
            self.speed, moved = 0.0, (x, y)
        self.pose = (*moved, math.remainder(yaw + turn, math.tau))
        self.body.x, self.body.y = moved


def _approach(value: float, target: float, most: float) -> float:
    return min(max(target, value - most), value + most)
