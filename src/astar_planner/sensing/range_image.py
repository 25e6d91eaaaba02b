"""A cloud's rays by their direction: where each ends, and what they say of a mark."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.hash_table import hashed
from astar_planner.base.jit import helper, kernel, unsigned
from astar_planner.sensing.marks import HIGH, LOW, RETURN_COLUMNS, WEIGHT, Spans, X, Y, cell_key
from astar_planner.sensing.view import (
    LONE,
    MIXED,
    NO_NEWS,
    PASSED,
    SILENT,
    SURE,
    Heights,
    Verdicts,
    is_in_the_way,
    weight_of,
)

BEARINGS, ELEVATIONS = 512, 256  # bins of 0.45 to 0.9 degrees each
COARSEST = 3  # bearings between two columns of a cloud
HEIGHT_SLACK = 0.03  # m above and below a mark in which rays count
BATCH = 2048  # points that fit the first cache
AHEAD, LEFT, UP, LEVEL = range(4)  # the parts of a ray

Coordinates = NDArray[np.float32]
Image = NDArray[np.float32]


class RangeImage(NamedTuple):
    """Level distances from the sensor, by bearing from the robot's heading and by elevation."""

    place: complex  # of the sensor on the grid
    z: float
    heading: complex
    free: Image  # the longest ray; 0 where there is none
    blocked: Image  # the shortest that ends at an obstacle's height

    @classmethod
    def empty(cls, place: complex, z: float, heading: complex) -> "RangeImage":
        shape = BEARINGS, ELEVATIONS
        free, blocked = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
        return cls(place, z, heading, free, blocked)

    @property
    def looks_ahead(self) -> bool:
        ahead = BEARINGS // 4
        return bool(self.free[ahead - 8 : ahead + 9].any())


@kernel
def project(
    image: RangeImage,
    xs: Coordinates,
    ys: Coordinates,
    zs: Coordinates,
    rotation: Image,
    heights: Heights,
    limits: tuple[float, float],
    noise: float,
    cell: float,
) -> tuple[Spans, float, float]:
    """Fill the image from points that are relative to the sensor.

    Gives the obstacles between the `limits` of range, the nearest range, and the nearest floor.
    """
    free, blocked = image.free.reshape(-1), image.blocked.reshape(-1)
    returns, count, nearest, floor = np.empty((len(xs), RETURN_COLUMNS)), 0, np.inf, np.inf
    rays, pixels = np.empty((4, BATCH), np.float32), np.empty(BATCH, np.int32)
    # Neighbours in a cloud mostly share a cell, so the row last made in each cell is remembered.
    recent_cells, recent_rows = np.full(BATCH, -1), np.empty(BATCH, np.int64)
    for first in range(0, len(xs), BATCH):
        last = min(first + BATCH, len(xs))
        _aim(xs[first:last], ys[first:last], zs[first:last], rotation, rays, pixels)
        for index in range(last - first):
            level, dz = rays[LEVEL, index], rays[UP, index]
            if not level:
                continue
            pixel, z, squared = unsigned(pixels[index]), image.z + dz, level * level + dz * dz
            if level > free[pixel]:
                free[pixel] = level
            if squared < nearest:
                nearest = squared
            if z < heights.low and level < floor:
                floor = level
            if not heights.low <= z <= heights.high:
                continue
            if level < blocked[pixel]:
                blocked[pixel] = level
            in_range = limits[0] ** 2 <= squared and level <= limits[1]
            if not (in_range and is_in_the_way(heights, z, z, level)):
                continue
            place = image.place + image.heading * complex(rays[AHEAD, index], rays[LEFT, index])
            key = cell_key(place.real, place.imag, 1 / cell)
            slot = unsigned(hashed(key, BATCH))
            if recent_cells[slot] != key:
                recent_cells[slot], recent_rows[slot] = key, count
                returns[count, X], returns[count, Y] = place.real, place.imag
                returns[count, LOW], returns[count, HIGH], returns[count, WEIGHT] = z, z, MIXED
                count += 1
            row = unsigned(recent_rows[slot])
            if z < returns[row, LOW]:
                returns[row, LOW] = z
            if z > returns[row, HIGH]:
                returns[row, HIGH] = z
            if returns[row, WEIGHT] < SURE:
                weight = _weight(xs, ys, zs, first + index, rotation[2], noise)
                returns[row, WEIGHT] = max(returns[row, WEIGHT], weight)
    return returns[:count], math.sqrt(nearest), floor


@helper
def _aim(
    xs: Coordinates, ys: Coordinates, zs: Coordinates, rotation: Image, rays: Image, pixels: NDArray
) -> None:
    """Level each point, and find its pixel. With no branch and 32 bits, this loop vectorises."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation[0], rotation[1], rotation[2]
    for index in range(len(xs)):
        px, py, pz = xs[index], ys[index], zs[index]
        dx, dy = xx * px + xy * py + xz * pz, yx * px + yy * py + yz * pz
        dz = zx * px + zy * py + zz * pz
        level = np.sqrt(dx * dx + dy * dy)
        # Not NaN, nor the zeros of some drivers.
        is_valid = (level > np.float32(1e-6)) & (level + abs(dz) < np.float32(1e6))
        rays[AHEAD, index], rays[LEFT, index], rays[UP, index] = dx, dy, dz
        rays[LEVEL, index] = level if is_valid else np.float32(0)
        pixels[index] = _bearing(dx, dy) * np.int32(ELEVATIONS) + _elevation(level, dz)


@helper
def _weight(
    xs: Coordinates, ys: Coordinates, zs: Coordinates, index: int, up: Coordinates, noise: float
) -> float:
    """Most clouds list their rays side by side. In any other order, each point stands alone.

    One above the other, a ray between a nearer and a farther one may well have met a pallet.
    """
    if not 2 <= index < len(xs) - 2:
        return LONE
    first, last = index - 2, index + 2
    ranges = (
        _range(xs, ys, zs, first),
        _range(xs, ys, zs, index - 1),
        _range(xs, ys, zs, index),
        _range(xs, ys, zs, index + 1),
        _range(xs, ys, zs, last),
    )
    product = xs[first] * xs[last] + ys[first] * ys[last] + zs[first] * zs[last]
    angle = math.sqrt(max(2 - 2 * product / (ranges[0] * ranges[4]), 0.0)) / 4
    if angle > COARSEST * math.tau / BEARINGS:
        return LONE
    weight = weight_of(ranges, angle, noise)
    return LONE if weight == MIXED and not _are_abreast(xs, ys, zs, index, up, angle) else weight


@helper
def _are_abreast(
    xs: Coordinates, ys: Coordinates, zs: Coordinates, index: int, up: Coordinates, angle: float
) -> bool:
    """Whether a ray's neighbours, which are that `angle` from it, lie to its left and right."""
    a, b = index - 1, index + 1
    turn = (
        up[0] * (ys[a] * zs[b] - zs[a] * ys[b])
        + up[1] * (zs[a] * xs[b] - xs[a] * zs[b])
        + up[2] * (xs[a] * ys[b] - ys[a] * xs[b])
    )
    return bool(abs(turn) > angle * _range(xs, ys, zs, a) * _range(xs, ys, zs, b))


@helper
def _range(xs: Coordinates, ys: Coordinates, zs: Coordinates, index: int) -> float:
    return math.sqrt(float(xs[index]) ** 2 + float(ys[index]) ** 2 + float(zs[index]) ** 2)


@kernel
def look_at(
    image: RangeImage, answering: Image, marks: Spans, heights: Heights, reach: float, cell: float
) -> Verdicts:
    """A mark is passed if some ray crosses its place and goes on, and none ends there or before.

    It is silent if no ray goes its way, though `answering` shows that the sensor has rays there.
    """
    verdicts = np.full(len(marks), NO_NEWS, np.int8)
    for index in range(len(marks)):
        ray = (complex(marks[index, X], marks[index, Y]) - image.place) * image.heading.conjugate()
        level = math.sqrt(ray.real**2 + ray.imag**2)
        low, high = marks[index, LOW], marks[index, HIGH]
        if not (0 < level <= reach + cell and is_in_the_way(heights, low, high, level)):
            continue
        low, high = low - image.z, high - image.z
        first, last = _elevation(level, low - HEIGHT_SLACK), _elevation(level, high + HEIGHT_SLACK)
        middle = int(_bearing(ray.real, ray.imag))
        aside = min(math.ceil(0.5 * cell / level * BEARINGS / math.tau), BEARINGS // 16)
        longest, stopped, has_rays = 0.0, False, False
        for turned in range(middle - aside, middle + aside + 1):
            column = turned % BEARINGS
            for elevation in range(first, last + 1):
                longest = max(longest, image.free[column, elevation])
                stopped |= image.blocked[column, elevation] <= level + cell / 2
                has_rays |= answering[column, elevation] > 0
            if stopped:
                break
        if stopped or not (longest > level + cell or (has_rays and not longest)):
            continue
        # The last ray at the edge of the view skims over a low thing, or under a high one.
        rays = image.free if longest else answering
        if high < -HEIGHT_SLACK and not _has_ray(rays, middle, 0, _elevation(level, high) - 1):
            continue
        if low > HEIGHT_SLACK and not _has_ray(
            rays, middle, _elevation(level, low) + 2, ELEVATIONS
        ):
            continue
        verdicts[index] = PASSED if longest else SILENT
    return verdicts


def _directions() -> ComplexPoints:
    """The inverse of `_bearing`, for the middle of each bin."""
    quarters = (np.arange(BEARINGS) + 0.5) * (4 / BEARINGS)
    share = 1 - np.abs(quarters - 2)
    return np.exp(1j * np.arctan2(share, np.copysign(1 - np.abs(share), 2 - quarters)))


DIRECTIONS = _directions()


@helper
def _bearing(dx: float, dy: float) -> Any:
    """A bin that grows with the angle, and is far quicker to find than with atan2."""
    share, one = dy / (abs(dx) + abs(dy)), np.float32(1)
    quarters = one + share if dx >= 0 else np.float32(3) - share
    return np.int32(quarters * np.float32(BEARINGS / 4 - 1e-3))


@helper
def _elevation(level: float, dz: float) -> Any:
    return np.int32((np.float32(1) + dz / (level + abs(dz))) * np.float32(ELEVATIONS / 2 - 1e-3))


@helper
def _has_ray(rays: Image, bearing: int, first: int, end: int) -> bool:
    """Whether any ray near a bearing has an elevation in a span. A coarse cloud skips bearings."""
    for turned in range(bearing - COARSEST, bearing + COARSEST + 1):
        for ray in rays[turned % BEARINGS, first : max(end, 0)]:  # numba's `any` would load scipy
            if ray:
                return True
    return False
