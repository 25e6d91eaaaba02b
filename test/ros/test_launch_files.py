"""Starts the nodes that the launch files name, as they name them, and looks at the real graph."""

from dataclasses import fields

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.srv import ListParameters
from std_msgs.msg import Header

from astar_planner import Settings
from astar_planner.ros.messages import pose_stamped_message
from support import launch
from support.ros import LATCHED

OFFICE = launch.ROOT / "src/astar_planner/demo/data/office.yaml"
NAV2_SERVERS = {
    "controller_server",
    "smoother_server",
    "behavior_server",
    "bt_navigator",
    "waypoint_follower",
    "velocity_smoother",
}
SINCE_JAZZY = {"collision_monitor", "docking_server", "route_server"}


def robot_transform(child_frame):
    tf2_msgs = pytest.importorskip("tf2_msgs.msg")
    transform = TransformStamped(header=Header(frame_id="map"), child_frame_id=child_frame)
    return tf2_msgs.TFMessage(transforms=[transform])


def goal():
    return pose_stamped_message(Header(frame_id="map"), 0.6, 0.0)


def parameters_of(probe, node):
    return set(probe.call(ListParameters, f"{node}/list_parameters").result.names)


def test_by_default_only_the_planner_starts():
    (planner,) = launch.expand("planner.launch.xml")
    assert (planner.executable, planner.name) == ("planner_node", "astar_planner")
    assert all(old == new for old, new in planner.remaps.items())


def test_the_files_robot_base_frame_holds_unless_the_argument_is_given(domain, probe, tmp_path):
    mine = tmp_path / "mine.yaml"
    mine.write_text("/**: {ros__parameters: {robot_base_frame: base_footprint}}")
    for node in launch.expand("planner.launch.xml", params_file=mine, follower="true"):
        launch.start(domain, node)
        assert probe.get_parameter(node.name, "robot_base_frame") == "base_footprint"


def test_rviz_gets_its_file_and_the_planners_topics_and_clock():
    planner, rviz = launch.expand(
        "planner.launch.xml", rviz="true", namespace="r1", tf_topic="tf", use_sim_time="true"
    )
    assert (rviz.namespace, rviz.remaps) == ("r1", planner.remaps)
    assert rviz.parameters == {"use_sim_time": True}
    assert rviz.args == ["-d", str(launch.ROOT / "config/planner.rviz")]
    assert (launch.ROOT / "config/planner.rviz").exists()


def test_one_robot_of_a_fleet_drives_with_every_parameter_from_the_file(domain, tmp_path):
    given = yaml.safe_load((launch.ROOT / "config/planner.yaml").read_text())
    given["/**"]["ros__parameters"] |= {"robot_radius": 0.1, "max_speed": 0.05}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(given))
    nodes = launch.expand(
        "planner.launch.xml",
        namespace="robot1",
        params_file=tmp_path / "mine.yaml",
        robot_base_frame="robot1/base_link",
        map=OFFICE,
        map_topic="/site/map",
        tf_topic="tf",
        tf_static_topic="tf_static",
        follower="true",
    )
    for node in nodes:
        launch.start(domain, node)
    probe = domain.probe("robot1")
    maps = probe.subscribe(OccupancyGrid, "/site/map", LATCHED)
    commands = probe.subscribe(Twist, "cmd_vel")
    transform = robot_transform("robot1/base_link")
    probe.publish_every(0.05, "tf", lambda: transform)
    probe.publish("goal_pose", goal())

    probe.wait_until(lambda: maps and any(each.linear.x for each in commands), "the robot to move")
    assert max(each.linear.x for each in commands) <= 0.05
    assert probe.get_parameter("astar_planner", "robot_radius") == 0.1
    probe.wait_until(lambda: probe.node.count_subscribers("/robot1/tf_static") == 2, "tf_static")
    assert probe.node.count_subscribers("/tf") == probe.node.count_subscribers("/tf_static") == 0

    declared = parameters_of(probe, "astar_planner") | parameters_of(probe, "follower")
    rclpys_own = {"use_sim_time", "start_type_description_service"}
    # The file leaves sensors unnamed, or the planner would wait for them.
    declared = {name for name in declared if not name.startswith(("scan.", "observation_"))}
    assert set(given["/**"]["ros__parameters"]) == (declared - rclpys_own) | {"planner_id"}
    for node in nodes:
        assert set(node.parameters) <= parameters_of(probe, node.name)


def test_slam_yaml_reaches_a_planner_in_a_namespace_on_simulated_time(domain, probe):
    (planner,) = launch.expand(
        "planner.launch.xml",
        namespace="a/b",
        params_file=launch.ROOT / "config/slam.yaml",
        use_sim_time="true",
    )
    launch.start(domain, planner)
    values = {f.name: probe.get_parameter("a/b/astar_planner", f.name) for f in fields(Settings)}
    assert Settings(**values) == Settings(allow_unknown=True, landmarks=0, heuristic="octile")
    assert probe.get_parameter("a/b/astar_planner", "use_sim_time") is True


@pytest.mark.parametrize("distro", ["humble", "jazzy", "kilted"])
def test_nav2s_manager_waits_for_exactly_the_servers_that_start(distro):
    _, *servers, manager = launch.expand("nav2.launch.xml", params_file="a.yaml", distro=distro)
    expected = NAV2_SERVERS if distro == "humble" else NAV2_SERVERS | SINCE_JAZZY
    started = [server.name or server.executable for server in servers]
    assert sorted(started) == sorted(manager.parameters["node_names"]) == sorted(expected)
    assert all(server.param_files == ["a.yaml"] for server in servers)


def test_under_nav2_the_planner_has_planner_servers_topics(domain, probe, tmp_path):
    pytest.importorskip("nav2_msgs")
    from nav2_msgs.action import ComputePathToPose

    from support.nav2 import PlannerClient

    (tmp_path / "nav2.yaml").write_text("astar_planner: {ros__parameters: {robot_radius: 0.1}}")
    launch.start(domain, launch.expand("nav2.launch.xml", params_file=tmp_path / "nav2.yaml")[0])
    domain.start("map_node", parameters={"yaml_filename": str(OFFICE)})
    plans = probe.subscribe(Path, "plan", LATCHED)
    costmaps = probe.subscribe(OccupancyGrid, "global_costmap/costmap", LATCHED)
    statuses = probe.subscribe(DiagnosticStatus, "astar_planner/status", LATCHED)
    transform = robot_transform("base_link")
    probe.publish_every(0.05, "tf", lambda: transform)
    clicks = probe.publisher(PoseStamped, "goal_pose")

    client = PlannerClient(probe, ComputePathToPose)
    path = probe.wait_until(lambda: client.ask([goal()]).result.path.poses, "a path")
    probe.wait_until(lambda: plans and len(plans[-1].poses) == len(path), "the result on plan")
    probe.wait_until(lambda: costmaps and statuses, "the costmap and the status")
    assert clicks.get_subscription_count() == 0
    assert probe.node.count_publishers("/plan") == 1
    assert probe.get_parameter("astar_planner", "allow_unknown") is True
    assert probe.get_parameter("astar_planner", "robot_radius") == 0.1
