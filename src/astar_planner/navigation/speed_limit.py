"""How fast the robot may drive now: the lowest of several named limits."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points, Pose, corners, signed_distances
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.control import braking
from astar_planner.control.braking import Dynamics, safe_speed
from astar_planner.errors import PlanningError
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.body import body_for
from astar_planner.planning.plan import Plan
from astar_planner.planning.timing import Limits
from astar_planner.sensing import movers
from astar_planner.sensing.localisation import Placement
from astar_planner.sensing.transform_tree import TransformError

YIELDING = MOVING_OBSTACLE, CLOSE_OBSTACLE = "moving_obstacle", "close_obstacle"
REPEAT = 0.15  # s between two messages with the same limit, while the robot has a path
OFF_THE_PATH = 1.0  # m from a client's path at which the robot is taken to have left it
NEXT_QUERY = 2.0  # s within which a client that asks again and again will have done so
GRAZING = 0.03  # m outside the padded outline, which a follower's error could take up
STANDOFF = 0.1  # m short of where its path is blocked at which the robot is to be at rest


class SpeedLimit(NamedTuple):
    speed: float = math.inf  # m/s; 0 is a stop
    cause: str = ""


class Situation(NamedTuple):
    """The robot on the path that its controller holds."""

    world: WorldModel
    plan: Plan
    line: Polyline
    place: Projection
    robot: Pose
    placement: Placement
    dynamics: Dynamics
    answered: float  # when a client was given the path; -infinity for the planner's own goal

    @property
    def ahead(self) -> Points:
        """The robot's pose, and then the path's for as far as it needs to stop."""
        reach = self.dynamics.stopping_distance(self.dynamics.top) + STANDOFF
        end = self.line.index_at(self.place.along + reach) + 2
        return np.vstack([self.robot, self.line.poses[self.place.segment + 1 : end]])


Cause = Callable[[Situation], float]  # gives m/s, or infinity


def something_moves(now: Situation) -> float:
    """It could reach the path before the robot could brake."""
    if not (moving := now.world.sensors.lookout.movers(now.placement)):
        return math.inf
    return safe_speed(now.ahead, moving, now.dynamics, now.world.layers.settings)


def somebody_is_close(now: Situation) -> float:
    """They have walked right up to the robot, and any move could graze them."""
    settings, (x, y, yaw) = now.world.layers.settings, now.robot
    for points, _ in now.world.sensors.lookout.halted(now.placement):
        seen = (points - complex(x, y)) * cmath.rect(1, -yaw)
        near = seen[np.abs(seen) <= settings.outer_radius + GRAZING]
        gaps = signed_distances(corners(settings.outline), near) if len(near) else near.real
        if (gaps <= settings.padding + GRAZING).any():
            return 0.0
    return math.inf


def sensor_is_late(now: Situation) -> float:
    """Anything may be stepping into the path meanwhile, so the robot brakes before `no_scan`."""
    overdue = now.world.sensors.lookout.overdue(now.placement)
    if overdue <= 0:
        return math.inf
    return max(now.dynamics.speed - now.dynamics.acceleration * overdue, 0.0)


def sensor_is_in_doubt(now: Situation) -> float:
    """Things seldom vanish. With no wall in range, a dazzled lidar reads as open space does."""
    return 0.0 if now.world.sensors.since_emptied() < movers.LINGERING else math.inf


def path_is_blocked(now: Situation) -> float:
    """A client's path cannot be withdrawn, and holds until the client asks again.

    One that does not ask again leaves obstacles to its controller, which must be free to pass them.
    """
    if now.world.clock() > now.answered + NEXT_QUERY:
        return math.inf
    first, ahead = max(now.place.segment, now.plan.way_out), now.ahead
    poses = now.line.poses[first : now.place.segment + len(ahead)]
    if len(poses) < 2 or not (blocked := now.world.blocked_segments(poses)):
        return math.inf
    room = now.line.along[first + blocked[0]] - now.place.along - STANDOFF
    return now.dynamics.speed_to_reach(0.0, float(room))


def floor_is_slow(now: Situation) -> float:
    """The site limits the speed here, or so near ahead that the robot must brake."""
    return Limits.of(now.world.layers).speed_now(now.ahead, now.dynamics.speed * braking.REACTION)


CAUSES: dict[str, Cause] = {
    MOVING_OBSTACLE: something_moves,
    CLOSE_OBSTACLE: somebody_is_close,
    "late_sensor": sensor_is_late,
    "doubtful_sensor": sensor_is_in_doubt,
    "blocked_path": path_is_blocked,
    "site_limit": floor_is_slow,
}


def warm_up_speed_limit() -> None:
    movers.warm_up()
    braking.warm_up()


class SpeedLimiter:
    """Each of `listeners` is called on the loop's thread: at a change, and often on a trip."""

    def __init__(self, world: WorldModel) -> None:
        self.limit = SpeedLimit()
        self.fastest = 0.0  # m/s that the robot has been seen to drive
        self.listeners: list[Callable[[SpeedLimit], None]] = []
        self._world = world
        self._answer: tuple[Plan | None, float] = None, -math.inf
        self._held: tuple[Plan, Polyline, Projection | None] | None = None
        self._told_at = -math.inf

    @property
    def watching(self) -> bool:
        """Whether the robot is on a path."""
        return self._held is not None

    def time_remaining(self) -> float | None:
        """Seconds to the end of the path that the robot is on, by its plan's times."""
        if self._held is None:
            return None
        plan, _, place = self._held
        return plan.duration - float(plan.times[place.segment if place else 0])

    def note_answer(self, plan: Plan) -> None:
        """A client has been given this path for the robot."""
        self._answer = plan, self._world.clock()

    def step(self, own: Plan | None) -> None:
        """`own` is the path of the planner's own goal, which comes before a client's."""
        limit, now = SpeedLimit(), self._world.clock()
        try:
            if situation := self._situation(own):
                speed, cause = min((find(situation), name) for name, find in CAUSES.items())
                limit = SpeedLimit(speed, cause) if speed < situation.dynamics.top else limit
        except (PlanningError, TransformError):  # with no pose, nothing says that it may rise
            limit = self.limit
        if limit != self.limit or (self.watching and now >= self._told_at + REPEAT):
            self.limit, self._told_at = limit, now
            for listener in self.listeners:
                listener(limit)

    def _situation(self, own: Plan | None) -> Situation | None:
        if own:
            self._answer = None, -math.inf
        world, (answer, answered) = self._world, self._answer
        if not (plan := own or answer):
            self._held = None
            return None
        settings = world.layers.settings
        if not self._held or self._held[0] is not plan:
            self._held = plan, body_for(settings).line(plan.poses), None
        _, line, place = self._held
        placement = world.localisation.placement(
            world.frame, world.configuration.sensing.base_frame
        )
        robot = placement.of(placement.base_frame).pose
        place = line.follow(robot, place, 1.0)
        self._held = plan, line, place
        if answer and place.offset > OFF_THE_PATH:
            self._answer, self._held = (None, -math.inf), None
            return None
        speed = world.sensors.lookout.speed
        self.fastest = max(self.fastest, speed)
        dynamics = Dynamics(speed, max(speed, settings.max_speed), settings.max_acceleration)
        return Situation(world, plan, line, place, robot, placement, dynamics, answered)
