"""Observation sources and map updates, through the planner node over real DDS."""

import array

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Path
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

from astar_planner.sensing.from_ros import cloud_from
from harness.rooms import room
from harness.ros import LATCHED
from support.planner_rig import (
    NEWEST,
    Rig,
    goal_message,
    header,
    is_clear,
    odometry_message,
    scan_message,
)
from support.planner_scenes import PILLAR

# The near face of PILLAR, as the robot sees it from its start.
FACE = [(3.51, y, 0.4) for y in np.linspace(-0.99, 0.99, 60)]


def cloud_message(points, rows=1, kind="<f4", padding=0):
    """With an intensity before x, and padding after each point and each row."""
    dtype = np.dtype([("intensity", "u2"), *((name, kind) for name in "zxy"), ("", "u1", 3)])
    table = np.zeros(len(points), dtype)
    table["x"], table["y"], table["z"] = np.transpose(points)
    data = np.pad(table.view(np.uint8).reshape(rows, -1), ((0, 0), (0, padding)))
    datatype = PointField.FLOAT32 if kind.endswith("4") else PointField.FLOAT64
    return PointCloud2(
        header=header("base_link"),
        height=rows,
        width=len(points) // rows,
        fields=[
            PointField(name=name, offset=dtype.fields[name][1], datatype=datatype, count=1)
            for name in "xyz"
        ],
        is_bigendian=kind.startswith(">"),
        point_step=dtype.itemsize,
        row_step=data.shape[1],
        data=array.array("B", data.tobytes()),
    )


@pytest.mark.parametrize(
    "layout", [{}, {"rows": 4, "padding": 5}, {"kind": ">f4"}, {"kind": "<f8"}]
)
def test_any_layout_of_a_cloud_gives_its_points(layout):
    cloud = cloud_from("", 0.0, cloud_message(FACE, **layout))
    assert np.stack([cloud.x, cloud.y, cloud.z], -1).reshape(-1, 3) == pytest.approx(np.array(FACE))


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [("width", 61, "too few"), ("fields", [], "field x"), ("point_step", 8, "beyond point_step")],
)
def test_a_malformed_cloud_is_refused(field, value, named):
    message = cloud_message(FACE)
    setattr(message, field, value)
    with pytest.raises(ValueError, match=named):
        cloud_from("", 0.0, message)


def test_a_camera_that_is_named_while_the_node_runs_is_awaited_and_then_marks(domain):
    rig = Rig(domain).ready(room())
    rig.plan()
    configure = lambda **values: rig.probe.set_parameters("astar_planner", **values)  # noqa: E731
    assert configure(observation_sources="camera", scan_timeout=0.5).successful
    assert rig.says("sensor 'camera' has not been heard", "no_scan") and rig.withdrawn()
    assert "camera.topic" in configure(**{"camera.topic": "no spaces"}).reason
    assert "camera.data_type" in configure(**{"camera.data_type": "Image"}).reason
    assert "camera.topic" in configure(**{"camera.topic": "odom"}).reason
    assert "cost_layers" in configure(cost_layers=["camera"]).reason
    assert configure(**{"camera.topic": "points"}).successful
    assert configure(**{"camera.data_type": "PointCloud2"}).successful

    points = [*FACE, *[(np.nan,) * 3] * 4]
    rig.probe.publish_every(0.1, "points", lambda: cloud_message(points, rows=2, padding=3))
    rig.route(lambda poses: is_clear(room((4.5, 2.05, 4.55, 3.95)), poses))


def test_a_topic_that_has_another_type_ends_the_start_by_name(domain):
    node = domain.start("planner_node", parameters={"scan": {"topic": "odom"}})
    assert node.wait() == 2 and "scan.topic" in node.log and "Traceback" not in node.log


def test_a_lidar_whose_every_scan_is_malformed_stops_the_robot(domain):
    rig = Rig(domain, scan_timeout=0.5).ready(room())
    rig.plan()
    broken = scan_message([1.0] * 360)
    broken.range_max = 0.0
    rig.probe.publish_every(0.1, "scan", lambda: broken)
    assert rig.says("range_max", "no_scan") and rig.withdrawn()


def test_map_updates_are_followed_beside_a_remapped_map(domain):
    update_type = pytest.importorskip("map_msgs.msg").OccupancyGridUpdate
    rig = Rig(domain, remap={"map": "floor"})
    rig.set_map(room(), "floor")
    rig.report_odometry()
    rig.plan()
    walls = array.array("b", [100] * 800)
    rig.probe.publish("floor_updates", update_type(x=190, y=40, width=20, height=40, data=walls))
    rig.says("do not fit")
    rig.probe.publish("floor_updates", update_type(x=90, y=40, width=20, height=40, data=walls))
    rig.route(lambda poses: is_clear(room(PILLAR), poses))


def test_a_follower_that_cannot_go_on_says_so(domain, probe):
    domain.start("follower_node", parameters={"planner_timeout": 0, "max_pose_age": 600})
    statuses = probe.subscribe(DiagnosticStatus, "follower/status", LATCHED)
    poses = [goal_message((x, 3)) for x in (1, 2, 3)]
    probe.publish("plan", Path(header=header(), poses=poses), NEWEST)
    where = [(1.0, 5.0)]
    probe.publish_every(0.05, "odom", lambda: odometry_message(where[-1]))
    for message in ("off_path", "stuck"):
        probe.wait_until(lambda m=message: statuses and statuses[-1].message == m, message)
        where.append((1.0, 3.0))


def test_an_optional_source_is_needed_once_its_topic_is_advertised(domain):
    rig = Rig(domain).ready(room(walled=False))
    configure = lambda **values: rig.probe.set_parameters("astar_planner", **values)  # noqa: E731
    assert configure(observation_sources="scan spare", scan_timeout=1.0).successful
    assert configure(**{"spare.optional": True}).successful
    scan = LaserScan(header=header("base_link"), angle_increment=0.1, range_max=1.0, ranges=[1.0])

    def hears(text):
        rig.probe.publish("scan", scan)
        rig.probe.spin_for(0.1)
        return text in str(rig.statuses[-1])

    rig.probe.wait_until(lambda: hears("planning without sensor 'spare'"), "the warning")
    rig.probe.node.create_publisher(LaserScan, "spare", 1)
    rig.probe.wait_until(lambda: hears("sensor 'spare' has not been heard"), "no_scan")
