"""Publishes a simulated robot's messages over ROS."""

import array
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from astar_planner.demo.equipment import Message, Reading
from astar_planner.demo.localiser import PoseMessage
from astar_planner.ros import messages
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import Scan

QUEUE = QoSProfile(depth=10)


class RobotPublisher:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: dict[str, Publisher] = {}

    def publish(self, message: Message, prefix: str = "") -> None:
        if isinstance(message, Reading):
            seen = message.observation
            converted = scan_message(seen) if isinstance(seen, Scan) else cloud_message(seen)
        else:
            converted = _odometry(message) if message.topic == "odom" else _transform(message)
        topic = prefix + message.topic
        if topic not in self._publishers:
            qos = messages.TF_STATIC if topic.endswith("tf_static") else QUEUE
            self._publishers[topic] = self._node.create_publisher(type(converted), topic, qos)
        self._publishers[topic].publish(converted)


def scan_message(scan: Scan) -> LaserScan:
    return LaserScan(
        header=_header(scan.frame, scan.stamp),
        angle_min=scan.angle_min,
        angle_max=scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1),
        angle_increment=scan.angle_increment,
        time_increment=scan.time_increment,
        range_min=scan.range_min,
        range_max=scan.range_max,
        ranges=array.array("f", scan.ranges.astype(np.float32).tobytes()),
    )


def cloud_message(cloud: Cloud) -> PointCloud2:
    """With a fourth float of padding, as PCL lays its points out."""
    points = np.stack([cloud.x, cloud.y, cloud.z, cloud.z], axis=-1).astype("<f4")
    return PointCloud2(
        header=_header(cloud.frame, cloud.stamp),
        height=points.shape[0],
        width=points.shape[1],
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ],
        point_step=16,
        row_step=16 * points.shape[1],
        data=array.array("B", points.tobytes()),
    )


def _header(frame: str, stamp: float) -> Header:
    return Header(stamp=Time(nanoseconds=round(stamp * 1e9)).to_msg(), frame_id=frame)


def _odometry(message: PoseMessage) -> Odometry:
    frame, transform, stamp = message.pose
    odometry = Odometry(header=_header(frame, stamp), child_frame_id=message.child)
    odometry.pose.pose = messages.pose_message(*transform.pose)
    return odometry


def _transform(message: PoseMessage) -> Any:
    from tf2_msgs.msg import TFMessage  # the ROS wheels lack it, and the demo does without

    frame, (translation, rotation), stamp = message.pose
    link = TransformStamped(header=_header(frame, stamp), child_frame_id=message.child)
    link.transform.translation = Vector3(**dict(zip("xyz", translation, strict=True)))
    link.transform.rotation = Quaternion(**dict(zip("xyzw", rotation, strict=True)))
    return TFMessage(transforms=[link])
