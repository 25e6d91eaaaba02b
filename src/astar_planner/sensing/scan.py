"""A LaserScan, placed beam by beam."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.base.jit import helper, kernel
from astar_planner.sensing.marks import FIRST_SEEN, HIGH, LAST_SEEN, LOW, STOOD_A_WHILE, Spans, X, Y
from astar_planner.sensing.view import Context
from astar_planner.sensing.walls import Flags, Floats, off_floor, wall_ranges

MAX_BEAMS = 100_000
LONGEST_SWEEP = 1.0  # s; a driver that claims more has left time_increment unset or wrong
POSES_PER_SWEEP = 3
SAMPLED_BEAMS = 64
# A scan is blind if the map puts a wall before this share of its beams, and fewer than that return.
MUST_RETURN, FEWEST_RETURNS = 0.1, 0.01
# A wide scan cannot lose this share of returns from fixed things between one sweep and the next.
SURROUNDED = 0.2
COVERED = 0.95  # share of its beams that end on the robot itself

# A beam that passes this far above or below a mark clears it. A tilted one rises over a low box as
# the robot nears it, so a mark that has stood for a while needs a beam at its very height.
ANY_HEIGHT, OTHER_SENSORS_HEIGHT, SAME_HEIGHT = 0.06, 0.02, 0.001  # m
JUST_BEHIND = 0.25  # m; a return so near behind a mark is the same surface, measured again


@dataclass(frozen=True, eq=False)
class Scan:
    """A LaserScan, in metres, radians and seconds. `stamp` is the time of the first beam."""

    frame: str
    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Floats
    time_increment: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < len(self.ranges) <= MAX_BEAMS:
            raise ValueError(f"ranges must hold 1 to {MAX_BEAMS:,} beams, not {len(self.ranges):,}")
        if not math.isfinite(self.angle_min):
            raise ValueError(f"angle_min must be finite, not {self.angle_min}")
        if not 0 < abs(self.angle_increment) < math.inf:
            raise ValueError(
                f"angle_increment must be finite and not zero, but is {self.angle_increment}"
            )
        if not 0 <= self.range_min < self.range_max:
            raise ValueError(
                f"range_min and range_max must be in order, not {self.range_min:g} "
                f"and {self.range_max:g}"
            )

    def view(self, context: Context) -> "ScanView":
        return ScanView(self, context)

    def stamps(self) -> list[float]:
        """Evenly spaced times from the first beam to the last."""
        sweep = self.time_increment * (len(self.ranges) - 1)
        if not (self.stamp and 0 < abs(sweep) <= LONGEST_SWEEP):
            return [self.stamp]
        return [self.stamp + sweep * i / (POSES_PER_SWEEP - 1) for i in range(POSES_PER_SWEEP)]

    def invalid_readings(self) -> dict[str, Flags]:
        """The beams with each value that some drivers give for open space, against REP 117."""
        return {
            "not_a_number": np.isnan(self.ranges),
            "zero": self.ranges == 0,
            "above_max": (self.ranges > self.range_max) & (self.ranges < math.inf),
        }


class Beams(NamedTuple):
    """A scan's rays in the grid's frame."""

    poses: Floats  # (K, 3, 4) of the sensor, evenly over the sweep
    angle_min: float
    angle_increment: float
    range_min: float
    origins: Points  # (N, 3)
    directions: Points  # (N, 3)
    lengths: Floats  # of a return; infinite for open space, and NaN for no reading


class ScanView:
    """A `View` of a scan."""

    def __init__(self, scan: Scan, context: Context) -> None:
        self._context = context
        ranges, source = scan.ranges, context.source
        poses = np.array([context.place(scan.frame, stamp).matrix for stamp in scan.stamps()])
        local, origins, directions = _aim(poses, scan.angle_min, scan.angle_increment, len(ranges))

        invalid = scan.invalid_readings()
        measured = (ranges >= scan.range_min) & (ranges < scan.range_max) & (ranges > 0)
        is_open = (ranges == math.inf) | (ranges == scan.range_max)
        is_open |= invalid.pop(source.open_space, False)
        lengths = np.where(measured, ranges, np.where(is_open, math.inf, math.nan))
        geometry = float(scan.angle_min), float(scan.angle_increment), float(scan.range_min)
        self._beams = Beams(poses, *geometry, origins, directions, lengths)
        self._farthest = float(min(context.reach, scan.range_max))

        # REP 117's -inf is something nearer than range_min, and there it is marked.
        too_near = (ranges == -math.inf) | ((ranges > 0) & (ranges < scan.range_min))
        (hits,) = np.nonzero(measured | (ranges == -math.inf))
        along = np.maximum(ranges[hits], scan.range_min)[:, None]
        on_body = context.on_body(context.mount.apply(local[hits] * along)[:, :2])
        too_near[hits] = on_body
        hits, along = hits[~on_body], along[~on_body]
        self.returns = self._obstacles(hits, along)

        self.advice = self._advice(invalid)
        self.blindness = self._blindness(len(hits), int(too_near.sum()))
        is_wide = abs(scan.angle_increment) * len(ranges) >= 0.99 * math.pi
        fixed = off_floor(context.walls, self.returns) if is_wide else 0
        self.surrounded = fixed >= SURROUNDED * len(ranges)
        forward = context.mount.matrix[0, :3]
        self.looks_ahead = bool(
            (local[:: len(local) // SAMPLED_BEAMS + 1] * forward).sum(1).max() > 0.98
        )

    def sees_through(self, marks: Spans, own: bool) -> Flags:
        return _seen_through(self._beams, marks, own, self._farthest, self._context.walls.cell)

    def _obstacles(self, hits: np.ndarray, along: Floats) -> Spans:
        beams, source = self._beams, self._context.source
        points = beams.origins[hits] + beams.directions[hits] * along
        wanted = (along[:, 0] <= self._farthest) & (points[:, 2] <= source.max_obstacle_height)
        # A sensor that TF puts on the floor, as at base_link, cannot be looking down at it.
        if beams.poses[0, 2, 3] > source.min_obstacle_height:
            wanted &= points[:, 2] >= source.min_obstacle_height
        if (unmeasured := np.isnan(beams.lengths[hits])).any():
            rays = hits[unmeasured]
            walls = self._context.walls
            to_walls = wall_ranges(
                walls, beams.origins[rays], beams.directions[rays], beams.range_min
            )
            wanted[unmeasured] &= to_walls == math.inf
        return np.ascontiguousarray(points[wanted][:, (0, 1, 2, 2)])

    def _blindness(self, returns: int, too_near: int) -> str:
        beams, count = self._beams, len(self._beams.lengths)
        if too_near >= COVERED * count:
            return "every beam ends on the robot itself or inside range_min; is the sensor covered?"
        highest, height = self._context.source.max_obstacle_height, beams.poses[0, 2, 3]
        if height > highest and height + beams.directions[:, 2].min() * self._farthest > highest:
            return f"it is {height:.2f} m up, and looks over max_obstacle_height"
        if returns >= FEWEST_RETURNS * count:
            return ""
        if self._context.was_surrounded:
            return "it sees nothing, though its returns cannot all have vanished; is it covered?"
        sample = slice(None, None, count // SAMPLED_BEAMS + 1)
        origins, directions = beams.origins[sample].copy(), beams.directions[sample].copy()
        expected = wall_ranges(self._context.walls, origins, directions, 0.9 * self._farthest)
        if np.mean((expected > beams.range_min) & (expected < math.inf)) < MUST_RETURN:
            return ""
        return "it sees nothing where the map has walls; is the sensor covered or broken?"

    def _advice(self, invalid: dict[str, Flags]) -> str:
        """A driver that never says `inf`, but often one other thing, means open space by that."""
        is_set = self._context.source.open_space != "infinity_only"
        if is_set or (self._beams.lengths == math.inf).any():
            return ""
        name = max(invalid, key=lambda name: np.count_nonzero(invalid[name]))
        if np.count_nonzero(invalid[name]) < 0.1 * len(invalid[name]):
            return ""
        return f"open_space to {name}, if that is what it reads for open space"


@kernel
def _aim(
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


@kernel
def _seen_through(beams: Beams, marks: Spans, own: bool, farthest: float, cell: float) -> Flags:
    """A beam clears a mark if it crosses its place and goes on, and so does the one beside it."""
    gone = np.zeros(len(marks), np.bool_)
    for index in range(len(marks)):
        mark = marks[index]
        if (mark[X] - beams.poses[0, 0, 3]) ** 2 + (mark[Y] - beams.poses[0, 1, 3]) ** 2 > (
            farthest + 1
        ) ** 2:
            continue
        beam = _beam_toward(beams, mark[X], mark[Y], (mark[LOW] + mark[HIGH]) / 2)
        origin, direction, length = beams.origins[beam], beams.directions[beam], beams.lengths[beam]
        dx, dy = mark[X] - origin[0], mark[Y] - origin[1]
        level = direction[0] ** 2 + direction[1] ** 2
        along = (dx * direction[0] + dy * direction[1]) / level
        aside = (dy * direction[0] - dx * direction[1]) / math.sqrt(level)
        # Some drivers read too near as open, so only a return proves the blind zone empty.
        nearest = beams.range_min - cell if length == math.inf else 0.0
        if not (max(nearest, 0.0) < along <= farthest + cell / 2 and length > along + cell / 2):
            continue

        upright = beams.poses[0, 2, 2] * beams.angle_increment > 0
        beside = min(max(beam + (1 if (aside > 0) == upright else -1), 0), len(beams.lengths) - 1)
        if abs(aside) > 0.71 * cell or (abs(aside) > 1e-3 and beams.lengths[beside] < along):
            continue
        passing = mark[LAST_SEEN] - mark[FIRST_SEEN] < STOOD_A_WHILE or length < along + JUST_BEHIND
        slack = (ANY_HEIGHT if passing else SAME_HEIGHT) if own else OTHER_SENSORS_HEIGHT
        gone[index] = mark[LOW] - slack <= origin[2] + direction[2] * along <= mark[HIGH] + slack
    return gone
