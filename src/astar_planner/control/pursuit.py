"""The follower's steering: a path and a pose in, two speeds out.

A path of positions is driven by pure pursuit. On one with headings the outline must stay where it
was planned, so the robot matches the path's own turning, and steers its error away on top of that.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.care import APPROACH_GAIN, CREEP, LOOKAHEAD, SUDDEN_TURN, TURN_GAIN
from astar_planner.base.geometry import Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.control.coasting import NEARLY_STILL, Coasting
from astar_planner.control.manoeuvres import Manoeuvres, has_manoeuvres
from astar_planner.settings import Checked, setting

STOP = (0.0, 0.0)

# The robot turns on the spot from the first bearing, in radians, until it is within the second.
START_TURNING, STOP_TURNING = 0.4, 0.1
ROUND_APPROACH_GAIN = 2.0  # 1/s; a round robot need not stop as exactly as one that manoeuvres
AT_END_SLACK = 0.1  # m
BEND = 0.15  # m to each side of a place, over which the path's turning there is measured
CORNER = 0.7  # m from its base at which a turning robot's corner is taken to be
DAMPING = 4.0  # rad of turning in a lookahead for each radian of yaw error; this does not overshoot


@dataclass(frozen=True)
class FollowerSettings(Checked):
    """What the follower needs before it moves a robot. Times are by the wall clock."""

    robot_base_frame: str = setting("base_link", "The robot's base frame in TF.")
    max_pose_age: float = setting(
        0.5, "Stop when no pose has arrived for this long.", unit="s", low=0.01
    )
    planner_timeout: float = setting(
        3.0, "Stop when the planner has been silent for this long; 0 never does.", unit="s", low=0
    )
    cmd_vel_type: str = setting(
        "auto",
        "Message type of cmd_vel. auto matches its subscriber.",
        choices=("auto", "Twist", "TwistStamped"),
    )


@dataclass(frozen=True)
class PursuitSettings(Checked):
    """How the follower drives."""

    max_speed: float = setting(0.2, "Speed on a straight path.", unit="m/s", low=0.01, high=10)
    max_acceleration: float = setting(
        0.5, "The robot's acceleration and braking limit.", unit="m/s²", low=0.01, high=100
    )
    max_turn_rate: float = setting(
        1.0, "The robot's top angular speed.", unit="rad/s", low=0.01, high=10
    )
    minimum_turning_radius: float = setting(
        0.0, "The steering's tightest turn. 0 allows turning in place.", unit="m", low=0
    )
    lookahead: float = setting(
        LOOKAHEAD,
        "Pure pursuit's lookahead distance. It shrinks in corners.",
        unit="m",
        low=0.1,
        high=10,
    )
    slow_radius: float = setting(
        0.6, "Curves tighter than this are taken more slowly.", unit="m", low=0.01
    )
    xy_goal_tolerance: float = setting(
        0.04, "Stop within this distance of the path's end.", unit="m", low=0.005
    )
    yaw_goal_tolerance: float = setting(
        0.04, "Stop within this angle of the goal's yaw.", unit="rad", low=0.005
    )
    max_path_offset: float = setting(
        1.0, "Farther than this from the path, the robot stands still.", unit="m", low=0.01
    )


def bends_of(line: Polyline) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The metres along a path at which it turns, and its curvature there."""
    places = line.along[(line.along >= BEND) & (line.along <= line.length - BEND)]
    before, here, after = (line.points_at(places + shift) for shift in (-BEND, 0.0, BEND))
    curvatures = np.abs(np.angle((after - here) * (here - before).conj())) / BEND
    return places[curvatures > 0.1], curvatures[curvatures > 0.1]


def _clipped(value: float, most: float) -> float:
    return min(max(value, -most), most) + 0.0  # never -0.0


class Pursuit:
    """Follows one path at a time. `settings` may be replaced between commands.

    `hindrance` says why the last command was a stop short of the goal, if it was.
    """

    def __init__(self, settings: PursuitSettings) -> None:
        self.settings = settings
        self._speed = 0.0  # of the last command
        self._coasting = Coasting()
        self._fastest = math.inf  # that this one may have
        self.follow([])

    def follow(self, poses: ArrayLike) -> None:
        """Take a new path of `(N, 3)` x, y, yaw. An empty or invalid one stops the robot."""
        poses = np.asarray(poses, dtype=np.float64).reshape(-1, 3)
        self.hindrance = ""
        valid = bool(np.isfinite(poses).all())
        self.finished = not (valid and len(poses))
        if self.finished:
            if not valid:
                raise ValueError("the path holds a value that is not finite")
            return
        self._line = Polyline(poses)
        self._manoeuvres = Manoeuvres(poses) if has_manoeuvres(poses) else None
        self._bends = bends_of(self._line)
        self._place: Projection | None = None
        self._turning = False
        self._at_end = False

    def command(
        self, pose: Pose | None, elapsed: float = math.inf, limit: float = math.inf
    ) -> tuple[float, float]:
        """The speed (m/s) and turn rate (rad/s) for a robot at `pose`, in the path's frame.

        The speed rises by `max_acceleration` over the seconds `elapsed` since the last command,
        and falls by it before bends and the end. A stop or a `limit` takes effect at once, but
        the robot is steered along its path for as long as it rolls on.
        """
        self._fastest = min(abs(self._speed) + self.settings.max_acceleration * elapsed, limit)
        speed, turn_rate = STOP if self.finished or not pose else self._wanted(pose)
        if self._speed * speed < 0:  # a reversal begins from rest
            speed, turn_rate = STOP
        self._speed = speed
        self._coasting.update(pose, speed, elapsed, self.settings.max_acceleration)
        if speed and self._place:
            self._coasting.note_place(self._line, self._place)
        if pose and self.is_rolling and self._coasting.rolling > abs(speed):
            return speed, self._turn_while_braking(pose, speed, turn_rate)
        most = limit / CORNER if not speed and (self._swings or not limit) else math.inf
        return speed, _clipped(turn_rate, most)

    @property
    def is_rolling(self) -> bool:
        """Whether the robot may be so fast that it needs steering until it has stopped."""
        return self._coasting.rolling > NEARLY_STILL

    def _turn_while_braking(self, pose: Pose, speed: float, turn_rate: float) -> float:
        settings, usual = self.settings, turn_rate if speed else 0.0
        if settings.minimum_turning_radius:  # a car's driver steers by the ratio of the two speeds
            return usual
        coasting = self._coasting
        curvature = turn_rate / speed if speed else coasting.curvature(pose, settings.lookahead)
        steered = coasting.turn_rate(curvature, settings.max_acceleration)
        return _clipped(max(usual, steered, key=abs), settings.max_turn_rate)

    @property
    def _swings(self) -> bool:
        """Whether a turn on the spot moves the robot's outline."""
        return not self.finished and self._manoeuvres is not None

    def _wanted(self, pose: Pose) -> tuple[float, float]:
        position, yaw, settings = complex(pose[0], pose[1]), pose[2], self.settings
        self.hindrance = ""
        if self._manoeuvres:
            return self._manoeuvre(self._manoeuvres, pose)
        place = self._line.follow(pose, self._place, 2 * settings.lookahead)
        if self._is_lost(place.offset):
            return STOP
        self._place = place

        to_go = max(self._line.length - place.along, abs(self._line.points[-1] - position))
        # Once at the end, only a jump of the pose sets the robot driving again.
        self._at_end = to_go <= settings.xy_goal_tolerance + (AT_END_SLACK if self._at_end else 0)
        if self._at_end:
            return self._face_goal(yaw)
        aim = self._line.aiming_point(place.along, settings.lookahead)
        aim = (aim - position) * complex(math.cos(yaw), -math.sin(yaw))
        approach = self._approach(to_go, ROUND_APPROACH_GAIN)
        return self._steer(aim, min(approach, self._before_bends(place.along)))

    def _is_lost(self, offset: float) -> bool:
        if not offset <= (most := self.settings.max_path_offset):
            self.hindrance = f"the robot is over {most:g} m from the path"
        return bool(self.hindrance)

    def _manoeuvre(self, manoeuvres: Manoeuvres, pose: Pose) -> tuple[float, float]:
        settings = self.settings
        if self._is_lost(self._line.nearest(pose).offset):
            return STOP
        setpoint = manoeuvres.setpoint(pose, settings.lookahead)
        self._place = manoeuvres.place
        if setpoint is None:
            return self._face_goal(pose[2])
        if not setpoint.direction:
            return self._turn(setpoint.to_go)
        if self._must_turn(setpoint.yaw_error):
            return self._turn(-setpoint.yaw_error)
        curvature = setpoint.curvature - DAMPING * setpoint.yaw_error / settings.lookahead
        steady = SUDDEN_TURN * settings.max_turn_rate / max(setpoint.curvature_change, 1e-9)
        ahead = self._before_bends(setpoint.along)
        fastest = max(min(self._approach(setpoint.to_go, APPROACH_GAIN), steady, ahead), CREEP)
        speed, turn_rate = self._along_arc(curvature, fastest)
        return setpoint.direction * speed, turn_rate

    def _steer(self, aim: complex, fastest: float) -> tuple[float, float]:
        """Drive the arc through `aim`, a point in the robot's frame."""
        bearing = math.atan2(aim.imag, aim.real)
        if self._must_turn(bearing):
            return self._turn(bearing)
        curvature = 2 * math.sin(bearing) / abs(aim) if aim else 0.0
        return self._along_arc(curvature, fastest)

    def _approach(self, to_go: float, gain: float) -> float:
        """Steady braking, which eases off at the last so that a late command cannot overshoot."""
        braking = self.settings.max_acceleration
        easing = braking / gain**2
        if to_go < easing:
            return gain * to_go
        return math.sqrt(braking * (2 * to_go - easing))

    def _before_bends(self, along: float) -> float:
        """The greatest speed from which the robot can slow for every bend ahead."""
        settings, (places, curvatures) = self.settings, self._bends
        braking_distance = settings.max_speed**2 / (2 * settings.max_acceleration)
        first, end = places.searchsorted((along, along + braking_distance + BEND))
        if first == end:
            return math.inf
        room = np.maximum(places[first:end] - along - BEND, 0.0)
        squared = (self._turn_rate_in_bends / curvatures[first:end]) ** 2
        return math.sqrt((squared + 2 * settings.max_acceleration * room).min())

    @property
    def _turn_rate_in_bends(self) -> float:
        return min(self.settings.max_speed / self.settings.slow_radius, self.settings.max_turn_rate)

    def _must_turn(self, bearing: float) -> bool:
        self._turning = abs(bearing) > (STOP_TURNING if self._turning else START_TURNING)
        return self._turning and not self.settings.minimum_turning_radius

    def _along_arc(self, curvature: float, fastest: float) -> tuple[float, float]:
        speed = min(self.settings.max_speed, fastest, self._fastest)
        if radius := self.settings.minimum_turning_radius:
            curvature = min(max(curvature, -1 / radius), 1 / radius)
        if curvature:
            speed = min(speed, self._turn_rate_in_bends / abs(curvature))
        return float(speed), float(speed * curvature)

    def _face_goal(self, yaw: float) -> tuple[float, float]:
        error = math.remainder(self._line.poses[-1, 2] - yaw, math.tau)
        cannot_turn = self.settings.minimum_turning_radius > 0
        self.finished = cannot_turn or abs(error) <= self.settings.yaw_goal_tolerance
        return STOP if self.finished else self._turn(error)

    def _turn(self, angle: float) -> tuple[float, float]:
        if self.settings.minimum_turning_radius:
            self.hindrance = "the path turns in place, but minimum_turning_radius is above 0"
            return STOP
        return 0.0, math.copysign(min(self.settings.max_turn_rate, TURN_GAIN * abs(angle)), angle)
