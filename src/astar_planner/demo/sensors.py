"""Simulated lidars and depth cameras, with the faults of real ones."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from astar_planner.base.jit import kernel
from astar_planner.demo.robot import LIDAR_RANGE, Robot
from astar_planner.demo.solids import Floats
from astar_planner.demo.world import LIDAR_HEIGHT
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Transform

Track = Callable[[Floats], Floats]  # the robot's true (N, 3) x, y and yaw at N times
EDGE, LONGEST_MIX = 0.2, 2.0  # m between two surfaces whose echoes a sensor can run together
OPTICAL = Transform(rotation=(-0.5, 0.5, -0.5, 0.5))  # an optical frame in its body's, by REP 103


@dataclass(eq=False)
class Sensor:
    """Any field may change while the simulation runs."""

    topic: str = "scan"
    frame: str = "laser"
    position: tuple[float, float, float] = (0.0, 0.0, LIDAR_HEIGHT)  # m, on the robot
    yaw: float = 0.0
    pitch: float = 0.0  # rad, downward
    unknown_pitch: float = 0.0  # rad more, of which TF knows nothing
    rate: float = 10.0  # Hz
    delay: float = 0.0  # s from the measurement to its message
    range_min: float = 0.05
    range_max: float = LIDAR_RANGE
    noise: float = 0.0  # m; the standard deviation of a range
    dropout: float = 0.0  # the share of readings that are NaN
    strays: float = 0.0  # the share of edges that give a return in mid-air
    health: Literal["working", "silent", "blind"] = "working"
    clock_offset: float = 0.0  # s by which its stamps are wrong
    in_tf: bool = True

    def mount(self) -> Transform:
        """Its frame on the robot, as TF has it."""
        return Transform(self.position, self._rotation(self.pitch).rotation)

    def measure(
        self, robot: Robot, track: Track, now: float, random: np.random.Generator
    ) -> Scan | Cloud:
        raise NotImplementedError

    @property
    def _row_length(self) -> int:
        """How many of its rays lie side by side."""
        raise NotImplementedError

    def _rotation(self, pitch: float) -> Transform:
        tilt = (0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2))
        return Transform.from_pose(0.0, 0.0, self.yaw) @ Transform(rotation=tilt)

    def _ranges(
        self, robot: Robot, poses: Floats, rays: Floats, random: np.random.Generator
    ) -> Floats:
        """Along `(N, 3)` rays in its own frame, each from a pose of the robot, as in REP 117."""
        mount = Transform(self.position, self._rotation(self.pitch + self.unknown_pitch).rotation)
        origins, directions = _placed(rays, mount.matrix, poses)
        ranges = robot.world.cast(origins, directions, self.range_max, robot.body)
        if self.strays:
            _mix_at_edges(ranges, self._row_length, self.strays, random.random(len(ranges)))
        ranges += random.normal(0, self.noise, len(ranges))
        ranges[ranges >= (-math.inf if self.health == "blind" else self.range_max)] = math.inf
        ranges[ranges < self.range_min] = -math.inf
        ranges[random.random(len(ranges)) < self.dropout] = math.nan
        return ranges


@dataclass(eq=False)
class Lidar(Sensor):
    """Few real drivers keep to REP 117. Many give one code, such as 0, for all three readings."""

    beams: int = 360
    field_of_view: float = math.tau
    sweeps: bool = False  # whether its beams take a whole period, or one instant
    tells_sweep: bool = True  # False leaves `time_increment` at 0
    open_reading: float = math.inf  # nothing is in range
    near_reading: float = -math.inf  # something is inside `range_min`
    lost_reading: float = math.nan  # a dropout

    def measure(self, robot: Robot, track: Track, now: float, random: np.random.Generator) -> Scan:
        step = self.field_of_view / self.beams
        interval = 1 / (self.rate * self.beams) if self.sweeps else 0.0
        times = now - interval * np.arange(self.beams - 1, -1, -1)
        ranges = self._ranges(robot, track(times), _fan(self.beams, self.field_of_view), random)
        is_open, is_near, is_lost = ranges == math.inf, ranges == -math.inf, np.isnan(ranges)
        ranges[is_open], ranges[is_near] = self.open_reading, self.near_reading
        ranges[is_lost] = self.lost_reading
        stamp, limits = float(times[0]) + self.clock_offset, (self.range_min, self.range_max)
        first = (step - self.field_of_view) / 2
        return Scan(self.frame, stamp, first, step, *limits, ranges, interval * self.tells_sweep)

    @property
    def _row_length(self) -> int:
        return self.beams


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
        rays = _pixels(self.width, self.height, self.field_of_view)
        ranges = self._ranges(robot, track(np.array([now])), rays, random)
        points = rays * np.where(np.isfinite(ranges), ranges, math.nan)[:, None]
        x, y, z = points.T.reshape(3, self.height, self.width)
        return Cloud(self.frame, now + self.clock_offset, x, y, z)

    @property
    def _row_length(self) -> int:
        return self.width

    def _rotation(self, pitch: float) -> Transform:
        return super()._rotation(pitch) @ OPTICAL


@lru_cache
def _fan(beams: int, field_of_view: float) -> Floats:
    angles = ((np.arange(beams) + 0.5) / beams - 0.5) * field_of_view
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


@lru_cache
def _pixels(width: int, height: int, field_of_view: float) -> Floats:
    focal_length = width / 2 / math.tan(field_of_view / 2)
    down, right = np.mgrid[:height, :width] + 0.5
    pixels = [right - width / 2, down - height / 2, 0 * down + focal_length]
    rays: Floats = np.stack(pixels, axis=-1).reshape(-1, 3)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return rays


@kernel
def _placed(rays: Floats, mount: Floats, poses: Floats) -> tuple[Floats, Floats]:
    """The origins and directions of a sensor's rays in the world. One pose may serve them all."""
    origins, directions = np.empty_like(rays), np.empty_like(rays)
    place = facing = 0j
    for ray in range(len(rays)):
        if ray < len(poses):
            place, facing = complex(poses[ray, 0], poses[ray, 1]), cmath.rect(1.0, poses[ray, 2])
        x, y, z = rays[ray, 0], rays[ray, 1], rays[ray, 2]
        ahead = mount[0, 0] * x + mount[0, 1] * y + mount[0, 2] * z
        left = mount[1, 0] * x + mount[1, 1] * y + mount[1, 2] * z
        level = complex(ahead, left) * facing
        origin = place + complex(mount[0, 3], mount[1, 3]) * facing
        origins[ray, 0], origins[ray, 1], origins[ray, 2] = origin.real, origin.imag, mount[2, 3]
        directions[ray, 0], directions[ray, 1] = level.real, level.imag
        directions[ray, 2] = mount[2, 0] * x + mount[2, 1] * y + mount[2, 2] * z
    return origins, directions


@kernel
def _mix_at_edges(ranges: Floats, row_length: int, share: float, draws: Floats) -> None:
    """A beam that lights an edge and what is behind it reads somewhere between the two."""
    for beam in range(len(ranges) - 1):
        jump = ranges[beam + 1] - ranges[beam]
        if (beam + 1) % row_length and draws[beam] < share and EDGE < abs(jump) < LONGEST_MIX:
            ranges[beam] += jump * draws[beam] / share
