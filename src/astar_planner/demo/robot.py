"""The built-in simulation: a round differential-drive robot with a lidar, and its world.

It uses no ROS and none of the planner's geometry, so it can judge the planner.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.jit import kernel
from astar_planner.maps.grid import Grid
from astar_planner.sensing.transforms import Pose
from astar_planner.settings import Settings

DATA = Path(__file__).parent / "data"

# data/world.sdf describes the same robot to Gazebo.
BODY_RADIUS = 0.18  # m: 4 cm inside the default robot_radius, to allow for tracking error
LIDAR_RANGE = 6.0  # m
BEAM_ANGLES = np.radians(np.arange(-179.5, 180))
ACCELERATION = 1.0  # m/s^2
TURN_ACCELERATION = 4.0  # rad/s^2

CLEARANCE_REACH = 1.0  # m


class Box(NamedTuple):
    """A square obstacle that the map lacks: its centre and side in metres."""

    x: float
    y: float
    size: float = 0.5

    def distance(self, xy: ArrayLike) -> NDArray[np.float64]:
        """Metres from `(..., 2)` points to the square; 0 inside it."""
        return _distance_to_square(np.subtract(xy, (self.x, self.y)), self.size)


def solid_cells(grid: Grid) -> NDArray[np.bool_]:
    """The cells that are walls in a simulation. Unknown cells are not."""
    return grid.data >= Settings().occupied_threshold


class World:
    """What is really there: the map's walls, and `boxes`."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.boxes: list[Box] = []
        self._solid = solid_cells(grid)

    def ranges(self, pose: Pose, angles: ArrayLike, max_range: float) -> NDArray[np.float64]:
        """Metres along each beam, at `angles` from the pose's yaw; infinite with no return."""
        grid, headings = self.grid, pose[2] + np.asarray(angles, dtype=np.float64)
        column, row = grid.to_cells(pose[:2])
        reach = max_range / grid.resolution
        ranges = _cast(self._solid, column, row, headings - grid.origin[2], reach) * grid.resolution
        for box in self.boxes:
            ranges = np.minimum(ranges, _ranges_to_box(box, pose, headings))
        ranges[ranges > max_range] = np.inf
        return ranges

    def clearance(self, x: float, y: float) -> float:
        """Metres from a point to the nearest wall or box, up to CLEARANCE_REACH."""
        resolution, point = self.grid.resolution, self.grid.to_cells((x, y))
        reach = CLEARANCE_REACH / resolution + 1
        left, bottom = np.maximum(point - reach, 0).astype(int)
        right, top = np.maximum(point + reach, 0).astype(int)
        centres = np.argwhere(self._solid[bottom:top, left:right].T) + np.add((left, bottom), 0.5)
        to_walls = _distance_to_square(centres - point, 1.0) * resolution
        to_boxes = [float(box.distance((x, y))) for box in self.boxes]
        return min([float(to_walls.min(initial=CLEARANCE_REACH)), *to_boxes])


class Robot:
    """A robot that walls stop. `contacts` counts the steps in which it touched something."""

    def __init__(self, world: World, pose: Pose) -> None:
        self.world = world
        self.pose = pose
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
        if self.world.clearance(*moved) <= BODY_RADIUS:
            self.contacts += 1
            self.speed, moved = 0.0, (x, y)
        self.pose = (*moved, math.remainder(yaw + turn, math.tau))

    def scan(self) -> NDArray[np.float64]:
        """The ranges at BEAM_ANGLES, from a lidar at the robot's centre."""
        return self.world.ranges(self.pose, BEAM_ANGLES, LIDAR_RANGE)


def _approach(value: float, target: float, most: float) -> float:
    return min(max(target, value - most), value + most)


def _distance_to_square(offsets: NDArray[np.float64], side: float) -> NDArray[np.float64]:
    outside = np.maximum(np.abs(offsets) - side / 2, 0.0)
    return np.asarray(np.hypot(outside[..., 0], outside[..., 1]))


def _ranges_to_box(box: Box, pose: Pose, headings: NDArray[np.float64]) -> NDArray[np.float64]:
    """A beam is in the box while it is between both pairs of its sides."""
    directions = np.stack([np.cos(headings), np.sin(headings)])
    centre = np.array([[box.x - pose[0]], [box.y - pose[1]]])
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = np.stack([centre - box.size / 2, centre + box.size / 2]) / directions
    enters, leaves = sides.min(axis=0).max(axis=0), sides.max(axis=0).min(axis=0)
    return np.where((enters <= leaves) & (leaves >= 0), np.maximum(enters, 0.0), np.inf)


@kernel
def _cast(
    solid: NDArray[np.bool_], x: float, y: float, headings: NDArray[np.float64], reach: float
) -> NDArray[np.float64]:
    """Walk each beam from cell border to cell border. All lengths are in cells."""
    height, width = solid.shape
    ranges = np.full(len(headings), np.inf)
    for beam, heading in enumerate(headings):
        dx, dy = math.cos(heading), math.sin(heading)
        column, row, travelled = math.floor(x), math.floor(y), 0.0
        while travelled <= reach:
            if 0 <= column < width and 0 <= row < height and solid[row, column]:
                ranges[beam] = travelled
                break
            to_column = (column + (dx > 0) - x) / dx if dx else np.inf
            to_row = (row + (dy > 0) - y) / dy if dy else np.inf
            if to_column < to_row:
                column, travelled = column + (1 if dx > 0 else -1), to_column
            else:
                row, travelled = row + (1 if dy > 0 else -1), to_row
    return ranges
