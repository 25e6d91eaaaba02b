"""The geometry of a scan's beams: where each ends, and what it says of a mark."""

import math
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import ComplexPoints, Points
from astar_planner.base.jit import helper, kernel
from astar_planner.sensing.marks import (
    HAS_TOP,
    HIGH,
    LOW,
    RETURN_COLUMNS,
    SAME_THING,
    WEIGHT,
    Spans,
    X,
    Y,
    has_stood,
)
from astar_planner.sensing.view import (
    LONE,
    NO_NEWS,
    OPEN,
    PASSED,
    SILENT,
    SKIMMED,
    Heights,
    Verdicts,
    is_in_the_way,
    weight_of,
)
from astar_planner.sensing.walls import Flags, Floats

TOP_DEPTH = 0.2  # m of level surface behind a face that show a top, and not somebody's flank


class Beams(NamedTuple):
    """A scan's rays in the grid's frame."""

    poses: Floats  # (K, 3, 4) of the sensor, evenly over the sweep
    angle_min: float
    angle_increment: float
    noise: float
    origins: Points  # (N, 3)
    directions: Points  # (N, 3)
    lengths: Floats  # of a return; infinite for open space, and NaN for no reading


@kernel
def aim(
    poses: Floats, angle_min: float, angle_increment: float, count: int
) -> tuple[Points, Points, Points]:
    """Each beam's direction in the sensor's frame, and its origin and direction on the grid."""
    local, origins, directions = np.zeros((count, 3)), np.empty((count, 3)), np.empty((count, 3))
    for beam in range(count):
        angle = angle_min + beam * angle_increment
        cos, sin = math.cos(angle), math.sin(angle)
        local[beam, 0], local[beam, 1] = cos, sin
        before, after, share = _poses_around(poses, beam, count)
        norm = 0.0
        for axis in range(3):
            first, second = poses[before, axis], poses[after, axis]
            origins[beam, axis] = first[3] + share * (second[3] - first[3])
            start = first[0] * cos + first[1] * sin
            directions[beam, axis] = start + share * (second[0] * cos + second[1] * sin - start)
            norm += directions[beam, axis] ** 2
        for axis in range(3):
            directions[beam, axis] /= math.sqrt(norm)
    return local, origins, directions


@kernel
def mute(beams: Beams, measured: Flags, answering: Flags, is_well: bool) -> None:
    """Give a length of 0 to each beam whose silence means nothing.

    `answering` is kept up to date by degree and not by beam, as some drivers vary their count.
    """
    for beam in range(len(measured)):
        angle = (beams.angle_min + beam * beams.angle_increment) % math.tau
        degree = int(math.degrees(angle) + 0.5) % 360
        answering[degree] |= measured[beam]
        if np.isnan(beams.lengths[beam]) and not (answering[degree] and is_well):
            beams.lengths[beam] = 0.0


@kernel
def ends(beams: Beams, wanted: Flags, heights: Heights) -> Spans:
    """The returns of the `wanted` beams that are in the robot's way, in the order of the scan."""
    returns, count = np.empty((len(wanted), RETURN_COLUMNS)), 0
    origins, directions = beams.origins, beams.directions
    for beam in range(len(wanted)):
        length = beams.lengths[beam]
        z = origins[beam, 2] + directions[beam, 2] * length
        if wanted[beam] and is_in_the_way(heights, z, z, length):
            returns[count, X] = origins[beam, 0] + directions[beam, 0] * length
            returns[count, Y] = origins[beam, 1] + directions[beam, 1] * length
            returns[count, LOW] = returns[count, HIGH] = z
            returns[count, WEIGHT] = _weight(beams, beam)
            count += 1
    return returns[:count]


@helper
def _weight(beams: Beams, beam: int) -> float:
    lengths = beams.lengths
    if not 2 <= beam < len(lengths) - 2:
        return LONE
    ranges = (
        lengths[beam - 2],
        lengths[beam - 1],
        lengths[beam],
        lengths[beam + 1],
        lengths[beam + 2],
    )
    return weight_of(ranges, abs(beams.angle_increment), beams.noise)


@kernel
def field(beams: Beams, height: float, heights: Heights, farthest: float) -> ComplexPoints:
    """How far each beam reaches above the floor; of a dense scan, about one beam in a degree."""
    directions = beams.directions[:: max(int(math.radians(1) / abs(beams.angle_increment)), 1)]
    rays = np.empty(len(directions), np.complex128)
    for index, (dx, dy, dz) in enumerate(directions):
        headroom, tilt, to_floor = height - heights.low, heights.tilt_error, np.inf
        if dz < -1e-3:
            to_floor = min(headroom / -dz, (headroom + tilt * heights.trusted) / (tilt - dz))
        rays[index] = complex(dx, dy) * min(to_floor, farthest)
    return rays


@kernel
def look_at(
    beams: Beams, marks: Spans, own: bool, heights: Heights, reach: float, cell: float
) -> Verdicts:
    """The verdict of the two beams on either side of each mark."""
    verdicts = np.full(len(marks), NO_NEWS, np.int8)
    for index in range(len(marks)):
        mark = marks[index]
        dx, dy = mark[X] - beams.poses[0, 0, 3], mark[Y] - beams.poses[0, 1, 3]
        if dx * dx + dy * dy > (reach + 1) ** 2:
            continue
        beam = _beam_toward(beams, mark[X], mark[Y], (mark[LOW] + mark[HIGH]) / 2)
        origin, direction, length = beams.origins[beam], beams.directions[beam], beams.lengths[beam]
        dx, dy = mark[X] - origin[0], mark[Y] - origin[1]
        level = direction[0] ** 2 + direction[1] ** 2
        along = (dx * direction[0] + dy * direction[1]) / level
        aside = (dy * direction[0] - dx * direction[1]) / math.sqrt(level)
        if not 0 < along <= reach + cell / 2 or length <= along + cell / 2:
            continue
        if not is_in_the_way(heights, mark[LOW], mark[HIGH], along):
            continue

        upright = beams.poses[0, 2, 2] * beams.angle_increment > 0
        beside = min(max(beam + (1 if (aside > 0) == upright else -1), 0), len(beams.lengths) - 1)
        if abs(aside) > 1e-3 and beams.lengths[beside] < along:
            continue
        # No reading counts only if it lasts, and meanwhile the beams move across the mark.
        width = along * abs(beams.angle_increment) / 2 if np.isnan(length) else 0.0
        if abs(aside) > max(0.71 * cell, width):
            continue

        # A lidar sees one slice of a thing, which goes on above and below until it shows an end.
        slack = beams.noise if not own else 0.0 if mark[HAS_TOP] else SAME_THING
        if not mark[LOW] - slack <= origin[2] + direction[2] * along <= mark[HIGH] + slack:
            continue
        # Where a tilted beam that has risen over a thing comes down to the height last seen of it.
        landing = ((mark[HIGH] if direction[2] < 0 else mark[LOW]) - origin[2]) / direction[2]
        on_top = along < landing and landing - TOP_DEPTH < length <= landing + 2 * beams.noise
        if own and on_top and has_stood(mark):
            verdicts[index] = SKIMMED if length > along + TOP_DEPTH else NO_NEWS
        else:
            verdicts[index] = SILENT if np.isnan(length) else OPEN if length == np.inf else PASSED
    return verdicts


@helper
def _poses_around(poses: Floats, beam: int, count: int) -> tuple[int, int, float]:
    position = (len(poses) - 1) * beam / max(count - 1, 1)
    before = int(position)
    return before, min(before + 1, len(poses) - 1), position - before


@helper
def _beam_toward(beams: Beams, x: float, y: float, z: float) -> int:
    """The beam that points most nearly at a place. A moving sensor's takes a few guesses."""
    poses, count, step = beams.poses, len(beams.lengths), abs(beams.angle_increment)
    beam = count // 2
    for _ in range(len(poses)):
        before, after, share = _poses_around(poses, beam, count)
        forward = left = 0.0
        for pose, weight in ((poses[before], 1 - share), (poses[after], share)):
            dx, dy, dz = x - pose[0, 3], y - pose[1, 3], z - pose[2, 3]
            forward += weight * (pose[0, 0] * dx + pose[1, 0] * dy + pose[2, 0] * dz)
            left += weight * (pose[0, 1] * dx + pose[1, 1] * dy + pose[2, 1] * dz)
        turned = (math.atan2(left, forward) - beams.angle_min) * np.sign(beams.angle_increment)
        beam = int(min((turned + step / 2) % math.tau / step, count - 1.0))
    return beam
