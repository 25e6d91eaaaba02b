"""A cloud's rays by their direction: where each ends, and what they say of a mark."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.jit import helper, kernel
from astar_planner.sensing.marks import HIGH, LOW, RETURN_COLUMNS, WEIGHT, Spans, X, Y
from astar_planner.sensing.view import (
    LONE,
    NO_NEWS,
    PASSED,
    SILENT,
    Heights,
    Verdicts,
    is_in_the_way,
    weight_of,
)
from astar_planner.sensing.walls import Floats

BEARINGS, ELEVATIONS = 512, 256  # bins of 0.45 to 0.9 degrees each
COARSEST = 3  # bearings between two columns of a cloud
HEIGHT_SLACK = 0.03  # m above and below a mark in which rays count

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
    rotation: Floats,
    heights: Heights,
    limits: tuple[float, float],
    noise: float,
    cell: float,
) -> tuple[Spans, float, float]:
    """Fill the image from points that are relative to the sensor.

    Gives the obstacles between the `limits` of range, the nearest range, and the nearest floor.
    """
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation[0], rotation[1], rotation[2]
    returns, count = np.empty((len(xs), RETURN_COLUMNS)), 0
    last_cell, per_cell, nearest, floor = (math.nan, math.nan), 1 / cell, math.inf, math.inf
    for index in range(len(xs)):
        px, py, pz = xs[index], ys[index], zs[index]
        dx, dy = xx * px + xy * py + xz * pz, yx * px + yy * py + yz * pz
        dz = zx * px + zy * py + zz * pz
        level, z = math.sqrt(dx * dx + dy * dy), image.z + dz
        if not 1e-6 < level < 1e6 or not abs(dz) < 1e6:  # NaN, or the zeros of some drivers
            continue
        squared = level * level + dz * dz
        if squared < nearest:
            nearest = squared
        pixel = np.uint64(_bearing(dx, dy)), np.uint64(_elevation(level, dz))
        image.free[pixel] = max(image.free[pixel], np.float32(level))
        if z < heights.low and level < floor:
            floor = level
        if not heights.low <= z <= heights.high:
            continue
        image.blocked[pixel] = min(image.blocked[pixel], np.float32(level))
        if not (
            limits[0] ** 2 <= squared <= limits[1] ** 2 and is_in_the_way(heights, z, z, level)
        ):
            continue
        # Neighbours in the cloud mostly share a cell.
        place = image.place + image.heading * complex(dx, dy)
        own_cell = np.floor(place.real * per_cell), np.floor(place.imag * per_cell)
        if own_cell != last_cell:
            returns[count, X], returns[count, Y] = place.real, place.imag
            returns[count, LOW] = returns[count, HIGH] = z
            returns[count, WEIGHT] = _weight(xs, ys, zs, index, noise)
            last_cell, count = own_cell, count + 1
        returns[count - 1, LOW] = min(returns[count - 1, LOW], z)
        returns[count - 1, HIGH] = max(returns[count - 1, HIGH], z)
    return returns[:count], math.sqrt(nearest), floor


@helper
def _weight(xs: Coordinates, ys: Coordinates, zs: Coordinates, index: int, noise: float) -> float:
    """Most clouds list their rays side by side. In any other order, each point stands alone."""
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
    return weight_of(ranges, angle, noise) if angle <= COARSEST * math.tau / BEARINGS else LONE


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
def _bearing(dx: float, dy: float) -> float:
    """A bin from 0 to BEARINGS. It grows with the angle, and is far quicker than atan2."""
    share = dy / (abs(dx) + abs(dy))
    return (1 + share if dx >= 0 else 3 - share) * (BEARINGS / 4 - 1e-6)


@helper
def _elevation(level: float, dz: float) -> int:
    return int((1 + dz / (level + abs(dz))) * (ELEVATIONS / 2 - 1e-6))


@helper
def _has_ray(rays: Image, bearing: int, first: int, end: int) -> bool:
    """Whether any ray near a bearing has an elevation in a span. A coarse cloud skips bearings."""
    found: Any = False
    for turned in range(bearing - COARSEST, bearing + COARSEST + 1):
        found = found or rays[turned % BEARINGS, first : max(end, 0)].any()
    return found
