"""Bridges config/bridge.yaml through Gazebo's Python bindings, where ros_gz_bridge is absent."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist
from gz import transport14 as transport
from gz.msgs11 import clock_pb2, laserscan_pb2, odometry_pb2, twist_pb2
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

QUEUE = 10  # reliable and volatile, as in ros_gz_bridge
# Gazebo sends its clock at every physics step, more often than Python nodes should read it.
MOST_MESSAGES_A_SECOND = 150
# The ROS wheels lack this type. The nodes find the same pose in odom.
LEFT_OUT = "tf2_msgs/msg/TFMessage"


def bridge_file() -> Path:
    """config/bridge.yaml: the checkout's when running from one, or else the installed copy."""
    in_checkout = Path(__file__).parents[3] / "config/bridge.yaml"
    installed = Path(sys.prefix) / "share/astar_planner/config/bridge.yaml"
    return in_checkout if in_checkout.exists() else installed


class Bridge:
    """Passes messages between Gazebo and `node` until it is closed.

    Each of `others` is one more robot, which has the relative topics under its name.
    """

    def __init__(self, node: Node, config: Path, others: Collection[str] = ()) -> None:
        self._ros, self._gazebo = node, transport.Node()
        for entry in yaml.safe_load(config.read_text()):
            types = entry["direction"], entry["gz_type_name"], entry["ros_type_name"]
            if entry["ros_type_name"] == LEFT_OUT:
                continue
            if types not in _CONVERSIONS:
                raise ValueError(f"{config}: only ros_gz_bridge can bridge {' '.join(types)}")
            join = self._to_ros if entry["direction"] == "GZ_TO_ROS" else self._to_gazebo
            gz_topic, topic = entry["gz_topic_name"], entry["ros_topic_name"]
            join(gz_topic, topic, *_CONVERSIONS[types])
            for name in () if topic.startswith("/") else others:
                join(f"/{name}{gz_topic}", f"{name}/{topic}", *_CONVERSIONS[types])

    def close(self) -> None:
        for topic in self._gazebo.subscribed_topics():
            self._gazebo.unsubscribe(topic)

    def _to_ros(self, gz_topic: str, topic: str, gz_type: type, type_: type, convert: Any) -> None:
        publisher = self._ros.create_publisher(type_, topic, QUEUE)
        options = transport.SubscribeOptions()
        if type_ is Clock:
            options.msgs_per_sec = MOST_MESSAGES_A_SECOND
        self._gazebo.subscribe(gz_type, gz_topic, lambda m: publisher.publish(convert(m)), options)

    def _to_gazebo(
        self, gz_topic: str, topic: str, gz_type: type, type_: type, convert: Any
    ) -> None:
        publisher = self._gazebo.advertise(gz_topic, gz_type)
        self._ros.create_subscription(type_, topic, lambda m: publisher.publish(convert(m)), QUEUE)


def _time(time: Any) -> Time:
    return Time(sec=time.sec, nanosec=time.nsec)


def _copy(source: Any, target: Any, fields: str) -> None:
    for field in fields:
        setattr(target, field, getattr(source, field))


def _clock(clock: Any) -> Clock:
    return Clock(clock=_time(clock.sim))


def _odometry(source: Any) -> Odometry:
    frames = {entry.key: entry.value[0] for entry in source.header.data}
    header = Header(stamp=_time(source.header.stamp), frame_id=frames["frame_id"])
    odometry = Odometry(header=header, child_frame_id=frames["child_frame_id"])
    _copy(source.pose.position, odometry.pose.pose.position, "xyz")
    _copy(source.pose.orientation, odometry.pose.pose.orientation, "xyzw")
    _copy(source.twist.linear, odometry.twist.twist.linear, "xyz")
    _copy(source.twist.angular, odometry.twist.twist.angular, "xyz")
    return odometry


def _scan(source: Any) -> LaserScan:
    scan = LaserScan(header=Header(stamp=_time(source.header.stamp), frame_id=source.frame))
    scan.angle_min, scan.angle_max = source.angle_min, source.angle_max
    scan.angle_increment = source.angle_step
    scan.range_min, scan.range_max = source.range_min, source.range_max
    scan.ranges.extend(source.ranges)
    return scan


def _twist(source: Twist) -> Any:
    twist = twist_pb2.Twist()
    _copy(source.linear, twist.linear, "xyz")
    _copy(source.angular, twist.angular, "xyz")
    return twist


_CONVERSIONS = {
    ("GZ_TO_ROS", "gz.msgs.Clock", "rosgraph_msgs/msg/Clock"): (clock_pb2.Clock, Clock, _clock),
    ("GZ_TO_ROS", "gz.msgs.Odometry", "nav_msgs/msg/Odometry"): (
        odometry_pb2.Odometry,
        Odometry,
        _odometry,
    ),
    ("GZ_TO_ROS", "gz.msgs.LaserScan", "sensor_msgs/msg/LaserScan"): (
        laserscan_pb2.LaserScan,
        LaserScan,
        _scan,
    ),
    ("ROS_TO_GZ", "gz.msgs.Twist", "geometry_msgs/msg/Twist"): (twist_pb2.Twist, Twist, _twist),
}
