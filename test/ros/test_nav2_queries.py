"""How Nav2's queries live beside a robot, a lidar, long searches and the node's own goal."""

import math

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import ClearEntireCostmap, IsPathValid
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import LaserScan

from astar_planner import Grid
from support.nav2 import Server, pose, positions
from support.ros import LATCHED

START, GOAL = (1.0, 3.0), (9.0, 3.0)


def pillar_room(south_closed=False):
    """Mirror images of a route pass north and south of the pillar."""
    data = np.zeros((120, 200), np.int8)
    data[0 if south_closed else 45 : 75, 90:110] = 100
    return Grid(data, 0.05)


def passes_north(path):
    points = positions(path)
    return points[abs(points[:, 0] - 5).argmin(), 1] > 3


def stand_at(server, x, y):
    """Report the robot there, until the planner starts from it."""
    place = pose(x, y)
    odometry = Odometry(header=place.header, child_frame_id="base_link")
    odometry.pose.pose = place.pose
    server.probe.publish_every(0.05, "odom", lambda: odometry)
    client = server.clients[ComputePathToPose]
    server.probe.wait_until(lambda: client.ask([place]).result.path.poses, "the robot's pose")


@pytest.mark.parametrize("action", [ComputePathToPose, ComputePathThroughPoses])
def test_an_unchanged_goal_keeps_its_route_until_that_is_blocked(domain, action):
    server = Server(domain, pillar_room())

    def north(y, goal_yaw=0.0):
        path = server.clients[action].ask([pose(*GOAL, goal_yaw)], pose(1.0, y)).result.path
        assert positions(path)[0] == pytest.approx((1.0, y))
        return passes_north(path)

    # Asked afresh, these two starts choose opposite sides.
    assert north(3.1, goal_yaw=1.0)
    assert not north(2.9, goal_yaw=2.0)
    assert not any(north(y) for y in [2.9, 3.1] * 10)
    server.publish_map(pillar_room(south_closed=True))
    server.probe.wait_until(lambda: north(2.9), "the other side")
    assert all(north(y) for y in [2.9, 3.1] * 3)


def test_queries_leave_the_nodes_own_goal_alone(domain):
    server = Server(domain, pillar_room())
    probe, client = server.probe, server.clients[ComputePathToPose]
    stand_at(server, *START)
    plans = probe.subscribe(Path, "plan", LATCHED)
    shown = probe.subscribe(Path, "astar_planner/query_plan", LATCHED)
    probe.publish("goal_pose", pose(*GOAL))
    probe.wait_until(lambda: plans and plans[-1].poses, "the node's own path")
    published = len(plans)

    assert client.ask([pose(-5, -5)]).status == GoalStatus.STATUS_ABORTED
    probe.result(client.send(client.request([pose(2, 1)])).cancel_goal_async())
    path = client.ask([pose(2, 5)]).result.path
    assert positions(path)[[0, -1]] == pytest.approx(np.array([START, (2, 5)]))
    probe.wait_until(lambda: shown and shown[-1].header == path.header, "the result's own topic")
    assert positions(shown[-1]) == pytest.approx(positions(path))
    probe.spin_for(0.5)
    assert len(plans) == published

    # The goal is still alive: the node replans for it when its route closes.
    was_north = passes_north(plans[-1])
    closed = pillar_room(south_closed=True)
    server.publish_map(Grid(closed.data[::-1], 0.05) if was_north else closed)
    probe.wait_until(lambda: plans[-1].poses and passes_north(plans[-1]) != was_north, "a replan")


def test_clearing_the_costmap_forgets_what_the_lidar_marked(domain):
    server = Server(domain, pillar_room(), mark_lifetime=600.0)
    probe = server.probe
    stand_at(server, *START)
    ahead = Path(header=pose(0, 0).header, poses=[pose(*START), pose(3.5, 3.0)])

    def road_is_clear():
        return probe.call(IsPathValid, "is_path_valid", IsPathValid.Request(path=ahead)).is_valid

    assert road_is_clear()
    scan = LaserScan(angle_min=-0.05, angle_max=0.05, angle_increment=0.05, range_max=8.0)
    scan.header.frame_id, scan.ranges = "base_link", [1.5] * 3
    lidar = probe.publish_every(0.05, "scan", lambda: scan)
    probe.wait_until(lambda: not road_is_clear(), "the mark")
    scan.ranges = [math.nan] * 3  # no reading: it neither marks nor clears
    probe.spin_for(0.5)
    lidar.cancel()
    assert not road_is_clear()

    probe.call(ClearEntireCostmap, "global_costmap/clear_entirely_global_costmap")
    assert road_is_clear()


def test_a_path_is_checked_from_the_robot_onward(domain):
    server = Server(domain, pillar_room())
    through_pillar = [pose(x, 3.0) for x in range(1, 10)]
    request = IsPathValid.Request(path=Path(header=pose(0, 0).header, poses=through_pillar))
    assert not server.probe.call(IsPathValid, "is_path_valid", request).is_valid
    stand_at(server, 7.0, 3.0)
    assert server.probe.call(IsPathValid, "is_path_valid", request).is_valid


def test_a_long_search_delays_no_acknowledgement_and_can_be_cancelled(domain):
    floor = np.zeros((3000, 3000), np.int8)
    floor[2800, 200:] = 100  # so that each leg's search covers the whole floor
    unlimited = {"max_planning_time": 0.0, "max_iterations": 0}
    server = Server(domain, Grid(floor, 0.05), heuristic="zero", landmarks=0, **unlimited)
    probe, client = server.probe, server.clients[ComputePathThroughPoses]
    shown = probe.subscribe(Path, "astar_planner/query_plan", LATCHED)
    probe.wait_until(lambda: shown, "an earlier result, which shows that none will be missed")
    shown.clear()

    long = client.send(client.request([pose(149, 149), pose(149, 1)] * 200, pose(1, 1)))
    outcome = long.get_result_async()
    probe.spin_for(0.3)
    short = client.send(client.request([pose(2, 1)], pose(1, 1)))
    assert not outcome.done()
    assert probe.result(long.cancel_goal_async()).goals_canceling
    assert probe.result(outcome).status == GoalStatus.STATUS_CANCELED
    assert client.finish(short).status == GoalStatus.STATUS_SUCCEEDED

    # Had the search run on, its path would have been shown before the short one.
    probe.wait_until(lambda: shown and shown[-1].poses, "the short path")
    assert max(len(path.poses) for path in shown) < 100
