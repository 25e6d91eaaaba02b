"""The follower's steering: a path and a pose in, two speeds out.

A path of positions is driven by pure pursuit. On one with headings the outline must stay where it
was planned, so the robot matches the path's own turning, and steers its error away on top of that.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from astar_planner.base.geometry import Pose, project
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.control.manoeuvres import Manoeuvres, has_manoeuvres
from astar_planner.settings import Checked, setting

STOP = (0.0, 0.0)

MAX_CUT = 0.015  # m that the straight line to the aiming point may cut from a corner
MIN_LOOKAHEAD = 0.08  # m
AIM_SAMPLES = 16
# The robot turns on the spot from the first bearing, in radians, until it is within the second.
START_TURNING, STOP_TURNING = 0.4, 0.1
TURN_GAIN = 2.0  # rad/s for each radian still to turn
AT_END_SLACK = 0.1  # m
APPROACH_GAIN = 1.0  # m/s for each metre still to go
CREEP = 0.03  # m/s at the end of a run
SUDDEN_TURN = 0.3  # of max_turn_rate; a larger jump, obeyed late, would swing the outline
DAMPING = 4.0  # rad of turning in a lookahead for each radian of yaw error; this does not overshoot


@dataclass(frozen=True)
class FollowerSettings(Checked):
    """What the follower needs before it moves a robot. Times are by the wall clock."""

    robot_base_frame: str = setting("base_link", "The frame that follows the path.")
    max_pose_age: float = setting(
        0.5, "Stop when no pose has arrived for this long.", unit="s", low=0.01
    )
    planner_timeout: float = setting(
        3.0, "Stop when the planner has been silent for this long; 0 never does.", unit="s", low=0
    )
    cmd_vel_type: str = setting(
        "auto",
        "The message on cmd_vel; auto is whichever its subscriber takes.",
        choices=("auto", "Twist", "TwistStamped"),
    )


@dataclass(frozen=True)
class PursuitSettings(Checked):
    """How the follower drives."""

    max_speed: float = setting(0.2, "Speed on a straight path.", unit="m/s", low=0.01, high=10)
    max_turn_rate: float = setting(1.0, "Fastest turn.", unit="rad/s", low=0.01, high=10)
    minimum_turning_radius: float = setting(
        0.0, "Above 0, the robot turns no tighter, and never on the spot.", unit="m", low=0
    )
    lookahead: float = setting(
        0.35, "How far ahead the robot aims; less in corners.", unit="m", low=0.1, high=10
    )
    slow_radius: float = setting(
        0.6, "Curves tighter than this are taken more slowly.", unit="m", low=0.01
    )
    xy_goal_tolerance: float = setting(
        0.04, "How near the path's end is near enough.", unit="m", low=0.005
    )
    yaw_goal_tolerance: float = setting(
        0.04, "How near the goal's yaw is near enough.", unit="rad", low=0.005
    )
    max_path_offset: float = setting(
        1.0, "Farther than this from the path, the robot stands still.", unit="m", low=0.01
    )


class Pursuit:
    """Follows one path at a time. `settings` may be replaced between commands.

    `hindrance` says why the last command was a stop short of the goal, if it was.
    """

    def __init__(self, settings: PursuitSettings) -> None:
        self.settings = settings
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
        self._place: Projection | None = None
        self._turning = False
        self._at_end = False

    def command(self, pose: Pose) -> tuple[float, float]:
        """The speed (m/s) and turn rate (rad/s) for a robot at `pose`, in the path's frame."""
        if self.finished:
            return STOP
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
        aim = (self._aiming_point(place.along) - position) * complex(math.cos(yaw), -math.sin(yaw))
        return self._steer(aim, to_go)

    def _is_lost(self, offset: float) -> bool:
        if not offset <= (most := self.settings.max_path_offset):
            self.hindrance = f"the robot is over {most:g} m from the path"
        return bool(self.hindrance)

    def _manoeuvre(self, manoeuvres: Manoeuvres, pose: Pose) -> tuple[float, float]:
        settings = self.settings
        if self._is_lost(self._line.nearest(pose).offset):
            return STOP
        setpoint = manoeuvres.setpoint(pose, settings.lookahead)
        if setpoint is None:
            return self._face_goal(pose[2])
        if not setpoint.direction:
            return self._turn(setpoint.to_go)
        if self._must_turn(setpoint.yaw_error):
            return self._turn(-setpoint.yaw_error)
        curvature = setpoint.curvature - DAMPING * setpoint.yaw_error / settings.lookahead
        steady = SUDDEN_TURN * settings.max_turn_rate / max(setpoint.curvature_change, 1e-9)
        fastest = max(min(APPROACH_GAIN * setpoint.to_go, steady), CREEP)
        speed, turn_rate = self._along_arc(curvature, fastest)
        return setpoint.direction * speed, turn_rate

    def _aiming_point(self, progress: float) -> complex:
        """The farthest point within the lookahead that can be driven at without cutting in.

        The planner's clearance holds on the path only, so a fixed lookahead would spend the
        robot's margin at every corner.
        """
        ahead = np.linspace(0.0, self.settings.lookahead, AIM_SAMPLES)
        points = self._line.points_at(progress + ahead)
        _, cuts = project(points, points[0], (points - points[0])[:, None])
        too_far = (np.tril(cuts).max(axis=1) > MAX_CUT) & (ahead > MIN_LOOKAHEAD)
        return complex(points[too_far.argmax() - 1 if too_far.any() else -1])

    def _steer(self, aim: complex, to_go: float) -> tuple[float, float]:
        """Drive the arc through `aim`, a point in the robot's frame."""
        bearing = math.atan2(aim.imag, aim.real)
        if self._must_turn(bearing):
            return self._turn(bearing)
        curvature = 2 * math.sin(bearing) / abs(aim) if aim else 0.0
        return self._along_arc(curvature, APPROACH_GAIN * to_go)

    def _must_turn(self, bearing: float) -> bool:
        self._turning = abs(bearing) > (STOP_TURNING if self._turning else START_TURNING)
        return self._turning and not self.settings.minimum_turning_radius

    def _along_arc(self, curvature: float, fastest: float) -> tuple[float, float]:
        speed = min(self.settings.max_speed, fastest)
        if radius := self.settings.minimum_turning_radius:
            curvature = min(max(curvature, -1 / radius), 1 / radius)
        if curvature:
            in_curve = self.settings.max_speed / self.settings.slow_radius
            speed = min(speed, min(in_curve, self.settings.max_turn_rate) / abs(curvature))
        return float(speed), float(speed * curvature)

    def _face_goal(self, yaw: float) -> tuple[float, float]:
        error = math.remainder(self._line.poses[-1, 2] - yaw, math.tau)
        cannot_turn = self.settings.minimum_turning_radius > 0
        self.finished = cannot_turn or abs(error) <= self.settings.yaw_goal_tolerance
        return STOP if self.finished else self._turn(error)

    def _turn(self, angle: float) -> tuple[float, float]:
        if self.settings.minimum_turning_radius:
            self.hindrance = "the path turns on the spot, but minimum_turning_radius is above 0"
            return STOP
        return 0.0, math.copysign(min(self.settings.max_turn_rate, TURN_GAIN * abs(angle)), angle)
