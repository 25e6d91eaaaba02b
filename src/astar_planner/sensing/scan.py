"""A LaserScan: what its readings mean, and whether it is blind."""

import math
from dataclasses import dataclass

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.sensing import beams
from astar_planner.sensing.marks import Spans
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context, Habits, Verdicts
from astar_planner.sensing.walls import Flags, Floats, off_floor, wall_ranges

MAX_BEAMS = 100_000
LONGEST_SWEEP = 1.0  # s; a driver that claims more has left time_increment unset or wrong
SLOWEST_LIDAR = 0.2  # s for a sweep, where the driver does not say
POSES_PER_SWEEP = 3
SAMPLED_BEAMS = 64
# A scan is blind if the map puts a wall before this share of its beams, and fewer than that return.
MUST_RETURN, FEWEST_RETURNS = 0.1, 0.01
# A wide scan cannot lose this share of returns from fixed things between one sweep and the next.
SURROUNDED = 0.2
# Nothing gets out of view in one sweep from within this share of the range, and this far inside.
PLAIN_RANGE, RIM = 0.9, 0.3  # and rad
COVERED = 0.95  # share of its beams that end on the robot itself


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

    def open_space(self, meaning: str) -> Flags:
        """The beams that read open space: by REP 117, or as the source's `open_space` says."""
        ranges = self.ranges
        is_open: Flags = (ranges == math.inf) | (ranges == self.range_max)
        if meaning == "not_a_number":
            is_open |= np.isnan(ranges)
        elif meaning == "zero":
            is_open |= ranges == 0
        elif meaning == "above_max":
            is_open |= ranges > self.range_max
        return is_open


class ScanView:
    """A `View` of a scan."""

    advice = ""

    def __init__(self, scan: Scan, context: Context) -> None:
        self._scan, self._context = scan, context
        ranges, source, count = scan.ranges, context.source, len(scan.ranges)
        placed = [context.place(scan.frame, stamp) for stamp in scan.stamps()]
        poses = np.array([each.matrix for each in placed])
        angles = float(scan.angle_min), float(scan.angle_increment)
        local, origins, directions = beams.aim(poses, *angles, count)
        self.origin = placed[len(placed) // 2].translation
        self.smear, self.drift = self._sweep_errors(placed[0]) if len(placed) == 1 else (0.0, 0.0)
        self._farthest = float(min(context.reach, scan.range_max))
        self.least_range, self.sure_range = float(scan.range_min), self._farthest / 2
        self._heights = context.heights
        if self.origin[2] <= self._heights.low:  # as at base_link: it cannot be looking down
            self._heights = self._heights._replace(low=-math.inf)

        # REP 117's -inf is something nearer than range_min, and there it is marked.
        too_near = ranges == -math.inf
        hit = too_near | (ranges >= scan.range_min) & (ranges < scan.range_max) & (ranges > 0)
        is_open = scan.open_space(source.open_space)
        no_return = np.where(is_open, math.inf, math.nan)
        lengths = np.where(hit, np.maximum(ranges, scan.range_min), no_return)
        on_body = hit & (lengths <= context.body_reach + math.hypot(*context.mount.translation))
        if on_body.any():
            ends = context.mount.apply(local[on_body] * lengths[on_body, None])
            on_body[on_body] = context.on_body(ends[:, :2])
        hit &= ~on_body & (too_near | (lengths >= source.obstacle_min_range))

        self._beams = beams.Beams(poses, *angles, context.noise, origins, directions, lengths)
        self._is_well = bool(hit.any() or is_open.any())
        self.is_empty, self.sees_plainly = not hit.any(), self._are_plain(hit, lengths)
        self.habits = self._learn(hit & ~too_near)
        self.blindness = self._blindness(int(hit.sum()), on_body)
        if too_near.any():
            hit[too_near] &= self._wall_ranges(too_near, self.least_range) == math.inf
        self.returns = beams.ends(self._beams, hit & (lengths <= self._farthest), self._heights)
        lengths[too_near] = 0.0  # such a beam has seen through nothing

        is_wide = abs(scan.angle_increment) * count >= 0.99 * math.pi
        if off_floor(context.walls, self.returns) >= SURROUNDED * count and is_wide:
            self.habits = self.habits._replace(surrounded=True)
        forward = context.mount.matrix[0, :3]
        self.looks_ahead = bool((local[self._sample] * forward).sum(1).max() > 0.98)

    def field(self) -> ComplexPoints:
        return beams.field(self._beams, float(self.origin[2]), self._heights, self._farthest)

    def look_at(self, marks: Spans, own: bool) -> Verdicts:
        reach = float(min(self._context.clearing_reach, self._scan.range_max))
        return beams.look_at(
            self._beams, marks, own, self._heights, reach, self._context.walls.cell
        )

    def goes_with(self, marks: Spans, gone: Flags) -> Flags:
        return np.zeros_like(gone)

    @property
    def _sample(self) -> slice:
        return slice(None, None, len(self._scan.ranges) // SAMPLED_BEAMS + 1)

    def _wall_ranges(self, which: slice | Flags, reach: float) -> Floats:
        origins, directions = self._beams.origins[which], self._beams.directions[which]
        return wall_ranges(self._context.walls, origins.copy(), directions.copy(), reach)

    def _sweep_errors(self, placed: Transform) -> tuple[float, float]:
        """With no time_increment, a beam may be a sweep older or younger than the stamp.

        Gives how far the sensor turns, and how far it travels, in that time.
        """
        scan, context = self._scan, self._context
        sweep = min(scan.stamp - context.habits.stamp, SLOWEST_LIDAR)
        if not 0 < sweep < scan.stamp:
            return 0.0, 0.0
        ends = scan.stamp - sweep, max(min(scan.stamp + sweep, context.latest_stamp), scan.stamp)
        moves = [(placed.inverse() @ context.place(scan.frame, stamp)).pose for stamp in ends]
        return max(abs(yaw) for *_, yaw in moves), max(math.hypot(x, y) for x, y, _ in moves)

    def _are_plain(self, hit: Flags, lengths: Floats) -> bool:
        scan = self._scan
        step = abs(scan.angle_increment)
        rim = 0 if step * len(hit) >= 0.99 * math.tau else math.ceil(RIM / step)
        inside = (hit & (lengths <= PLAIN_RANGE * scan.range_max))[rim : len(hit) - rim]
        return bool(inside.sum() > 1)

    def _learn(self, measured: Flags) -> Habits:
        known, scan = self._context.habits, self._scan
        answering = np.zeros(360, np.bool_) if known.answering is None else known.answering.copy()
        beams.mute(self._beams, measured, answering, self._is_well)
        writes_infinity = known.writes_infinity or math.inf in scan.ranges
        return Habits(answering, writes_infinity=writes_infinity, stamp=scan.stamp)

    def _blindness(self, returns: int, on_body: Flags) -> str:
        scan, count = self._scan, len(on_body)
        if self._is_covered(on_body):
            return "every beam ends on the robot itself or inside range_min; is the sensor covered?"
        highest, height = self._heights.high, self.origin[2]
        lowest = height + self._beams.directions[:, 2].min() * self._farthest
        if min(height, lowest) > highest:
            return f"it is {height:.2f} m up, and looks over max_obstacle_height"
        if returns >= FEWEST_RETURNS * count:
            return ""
        if self._context.habits.surrounded:
            return "it sees nothing, though its returns cannot all have vanished; is it covered?"
        expected = self._wall_ranges(self._sample, 0.9 * self._farthest)
        if np.mean((expected > scan.range_min) & (expected < math.inf)) >= MUST_RETURN:
            return "it sees nothing where the map has walls; is the sensor covered or broken?"
        if self.habits.writes_infinity and not self._is_well and expected.min() > scan.range_min:
            return "no beam has a reading, not even of open space; is the sensor covered or broken?"
        return ""

    def _is_covered(self, on_body: Flags) -> bool:
        """A measurement is noisy. One number on most beams is the driver's code for no return."""
        ranges = self._scan.ranges
        short = (ranges > 0) & (
            ranges < max(self.least_range, self._context.source.obstacle_min_range)
        )
        if np.count_nonzero(on_body | short) < COVERED * len(ranges):
            return False
        codes = ranges[short & (ranges < self.least_range)]
        return not len(codes) or np.unique(codes, return_counts=True)[1].max() < len(ranges) / 3
