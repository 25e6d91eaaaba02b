"""How well a straight lane suits the floor that it crosses.

Places are x + iy in metres, in the building's frame: its axes run along the main walls.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import ComplexPoints, as_points, project
from astar_planner.base.jit import helper, kernel, subroutine
from astar_planner.base.kernel_geometry import distance_to_segment, length_of
from astar_planner.maps.clearance import clearance, needed_for
from astar_planner.maps.inflation import LETHAL, MAX_COST, Costs, Inflation
from astar_planner.maps.layers import Layers
from astar_planner.maps.obstacles import Obstacles
from astar_planner.mesh.outline import framed

Floats = NDArray[np.float64]

MARGIN = 0.1  # m that a lane should keep between a robot and a wall, or a parked robot
FELT = 2.5  # m; a wall this far from the robot's side no longer pushes a lane away
STRIDE = 0.05  # m between two looks at the floor
COARSE = 0.15  # m, of the cells in which straying is measured
STRAYING = 0.35  # extra cost a metre, for each metre from the skeleton
BUSY_CROWDING = 0.4  # of the crowding, which the trips on a lane feel too
# A lane whose tightest place has less than ROOMY to spare costs up to PINCH more. That centres it
# in a door, which is too short for crowding to count.
ROOMY, PINCH, BUSY_PINCH = 0.3, 4.0, 0.2
# In metres of lane: a lane that a parked robot blocks, and one that it narrows to a single lane.
BLOCKED, NARROWED = 12.0, 2.0
FRAME = 1 + 1j  # cells


class LaneFloor(NamedTuple):
    """In cells of the map with a frame round it, but for the parked robots."""

    cell: float  # m
    to_cells: complex
    codes: Costs  # LETHAL for an obstacle, and falling with the distance from one
    distances: Floats  # by code
    crowding: Floats  # by code
    needed: float
    off_way: Costs  # in coarser cells, falling with the distance from the skeleton
    straying: Floats  # by that code
    coarseness: float
    stride: float
    roomy: float
    pinch: float
    parked: ComplexPoints
    blocks_within: float
    narrows_within: float


class Room:
    """`gap` is what two robots leave between them as they pass."""

    def __init__(self, layers: Layers, axis: complex, gap: float, stations: ComplexPoints) -> None:
        """`axis` is the direction of the main walls, and `stations` are in the map's frame."""
        grid, settings = layers.grid, layers.settings
        self._corner, self._axis, self._cell = grid.corner, axis, grid.resolution
        self._to_cells = axis / grid.x_axis / grid.resolution
        self.radius = settings.outer_radius
        self.offset = self.radius + gap / 2  # of each lane of a pair, from the middle
        self.beside_parked = 2 * self.radius + MARGIN
        self.stations = self.from_map(stations)

        far = (self.radius + self.offset + FELT) / self._cell + 2
        codes = framed(Obstacles(layers).cost >= LETHAL, settings.allow_unknown)
        distances = _inflate(codes, far)
        self.floor = LaneFloor(
            self._cell,
            self._to_cells,
            codes,
            distances,
            self._crowding(distances * self._cell - self.radius),
            needed_for(self.radius / self._cell),
            np.zeros((1, 1), np.uint8),
            np.zeros(256),
            float(max(codes.shape)),
            max(STRIDE / self._cell, 0.5),
            ROOMY / self._cell,
            PINCH / self._cell,
            self.stations,
            self.beside_parked,
            self.beside_parked + self.offset,
        )

    def keep_near(self, places: ComplexPoints) -> None:
        """Make lanes dearer the farther they stray from these places, or loops would shrink."""
        coarseness = max(COARSE / self._cell, 1.0)
        off_way = np.zeros(np.divide(self.floor.codes.shape, coarseness).astype(int) + 1, np.uint8)
        column, row = as_points(self._in_cells(places) / coarseness).astype(int).T
        off_way[row, column] = LETHAL
        straying = STRAYING * coarseness * self._cell * _inflate(off_way, FELT / COARSE)
        self.floor = self.floor._replace(off_way=off_way, straying=straying, coarseness=coarseness)

    def from_map(self, places: ArrayLike) -> ComplexPoints:
        return np.subtract(places, self._corner) / self._axis

    def to_map(self, places: ArrayLike) -> ComplexPoints:
        return np.multiply(places, self._axis) + self._corner

    def prices(self, tails: ArrayLike, heads: ArrayLike, busy: ArrayLike = 0.0) -> Floats:
        """Each lane's length, and more where it is cramped; infinity if it is not clear.

        `busy` is how many times more that counts for the trips on it.
        """
        shape, lanes = flattened(tails, heads, busy)
        return _prices(self.floor, *lanes).reshape(shape)

    def is_clear(self, tails: ArrayLike, heads: ArrayLike) -> NDArray[np.bool_]:
        return np.isfinite(self.prices(tails, heads))

    def can_sweep(self, old: ComplexPoints, new: ComplexPoints) -> bool:
        """Whether lanes, as `(2, M)` ends, can move to new ends with no obstacle between."""
        steps = int(np.abs(new - old).max() / max(1.5 * self.radius, self._cell)) + 1
        shares = np.arange(1, steps)[:, None] / steps
        tails, heads = (old[end] + shares * (new[end] - old[end]) for end in (0, 1))
        return bool(self.is_clear(tails, heads).all())

    def spare(self, places: ComplexPoints) -> Floats:
        """Between the robot's side and the nearest obstacle, to within a cell."""
        column, row = as_points(self._in_cells(places)).astype(int).T
        return self.floor.distances[self.floor.codes[row, column]] * self._cell - self.radius

    def corners_of(self, way: ComplexPoints) -> list[complex]:
        """Douglas and Peucker's simplification, until each stretch is clear and near the way."""
        kept, stack = [], [(0, len(way) - 1)]
        while stack:
            first, last = stack.pop()
            if last - first < 2:
                continue
            between = way[first + 1 : last]
            away = project(between, way[first], way[last] - way[first])[1]
            near = (away < MARGIN + self.spare(between) / 3).all()
            if not (near and self.is_clear(way[first], way[last])):
                kept.append(farthest := first + 1 + int(away.argmax()))
                stack += [(first, farthest), (farthest, last)]
        return way[sorted(kept)].tolist()

    def holds_pair(self, places: ComplexPoints) -> NDArray[np.bool_]:
        """At which places along a straight line there is room for a lane on each side of it."""
        wide = self.spare(places) >= self.offset + MARGIN
        reach = self.offset + self.beside_parked
        near = project(self.stations, places[0], places[-1] - places[0])[1] < reach
        return wide & (np.abs(places[:, None] - self.stations[near]) >= reach).all(axis=1)

    def _crowding(self, spare: Floats) -> Floats:
        """Extra cost a metre. It centres a lane in its aisle, and most of all where it is tight."""
        centring = 0.8 * (1 - spare / (self.offset + FELT)).clip(0) ** 3
        no_pair = (1.2 - spare / (self.offset + MARGIN)).clip(0)
        no_pair += 0.6 * (spare < self.offset + MARGIN)
        return centring + no_pair + 2 * (1 - spare / MARGIN).clip(0)

    def _in_cells(self, places: ArrayLike) -> ComplexPoints:
        return np.multiply(places, self._to_cells) + FRAME


def _inflate(codes: Costs, far: float) -> Floats:
    """Give each cell a code for its distance from a LETHAL one. Returns each code's distance."""
    Inflation(0.0, max(codes.shape), far, 3 / far).apply(codes)
    return (-np.log((np.arange(256) + 0.5) / MAX_COST) * far / 3).clip(0, far)


def flattened(*arrays: ArrayLike) -> tuple[tuple[int, ...], list[NDArray[Any]]]:
    """The shape to which some arrays broadcast, and a flat copy of each in that shape."""
    zeros = np.zeros(np.broadcast(*arrays).shape, np.bool_)
    return zeros.shape, [np.add(each, zeros).reshape(-1) for each in arrays]


@kernel
def _prices(floor: LaneFloor, tails: ComplexPoints, heads: ComplexPoints, busy: Floats) -> Floats:
    prices = np.empty(len(tails))
    for lane in range(len(tails)):
        prices[lane] = price(floor, tails[lane], heads[lane], busy[lane])
    return prices


@subroutine
def price(floor: LaneFloor, tail: complex, head: complex, busy: float) -> float:
    """One of `Room.prices`."""
    total = _along(floor, tail * floor.to_cells + FRAME, head * floor.to_cells + FRAME, busy)
    if total == math.inf:
        return total
    total, reach = total * floor.cell, floor.narrows_within
    middle, half = (tail + head) * 0.5, (head - tail) * 0.5
    for station in floor.parked:
        apart = station - middle
        near = max(abs(apart.real) - abs(half.real), abs(apart.imag) - abs(half.imag)) < reach
        if near and station != tail and station != head:
            away = distance_to_segment(station, tail, head)
            total += (BLOCKED + busy) * (away < floor.blocks_within) + NARROWED * (away < reach)
    return total


@helper
def _along(floor: LaneFloor, a: complex, b: complex, busy: float) -> float:
    height, width = floor.codes.shape
    for end in (a, b):
        if not (1 <= end.real < width - 1 and 1 <= end.imag < height - 1):
            return math.inf
    length = length_of(b - a)
    looks = int(length / floor.stride) + 1
    crowding, straying, least, step = 0.0, 0.0, math.inf, (b - a) * (1 / looks)
    for look in range(looks):
        place = a + step * (look + 0.5)
        code = floor.codes[int(place.imag), int(place.real)]
        crowding, least = crowding + floor.crowding[code], min(least, floor.distances[code])
        coarse = place * (1 / floor.coarseness)
        straying += floor.straying[floor.off_way[int(coarse.imag), int(coarse.real)]]
        if least < floor.needed - 1.5 or code == LETHAL:
            return math.inf
    in_doubt = least < floor.needed + floor.stride + 1.5
    needed = floor.needed
    if in_doubt and clearance(floor.codes, a.real, a.imag, b.real, b.imag, needed) < needed:
        return math.inf
    pinch = floor.pinch * max(1 - (least - needed) / floor.roomy, 0.0) * (1 + BUSY_PINCH * busy)
    return pinch + length * (1 + busy + ((1 + BUSY_CROWDING * busy) * crowding + straying) / looks)
