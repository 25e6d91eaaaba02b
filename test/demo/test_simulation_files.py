"""The Gazebo launch file, the bridge's list and the RViz file, held to the running nodes."""

import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from astar_planner.cli.main import main
from astar_planner.demo import OFFICE
from astar_planner.demo.robot import DATA
from harness.ros import Domain
from support import launch

BRIDGE = yaml.safe_load((launch.ROOT / "config/bridge.yaml").read_text())
RVIZ = yaml.safe_load((launch.ROOT / "config/planner.rviz").read_text())["Visualization Manager"]

# What each of RViz's plugins reads or writes.
PLUGIN_TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "Path": "nav_msgs/msg/Path",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "PublishPoint": "geometry_msgs/msg/PointStamped",
    "SetGoal": "geometry_msgs/msg/PoseStamped",
    "SetInitialPose": "geometry_msgs/msg/PoseWithCovarianceStamped",
}

pytestmark = pytest.mark.slow


def shell_words(line, env):
    """The arguments that a shell makes of `line`."""
    command = f"printf '%s\\n' {line}"
    return subprocess.check_output(command, shell=True, env=env, text=True).splitlines()


def expand(folder, **arguments):
    def run_command(argv, env):
        *shell, line = argv
        program, *words = shell_words(line, env)
        assert shell == ["sh", "-c"] and program.endswith("/lib/astar_planner/astar-planner")
        assert main(words) == 0
        return ""

    launched = launch.expand(
        "gazebo.launch.xml", run_command, map=OFFICE, world_folder=folder, **arguments
    )
    return {each.executable: each for each in launched}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    """Beside our three nodes, started as gazebo.launch.xml starts them, and traffic_node."""
    with Domain() as domain:
        for node in expand(tmp_path_factory.mktemp("world")).values():
            if node.package == "astar_planner":
                launch.start(domain, node)
        domain.start("traffic_node")
        yield domain.probe()


def endpoints(probe, kind, topic, count=1):
    find = getattr(probe.node, f"get_{kind}_info_by_topic")
    name = "/" + topic.lstrip("/")
    probe.wait_until(lambda: len(find(name)) >= count, f"{count} {kind} on {name}")
    return find(name)


def plugin_type(plugin):
    return PLUGIN_TYPES[plugin["Class"].removeprefix("rviz_default_plugins/")]


@pytest.mark.parametrize("gui", ["true", "false"])
def test_gazebo_is_given_the_world_that_was_made(tmp_path, gui):
    folder = tmp_path / """Jo's 3" $worlds `here`"""
    gazebo = expand(folder, gui=gui)["gz_sim.launch.py"]
    *options, world = shell_words(gazebo.parameters["gz_args"], gazebo.env)
    assert world == str(folder / "world.sdf")
    assert ElementTree.parse(world).find("world/model[@name='robot']") is not None
    assert options == (["-r"] if gui == "true" else ["-r", "-s", "--headless-rendering"])


def test_every_node_is_on_simulated_time(tmp_path):
    launched = expand(tmp_path)
    del launched["gz_sim.launch.py"]
    names = {"parameter_bridge", "planner_node", "map_node", "follower_node", "rviz2"}
    assert set(launched) == names
    assert all(node.parameters["use_sim_time"] is True for node in launched.values())
    bridge_file = launched["parameter_bridge"].parameters["config_file"]
    assert bridge_file == str(launch.ROOT / "config/bridge.yaml")


def test_the_bridge_names_the_robots_topics():
    world = ElementTree.parse(DATA / "world.sdf")
    topics = {
        "gz.msgs.Clock": "/clock",
        "gz.msgs.Pose_V": world.findtext(".//plugin[odom_frame]/tf_topic"),
        "gz.msgs.Odometry": world.findtext(".//plugin[odom_frame]/odom_topic"),
        "gz.msgs.LaserScan": world.findtext(".//sensor[@type='gpu_lidar']/topic"),
        "gz.msgs.Twist": world.findtext(".//plugin[left_joint]/topic"),
    }
    assert {entry["gz_type_name"]: entry["gz_topic_name"] for entry in BRIDGE} == topics
    assert RVIZ["Global Options"]["Fixed Frame"] == world.findtext(".//odom_frame")


@pytest.mark.parametrize("entry", BRIDGE, ids=lambda entry: entry["ros_topic_name"])
def test_the_nodes_meet_the_bridge(probe, entry):
    package, _, name = entry["ros_type_name"].split("/")
    message_type = getattr(pytest.importorskip(f"{package}.msg"), name)
    topic = entry["ros_topic_name"]
    # ros_gz_bridge is reliable and volatile in both directions.
    if entry["direction"] == "GZ_TO_ROS":
        ours = endpoints(probe, "subscriptions", topic, count=1 if topic == "scan" else 2)
        assert all(end.qos_profile.durability == DurabilityPolicy.VOLATILE for end in ours)
    else:
        assert entry["direction"] == "ROS_TO_GZ"
        probe.subscribe(message_type, topic)
        ours = endpoints(probe, "publishers", topic)
        assert all(end.qos_profile.reliability == ReliabilityPolicy.RELIABLE for end in ours)
    assert {end.topic_type for end in ours} == {entry["ros_type_name"]}


@pytest.mark.parametrize("display", RVIZ["Displays"], ids=lambda display: display["Name"])
def test_each_rviz_display_hears_its_topic(probe, display):
    topic = display["Topic"]
    bridged = {entry["ros_topic_name"]: entry["ros_type_name"] for entry in BRIDGE}
    if topic["Value"] in bridged:
        assert bridged[topic["Value"]] == plugin_type(display)
        # Best effort hears a real robot's drivers too.
        assert (topic["Durability Policy"], topic["Reliability Policy"]) == (
            "Volatile",
            "Best Effort",
        )
    else:
        (publisher,) = endpoints(probe, "publishers", topic["Value"])
        assert publisher.topic_type == plugin_type(display)
        assert publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        assert publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        assert (topic["Durability Policy"], topic["Reliability Policy"]) == (
            "Transient Local",
            "Reliable",
        )


def test_the_planner_hears_rvizs_tools(probe):
    tools = [tool for tool in RVIZ["Tools"] if "Topic" in tool]
    assert len(tools) == 3
    for tool in tools:
        (subscription,) = endpoints(probe, "subscriptions", tool["Topic"]["Value"])
        assert subscription.topic_type == plugin_type(tool)
        assert subscription.qos_profile.durability == DurabilityPolicy.VOLATILE
        assert tool["Topic"]["Reliability Policy"] == "Reliable"
