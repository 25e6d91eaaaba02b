"""What is really there in the built-in simulation: walls, a floor, boxes and people.

It uses no ROS and none of the planner's geometry, so it can judge the planner.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Pose
from astar_planner.base.jit import helper, kernel
from astar_planner.demo.models import Model
from astar_planner.maps.grid import Grid
from astar_planner.settings import Settings

Floats = NDArray[np.float64]

CLEARANCE_REACH = 1.0  # m
PERSONAL_SPACE = 0.1  # m that a person leaves to a robot
LIDAR_HEIGHT = 0.2  # m


class Box(NamedTuple):
    """A square obstacle that the map lacks: its centre, side and height in metres."""

    x: float
    y: float
    size: float = 0.5
    height: float = 0.6

    def distance(self, xy: ArrayLike) -> Floats:
        """Metres from `(..., 2)` points to the square; 0 inside it."""
        outside = np.maximum(np.abs(np.subtract(xy, (self.x, self.y))) - self.size / 2, 0.0)
        return np.asarray(np.hypot(outside[..., 0], outside[..., 1]))


@dataclass(eq=False)
class Cylinder:
    """Something round that may move: a person, or a robot's body."""

    x: float
    y: float
    radius: float = 0.22
    height: float = 1.7

    def gap_to(self, x: float, y: float) -> float:
        return math.hypot(x - self.x, y - self.y) - self.radius


@dataclass(eq=False)
class Person(Cylinder):
    """Walks to and fro between `stops`, and turns back from a robot. With none, stands."""

    stops: Sequence[tuple[float, float]] = ()
    speed: float = 1.0  # m/s
    pause: float = 1.0  # s at each stop
    _next: int = 0
    _resting: float = 0.0

    def walk(self, duration: float, robots: Sequence[Cylinder]) -> None:
        self._resting -= duration
        if not self.stops or self._resting > 0:
            return
        to_x, to_y = self.stops[self._next % len(self.stops)]
        share = min(self.speed * duration / (math.hypot(to_x - self.x, to_y - self.y) or 1e-9), 1)
        x, y = self.x + share * (to_x - self.x), self.y + share * (to_y - self.y)
        keep = self.radius + PERSONAL_SPACE
        crowded = any(each.gap_to(x, y) < min(keep, each.gap_to(self.x, self.y)) for each in robots)
        if not crowded:
            self.x, self.y = x, y
        if crowded or share == 1:
            self._next, self._resting = self._next + 1, self.pause


class _Rectangles(NamedTuple):
    """Of one size and direction. Two that approach each other first touch at a corner."""

    middles: NDArray[np.complex128]
    facing: complex
    half_length: float
    half_width: float

    @property
    def corners(self) -> NDArray[np.complex128]:
        x, y = self.half_length, self.half_width * 1j
        return np.add.outer(self.middles, np.array([x + y, x - y, y - x, -x - y]) * self.facing)

    def to(self, points: NDArray[np.complex128]) -> float:
        """The least distance from any of them to any point; 0 inside."""
        seen = np.subtract.outer(points, self.middles) / self.facing
        along, across = np.abs(seen.real) - self.half_length, np.abs(seen.imag) - self.half_width
        return float(np.hypot(along.clip(0), across.clip(0)).min(initial=math.inf))


def solid_cells(grid: Grid) -> NDArray[np.bool_]:
    """The cells that are walls in a simulation. Unknown cells are not."""
    return grid.data >= Settings().occupied_threshold


class World:
    """The map's walls, which reach the ceiling, and all that stands between them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.boxes: list[Box] = []
        self.people: list[Person] = []
        self.robots: list[Cylinder] = []
        self._solid = solid_cells(grid)

    def cast(
        self, origins: Floats, directions: Floats, max_range: float, own: Cylinder | None = None
    ) -> Floats:
        """Metres along `(N, 3)` unit rays to the first surface but `own`; else infinity."""
        grid = self.grid
        level = (directions[:, 0] + 1j * directions[:, 1]) * np.exp(-1j * grid.origin[2])
        starts, reach = grid.to_cells(origins[:, :2]), max_range / grid.resolution
        ranges = _cast_at_walls(self._solid, starts, level, reach) * grid.resolution
        things = [(box.x, box.y, box.size / 2, box.height, 0.0) for box in self.boxes]
        things += [(c.x, c.y, c.radius, c.height, 1.0) for c in self.cylinders(own)]
        _cast_at_things(np.array(things, float).reshape(-1, 5), origins, directions, ranges)
        ranges[ranges > max_range] = np.inf
        return ranges

    def ranges(self, pose: Pose, angles: ArrayLike, max_range: float) -> Floats:
        """What a perfect, level lidar measures at `angles` from the pose's yaw."""
        headings = pose[2] + np.asarray(angles, dtype=np.float64)
        directions = np.column_stack([np.cos(headings), np.sin(headings), 0 * headings])
        origins = np.tile((pose[0], pose[1], LIDAR_HEIGHT), (len(headings), 1))
        return self.cast(origins, directions, max_range)

    def clearance(self, x: float, y: float, own: Cylinder | None = None) -> float:
        """Metres from a point to the nearest solid thing but `own`, up to CLEARANCE_REACH."""
        cell, (column, row) = self.grid.resolution, self.grid.to_cells((x, y))
        gaps = [_wall_distance(self._solid, column, row, CLEARANCE_REACH / cell) * cell]
        gaps += [float(box.distance((x, y))) for box in self.boxes]
        return min(gaps + [each.gap_to(x, y) for each in self.cylinders(own)])

    def gap(self, model: Model, pose: Pose, own: Cylinder | None = None) -> float:
        """Metres from a robot's body to the nearest solid thing but `own`, if that is near."""
        if model.radius:
            return self.clearance(*pose[:2], own) - model.radius
        grid, facing = self.grid, cmath.rect(1, pose[2])
        middle = complex(*pose[:2]) + facing * (model.ahead - model.behind) / 2
        body = _Rectangles(
            np.array([middle]), facing, (model.ahead + model.behind) / 2, model.aside
        )
        reach = (model.reach + CLEARANCE_REACH / 4) / grid.resolution
        left, low = np.maximum(grid.to_cells(pose[:2]) - reach, 0).astype(int)
        side = int(2 * reach) + 2
        cells = np.argwhere(self._solid[low : low + side, left : left + side].T)
        centres = grid.to_world(np.add(cells, (left + 0.5, low + 0.5))).view(np.complex128).ravel()
        half = grid.resolution / 2
        things = [_Rectangles(centres, cmath.rect(1, grid.origin[2]), half, half)]
        for x, y, size, _ in self.boxes:
            things.append(_Rectangles(np.array([complex(x, y)]), 1, size / 2, size / 2))
        gaps = [min(body.to(each.corners), each.to(body.corners)) for each in things]
        gaps += [body.to(np.array([complex(c.x, c.y)])) - c.radius for c in self.cylinders(own)]
        return min(*gaps, CLEARANCE_REACH / 4)

    def cylinders(self, but: Cylinder | None = None) -> list[Cylinder]:
        return [each for each in (*self.people, *self.robots) if each is not but]


@kernel
def _wall_distance(solid: NDArray[np.bool_], x: float, y: float, reach: float) -> float:
    """All lengths are in cells."""
    least = reach
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, solid.shape[0])):
        for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, solid.shape[1])):
            if solid[row, column]:
                dx, dy = max(abs(column + 0.5 - x) - 0.5, 0), max(abs(row + 0.5 - y) - 0.5, 0)
                least = min(least, math.sqrt(dx * dx + dy * dy))
    return least


@kernel
def _cast_at_walls(
    solid: NDArray[np.bool_], starts: Floats, directions: NDArray[np.complex128], reach: float
) -> Floats:
    """Walk each ray from cell border to cell border. All lengths are in cells."""
    height, width = solid.shape
    ranges = np.full(len(starts), np.inf)
    for ray in range(len(starts)):
        x, y, dx, dy = starts[ray, 0], starts[ray, 1], directions[ray].real, directions[ray].imag
        column, row, travelled = math.floor(x), math.floor(y), 0.0
        while travelled <= reach:
            if 0 <= column < width and 0 <= row < height and solid[row, column]:
                ranges[ray] = travelled
                break
            to_column = (column + (dx > 0) - x) / dx if dx else np.inf
            to_row = (row + (dy > 0) - y) / dy if dy else np.inf
            if to_column < to_row:
                column, travelled = column + (1 if dx > 0 else -1), to_column
            else:
                row, travelled = row + (1 if dy > 0 else -1), to_row
    return ranges


@helper
def _between(start: float, rate: float, low: float, high: float) -> tuple[float, float]:
    """When a moving coordinate enters and leaves a span."""
    if not rate:
        return (-np.inf, np.inf) if low <= start <= high else (np.inf, -np.inf)
    first, second = (low - start) / rate, (high - start) / rate
    return min(first, second), max(first, second)


@kernel
def _cast_at_things(things: Floats, origins: Floats, directions: Floats, ranges: Floats) -> None:
    """Shorten `ranges` by the floor, and by rows of x, y, half width, height and roundness."""
    for ray in range(len(ranges)):
        dx, dy, dz = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        if dz < 0:
            ranges[ray] = min(ranges[ray], -origins[ray, 2] / dz)
        for thing in range(len(things)):
            x, y = origins[ray, 0] - things[thing, 0], origins[ray, 1] - things[thing, 1]
            half, level = things[thing, 2], dx * dx + dy * dy
            enter, leave = _between(origins[ray, 2], dz, 0.0, things[thing, 3])
            if things[thing, 4]:
                middle = -(x * dx + y * dy) / level
                squared = middle * middle - (x * x + y * y - half * half) / level
                chord = math.sqrt(squared) if squared > 0 else -np.inf
                enter, leave = max(enter, middle - chord), min(leave, middle + chord)
            else:
                for start, rate in ((x, dx), (y, dy)):
                    first, last = _between(start, rate, -half, half)
                    enter, leave = max(enter, first), min(leave, last)
            if enter <= leave and leave >= 0:
                ranges[ray] = min(ranges[ray], max(enter, 0.0))
