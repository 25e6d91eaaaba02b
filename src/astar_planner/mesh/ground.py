"""What lies under and around a mesh. Only the ends of a route that are off the mesh ask."""

import math
from typing import Any, Protocol

import numpy as np
import shapely

from astar_planner.base.geometry import as_points
from astar_planner.maps.clearance import clearance
from astar_planner.maps.inflation import LETHAL, UNKNOWN
from astar_planner.maps.obstacles import Obstacles
from astar_planner.maps.windows import Window

FLOOR, WALL, UNMAPPED, ZONE = range(4)  # the kinds of ground
OBSTACLES = (WALL, UNMAPPED, ZONE)


class Ground(Protocol):
    """Places are x + iy, in metres in the map's frame."""

    grain: float  # m; the mesh may stop this far short of where the robot fits
    nbytes: int

    def holds(self, place: complex) -> bool:
        """Whether it is on the map at all."""

    def kind_at(self, place: complex) -> int: ...

    def room(self, a: complex, b: complex, reach: float, kinds: tuple[int, ...]) -> float:
        """From a segment to the nearest ground of these kinds, or `reach` if that is less."""


class Cells:
    """A grid's obstacles, in two bits a cell."""

    def __init__(self, obstacles: Obstacles) -> None:
        grid, whole = obstacles.layers.grid, Window.whole(obstacles.cost.shape)
        self.grain, self._shape = grid.resolution, grid.data.shape
        self._corner, self._per_metre = grid.corner, grid.x_axis.conjugate() / grid.resolution
        self._edge_is_wall = not obstacles.layers.settings.allow_unknown
        walls = np.packbits(obstacles.occupied(whole), axis=1)
        zones = np.packbits(obstacles.kept_out(whole), axis=1) & ~walls
        unknown = np.packbits(obstacles.cost == UNKNOWN, axis=1)
        self._bits = np.stack([walls | zones, unknown | zones])
        self.nbytes = self._bits.nbytes

    def holds(self, place: complex) -> bool:
        column, row = self._in_cells(place)
        return 0 <= column < self._shape[1] and 0 <= row < self._shape[0]

    def kind_at(self, place: complex) -> int:
        return int(self._kinds(Window.at(self._in_cells(place))).item())

    def room(self, a: complex, b: complex, reach: float, kinds: tuple[int, ...]) -> float:
        (ax, ay), (bx, by), reach = self._in_cells(a), self._in_cells(b), reach / self.grain
        middle, span = ((ax + bx) / 2, (ay + by) / 2), max(abs(bx - ax), abs(by - ay)) / 2
        window = Window.around(middle, span + reach + 1, self._shape)
        costs = np.zeros(4, np.uint8)
        costs[list(kinds)] = LETHAL
        x, y = window.corner
        room = clearance(costs[self._kinds(window)], ax - x, ay - y, bx - x, by - y, reach)
        if self._edge_is_wall and kinds == OBSTACLES:
            height, width = self._shape
            room = min(room, ax, ay, bx, by, width - max(ax, bx), height - max(ay, by))
        return room * self.grain

    def _in_cells(self, place: complex) -> tuple[float, float]:
        cells = (place - self._corner) * self._per_metre
        return round(cells.real, 10), round(cells.imag, 10)

    def _kinds(self, window: Window) -> Any:
        first, end = window.columns.start, window.columns.stop
        bits = np.unpackbits(self._bits[:, window.rows, first // 8 : math.ceil(end / 8)], axis=2)
        low, high = bits[:, :, first % 8 : first % 8 + end - first]
        return low | high << 1


class Drawing:
    """A floor that was given as polygons. All else within their bounds is wall."""

    def __init__(self, floor: Any, grain: float) -> None:
        self._floor, self.grain = floor, grain
        self.nbytes = 16 * int(shapely.get_num_coordinates(floor))

    def holds(self, place: complex) -> bool:
        left, low, right, high = self._floor.bounds
        return bool(left <= place.real <= right and low <= place.imag <= high)

    def kind_at(self, place: complex) -> int:
        return FLOOR if shapely.intersects_xy(self._floor, place.real, place.imag) else WALL

    def room(self, a: complex, b: complex, reach: float, kinds: tuple[int, ...]) -> float:
        if WALL not in kinds:
            return reach
        ends = as_points(np.array([a, b]))
        line = shapely.linestrings(ends) if a != b else shapely.points(ends[0])
        return min(self._floor.boundary.distance(line), reach) if self._floor.covers(line) else 0.0
