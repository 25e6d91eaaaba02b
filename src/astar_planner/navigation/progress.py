"""The clocks of a goal: whether the robot gets nearer, is at rest, or has waited long enough."""

import cmath
import math
import random

from astar_planner.base.geometry import Pose

REST_DISTANCE, REST_ANGLE = 0.02, 0.03  # m, rad; less than this is no motion
STEP = 0.1  # m nearer to the goal that count as progress
UNDER_WAY = 0.25  # m from the start; less may be noise in the pose
SETBACK = 0.5  # m more to go than before; that is a new way, and progress is counted along it
PLACE = 1.0  # m; the side of a square of floor
MOST_PASSES = 2  # into a dead end and out again
NEW_OBSTACLE = 1.5  # m from the last one
GONE_FOR = 3.0  # s after which a way that was blocked counts as having opened
RECEDED = 0.3  # m that an obstacle moves away, to count as making room
BACK_OFF = 0.75  # of the patience; in that time, a robot that has turned back is seen to go
LONGEST_WAIT = 1 + 3 * BACK_OFF  # times the patience


class ProgressChecker:
    """Seconds since the robot last got nearer: `blocked` by obstacles, or else `stalled`.

    A detour is progress too, though it leads away at first. Shuttling and circling are not: they
    cover the same floor over and over.
    """

    def __init__(self) -> None:
        self.stalled = self.blocked = 0.0
        self.stuck_since: float | None = None  # since when there has been no way on
        self._least = self._mark = math.inf  # metres to go: ever, and on the present way
        self._start: Pose | None = None
        self._under_way = False
        self._way = 0
        self._ways_by_place: dict[tuple[int, int], set[int]] = {}

    def blame_obstacles(self) -> None:
        """The time that has been lost was no fault of the controller's."""
        self.stalled, self.blocked = 0.0, self.blocked + self.stalled

    def stuck_for(self, now: float) -> float:
        """Seconds that there has been no way on. The first call begins the count."""
        if self.stuck_since is None:
            self.stuck_since = now
        return now - self.stuck_since

    def update(self, robot: Pose, remaining: float, seconds: float) -> None:
        # A path that nothing has begun to drive along stays, as in RViz with no controller.
        self._start = self._start or robot
        self._under_way |= math.dist(robot[:2], self._start[:2]) > UNDER_WAY
        self.stalled += seconds * self._under_way
        if remaining > self._mark + SETBACK:
            self._mark, self._way = remaining, self._way + 1
        elif remaining < self._mark - STEP:
            place = math.floor(robot[0] / PLACE), math.floor(robot[1] / PLACE)
            ways = self._ways_by_place.setdefault(place, set())
            ways.add(self._way)
            if len(ways) <= MOST_PASSES or remaining < self._least - STEP / 2:
                self.stalled = self.blocked = 0.0
            self._mark, self._least = remaining, min(self._least, remaining)


class RestDetector:
    """Since when the robot has stood still."""

    def __init__(self) -> None:
        self.since = math.inf
        self._pose: Pose | None = None

    def update(self, robot: Pose, now: float) -> None:
        if self._pose:
            turn = math.remainder(robot[2] - self._pose[2], math.tau)
            if math.dist(robot[:2], self._pose[:2]) <= REST_DISTANCE and abs(turn) <= REST_ANGLE:
                return
        self._pose, self.since = robot, now


class ObstacleTimer:
    """How long one obstacle has blocked the way.

    What comes toward the robot may be another like it, and the two must not both turn back. So
    that wait is longer by a share that is drawn from `seed`, as after a collision on a network.
    """

    def __init__(self, seed: str) -> None:
        self._obstacle, self._direction = 0j, 1 + 0j  # the second is from the robot, of length 1
        self._since = self._last_blocked = -math.inf
        self._random, self._factor = random.Random(seed), 1.0

    def blocked_at(self, obstacle: tuple[float, float], robot: Pose, now: float) -> None:
        place = complex(*obstacle)
        moved = (place - self._obstacle) / self._direction
        has_opened = now - self._last_blocked > GONE_FOR
        if abs(moved) > NEW_OBSTACLE or moved.real > RECEDED or has_opened:
            is_oncoming = moved.real < -RECEDED and not has_opened
            self._factor = 1 + BACK_OFF * self._random.randrange(4) * is_oncoming
            self._obstacle, self._since = place, now
            offset = place - complex(*robot[:2])
            self._direction = cmath.rect(1, cmath.phase(offset) if abs(offset) > STEP else robot[2])
        self._last_blocked = now

    def still_blocked(self, now: float) -> None:
        self._last_blocked = now

    def deadline(self, patience: float) -> float:
        return self._since + patience * self._factor
