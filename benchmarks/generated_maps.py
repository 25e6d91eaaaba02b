"""Seeded floor plans of any size: offices, warehouses, cluttered halls and mazes.

Furniture, doors and aisles have real sizes in metres, so a larger map holds more of them.
"""

from collections.abc import Iterator

import numpy as np

from astar_planner import Grid

WALL = 0.15  # m
DOOR = 1.0  # m

# kind, the building's width and height in cells, metres per cell, and its share of the map
DEFAULT_MAPS = (
    ("office", 560, 360, 0.05, 1.0),
    ("office", 800, 500, 0.05, 0.3),
    ("warehouse", 1100, 1600, 0.03, 1.0),
    ("maze", 900, 900, 0.05, 0.35),
    ("clutter", 1200, 1200, 0.05, 0.35),
    ("warehouse", 1200, 800, 0.05, 0.2),
    ("office", 1700, 1200, 0.025, 0.3),
)


class Canvas:
    """An occupancy array that is drawn on in metres."""

    def __init__(self, columns: int, rows: int, resolution: float) -> None:
        self.data = np.zeros((rows, columns), np.int8)
        self.resolution = resolution
        self.width, self.height = columns * resolution, rows * resolution

    def box(self, x: float, y: float, width: float, height: float, value: int = 100) -> None:
        self.data[self._span(y, height), self._span(x, width)] = value

    def scanned_box(self, x: float, y: float, width: float, height: float) -> None:
        """A solid object as a lidar maps it: an outline round unknown cells."""
        self.box(x, y, width, height)
        self.box(x + WALL, y + WALL, width - 2 * WALL, height - 2 * WALL, -1)

    def disc(self, x: float, y: float, radius: float) -> None:
        rows, columns = self._span(y - radius, 2 * radius), self._span(x - radius, 2 * radius)
        window = self.data[rows, columns]
        row, column = np.indices(window.shape, sparse=True)
        dx = (column + columns.start + 0.5) * self.resolution - x
        dy = (row + rows.start + 0.5) * self.resolution - y
        window[np.hypot(dx, dy) <= radius] = 100

    def enclose(self) -> None:
        cells = self._span(0, WALL).stop
        self.data[:cells] = self.data[-cells:] = 100
        self.data[:, :cells] = self.data[:, -cells:] = 100

    def _span(self, start: float, length: float) -> slice:
        first = round(start / self.resolution)
        return slice(max(first, 0), max(first + max(round(length / self.resolution), 1), 0))


def draw_office(floor: Canvas, rng: np.random.Generator) -> None:
    """Blocks of back-to-back rooms, with corridors between the blocks."""
    corridor = 2.0
    for y, depth in _divide(WALL, floor.height, 13.0, rng):
        for x, length in _divide(WALL, floor.width, 24.0, rng):
            room_depth = (depth - corridor) / 2
            for side in (0, 1):
                for left, width in _divide(x + corridor, x + length, 4.5, rng):
                    bottom = y + corridor / 2 + side * room_depth
                    _draw_room(floor, rng, (left, bottom, width, room_depth), door_on_top=side == 1)


def _draw_room(
    floor: Canvas, rng: np.random.Generator, room: tuple[float, ...], door_on_top: bool
) -> None:
    x, y, width, depth = room
    if min(width, depth) < 2.5:
        return
    floor.box(x, y, width + WALL, depth + WALL)
    floor.box(x + WALL, y + WALL, width - WALL, depth - WALL, 0)
    door_y = y + depth * door_on_top
    floor.box(x + rng.uniform(0.3, width - DOOR - 0.2), door_y - WALL, DOOR, 3 * WALL, 0)
    for _ in range(rng.integers(1, 3)):
        from_back = rng.uniform(0.2, max(depth - 2.4, 0.3))
        desk_y = y + from_back if door_on_top else y + depth - from_back - 0.7
        floor.scanned_box(x + rng.uniform(0.2, width - 1.6), desk_y, 1.4, 0.7)


def draw_warehouse(floor: Canvas, rng: np.random.Generator) -> None:
    """Rows of racks with cross aisles, a loading area along one wall, and stray pallets."""
    dock = min(8.0, floor.height / 5)
    for y, length in _divide(dock, floor.height, 16.0, rng):
        for x in np.arange(2.5, floor.width - 3.5, 4.2):
            if rng.random() < 0.93:
                floor.scanned_box(x, y, 1.8, length - 2.8)
    for _ in range(round(floor.width * floor.height / 90)):
        floor.box(rng.uniform(0, floor.width), rng.uniform(0, floor.height), 0.8, 1.2)


def draw_clutter(floor: Canvas, rng: np.random.Generator) -> None:
    """An open hall strewn with crates and pillars."""
    for _ in range(round(floor.width * floor.height / 12)):
        x, y = rng.uniform(0, floor.width), rng.uniform(0, floor.height)
        if rng.random() < 0.6:
            floor.box(x, y, *rng.uniform(0.4, 3.0, 2))
        else:
            floor.disc(x, y, rng.uniform(0.1, 0.9))


def draw_maze(floor: Canvas, rng: np.random.Generator) -> None:
    """A depth-first maze of 2 m passages, with a few extra gaps so that routes compete."""
    columns, rows = max(int(floor.width / 2), 1), max(int(floor.height / 2), 1)
    pitch_x, pitch_y = floor.width / columns, floor.height / rows

    def join(a: tuple[int, int], b: tuple[int, int]) -> None:
        x, y = min(a[0], b[0]) * pitch_x, min(a[1], b[1]) * pitch_y
        across, up = abs(a[0] - b[0]) + 1, abs(a[1] - b[1]) + 1
        floor.box(x + WALL, y + WALL, across * pitch_x - WALL, up * pitch_y - WALL, 0)

    floor.data[:] = 100
    trail = [(0, 0)]
    unvisited = {(i, j) for i in range(columns) for j in range(rows)} - {(0, 0)}
    join(trail[0], trail[0])
    while trail:
        i, j = trail[-1]
        onward = [c for c in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)) if c in unvisited]
        if onward:
            trail.append(onward[rng.integers(len(onward))])
            unvisited.remove(trail[-1])
            join((i, j), trail[-1])
        else:
            trail.pop()
    for _ in range((columns - 1) * rows // 25):
        i, j = rng.integers(columns - 1), rng.integers(rows)
        join((i, j), (i + 1, j))


def _divide(
    start: float, end: float, typical: float, rng: np.random.Generator
) -> list[tuple[float, float]]:
    """Cut a span into pieces of about the typical length: the start and length of each."""
    shares = rng.uniform(0.8, 1.2, max(round((end - start) / typical), 1))
    lengths = shares / shares.sum() * (end - start)
    return list(zip(start + np.cumsum(lengths) - lengths, lengths, strict=True))


KINDS = {
    "office": draw_office,
    "warehouse": draw_warehouse,
    "clutter": draw_clutter,
    "maze": draw_maze,
}


def generate(kind: str, width: int, height: int, resolution: float = 0.05, seed: int = 0) -> Grid:
    """A walled map of one of `KINDS`, `width` by `height` cells, with its origin at zero."""
    floor = Canvas(width, height, resolution)
    KINDS[kind](floor, np.random.default_rng(seed))
    floor.enclose()
    return Grid(floor.data, resolution)


def amid_unknown(building: Grid, share: float) -> Grid:
    """The building as SLAM leaves it: that share of a map whose other cells are unknown."""
    margins = [round(side * (share**-0.5 - 1) / 2) for side in building.data.shape]
    data = np.pad(building.data, [(margin, margin) for margin in margins], constant_values=-1)
    return Grid(data, building.resolution)


def default_maps(seed: int = 0) -> Iterator[tuple[str, Grid]]:
    """The benchmark's maps by name, smallest first, made one at a time."""
    for kind, width, height, resolution, share in DEFAULT_MAPS:
        grid = amid_unknown(generate(kind, width, height, resolution, seed), share)
        yield f"{kind}_{grid.data.size / 1e6:.1f}M", grid
