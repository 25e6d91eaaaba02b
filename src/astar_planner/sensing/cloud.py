"""A PointCloud2, placed as a whole, and whether it is blind."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.sensing import range_image
from astar_planner.sensing.marks import (
    FIRST_SEEN,
    HIGH,
    LAST_SEEN,
    STEADY,
    WEIGHT,
    Spans,
    X,
    Y,
    distances,
    near,
    one_per_cell,
)
from astar_planner.sensing.range_image import Coordinates, RangeImage
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import MIXED, NO_NEWS, Context, Habits, Verdicts
from astar_planner.sensing.walls import Flags, Floats, wall_ranges

MAX_POINTS = 4_000_000
ONE_OBJECT = 0.15  # m; a high mark this near a lower one is the top of the same thing
BLIND_ZONE = 1.5  # m; any sensor measures, and sees the floor, from here on
# A depth camera measures all between these ranges, and within this angle of its axis.
LEAST_RANGE, SURE_RANGE, SURE_ANGLE = 0.5, 3.0, 0.3  # m, m, rad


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


class CloudView:
    """A `View` of a cloud."""

    smear = drift = 0.0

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
        self.origin = x, y, z = sensor.translation
        yaw = robot.pose[2]
        self._image = image = RangeImage.empty(complex(x, y), float(z), cmath.rect(1, yaw))
        unturned = Transform.from_pose(0.0, 0.0, -yaw)

        # From the sensor, because a fixed frame's origin may be too far away for 32 bits.
        origin = (placement.inverse() @ sensor).translation
        xs, ys, zs = map(_relative, (cloud.x, cloud.y, cloud.z), origin)
        rotation = (unturned @ placement).matrix[:, :3].astype(np.float32)
        limits = source.obstacle_min_range, context.reach
        returns, nearest, floor = range_image.project(
            image, xs, ys, zs, rotation, context.heights, limits, context.noise, cell
        )
        returns = one_per_cell(returns, cell)
        on_body = context.on_body(robot.inverse().apply(returns[:, :3])[:, :2])
        # A camera's stray pixels come by the dozen, and lie behind an edge that marks.
        self.returns = returns[~on_body & (returns[:, WEIGHT] > MIXED)]
        self.looks_ahead = image.looks_ahead

        # No sensor lies on the floor. Wherever it really is, it looks over what is near and low.
        self._is_misplaced = z < context.heights.low or bool(self.advice)
        self._blind_zone = min(floor, BLIND_ZONE) if z < context.heights.low else 0.0
        self.habits = self._learn((unturned @ sensor).matrix[:, :3], nearest)
        self.least_range = min(max(self.habits.nearest, LEAST_RANGE), BLIND_ZONE)
        self.sure_range = min(SURE_RANGE, context.reach) / 2

        self.is_empty, self.sees_plainly = nearest == math.inf, floor < math.inf
        self.blindness, self._is_well = "", not self.is_empty
        if self.is_empty:
            self._judge_emptiness((xs, ys, zs), sensor.matrix)
        elif on_body.any() and image.free.max() <= distances(returns[on_body], (x, y)).max() + cell:
            self.blindness = "every point is on the robot itself; is the sensor covered?"

    def field(self) -> ComplexPoints:
        assert self.habits.answering is not None
        lengths = np.minimum(self.habits.answering.max(axis=1), self._context.reach)
        return np.asarray((range_image.DIRECTIONS * lengths)[lengths > 0] * self._image.heading)

    def look_at(self, marks: Spans, own: bool) -> Verdicts:
        context, image = self._context, self._image
        knows_its_rays = self._is_well and not self._is_misplaced
        answering = self.habits.answering if knows_its_rays else image.free
        assert answering is not None
        verdicts = range_image.look_at(
            image, answering, marks, context.heights, context.clearing_reach, context.walls.cell
        )
        if self._blind_zone:  # a cone, whose side is taken to slope at 45 degrees
            verdicts[distances(marks, self.origin) + marks[:, HIGH] <= self._blind_zone] = NO_NEWS
        return verdicts

    def goes_with(self, marks: Spans, gone: Flags) -> Flags:
        """From nearby a person's head is above the view, and no ray would show that it has gone."""
        if not gone.any():
            return gone
        tops = ~gone & (marks[:, HIGH] > self.origin[2])
        tops[tops] = near(marks[tops], marks[gone], ONE_OBJECT)
        # What has stood beside something that is still there may be part of it: a table's top.
        stood = tops & (marks[:, LAST_SEEN] - marks[:, FIRST_SEEN] >= STEADY)
        tops[stood] = ~near(marks[stood], self.returns, ONE_OBJECT + self._context.walls.cell)
        return tops

    def _learn(self, aim: Floats, nearest: float) -> Habits:
        """A sensor that turns on the robot has its rays elsewhere."""
        known, answering = self._context.habits, self._image.free
        bin_size = math.tau / range_image.BEARINGS
        if known.aim is not None and np.abs(aim - known.aim).max() < bin_size / 2:
            assert known.answering is not None
            answering, aim = np.maximum(answering, known.answering), known.aim
        return Habits(answering, aim, min(nearest, known.nearest))

    def _judge_emptiness(self, points: tuple[Coordinates, ...], sensor: Floats) -> None:
        """No point is valid: that is open space, something too near to measure, or a fault."""
        axis = 2 if abs(sensor[2, 2]) < abs(sensor[2, 1]) else 0  # an optical frame looks along z
        ahead = cmath.rect(1, math.atan2(sensor[1, axis], sensor[0, axis]))
        rays = ahead * np.exp(1j * np.linspace(-SURE_ANGLE, SURE_ANGLE, 5))
        directions, context = np.column_stack([rays.real, rays.imag]), self._context
        origins = np.full_like(directions, self.origin[:2])
        walls = wall_ranges(context.walls, origins, directions, min(SURE_RANGE, context.reach))
        marks = (context.marks[:, X] + 1j * context.marks[:, Y] - self._image.place) / ahead
        faced = marks[np.abs(np.angle(marks)) <= SURE_ANGLE].real
        if min(walls.min(), faced.min(initial=math.inf)) <= LEAST_RANGE:
            return
        depths = points[axis]
        if np.count_nonzero(depths == math.inf) < len(depths) / 2:
            self.blindness = "no point is valid; is the sensor covered or broken?"
        elif (walls < math.inf).all():
            self.blindness = "it sees nothing where the map has walls; is it covered or broken?"
        elif len(depths):  # REP 117's open space
            self._is_well, self.least_range = True, LEAST_RANGE


def _relative(axis: NDArray, origin: float) -> Coordinates:
    with np.errstate(all="ignore"):
        return np.subtract(axis, origin, out=np.empty(axis.shape, np.float32)).ravel()
