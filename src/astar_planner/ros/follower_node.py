"""follower_node: drives a differential-drive robot along `plan`."""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import Path
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Float64, Header

from astar_planner.base.geometry import Pose
from astar_planner.control.heard_limit import HeardLimit
from astar_planner.control.pursuit import STOP, FollowerSettings, Pursuit, PursuitSettings
from astar_planner.errors import PlanningError
from astar_planner.navigation.progress import RestDetector
from astar_planner.navigation.settings import group_from
from astar_planner.navigation.status import OK, WAITING
from astar_planner.ros import messages
from astar_planner.ros.parameters import Parameters
from astar_planner.ros.pose_feed import PoseFeed
from astar_planner.ros.runner import run
from astar_planner.sensing import from_ros

CONTROL_PERIOD = 0.05  # s
LONGEST_STEP = 0.2  # s of acceleration in one command, however late that is
WATCHDOG_PERIOD = 0.1  # s
# A stop is repeated in case one is lost. Then the topic is left to others, such as a joystick.
STOP_REPEATS = 5
WAITING_HOLDS = 3.0  # s; the planner repeats its status each second
STUCK_TIME = 5.0  # s of commands that move nothing
COMMAND_TYPES = {"Twist": Twist, "TwistStamped": TwistStamped}


class _Settings(NamedTuple):
    follower: FollowerSettings
    pursuit: PursuitSettings


def _settings_from(given: Mapping[str, Any]) -> _Settings:
    return _Settings(group_from(FollowerSettings, given), group_from(PursuitSettings, given))


class FollowerNode(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        self._settings = Parameters(self, [FollowerSettings, PursuitSettings], _settings_from)
        self._pursuit = Pursuit(self._settings.value.pursuit)
        self._feed = PoseFeed(self)
        self._frame = ""
        self._planner_heard = self._controlled = -math.inf
        self._limit, self._commanded_at = HeardLimit(), math.inf
        self._awaited = ""  # what the planner waits for
        self._reported: tuple[str, float] | None = None  # the message and the lookahead
        self._rest = RestDetector()
        self._stops_to_send = 0
        self._commands: Publisher | None = None

        self._status = self.create_publisher(DiagnosticStatus, "~/status", messages.LATCHED)
        self._report("", "")
        self.create_subscription(Path, "plan", self._on_path, messages.LATCHED)
        self.create_subscription(
            DiagnosticStatus, "astar_planner/status", self._on_status, messages.LATCHED
        )
        self.create_subscription(Float64, "astar_planner/speed_limit", self._on_limit, 1)
        self.create_timer(CONTROL_PERIOD, self._control)
        # If /clock stops arriving, the control timer stops too, perhaps with the robot moving.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(WATCHDOG_PERIOD, self._watch, clock=steady)

    def stop(self) -> None:
        """Stop the robot, and wait until it has heard."""
        self._send(*STOP)
        if self._commands:
            self._commands.wait_for_all_acked(Duration(seconds=1))

    def _on_path(self, path: Path) -> None:
        if path.poses:  # else the robot brakes along the last path, in that one's frame
            self._frame = from_ros.frame_name(path.header.frame_id)
        try:
            self._pursuit.follow(messages.poses_from(path))
        except ValueError as error:
            self.get_logger().warning(f"path refused: {error}")
            self._pursuit.follow([])

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._planner_heard = time.monotonic()
        explanation = messages.value_in(status, "explanation") or WAITING
        self._awaited = explanation if status.message == WAITING else ""

    def _on_limit(self, limit: Float64) -> None:
        self._limit.hear(limit.data, time.monotonic())

    def _control(self) -> None:
        self._controlled = time.monotonic()
        self._pursuit.settings = settings = self._settings.value.pursuit
        pose, now = self._pose_to_drive_from(), self.get_clock().now().nanoseconds * 1e-9
        elapsed, self._commanded_at = min(max(now - self._commanded_at, 0.0), LONGEST_STEP), now
        limit = self._limit.at(time.monotonic(), settings.max_speed, settings.max_acceleration)
        command = self._pursuit.command(pose, elapsed, limit)
        self._send(*command)
        if command == STOP:
            self._rest = RestDetector()
        if pose:
            self._check_progress(pose)

    def _check_progress(self, pose: Pose) -> None:
        now = time.monotonic()
        self._rest.update(pose, now)
        if self._pursuit.hindrance:
            self._report("off_path", self._pursuit.hindrance)
        elif self._limit.is_stale(now):
            self._report("no_planner", "nothing arrives on astar_planner/speed_limit")
        elif now - self._rest.since > STUCK_TIME:
            self._report("stuck", f"commands on cmd_vel have moved nothing for {STUCK_TIME:g} s")
        else:
            self._report("", "")

    def _watch(self) -> None:
        self._match_subscriber()
        is_stalled = time.monotonic() - self._controlled > LONGEST_STEP
        if not self._pose_to_drive_from() or (is_stalled and self._pursuit.finished):
            self._send(*self._pursuit.command(None))

    def _pose_to_drive_from(self) -> Pose | None:
        """The robot's pose in the path's frame, or None if the robot must stand still."""
        if self._pursuit.finished and not self._pursuit.is_rolling:
            self._report("", "")
            return None
        settings = self._settings.value.follower
        if 0 < settings.planner_timeout < time.monotonic() - self._planner_heard:
            self._report("no_planner", "nothing arrives on astar_planner/status")
            return None
        base_frame = from_ros.frame_name(settings.robot_base_frame)
        try:
            robot = self._feed.localisation.robot(self._frame, base_frame, settings.max_pose_age)
        except PlanningError as error:
            self._report("no_pose", str(error))
            return None
        return robot.pose

    def _report(self, hindrance: str, explanation: str) -> None:
        """Say why the robot cannot go on; with empty text, that it can."""
        heard = time.monotonic() - self._planner_heard < WAITING_HOLDS
        message = hindrance or (WAITING if self._awaited and heard else OK)
        lookahead = self._settings.value.pursuit.lookahead
        if (message, lookahead) == self._reported:
            return
        self._reported = message, lookahead
        status = DiagnosticStatus(name=self.get_name(), message=message)
        if message != OK:
            status.values.append(KeyValue(key="explanation", value=explanation or self._awaited))
        # The planner checks the line to the point at which this node aims.
        status.values.append(KeyValue(key="lookahead", value=str(lookahead)))
        if hindrance:
            self.get_logger().warning(f"standing still: {explanation}")
            status.level = DiagnosticStatus.ERROR
        self._status.publish(status)

    def _match_subscriber(self) -> None:
        """Publish the type that the robot takes, which the ROS distribution does not settle."""
        wanted = [self._settings.value.follower.cmd_vel_type]
        if wanted == ["auto"]:
            subscribers = self.get_subscriptions_info_by_topic(self.resolve_topic_name("cmd_vel"))
            wanted = [each.topic_type.removeprefix("geometry_msgs/msg/") for each in subscribers]
        types = [COMMAND_TYPES[name] for name in wanted if name in COMMAND_TYPES]
        if not types or (self._commands and self._commands.msg_type in types):
            return
        if self._commands:
            self.stop()
            self.destroy_publisher(self._commands)
        self._commands = self.create_publisher(types[0], "cmd_vel", messages.VOLATILE)
        self.get_logger().info(f"sending {types[0].__name__} on {self._commands.topic_name}")

    def _send(self, speed: float, turn_rate: float) -> None:
        if speed or turn_rate:
            self._stops_to_send = STOP_REPEATS
        elif self._stops_to_send:
            self._stops_to_send -= 1
        else:
            return
        if not self._commands:
            self.get_logger().warning("nothing subscribes to cmd_vel", throttle_duration_sec=10.0)
            return
        command = Twist(linear=Vector3(x=speed), angular=Vector3(z=turn_rate))
        if self._commands.msg_type is TwistStamped:
            frame = from_ros.frame_name(self._settings.value.follower.robot_base_frame)
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)
            command = TwistStamped(header=header, twist=command)
        self._commands.publish(command)


def main() -> int:
    return run(FollowerNode, FollowerNode.stop)
