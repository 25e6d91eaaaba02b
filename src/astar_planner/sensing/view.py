"""What one message of any sensor shows, once it is placed on the grid."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points
from astar_planner.base.jit import helper
from astar_planner.sensing.marks import Spans
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.transforms import Transform, Vector
from astar_planner.sensing.walls import Flags, Walls

# What the rays toward a mark say of it.
Verdicts = NDArray[np.int8]
NO_NEWS = 0  # none reaches its place, or one ends there
PASSED = 1  # they return from behind it
OPEN = 2  # they report open space, as REP 117 has it
SILENT = 3  # they give no reading, which may mean open space, too near, or a fault
SKIMMED = 4  # they have left its face for its top, or its underside

# How far a return can be believed on its own. Two that are LONE make one that is SURE.
SURE, LONE, MIXED = 1.0, 0.5, 0.0
STEEPEST = 3.0  # of range against the spacing of rays; a greater step is an edge, not a surface


@helper
def weight_of(ranges: tuple[float, ...], angle: float, noise: float) -> float:
    """Of the middle one of five rays that are that `angle` apart.

    A ray that falls half on an edge reads a range between the edge and what lies behind it.
    """
    edge = STEEPEST * angle * ranges[2] + 2 * noise
    before, after = ranges[1] - ranges[2], ranges[3] - ranges[2]
    if before * after < 0 and min(abs(before), abs(after)) > edge:
        return MIXED
    agree = True
    for ray in range(4):
        agree &= abs(ranges[ray + 1] - ranges[ray]) <= edge
    return SURE if agree else LONE


class Heights(NamedTuple):
    """Between the floor and what the robot passes under, in metres above the floor."""

    low: float
    high: float
    tilt_error: float  # rad
    trusted: float  # m from the sensor, within which no tilt is allowed for


@helper
def is_in_the_way(heights: Heights, low: float, high: float, distance: float) -> bool:
    """Whether a span of heights is neither floor nor ceiling, however the sensor is tilted."""
    lowest, highest = heights.low, heights.high
    if distance > heights.trusted:
        doubt = heights.tilt_error * (distance - heights.trusted)
        floor = min(lowest, 0.0) + heights.tilt_error * distance
        lowest, highest = max(lowest + doubt, floor), highest - doubt
    return high >= lowest and low <= highest


class Habits(NamedTuple):
    """What a sensor's earlier messages have shown of it. Drivers declare none of this."""

    # The directions from which it has had a return. Its other rays may be masked, or dead.
    answering: NDArray | None = None
    aim: NDArray[np.float64] | None = None  # its rotation on the robot, for which that holds
    nearest: float = math.inf  # m; the least range that it has measured
    surrounded: bool = False  # it had so many returns from fixed things that some must remain
    writes_infinity: bool = False  # for open space; then a message with no reading is a fault
    stamp: float = 0.0  # of its last message


class Context(NamedTuple):
    """All that placing a message takes."""

    walls: Walls
    source: SourceSettings
    heights: Heights
    reach: float  # m; how far the source marks
    noise: float  # m of range
    place: Callable[[str, float], Transform]  # a frame at a stamp, in the grid's frame
    latest_stamp: float  # of the robot's motion
    mount: Transform  # the message's frame in the robot's
    on_body: Callable[[Points], Flags]  # for x and y in the robot's frame
    body_reach: float  # m from the robot's frame
    in_fixed_frame: bool  # the message's frame is above the robot's, as odom is
    habits: Habits
    marks: Spans  # the source's own

    @property
    def clearing_reach(self) -> float:
        return self.source.raytrace_max_range or self.reach


class View(Protocol):
    origin: Vector  # of the sensor
    returns: Spans  # obstacles within the source's heights and ranges, and off the robot's body
    is_empty: bool  # no ray has met anything, however far
    sees_plainly: bool  # it has returns that are too far inside its view to leave it at once
    smear: float  # rad by which the robot's turning may have moved a return whose time is unknown
    drift: float  # m by which its driving may have
    least_range: float  # m, within which the sensor measures nothing
    sure_range: float  # m, within which a wall cannot fail to give a return
    blindness: str  # why the message is no evidence at all; else empty
    advice: str  # a setting that seems to be wrong; else empty
    looks_ahead: bool  # whether the robot would see a place again before it drove into it
    habits: Habits  # with this message's

    def field(self) -> ComplexPoints:
        """From the sensor to as far as it can find an obstacle, in each of its directions."""

    def look_at(self, marks: Spans, own: bool) -> Verdicts:
        """`own` says that this very sensor made the marks."""

    def goes_with(self, marks: Spans, gone: Flags) -> Flags:
        """Which of its own marks, though out of sight, belong to the things that are `gone`."""


class Observation(Protocol):
    """A sensor's message. `stamp` is in ROS seconds, and 0 means now."""

    @property
    def frame(self) -> str: ...

    @property
    def stamp(self) -> float: ...

    def view(self, context: Context) -> View:
        """Raises TransformError."""
