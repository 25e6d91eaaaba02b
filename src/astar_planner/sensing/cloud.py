"""A PointCloud2, placed as a whole, and the range image that shows what it sees through."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel
from astar_planner.sensing.marks import (
    FIRST_SEEN,
    HIGH,
    LAST_SEEN,
    LOW,
    RETURN_COLUMNS,
    STOOD_A_WHILE,
    Spans,
    X,
    Y,
    distances,
    near,
    one_per_cell,
)
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context
from astar_planner.sensing.walls import Flags, Floats, wall_ranges

MAX_POINTS = 4_000_000
BEARINGS, ELEVATIONS = 512, 256  # bins of the range image: 0.45 to 0.9 degrees each
COARSEST = 3  # bearings between two columns of a cloud
HEIGHT_SLACK = 0.03  # m above and below a mark in which rays count
ONE_OBJECT = 0.15  # m; a high mark this near a lower one is the top of the same thing
BLIND_ZONE = 1.5  # m at most, for a cloud that does not say where its sensor is
# An empty cloud is blind if the map has a wall this near, all across this angle, before it.
MUST_SEE_RANGE, MUST_SEE_ANGLE = 3.0, 0.3  # m, rad

Coordinates = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in `frame`, as three `(rows, columns)` arrays that may be views into a message."""

    frame: str
    stamp: float
    x: NDArray
    y: NDArray
    z: NDArray

    def __post_init__(self) -> None:
        if self.x.size > MAX_POINTS:
            raise ValueError(f"it has {self.x.size:,} points, and the limit is {MAX_POINTS:,}")

    def view(self, context: Context) -> "CloudView":
        return CloudView(self, context)


class RangeImage(NamedTuple):
    """Level distances from the sensor, by bearing and elevation on the grid."""

    x: float
    y: float
    z: float
    free: NDArray[np.float32]  # the longest ray; 0 where there is none
    blocked: NDArray[np.float32]  # the shortest that ends at an obstacle's height


class CloudView:
    """A `View` of a cloud."""

    def __init__(self, cloud: Cloud, context: Context) -> None:
        self._context = context
        source, cell = context.source, context.walls.cell
        placement = context.place(cloud.frame, cloud.stamp)
        sensor_frame = source.sensor_frame.lstrip("/")
        robot = placement @ context.mount.inverse()
        sensor, self.advice = placement, ""
        if sensor_frame:
            sensor = context.place(sensor_frame, cloud.stamp)
        elif context.in_fixed_frame:
            sensor, self.advice = robot, "sensor_frame to the sensor's own frame"
        shape = BEARINGS, ELEVATIONS
        x, y, z = map(float, sensor.translation)
        free, blocked = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
        self._image = RangeImage(x, y, z, free, blocked)

        limits = source.min_obstacle_height, source.max_obstacle_height, context.reach
        # From the sensor, because a fixed frame's origin may be too far away for 32 bits.
        origin = (placement.inverse() @ sensor).translation
        xs, ys, zs = map(_relative, (cloud.x, cloud.y, cloud.z), origin)
        matrix = (placement @ Transform(origin)).matrix
        returns, valid, floor = _project(xs, ys, zs, matrix, limits, cell, self._image)
        # No sensor lies on the floor. Wherever it really is, it looks over what is near and low.
        self._blind_zone = min(floor, BLIND_ZONE) if z < source.min_obstacle_height else 0.0
        returns = one_per_cell(returns, cell)
        on_body = context.on_body(robot.inverse().apply(returns[:, :3])[:, :2])
        self.returns = returns[~on_body]

        yaw = robot.pose[2]
        ahead = int(_bearing.py_func(math.cos(yaw), math.sin(yaw)))  # type: ignore[attr-defined]
        self.looks_ahead = bool(free.take(range(ahead - 8, ahead + 9), 0, mode="wrap").any())
        self.blindness, self.surrounded = "", False
        if cloud.x.size and not valid:
            self.blindness = "no point is valid; is the sensor covered or broken?"
        elif on_body.any() and free.max() <= distances(returns[on_body], (x, y)).max() + cell:
            self.blindness = "every point is on the robot itself; is the sensor covered?"
        elif not valid and self._faces_a_wall(sensor.matrix):
            self.blindness = "it sees nothing where the map has walls; is it covered or broken?"

    def sees_through(self, marks: Spans, own: bool) -> Flags:
        """The top of a thing goes with the rest of it.

        From nearby, a person's head is above the view. From afar, there may be nothing in range
        behind it. Either way no ray would ever show that it has gone.
        """
        cell = self._context.walls.cell
        gone = _seen_through(self._image, marks, self._context.reach, cell)
        if own and gone.any():
            tops = ~gone & (marks[:, HIGH] > self._image.z)
            tops[tops] = near(marks[tops], marks[gone], ONE_OBJECT)
            # What has stood beside something that is still there may be part of it: a table's top.
            stood = tops & (marks[:, LAST_SEEN] - marks[:, FIRST_SEEN] >= STOOD_A_WHILE)
            tops[stood] = ~near(marks[stood], self.returns, ONE_OBJECT + cell)
            gone |= tops
        if self._blind_zone:  # a cone, whose side is taken to slope at 45 degrees
            gone &= distances(marks, self._image[:2]) + marks[:, HIGH] > self._blind_zone
        return gone

    def _faces_a_wall(self, sensor: Floats) -> bool:
        optical = abs(sensor[2, 2]) < abs(sensor[2, 1])  # it looks along z, with y down
        forward = sensor[:2, 2 if optical else 0]
        angles = math.atan2(forward[1], forward[0]) + np.linspace(-1, 1, 5) * MUST_SEE_ANGLE
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        origins = np.tile(sensor[:2, 3], (len(angles), 1))
        reach = min(MUST_SEE_RANGE, self._context.reach)
        return bool((wall_ranges(self._context.walls, origins, directions, reach) < math.inf).all())


def _relative(axis: NDArray, origin: float) -> Coordinates:
    with np.errstate(all="ignore"):
        return np.subtract(axis, origin, out=np.empty(axis.shape, np.float32)).ravel()


@helper
def _bearing(dx: float, dy: float) -> float:
    """A bin from 0 to BEARINGS. It grows with the angle, and is far quicker than atan2."""
    share = dy / (abs(dx) + abs(dy))
    return (1 + share if dx >= 0 else 3 - share) * (BEARINGS / 4 - 1e-6)


@helper
def _elevation(level: float, dz: float) -> int:
    return int((1 + dz / (level + abs(dz))) * (ELEVATIONS / 2 - 1e-6))


@kernel
def _project(
    xs: Coordinates,
    ys: Coordinates,
    zs: Coordinates,
    placement: Floats,
    limits: tuple[float, float, float],
    cell: float,
    image: RangeImage,
) -> tuple[Spans, int, float]:
    """Fill the image. Gives the obstacles, the count of valid points, and the nearest floor."""
    lowest, highest, reach = limits
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, z0) = placement[0], placement[1], placement[2]
    returns, count, valid = np.empty((len(xs), RETURN_COLUMNS)), 0, 0
    last_cell, per_cell, floor = (math.nan, math.nan), 1 / cell, math.inf
    for index in range(len(xs)):
        px, py, pz = xs[index], ys[index], zs[index]
        x = xx * px + xy * py + xz * pz + x0
        y = yx * px + yy * py + yz * pz + y0
        z = zx * px + zy * py + zz * pz + z0
        dx, dy, dz = x - image.x, y - image.y, z - image.z
        level = math.sqrt(dx * dx + dy * dy)
        if not 1e-6 < level < 1e6 or not abs(dz) < 1e6:  # NaN, or the zeros of some drivers
            continue
        valid += 1
        pixel = np.uint64(_bearing(dx, dy)), np.uint64(_elevation(level, dz))
        image.free[pixel] = max(image.free[pixel], np.float32(level))
        if z < lowest:
            floor = min(floor, level)
        if not (lowest <= z <= highest and level * level + dz * dz <= reach * reach):
            continue
        image.blocked[pixel] = min(image.blocked[pixel], np.float32(level))
        # Neighbours in the cloud mostly share a cell.
        own_cell = np.floor(x * per_cell), np.floor(y * per_cell)
        if own_cell != last_cell:
            returns[count, X], returns[count, Y] = x, y
            returns[count, LOW] = returns[count, HIGH] = z
            last_cell, count = own_cell, count + 1
        returns[count - 1, LOW] = min(returns[count - 1, LOW], z)
        returns[count - 1, HIGH] = max(returns[count - 1, HIGH], z)
    return returns[:count], valid, floor


@kernel
def _seen_through(image: RangeImage, marks: Spans, reach: float, cell: float) -> Flags:
    """A mark is gone if some ray crosses its place and goes on, and none ends there or before."""
    gone = np.zeros(len(marks), np.bool_)
    for index in range(len(marks)):
        dx, dy = marks[index, X] - image.x, marks[index, Y] - image.y
        low, high = marks[index, LOW] - image.z, marks[index, HIGH] - image.z
        level = math.sqrt(dx * dx + dy * dy)
        if not 0 < level <= reach + cell:
            continue
        first = _elevation(level, low - HEIGHT_SLACK)
        last = _elevation(level, high + HEIGHT_SLACK)
        middle = int(_bearing(dx, dy))
        aside = min(math.ceil(0.5 * cell / level * BEARINGS / math.tau), BEARINGS // 16)
        passed = stopped = False
        for turned in range(middle - aside, middle + aside + 1):
            free, blocked = image.free[turned % BEARINGS], image.blocked[turned % BEARINGS]
            for elevation in range(first, last + 1):
                passed |= free[elevation] > level + cell
                stopped |= blocked[elevation] <= level + cell / 2
            if stopped:
                break
        # The last ray at the edge of the view skims over a low thing, or under a high one.
        if passed and not stopped and high < -HEIGHT_SLACK:
            passed = _has_ray(image, middle, 0, _elevation(level, high) - 1)
        elif passed and not stopped and low > HEIGHT_SLACK:
            passed = _has_ray(image, middle, _elevation(level, low) + 2, ELEVATIONS)
        gone[index] = passed and not stopped
    return gone


@helper
def _has_ray(image: RangeImage, bearing: int, first: int, end: int) -> bool:
    """Whether any ray near a bearing has an elevation in a span. A coarse cloud skips bearings."""
    found: Any = False
    for turned in range(bearing - COARSEST, bearing + COARSEST + 1):
        found = found or image.free[turned % BEARINGS, first : max(end, 0)].any()
    return found
