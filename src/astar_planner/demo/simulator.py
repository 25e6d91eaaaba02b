"""What a demo needs from a simulator, and the built-in one."""

from typing import Protocol

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from nav_msgs.srv import GetPlan
from numpy.typing import NDArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from astar_planner.demo.network import Network
from astar_planner.demo.robot import BEAM_ANGLES, LIDAR_RANGE, Box, Robot, World
from astar_planner.maps.grid import Grid
from astar_planner.ros import messages
from astar_planner.sensing.transforms import Pose

TICK = 0.1  # s of simulated time in a step
TICKS_PER_SCAN = 2
TICKS_PER_CATCH_UP = 10
FOLLOWER_PATIENCE = 5.0  # s


class Simulator(Protocol):
    """A robot in a world, joined to a network by /clock, odom, scan and cmd_vel."""

    time: float  # simulated seconds
    pose: Pose  # the true one
    ranges: NDArray[np.float64]  # the latest scan, at BEAM_ANGLES
    contacts: int  # grows while the robot touches something

    def step(self) -> None:
        """Let about a TICK pass, and run the network's callbacks meanwhile."""

    def hold(self) -> None:
        """Keep the robot where it is until the next step, however long that takes."""

    def add_box(self, box: Box) -> None: ...

    def remove_box(self, box: Box) -> None: ...


class BuiltInSimulator:
    """As fast as the nodes allow: time waits for them, so a slow machine drives as well."""

    def __init__(self, network: Network, grid: Grid, start: Pose) -> None:
        self._network = network
        self._robot = Robot(World(grid), start)
        self._ticks = 0
        self._command = TwistStamped()
        self.time, self.pose, self.ranges, self.contacts = 0.0, start, self._robot.scan(), 0

        node = network.node
        self._clock = node.create_publisher(Clock, "/clock", messages.VOLATILE)
        self._odometry = node.create_publisher(Odometry, "odom", messages.SENSOR)
        self._scans = node.create_publisher(LaserScan, "scan", messages.SENSOR)
        self._queries = node.create_client(GetPlan, "astar_planner/get_plan")
        node.create_subscription(TwistStamped, "cmd_vel", self._on_command, messages.VOLATILE)

    def step(self) -> None:
        twist = self._command.twist
        self._robot.drive(twist.linear.x, twist.angular.z, TICK)
        self._ticks += 1
        self.time, self.pose = self._ticks * TICK, self._robot.pose
        self.contacts = self._robot.contacts

        stamp = Time(nanoseconds=self._ticks * round(TICK * 1e9)).to_msg()
        self._publish_odometry(Header(stamp=stamp, frame_id="map"))
        if self._ticks % TICKS_PER_SCAN == 0:
            self._publish_scan(Header(stamp=stamp, frame_id="base_link"))
        self._clock.publish(Clock(clock=stamp))

        # An idle follower is silent, and then time passes at its real rate.
        moving = twist != Twist()
        patience = FOLLOWER_PATIENCE if moving else TICK
        self._network.spin_until(lambda: self._command.header.stamp == stamp, patience)
        if moving and self._ticks % TICKS_PER_CATCH_UP == 0:
            self._let_planner_catch_up()

    def hold(self) -> None:
        """Time passes only in `step`."""

    def add_box(self, box: Box) -> None:
        self._robot.world.boxes.append(box)

    def remove_box(self, box: Box) -> None:
        self._robot.world.boxes.remove(box)

    def _on_command(self, command: TwistStamped) -> None:
        self._command = command

    def _publish_odometry(self, header: Header) -> None:
        """The true pose, in the map's frame: the robot needs no localiser and no /tf."""
        odometry = Odometry(header=header, child_frame_id="base_link")
        odometry.pose.pose = messages.pose_message(*self.pose)
        odometry.twist.twist.linear.x = self._robot.speed
        odometry.twist.twist.angular.z = self._robot.turn_rate
        self._odometry.publish(odometry)

    def _publish_scan(self, header: Header) -> None:
        self.ranges = self._robot.scan()
        scan = LaserScan(header=header, range_max=LIDAR_RANGE)
        scan.angle_min, scan.angle_max = float(BEAM_ANGLES[0]), float(BEAM_ANGLES[-1])
        scan.angle_increment = float(BEAM_ANGLES[1] - BEAM_ANGLES[0])
        scan.ranges.frombytes(self.ranges.astype(np.float32).tobytes())
        self._scans.publish(scan)

    def _let_planner_catch_up(self) -> None:
        """The planner answers a query only when it has dealt with the scans that came before."""
        here = messages.pose_stamped_message(Header(frame_id="map"), *self.pose)
        self._network.wait_for(self._queries.service_is_ready, "the planner's get_plan service")
        answer = self._queries.call_async(GetPlan.Request(start=here, goal=here))
        self._network.wait_for(answer.done, "the planner to answer")
