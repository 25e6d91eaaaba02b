"""The planner's speed limit over DDS, on its own topic and merged on Nav2's."""

import math
import time

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from nav2_msgs.action import ComputePathToPose
from nav2_msgs.msg import SpeedLimit
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64

from astar_planner.demo.world import Person, World
from harness.nav2 import Server, pose
from harness.rooms import room
from support.planner_rig import odometry_message, scan_message
from support.planner_scenes import BEAM_ANGLES, LIDAR_RANGE

ROBOT = (2.0, 3.0, 0.0)


def test_a_walker_lowers_the_limit_and_the_one_before_it_returns(domain):
    world, server = World(room()), Server(domain, room(), max_speed=1.0)
    probe, walker = server.probe, Person(3.3, 1.0)
    own = probe.subscribe(Float64, "astar_planner/speed_limit")
    merged = probe.subscribe(SpeedLimit, "speed_limit")
    odometry = probe.publisher(Odometry, "odom")

    def scan():
        """Time passes with each scan, so that a busy machine changes no speed."""
        scan.stamp += 0.1
        walker.walk(0.1, [])
        odometry.publish(odometry_message(ROBOT, seconds=scan.stamp))
        return scan_message(world.ranges(ROBOT, BEAM_ANGLES, LIDAR_RANGE), seconds=scan.stamp)

    scan.stamp = time.time()
    probe.publish_every(0.1, "scan", scan)
    client = server.clients[ComputePathToPose]
    probe.wait_until(lambda: client.ask([pose(9.0, 3.0)]).result.path.poses, "a path")
    probe.wait_until(lambda: own and own[-1].data == math.inf, "no limit")

    probe.publish("speed_limit", SpeedLimit(percentage=True, speed_limit=90.0))
    probe.wait_until(lambda: merged and merged[-1].speed_limit == 90, "another node's limit")
    walker.stops = [(3.3, 5.0), (3.3, 1.0)]
    world.people.append(walker)
    probe.wait_until(lambda: own[-1].data < 0.85, "a limit")
    probe.wait_until(lambda: 0 < merged[-1].speed_limit < 0.85, "the same for Nav2")
    assert not merged[-1].percentage
    world.people.clear()
    probe.wait_until(lambda: merged[-1].speed_limit == 90 and merged[-1].percentage, "its end")
    assert np.all([each.speed_limit > 0 for each in merged])
