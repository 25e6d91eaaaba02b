"""What a demo needs from a simulator, and the built-in one."""

import time
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.srv import GetPlan
from numpy.typing import NDArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from astar_planner.base.geometry import Pose
from astar_planner.demo.companions import FLEET_SPEED_UP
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
    contacts: int  # grows while any robot touches something
    people: Sequence[Person]
    others: dict[str, Pose]  # the rest of a fleet, by the namespaces of their topics

    def step(self) -> None:
        """Let about a TICK pass, and run the network's callbacks meanwhile."""

    def hold(self) -> None:
        """Keep the robot where it is until the next step, however long that takes."""

    def add_box(self, box: Box) -> None: ...

    def remove_box(self, box: Box) -> None: ...


class _Vehicle:
    """A simulated robot, and its topics under `prefix`."""

    def __init__(self, network: Network, robot: Robot, prefix: str, seed: int) -> None:
        self.robot, self.command = robot, TwistStamped()
        self.ranges = np.full(len(BEAM_ANGLES), np.inf)
        # With no tf2_msgs in the ROS wheels, the lidar has no frame and odom has the map's.
        lidar = Lidar(frame="base_link", noise=0.015, dropout=0.01, sweeps=True)
        localiser = Localiser(drift=(0.03, 0.01), uses_tf=False)
        self._equipment = Equipment(robot, [lidar], localiser, seed)
        self._prefix, self._publisher = prefix, RobotPublisher(network.node)
        topic = f"{prefix}cmd_vel"
        network.node.create_subscription(TwistStamped, topic, self._on_command, messages.VOLATILE)
        robot.world.robots.append(robot.body)

    def publish(self, now: float) -> None:
        for message in self._equipment.messages(now):
            self._publisher.publish(message, self._prefix)
            if isinstance(message, Reading) and isinstance(message.observation, Scan):
                self.ranges = message.observation.ranges

    def _on_command(self, command: TwistStamped) -> None:
        self.command = command


class BuiltInSimulator:
    """As fast as the nodes allow: time waits for them, so a slow machine drives as well."""

    def __init__(
        self,
        network: Network,
        grid: Grid,
        start: Pose,
        seed: int = 0,
        model: Model = ROUND,
        others: Mapping[str, Pose] = {},
    ) -> None:
        self._network, self._world = network, World(grid)
        starts = {"": start, **{f"{name}/": pose for name, pose in others.items()}}
        self._vehicles = [
            _Vehicle(network, Robot(self._world, pose, model), prefix, seed + number)
            for number, (prefix, pose) in enumerate(starts.items())
        ]
        self._ticks, self._due = 0, 0.0
        self.time, self.pose, self.contacts = 0.0, start, 0
        self.ranges, self.others = self._vehicles[0].ranges, dict(others)
        self.people: Sequence[Person] = self._world.people
        self._clock = network.node.create_publisher(Clock, "/clock", messages.VOLATILE)
        self._queries = network.node.create_client(GetPlan, "astar_planner/get_plan")

    def step(self) -> None:
        own, *others = vehicles = self._vehicles
        moving = [each for each in vehicles if each.command.twist != Twist()]
        for each in vehicles:
            each.robot.drive(each.command.twist.linear.x, each.command.twist.angular.z, TICK)
        for person in self.people:
            person.walk(TICK, self._world.robots)
        self._ticks += 1
        self.time, self.pose = self._ticks * TICK, own.robot.pose
        self.contacts = sum(each.robot.contacts for each in vehicles)
        self.others = dict(zip(self.others, (each.robot.pose for each in others), strict=True))

        for each in vehicles:
            each.publish(self.time)
        self.ranges = own.ranges
        stamp = Time(nanoseconds=self._ticks * round(TICK * 1e9)).to_msg()
        self._clock.publish(Clock(clock=stamp))

        # An idle follower is silent, and then time passes at its real rate.
        self._network.spin_until(
            lambda: all(each.command.header.stamp == stamp for each in moving or [own]),
            FOLLOWER_PATIENCE if moving else TICK,
        )
        if own in moving and self._ticks % TICKS_PER_CATCH_UP == 0:
            self._let_planner_catch_up()
        if others:
            self._network.spin_until(lambda: False, self._due - time.monotonic())
            self._due = time.monotonic() + TICK / FLEET_SPEED_UP

    def hold(self) -> None:
        """Time passes only in `step`."""

    def add_box(self, box: Box) -> None:
        self._world.boxes.append(box)

    def remove_box(self, box: Box) -> None:
        self._world.boxes.remove(box)

    def add_person(self, person: Person) -> None:
        self._world.people.append(person)

    def _let_planner_catch_up(self) -> None:
        """The planner answers a query only when it has dealt with the scans that came before."""
        here = messages.pose_stamped_message(Header(frame_id="map"), *self.pose)
        self._network.wait_for(self._queries.service_is_ready, "the planner's get_plan service")
        answer = self._queries.call_async(GetPlan.Request(start=here, goal=here))
        self._network.wait_for(answer.done, "the planner to answer")
