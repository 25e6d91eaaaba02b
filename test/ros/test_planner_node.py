"""The planner node in its own process, over real DDS."""

import math
import signal
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.srv import GetPlan
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner import Grid
from astar_planner.demo.world import Box, World
from harness.rooms import room
from harness.ros import LATCHED, VOLATILE
from support.planner_rig import (
    Rig,
    goal_message,
    header,
    is_clear,
    map_message,
    odometry_message,
    pose,
    poses_of,
    scan_message,
    tf_message,
)
from support.planner_scenes import BEAM_ANGLES, GOAL, LIDAR_RANGE, PILLAR, START, WALL, side_taken


def test_a_goal_from_start_up_to_rest(domain):
    probe = domain.probe(name="map_server")
    probe.publish("map", map_message(room(PILLAR)), LATCHED, wait=False)
    rig = Rig(domain)
    diagnostics = rig.probe.subscribe(DiagnosticArray, "/diagnostics")
    markers = rig.probe.subscribe(MarkerArray, "astar_planner/markers", LATCHED)
    rig.says("waiting for a pose", "idle")
    assert rig.withdrawn() and rig.wait_until(lambda: "waiting for a pose" in rig.node.log)

    rig.send(goal_message(frame=""))
    rig.says(message="no_pose")
    rig.report_odometry()
    poses = rig.route()
    assert poses[0, :2] == pytest.approx(START[:2]) and poses[-1] == pytest.approx(GOAL)
    assert is_clear(room(PILLAR), poses)
    path = rig.paths[-1]
    assert path.header.frame_id == "map" and path.header.stamp.sec > 0
    assert all(each.header == path.header for each in path.poses)
    values = rig.says(message="ok")
    assert values["start_source"] == "odom" and 8 < float(values["length"]) < 10
    rig.wait_until(lambda: diagnostics and diagnostics[-1].status[0].message == "ok")
    rig.wait_until(lambda: markers and markers[-1].markers[1].color.g > 0.5)
    start, goal, reason, *_ = markers[-1].markers
    assert (start.pose.position.x, goal.pose.position.x, reason.action) == (1, 9, Marker.DELETE)

    rig.wait_until(lambda: sum(status.message == "ok" for status in rig.statuses) >= 3)
    assert rig.node.log.count("ok: ") == 1
    assert rig.says("ready")["landmarks"] == "ready"

    rig.pose = GOAL
    assert rig.says("at rest", "arrived")["goal"] == "none" and rig.withdrawn()

    rig.send(goal_message((5, 3)))
    rig.says(message="goal_blocked")
    rig.wait_until(lambda: markers[-1].markers[2].text == "goal_blocked")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_withdraws_the_path_and_exits_cleanly(domain, how):
    rig = Rig(domain).ready(room())
    rig.plan()
    assert rig.node.stop(how) == 0 and "Traceback" not in rig.node.log
    rig.probe.wait_until(lambda: not rig.paths[-1].poses, "an empty path")


def test_namespaced_tf_with_prefixed_frames_a_goal_in_odom_and_a_lost_pose(domain):
    pytest.importorskip("tf2_msgs")
    remap = {"/tf": "tf", "/tf_static": "tf_static"}
    rig = Rig(domain, "robot1", remap=remap, robot_base_frame="robot1/base_link")
    rig.set_map(room(PILLAR))
    static = tf_message("robot1/base_footprint", "robot1/base_link", (0.1, 0))
    rig.probe.publish("tf_static", static, LATCHED)
    rig.probe.publish_every(
        0.1, "tf", lambda: tf_message("map", "robot1/odom", (2, 1, math.pi / 2))
    )
    wheels = rig.probe.publish_every(
        0.05, "tf", lambda: tf_message("/robot1/odom", "robot1/base_footprint", (1, 0))
    )
    poses = rig.plan((2, -7, 0), "robot1/odom", ends_at=(9, 3))
    assert poses[0, :2] == pytest.approx((2, 2.1)) and poses[-1, 2] == pytest.approx(math.pi / 2)
    assert rig.says(message="ok")["start_source"] == "tf"

    wheels.cancel()
    rig.probe.set_parameters("astar_planner", pose_timeout=1)
    assert rig.says("robot1/base_footprint", "no_pose") and rig.withdrawn()
    rig.probe.set_parameters("astar_planner", pose_timeout=600)
    wheels.reset()
    assert rig.route()[-1, :2] == pytest.approx((9, 3))


def test_a_volatile_turned_map_and_rviz_alone_until_a_robot_appears(domain):
    rig = Rig(domain)
    turned = Grid(room().data, 0.05, (0, 0, math.pi / 2))
    rig.probe.publish_every(0.2, "map", lambda: map_message(turned, "floor"), VOLATILE)
    rig.send(goal_message((-3, 9), "floor"))
    for start in ((-3, 1), (-3, 2)):
        estimate = PoseWithCovarianceStamped(header=header("floor"))
        estimate.pose.pose = pose(*start)
        rig.probe.publish("initialpose", estimate)
        assert is_clear(turned, rig.route(lambda poses, start=start: tuple(poses[0, :2]) == start))
    assert rig.says(message="ok")["start_source"] == "initialpose"
    assert rig.paths[-1].header.frame_id == "floor"

    rig.probe.publish_every(0.05, "odom", lambda: odometry_message((-3, 2), "odom"))
    assert rig.says("'odom'", "no_pose") and rig.withdrawn()


def test_paths_carry_simulated_time(domain):
    rig = Rig(domain, use_sim_time=True)
    rig.probe.publish_every(0.02, "/clock", lambda: Clock(clock=header(seconds=42.5).stamp))
    rig.ready(room()).says("stands still at 42.5")
    rig.plan()
    assert rig.paths[-1].header == header("map", 42.5)


def test_services_parameters_and_the_costmap(domain):
    rig = Rig(domain).ready(room(PILLAR))
    rig.odometry.cancel()  # an answer must come on a quiet node too
    rig.plan()
    published = len(rig.paths)

    def get_plan(start, goal, tolerance=0.0):
        request = GetPlan.Request(start=start, goal=goal_message(goal), tolerance=tolerance)
        return poses_of(rig.probe.call(GetPlan, "astar_planner/get_plan", request).plan)

    assert get_plan(goal_message((2, 2)), (8, 4))[[0, -1], :2].tolist() == [[2, 2], [8, 4]]
    assert get_plan(PoseStamped(), (8, 4))[0, :2].tolist() == [1, 3]
    assert len(get_plan(PoseStamped(), (4.6, 3))) == 0
    assert get_plan(PoseStamped(), (4.6, 3), tolerance=1.0)[-1, 0] < 4.3
    assert len(get_plan(PoseStamped(), (math.nan, 3))) == 0
    assert len(get_plan(PoseStamped(), (8, 4), tolerance=math.nan)) == 0
    assert len(rig.paths) == published and rig.statuses[-1].message == "ok"

    costmaps = rig.probe.subscribe(OccupancyGrid, "astar_planner/costmap", LATCHED)
    row = np.reshape(rig.wait_until(lambda: costmaps)[-1].data, (120, 200))[60]
    # Cell 5 is 0.225 m from the wall: cost 248, which Nav2's scale shows as 96.
    assert row[[0, 4, 5, 40]].tolist() == [100, 99, 96, 0]

    for name, value in [("robot_radius", -1.0), ("smooth", "yes"), ("heuristic", "manhattan")]:
        result = rig.probe.set_parameters("astar_planner", tolerance=0.1, **{name: value})
        assert not result.successful and name in result.reason
    assert rig.probe.get_parameter("astar_planner", "tolerance") == 0.5
    assert rig.probe.set_parameters("astar_planner", robot_radius=1).successful
    assert rig.withdrawn() and rig.wait_until(lambda: costmaps[-1].data[60 * 200 + 15] == 99)

    assert rig.probe.call(Trigger, "astar_planner/cancel").success
    assert rig.says(message="cancelled")["goal"] == "none"


def test_a_blocked_path_is_replaced_then_withdrawn_and_at_last_given_up(domain):
    rig = Rig(domain).ready(room(PILLAR))
    narrowed = room(PILLAR, side_taken(rig.plan()))
    rig.set_map(narrowed)
    rig.route(lambda poses: is_clear(narrowed, poses))
    rig.set_map(room(WALL))
    assert rig.says(message="no_path")["goal"] == "active" and rig.withdrawn()
    rig.probe.set_parameters("astar_planner", retry_timeout=0.5)
    assert rig.says("gave up", "no_path")["goal"] == "none"


def test_a_best_effort_lidar_reroutes_the_path_and_its_death_withdraws_it(domain):
    rig, truth = Rig(domain).ready(room()), World(room())
    lidar = rig.probe.publish_every(
        0.1,
        "scan",
        lambda: scan_message(truth.ranges(START, BEAM_ANGLES, LIDAR_RANGE)),
        qos_profile_sensor_data,
    )
    rig.plan()
    truth.boxes.append(Box(3.0, 3.0, 2.0))
    face = room((2.0, 2.05, 2.05, 3.95))
    rig.route(lambda poses: is_clear(face, poses, 0.15))

    lidar.cancel()
    rig.probe.set_parameters("astar_planner", scan_timeout=0.5)
    assert rig.says(message="no_scan") and rig.withdrawn()
    truth.boxes.clear()
    lidar.reset()
    rig.route(lambda poses: np.ptp(poses[:, 1]) < 0.1)


def test_a_keepout_mask_is_kept_clear_of_and_can_be_left(domain):
    rig = Rig(domain).ready(room())
    rig.plan()
    rig.set_map(Grid(np.full((4, 2), 100), 0.5, (4.5, 2.0, 0.0)), "keepout")
    rig.route(lambda poses: is_clear(room(PILLAR), poses))
    rig.pose = (5.2, 3.0, 0.0)
    way_out = rig.route(lambda poses: poses[0, 0] == 5.2)
    assert way_out[:, 0].min() == 5.2 and way_out[-1] == pytest.approx(GOAL)


@pytest.mark.slow
def test_the_line_is_checked_as_far_as_the_follower_says_that_it_aims(domain):
    rig = Rig(domain, inflation_radius=0.0).ready(room((3.8, 3.25, 4.5, 6)))
    rig.plan()
    rig.pose = (3.1, 3.45, 0.0)
    for lookahead in ("far", "nan", "1.0"):
        beats = len(rig.statuses)
        rig.wait_until(lambda beats=beats: len(rig.statuses) > beats)
        assert poses_of(rig.paths[-1])[0, 0] == 1
        said = DiagnosticStatus(values=[KeyValue(key="lookahead", value=lookahead)])
        rig.probe.publish("follower/status", said, LATCHED)
    rig.route(lambda poses: poses[0, 0] == 3.1)


def without(domain, *modules):
    """Start the node in a Python where importing any of `modules` fails."""
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({modules}));"
        "from astar_planner.ros.planner_node import main; sys.exit(main())"
    )
    return domain.run([sys.executable, "-c", program])


def test_without_tf2_msgs_and_nav2_msgs_it_says_so_and_plans(domain):
    rig = Rig(domain, node=without(domain, "tf2_msgs", "nav2_msgs")).ready(room())
    assert is_clear(room(), rig.plan())
    assert all(f"{name} is not installed" in rig.node.log for name in ("tf2_msgs", "nav2_msgs"))


def test_without_numba_it_says_how_to_get_it(domain):
    node = without(domain, "numba")
    assert node.wait() == 2 and "--system-site-packages" in node.log and "Traceback" not in node.log


@pytest.mark.parametrize("name", ["robot_radius", "scan.open_space"])
def test_a_bad_parameter_at_start_up_is_named(domain, name):
    node = domain.start("planner_node", parameters={name: "wide"})
    assert node.wait() == 2 and name in node.log and "Traceback" not in node.log
