"""How Nav2's queries live beside a robot, a lidar, long searches and the node's own goal."""

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Time
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import ClearEntireCostmap, IsPathValid
from nav_msgs.msg import Path
from rosgraph_msgs.msg import Clock

from astar_planner import Grid
from harness.nav2 import Server, failure, pillar_room, pose, positions
from harness.ros import LATCHED

START, GOAL = (1.0, 3.0), (9.0, 3.0)
WAITING = "an answer to Nav2 waits"


def passes_north(path):
    points = positions(path)
    return points[abs(points[:, 0] - 5).argmin(), 1] > 3


@pytest.mark.parametrize("action", [ComputePathToPose, ComputePathThroughPoses])
def test_the_robots_trip_keeps_its_route_until_that_is_blocked_and_others_are_free(domain, action):
    server = Server(domain, pillar_room())
    client = server.clients[action]

    def north(y):
        server.stand_at(1.0, y)
        return passes_north(client.ask([pose(*GOAL)]).result.path)

    assert not north(2.9)
    # From its own start, a query neither gets the robot's route nor changes it.
    assert passes_north(client.ask([pose(*GOAL)], pose(1.0, 3.1)).result.path)
    assert not any(north(y) for y in [3.1, 2.9] * 3)
    server.publish_map(pillar_room(south_closed=True))
    server.probe.wait_until(lambda: north(2.9), "the other side")


def test_an_answer_outwaits_a_paused_simulation_and_can_be_cancelled(domain):
    server = Server(domain, pillar_room(), use_sim_time=True, pose_timeout=0.2, input_patience=0.1)
    probe, client = server.probe, server.clients[ComputePathToPose]
    probe.publish("/clock", Clock(clock=Time(sec=5)))
    kept, dropped = (client.send(client.request([pose(*GOAL)])) for _ in range(2))
    outcome = kept.get_result_async()
    probe.wait_until(lambda: WAITING in server.node.log, "the answers to wait")
    probe.result(dropped.cancel_goal_async())
    assert client.finish(dropped).status == GoalStatus.STATUS_CANCELED
    assert not outcome.done()
    server.stand_at(*START)
    assert probe.result(outcome).status == GoalStatus.STATUS_SUCCEEDED


def test_an_answer_waits_for_a_lidar_that_has_fallen_silent(domain):
    server = Server(domain, pillar_room(), scan_timeout=0.3, input_patience=600.0)
    probe, client = server.probe, server.clients[ComputePathToPose]
    server.stand_at(*START)
    lidar = server.see(3.5)
    probe.spin_for(1.0)  # the first messages may come before discovery
    lidar.cancel()
    probe.wait_until(lambda: "waiting for a sensor" in server.node.log, "the lidar to be missed")
    outcome = client.send(client.request([pose(*GOAL)])).get_result_async()
    probe.wait_until(lambda: WAITING in server.node.log, "the answer to wait")
    assert not outcome.done()
    server.see(3.5)  # the pillar
    assert probe.result(outcome).status == GoalStatus.STATUS_SUCCEEDED


def test_what_a_recovery_could_free_is_no_valid_path(domain):
    server = Server(domain, pillar_room(), tolerance=0.0)
    probe, client = server.probe, server.clients[ComputePathToPose]
    server.stand_at(*START)
    server.see(1.5)

    def code(goal, start=None):
        return failure(client.ask([pose(*goal)], start), server.node).partition(":")[0]

    probe.wait_until(lambda: code((2.5, 3.0)), "the mark")
    assert code((2.5, 3.0)) == "NO_VALID_PATH"
    assert code((5.0, 3.0)) == "GOAL_OCCUPIED"
    # A recovery's clearing is followed at once by a query, which must not get a false path.
    for _ in range(3):
        probe.call(ClearEntireCostmap, "global_costmap/clear_entirely_global_costmap")
        assert code((2.5, 3.0)) == "NO_VALID_PATH"
    assert code(GOAL, pose(5.0, 3.0)) == "START_OCCUPIED"
    server.place = pose(5.0, 3.0)
    probe.wait_until(lambda: code(GOAL) == "NO_VALID_PATH", "the robot to stand in the pillar")


def test_queries_leave_the_nodes_own_goal_alone(domain):
    server = Server(domain, pillar_room())
    probe, client = server.probe, server.clients[ComputePathToPose]
    server.stand_at(*START)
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

    # The goal is still alive: the node replans for it when its route closes.
    was_north = passes_north(plans[published - 1])
    closed = pillar_room(south_closed=True)
    server.publish_map(Grid(closed.data[::-1], 0.05) if was_north else closed)
    probe.wait_until(lambda: plans[-1].poses and passes_north(plans[-1]) != was_north, "a replan")
    assert [len(each.poses) > 0 for each in plans[published:]] in ([True], [False, True])


def test_a_path_is_checked_from_the_robot_onward(domain):
    server = Server(domain, pillar_room())
    through_pillar = [pose(x, 3.0) for x in range(1, 10)]
    request = IsPathValid.Request(path=Path(header=pose(0, 0).header, poses=through_pillar))
    assert not server.probe.call(IsPathValid, "is_path_valid", request).is_valid
    server.stand_at(7.0, 3.0)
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
    short = client.send(client.request([pose(2, 1)], pose(1, 1)))
    assert not outcome.done()
    assert probe.result(long.cancel_goal_async()).goals_canceling
    assert probe.result(outcome).status == GoalStatus.STATUS_CANCELED
    assert client.finish(short).status == GoalStatus.STATUS_SUCCEEDED

    # Had the search run on, its path would have been shown before the short one.
    probe.wait_until(lambda: shown and shown[-1].poses, "the short path")
    assert max(len(path.poses) for path in shown) < 100
