"""Starts the nodes that the launch files name, as they name them, and looks at the real graph."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import OccupancyGrid
from PIL import Image
from rcl_interfaces.srv import ListParameters
from std_msgs.msg import Header

from astar_planner import Settings
from astar_planner.ros.messages import pose_stamped_message
from harness.ros import LATCHED
from support import launch

OFFICE = launch.ROOT / "src/astar_planner/demo/data/office.yaml"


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
    option, file = rviz.args
    ours = launch.ROOT / "config/planner.rviz"
    assert option == "-d" and file != str(ours)
    assert yaml.safe_load(Path(file).read_text()) == yaml.safe_load(ours.read_text())
    *_, rviz = launch.expand("planner.launch.xml", rviz="true", rviz_config="mine.rviz")
    assert rviz.args == ["-d", "mine.rviz"]


@pytest.mark.parametrize("yaw", [0.0, 1.5708])
def test_rvizs_first_view_just_holds_the_map(tmp_path, yaw):
    Image.new("L", (1000, 200), 254).save(tmp_path / "hall.png")
    description = yaml.safe_load(OFFICE.read_text())
    description |= {"image": "hall.png", "resolution": 0.1, "origin": [300.0, -50.0, yaw]}
    (tmp_path / "Jo's hall.yaml").write_text(yaml.safe_dump(description))
    *_, rviz = launch.expand("planner.launch.xml", rviz="true", map=tmp_path / "Jo's hall.yaml")
    view = yaml.safe_load(Path(rviz.args[1]).read_text())["Visualization Manager"]["Views"][
        "Current"
    ]
    corners = np.array([(300, -50), (280, 50) if yaw else (400, -30)])
    # RViz 14 leaves 986 x 676 pixels of this window for the view.
    share = np.abs(corners - (view["X"], view["Y"])) * view["Scale"] / (493, 338)
    assert 0.9 < share.max() < 1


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
    processes = [launch.start(domain, node) for node in nodes]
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
    empty_lists = {"closed_lanes", "cost_layers"}  # which ROS cannot read from a file
    rclpys_own = {"use_sim_time", "start_type_description_service"}
    # The file leaves sensors unnamed, or the planner would wait for them.
    declared = {name for name in declared if not name.startswith(("scan.", "observation_"))}
    assert set(given["/**"]["ros__parameters"]) == declared - rclpys_own - empty_lists
    for node in nodes:
        assert set(node.parameters) - {"unused"} <= parameters_of(probe, node.name)
    assert not any("not a parameter" in each.log for each in processes)


def test_slam_yaml_reaches_a_planner_in_a_namespace_on_simulated_time(domain, probe):
    (planner,) = launch.expand(
        "planner.launch.xml",
        namespace="a/b",
        params_file=launch.ROOT / "config/slam.yaml",
        use_sim_time="true",
    )
    launch.start(domain, planner)
    values = {f.name: probe.get_parameter("a/b/astar_planner", f.name) for f in fields(Settings)}
    assert Settings(**values) == Settings(allow_unknown=True, heuristic="octile")
    assert probe.get_parameter("a/b/astar_planner", "use_sim_time") is True
