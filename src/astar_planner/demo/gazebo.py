"""Gazebo as a demo's simulator."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from google.protobuf.message import Message
from gz import transport14 as transport
from gz.msgs11.contacts_pb2 import Contacts
from gz.msgs11.entity_factory_pb2 import EntityFactory
from gz.msgs11.entity_pb2 import Entity
from gz.msgs11.twist_pb2 import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from astar_planner.base.geometry import Pose
from astar_planner.demo.bridge import Bridge, bridge_file
from astar_planner.demo.network import Network
from astar_planner.demo.robot import DATA
from astar_planner.demo.simulator import TICK
from astar_planner.demo.world import Box, Person
from astar_planner.demo.world_file import write_world
from astar_planner.maps.grid import Grid
from astar_planner.ros import messages
from astar_planner.sensing import from_ros

# Gazebo does not wait for the nodes, so their delays grow by this factor too.
REAL_TIME_FACTOR = 3.0
# Gazebo is in this Python's conda environment, which need not be activated.
PATH = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}


class GazeboSimulator:
    """A Gazebo server and its bridge; with `gui`, Gazebo's window too."""

    def __init__(
        self,
        network: Network,
        grid: Grid,
        start: Pose,
        *,
        gui: bool = False,
        others: Mapping[str, Pose] = {},
    ) -> None:
        self._network = network
        self.time, self.pose, self.ranges, self.contacts = 0.0, start, np.empty(0), 0
        self.people: Sequence[Person] = ()
        self.others = dict(others)

        world = write_world(grid, start, network.folder, REAL_TIME_FACTOR, others)
        network.start("gazebo", ["gz", "sim", "-s", "-r", "--headless-rendering", str(world)], PATH)
        if gui:
            network.start("gazebo_window", ["gz", "sim", "-g"], PATH)
        network.callback(Bridge(network.node, bridge_file(), others).close)

        network.node.create_subscription(Odometry, "odom", self._on_odometry, messages.SENSOR)
        network.node.create_subscription(LaserScan, "scan", self._on_scan, messages.SENSOR)
        for name in others:
            on_odometry = partial(self._on_others_odometry, name)
            network.node.create_subscription(Odometry, f"{name}/odom", on_odometry, messages.SENSOR)
        self._gazebo, prefixes = transport.Node(), ["", *(f"/{name}" for name in others)]
        self._brakes = [self._gazebo.advertise(f"{each}/cmd_vel", Twist) for each in prefixes]
        for prefix in prefixes:
            self._gazebo.subscribe(Contacts, f"{prefix}/bumper", self._on_contacts)
            network.callback(self._gazebo.unsubscribe, f"{prefix}/bumper")
        network.wait_for(lambda: self.time and len(self.ranges), "Gazebo's robot and its lidar")

    def step(self) -> None:
        then = self.time + TICK - 1e-6
        self._network.wait_for(lambda: self.time >= then, "Gazebo's time to pass")

    def hold(self) -> None:
        """The follower's commands cross the bridge only during a step, so a stop stays in force."""
        for brake in self._brakes:
            brake.publish(Twist())

    def add_box(self, box: Box) -> None:
        sdf = (DATA / "box.sdf").read_text().format(**box._asdict())
        self._request("create", EntityFactory(name=_name(box), sdf=sdf))

    def remove_box(self, box: Box) -> None:
        self._request("remove", Entity(name=_name(box), type=Entity.MODEL))

    def _request(self, service: str, request: Message) -> None:
        # The bindings' own `request` holds the GIL, and so deadlocks with any subscription.
        command = ["gz", "service", "--service", f"/world/astar_planner/{service}"]
        command += ["--reqtype", request.DESCRIPTOR.full_name, "--reptype", "gz.msgs.Boolean"]
        command += ["--req", str(request), "--timeout", "30000"]
        self.hold()
        reply = subprocess.run(command, env=os.environ | PATH, capture_output=True).stdout.decode()
        if "data: true" not in reply:
            raise ChildProcessError(f"Gazebo did not {service} the box: {reply or 'no reply'}")

    def _on_odometry(self, odometry: Odometry) -> None:
        stamped = from_ros.stamped_from(odometry.header, odometry.pose.pose)
        self.time, self.pose = stamped.stamp, stamped.transform.pose

    def _on_others_odometry(self, name: str, odometry: Odometry) -> None:
        pose = from_ros.stamped_from(odometry.header, odometry.pose.pose).transform.pose
        self.others = {**self.others, name: pose}

    def _on_scan(self, scan: LaserScan) -> None:
        self.ranges = np.array(scan.ranges, dtype=np.float64)

    def _on_contacts(self, contacts: Contacts) -> None:
        self.contacts += len(contacts.contact)


def _name(box: Box) -> str:
    return f"box_{box.x:.3f}_{box.y:.3f}"
