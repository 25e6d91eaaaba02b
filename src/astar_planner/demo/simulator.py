"""What a demo needs from a simulator, and the built-in one."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.srv import GetPlan
from numpy.typing import NDArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from astar_planner.base.geometry import Pose
from astar_planner.demo.equipment import Equipment, Reading
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import ROUND, Model
from astar_planner.demo.network import Network
from astar_planner.demo.publishing import RobotPublisher
from astar_planner.demo.robot import BEAM_ANGLES, Robot
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.world import Box, Person, World
from astar_planner.maps.grid import Grid
from astar_planner.ros import messages
from astar_planner.sensing.scan import Scan

TICK = 0.1  # s of simulated time in a step
TICKS_PER_CATCH_UP = 2
FOLLOWER_PATIENCE = 5.0  # s


class Simulator(Protocol):
    """A robot in a world, joined to a network by /clock, odom, scan and cmd_vel."""

    time: float  # simulated seconds
    pose: Pose  # the true one
    ranges: NDArray[np.float64]  # the latest scan, at BEAM_ANGLES
    contacts: int  # grows while the robot touches something
    people: Sequence[Person]

    def step(self) -> None:
        """Let about a TICK pass, and run the network's callbacks meanwhile."""

    def hold(self) -> None:
        """Keep the robot where it is until the next step, however long that takes."""

    def add_box(self, box: Box) -> None: ...

    def remove_box(self, box: Box) -> None: ...


class BuiltInSimulator:
    """As fast as the nodes allow: time waits for them, so a slow machine drives as well."""

    def __init__(
        self, network: Network, grid: Grid, start: Pose, seed: int = 0, model: Model = ROUND
    ) -> None:
        self._network = network
        self._robot = Robot(World(grid), start, model)
        # With no tf2_msgs in the ROS wheels, the lidar has no frame and odom has the map's.
        lidar = Lidar(frame="base_link", noise=0.015, dropout=0.01, sweeps=True)
        localiser = Localiser(drift=(0.03, 0.01), uses_tf=False)
        self._equipment = Equipment(self._robot, [lidar], localiser, seed)
        self._ticks = 0
        self._command = TwistStamped()
        self.time, self.pose, self.contacts = 0.0, start, 0
        self.ranges = np.full(len(BEAM_ANGLES), np.inf)
        self.people: Sequence[Person] = self._robot.world.people

        node = network.node
        self._publisher = RobotPublisher(node)
        self._clock = node.create_publisher(Clock, "/clock", messages.VOLATILE)
        self._queries = node.create_client(GetPlan, "astar_planner/get_plan")
        node.create_subscription(TwistStamped, "cmd_vel", self._on_command, messages.VOLATILE)

    def step(self) -> None:
        twist = self._command.twist
        self._robot.drive(twist.linear.x, twist.angular.z, TICK)
        for person in self.people:
            person.walk(TICK, [self._robot.body])
        self._ticks += 1
        self.time, self.pose = self._ticks * TICK, self._robot.pose
        self.contacts = self._robot.contacts

        for message in self._equipment.messages(self.time):
            self._publisher.publish(message)
            if isinstance(message, Reading) and isinstance(message.observation, Scan):
                self.ranges = message.observation.ranges
        stamp = Time(nanoseconds=self._ticks * round(TICK * 1e9)).to_msg()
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

    def add_person(self, person: Person) -> None:
        self._robot.world.people.append(person)

    def _on_command(self, command: TwistStamped) -> None:
        self._command = command

    def _let_planner_catch_up(self) -> None:
        """The planner answers a query only when it has dealt with the scans that came before."""
        here = messages.pose_stamped_message(Header(frame_id="map"), *self.pose)
        self._network.wait_for(self._queries.service_is_ready, "the planner's get_plan service")
        answer = self._queries.call_async(GetPlan.Request(start=here, goal=here))
        self._network.wait_for(answer.done, "the planner to answer")
