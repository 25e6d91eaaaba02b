"""What is really there in the built-in simulation: walls, a floor, boxes, people and robots."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Pose
from astar_planner.demo.models import ROUND, Model
from astar_planner.demo.solids import Floats, Solid, Walls, cast, gap_between, gap_to_walls
from astar_planner.maps.grid import Grid
from astar_planner.settings import Settings

CLEARANCE_REACH = 1.0  # m
PERSONAL_SPACE = 0.1  # m that a person who makes way leaves to a robot
LIDAR_HEIGHT = 0.2  # m
BODY_HEIGHT = 0.5  # m


def _solid(*values: float) -> Solid:
    """Whole numbers would have the kernels compiled again."""
    return Solid._make(map(float, values))


class Box(NamedTuple):
    """A square obstacle that the map lacks: its centre, side and height in metres."""

    x: float
    y: float
    size: float = 0.5
    height: float = 0.6

    @property
    def solid(self) -> Solid:
        return _solid(self.x, self.y, 0, self.size / 2, self.size / 2, 0, self.height)

    @property
    def radius(self) -> float:
        """Of the circle that holds it."""
        return self.size / math.sqrt(2)

    def distance(self, xy: ArrayLike) -> Floats:
        """Metres from `(..., 2)` points to the square; 0 inside it."""
        outside = np.maximum(np.abs(np.subtract(xy, (self.x, self.y))) - self.size / 2, 0.0)
        return np.asarray(np.hypot(outside[..., 0], outside[..., 1]))


@dataclass(eq=False)
class Cylinder:
    """Something that may move, and the circle that holds it."""

    x: float
    y: float
    radius: float = 0.22
    height: float = 1.7

    @property
    def solid(self) -> Solid:
        return _solid(self.x, self.y, 0, 0, 0, self.radius, self.height)

    def gap_to(self, x: float, y: float) -> float:
        return gap_between(self.solid, _solid(x, y, 0, 0, 0, 0, 0))


@dataclass(eq=False)
class Chassis(Cylinder):
    """A robot's body, in its true shape."""

    model: Model = ROUND
    yaw: float = 0.0

    @property
    def solid(self) -> Solid:
        return body_at(self.model, (self.x, self.y, self.yaw))


def body_at(model: Model, pose: Pose) -> Solid:
    middle = complex(pose[0], pose[1]) + cmath.rect((model.ahead - model.behind) / 2, pose[2])
    size = (model.ahead + model.behind) / 2, model.aside, model.radius, BODY_HEIGHT
    return _solid(middle.real, middle.imag, pose[2], *size)


@dataclass(eq=False)
class Person(Cylinder):
    """Walks to and fro between `stops`; with none, stands.

    One who `makes_way` turns back just short of a robot. Any other walks into it first.
    """

    stops: Sequence[tuple[float, float]] = ()
    speed: float = 1.0  # m/s
    pause: float = 1.0  # s at each stop
    makes_way: bool = True
    touching: Cylinder | None = None  # the robot that the last step ran into
    _next: int = 0
    _resting: float = 0.0

    def walk(self, duration: float, robots: Sequence[Cylinder]) -> None:
        self._resting -= duration
        self.touching = None
        if not self.stops or self._resting > 0:
            return
        to_x, to_y = self.stops[self._next % len(self.stops)]
        share = min(self.speed * duration / (math.hypot(to_x - self.x, to_y - self.y) or 1e-9), 1)
        x, y = self.x + share * (to_x - self.x), self.y + share * (to_y - self.y)
        keep = self.radius + PERSONAL_SPACE * self.makes_way
        near = (each for each in robots if each.gap_to(x, y) < keep)
        in_the_way = [each for each in near if each.gap_to(x, y) < each.gap_to(self.x, self.y)]
        if not in_the_way:
            self.x, self.y = x, y
        elif not self.makes_way:
            self.touching = in_the_way[0]
        if in_the_way or share == 1:
            self._next, self._resting = self._next + 1, self.pause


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
        x, y, yaw = map(float, grid.origin)
        self.walls = Walls(solid_cells(grid), float(grid.resolution), complex(x, y), yaw)

    def cast(
        self, origins: Floats, directions: Floats, max_range: float, own: Cylinder | None = None
    ) -> Floats:
        """Metres along `(N, 3)` unit rays to the first surface but `own`; else infinity."""
        solids = np.array([each.solid for each in self.things(own)]).reshape(-1, len(Solid._fields))
        return cast(self.walls, solids, origins, directions, float(max_range))

    def ranges(self, pose: Pose, angles: ArrayLike, max_range: float) -> Floats:
        """What a perfect, level lidar measures at `angles` from the pose's yaw."""
        headings = pose[2] + np.asarray(angles, dtype=np.float64)
        directions = np.column_stack([np.cos(headings), np.sin(headings), 0 * headings])
        origins = np.tile((pose[0], pose[1], LIDAR_HEIGHT), (len(headings), 1))
        return self.cast(origins, directions, max_range)

    def clearance(self, x: float, y: float, own: Cylinder | None = None) -> float:
        """Metres from a point to the nearest solid thing but `own`, up to CLEARANCE_REACH."""
        return self.gap(Model(), (x, y, 0.0), own, CLEARANCE_REACH)

    def gap(
        self, model: Model, pose: Pose, own: Cylinder | None = None, reach: float = 0.25
    ) -> float:
        """Metres from a robot's body to the nearest solid thing but `own`, up to `reach`."""
        return self.nearest(body_at(model, pose), own, reach)[0]

    def nearest(
        self, body: Solid, own: Cylinder | None, reach: float
    ) -> tuple[float, Box | Cylinder | Walls]:
        """The least gap from a body, up to `reach`, and what it is to."""
        gaps: list[tuple[float, Box | Cylinder | Walls]]
        gaps = [(gap_to_walls(self.walls, body, reach), self.walls)]
        around = math.hypot(body.half_length, body.half_width) + body.radius + reach
        for each in self.things(own):
            if math.hypot(each.x - body.x, each.y - body.y) <= around + each.radius:
                gaps.append((gap_between(body, each.solid), each))
        return min(gaps, key=lambda each: each[0])

    def things(self, but: Cylinder | None = None) -> list[Box | Cylinder]:
        return [*self.boxes, *(each for each in (*self.people, *self.robots) if each is not but)]
