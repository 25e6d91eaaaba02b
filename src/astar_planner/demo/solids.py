"""The simulation's geometry: rays and gaps among wall cells and upright solids.

It shares nothing with the planner's geometry, so it can judge the planner.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel

Floats = NDArray[np.float64]


class Solid(NamedTuple):
    """A rectangle, or with a `radius` and no sides a disc, that stands on the floor."""

    x: float
    y: float
    yaw: float
    half_length: float
    half_width: float
    radius: float
    height: float


class Walls(NamedTuple):
    """Cells that reach the ceiling, the side of one, and the pose of the first one's corner."""

    cells: NDArray[np.bool_]
    side: float
    corner: complex
    yaw: float


@kernel
def cast(walls: Walls, solids: Floats, origins: Floats, directions: Floats, reach: float) -> Floats:
    """Metres along `(N, 3)` unit rays to the floor, a wall or a row of `solids`; else infinity."""
    to_cells = cmath.rect(1 / walls.side, -walls.yaw)
    to_solids = np.exp(-1j * solids[:, 2])
    ranges = np.empty(len(origins))
    for ray in range(len(origins)):
        start, height = complex(origins[ray, 0], origins[ray, 1]), origins[ray, 2]
        level, rise = complex(directions[ray, 0], directions[ray, 1]), directions[ray, 2]
        nearest = -height / rise if rise < 0 else np.inf
        for row in range(len(solids)):
            offset = (start - complex(solids[row, 0], solids[row, 1])) * to_solids[row]
            hit = _to_solid(_solid(solids, row), offset, level * to_solids[row], height, rise)
            nearest = min(nearest, hit)
        in_cells = (start - walls.corner) * to_cells
        wall = _to_wall(walls.cells, in_cells, level * to_cells, min(nearest, reach))
        nearest = min(nearest, wall)
        ranges[ray] = nearest if nearest <= reach else np.inf
    return ranges


@kernel
def gap_to_walls(walls: Walls, body: Solid, reach: float) -> float:
    """Metres from a body to the nearest wall, up to `reach`."""
    to_world, half = cmath.rect(walls.side, walls.yaw), walls.side / 2
    middle = (complex(body.x, body.y) - walls.corner) / to_world
    around = (math.hypot(body.half_length, body.half_width) + body.radius + reach) / walls.side
    rows, columns = walls.cells.shape
    least = reach
    for row in range(max(int(middle.imag - around), 0), min(int(middle.imag + around) + 1, rows)):
        first, end = int(middle.real - around), int(middle.real + around) + 1
        for column in range(max(first, 0), min(end, columns)):
            if walls.cells[row, column]:
                place = walls.corner + complex(column + 0.5, row + 0.5) * to_world
                cell = Solid(place.real, place.imag, walls.yaw, half, half, 0.0, np.inf)
                least = min(least, gap_between(body, cell))
    return least


@kernel
def gap_between(one: Solid, other: Solid) -> float:
    """In metres, and 0 or less if they touch. Rectangles that approach first touch at a corner."""
    return min(_to_corners(one, other), _to_corners(other, one)) - one.radius - other.radius


@helper
def _solid(solids: Floats, row: int) -> Solid:
    x, y, yaw, half_length = solids[row, 0], solids[row, 1], solids[row, 2], solids[row, 3]
    return Solid(x, y, yaw, half_length, solids[row, 4], solids[row, 5], solids[row, 6])


@helper
def _to_corners(one: Solid, other: Solid) -> float:
    """From the rectangle of one to the nearest corner of the other's."""
    middle = complex(other.x - one.x, other.y - one.y) * cmath.rect(1.0, -one.yaw)
    facing, least = cmath.rect(1.0, other.yaw - one.yaw), np.inf
    for ahead in (other.half_length, -other.half_length):
        for aside in (other.half_width, -other.half_width):
            corner = middle + complex(ahead, aside) * facing
            along, across = abs(corner.real) - one.half_length, abs(corner.imag) - one.half_width
            least = min(least, max(along, 0.0) ** 2 + max(across, 0.0) ** 2)
    return math.sqrt(least)


@helper
def _to_wall(cells: NDArray[np.bool_], start: complex, step: complex, reach: float) -> float:
    """Walk from cell border to cell border. `step` is the cells that the ray makes in a metre."""
    rows, columns = cells.shape
    x, y, dx, dy = start.real, start.imag, step.real, step.imag
    column, row, travelled = math.floor(x), math.floor(y), 0.0
    to_column = (column + (dx > 0) - x) / dx if dx else np.inf
    to_row = (row + (dy > 0) - y) / dy if dy else np.inf
    across_column, across_row = abs(1 / dx), abs(1 / dy)
    while travelled <= reach:
        if 0 <= column < columns and 0 <= row < rows and cells[row, column]:
            return travelled
        if to_column < to_row:
            column, travelled = column + (1 if dx > 0 else -1), to_column
            to_column += across_column
        else:
            row, travelled = row + (1 if dy > 0 else -1), to_row
            to_row += across_row
    return np.inf


@helper
def _to_solid(solid: Solid, start: complex, level: complex, height: float, rise: float) -> float:
    """Along a ray that is given in the solid's own frame."""
    enter, leave = _between(height, rise, 0.0, solid.height)
    if solid.radius:
        flat = level.real**2 + level.imag**2
        middle = -(start * level.conjugate()).real / flat
        squared = middle**2 - (start.real**2 + start.imag**2 - solid.radius**2) / flat
        chord = math.sqrt(squared) if squared > 0 else -np.inf
        enter, leave = max(enter, middle - chord), min(leave, middle + chord)
    else:
        along = _between(start.real, level.real, -solid.half_length, solid.half_length)
        across = _between(start.imag, level.imag, -solid.half_width, solid.half_width)
        enter, leave = max(enter, along[0], across[0]), min(leave, along[1], across[1])
    return max(enter, 0.0) if enter <= leave and leave >= 0 else np.inf


@helper
def _between(start: float, rate: float, low: float, high: float) -> tuple[float, float]:
    """When a moving coordinate enters and leaves a span."""
    if not rate:
        return (-np.inf, np.inf) if low <= start <= high else (np.inf, -np.inf)
    first, second = (low - start) / rate, (high - start) / rate
    return min(first, second), max(first, second)
