"""Simulated lidars and depth cameras, with the faults of real ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from astar_planner.demo.robot import LIDAR_RANGE, Robot
from astar_planner.demo.world import LIDAR_HEIGHT, Floats
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Transform

Track = Callable[[Floats], Floats]  # the robot's true (N, 3) x, y and yaw at N times
OPTICAL = Transform(rotation=(-0.5, 0.5, -0.5, 0.5))  # an optical frame in its body's, by REP 103


@dataclass(eq=False)
class Sensor:
    """Any field may change while the simulation runs."""

    topic: str = "scan"
    frame: str = "laser"
    position: tuple[float, float, float] = (0.0, 0.0, LIDAR_HEIGHT)  # m, on the robot
    yaw: float = 0.0
    pitch: float = 0.0  # rad, downward
    rate: float = 10.0  # Hz
    delay: float = 0.0  # s from the measurement to its message
    range_min: float = 0.05
    range_max: float = LIDAR_RANGE
    noise: float = 0.0  # m; the standard deviation of a range
    dropout: float = 0.0  # the share of readings that are NaN
    health: Literal["working", "silent", "blind"] = "working"
    clock_offset: float = 0.0  # s by which its stamps are wrong
    in_tf: bool = True

    def mount(self) -> Transform:
        """Its frame on the robot."""
        return Transform(self.position, self._rotation().rotation)

    def measure(
        self, robot: Robot, track: Track, now: float, random: np.random.Generator
    ) -> Scan | Cloud:
        raise NotImplementedError

    def _rotation(self) -> Transform:
        tilt = (0.0, math.sin(self.pitch / 2), 0.0, math.cos(self.pitch / 2))
        return Transform.from_pose(0.0, 0.0, self.yaw) @ Transform(rotation=tilt)

    def _ranges(
        self, robot: Robot, poses: Floats, rays: Floats, random: np.random.Generator
    ) -> Floats:
        """Along `(N, 3)` rays in its own frame, each from a pose of the robot, as in REP 117."""
        on_robot, turns = self._rotation().apply(rays), np.exp(1j * poses[:, 2])
        level = (on_robot[:, 0] + 1j * on_robot[:, 1]) * turns
        places = poses[:, 0] + 1j * poses[:, 1] + complex(*self.position[:2]) * turns
        origins = np.column_stack([places.real, places.imag, np.full(len(rays), self.position[2])])
        directions = np.column_stack([level.real, level.imag, on_robot[:, 2]])
        ranges = robot.world.cast(origins, directions, self.range_max, robot.body)
        ranges += random.normal(0, self.noise, len(ranges))
        ranges[(ranges >= self.range_max) | (self.health == "blind")] = math.inf
        ranges[ranges < self.range_min] = -math.inf
        ranges[random.random(len(ranges)) < self.dropout] = math.nan
        return ranges


@dataclass(eq=False)
class Lidar(Sensor):
    beams: int = 360
    field_of_view: float = math.tau
    sweeps: bool = False  # whether its beams take a whole period, or one instant
    open_reading: float = math.inf

    def measure(self, robot: Robot, track: Track, now: float, random: np.random.Generator) -> Scan:
        step = self.field_of_view / self.beams
        angles = (np.arange(self.beams) + 0.5) * step - self.field_of_view / 2
        interval = 1 / (self.rate * self.beams) if self.sweeps else 0.0
        times = now - interval * np.arange(self.beams)[::-1]
        rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        ranges = self._ranges(robot, track(times), rays, random)
        ranges[ranges == math.inf] = self.open_reading
        stamp, limits = float(times[0]) + self.clock_offset, (self.range_min, self.range_max)
        return Scan(self.frame, stamp, float(angles[0]), step, *limits, ranges, interval)


@dataclass(eq=False)
class DepthCamera(Sensor):
    """An organised cloud in an optical frame: z ahead, x to the right and y down."""

    topic: str = "camera"
    frame: str = "camera_optical"
    range_min: float = 0.2
    width: int = 64
    height: int = 48
    field_of_view: float = 1.5  # rad, from side to side

    def measure(self, robot: Robot, track: Track, now: float, random: np.random.Generator) -> Cloud:
        focal_length = self.width / 2 / math.tan(self.field_of_view / 2)
        down, right = np.mgrid[: self.height, : self.width] + 0.5
        pixels = [right - self.width / 2, down - self.height / 2, 0 * down + focal_length]
        rays = np.stack(pixels, axis=-1).reshape(-1, 3)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        ranges = self._ranges(robot, track(np.full(len(rays), now)), rays, random)
        points = rays * np.where(np.isfinite(ranges), ranges, math.nan)[:, None]
        x, y, z = points.T.reshape(3, self.height, self.width)
        return Cloud(self.frame, now + self.clock_offset, x, y, z)

    def _rotation(self) -> Transform:
        return super()._rotation() @ OPTICAL
