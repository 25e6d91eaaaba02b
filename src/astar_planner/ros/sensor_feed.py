"""Subscribes to the observation sources, and reads their messages."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

from astar_planner.navigation.server import Server
from astar_planner.ros import messages
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import MAX_BEAMS, Scan
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.source import QUEUE_LENGTHS

_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


class SensorFeed:
    def __init__(self, node: Node, server: Server, group: CallbackGroup) -> None:
        self._node, self._server, self._group = node, server, group
        self._subscriptions: dict[tuple[str, str, str], Subscription] = {}

    def follow(self, sources: Mapping[str, SourceSettings]) -> None:
        """Listen to these sources, and to no others."""
        wanted = {(name, each.topic or name, each.data_type) for name, each in sources.items()}
        for key in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(key))
        for key in sorted(wanted - self._subscriptions.keys()):
            name, topic, data_type = key
            message_type, read = _READERS[data_type]
            # A best-effort subscriber hears reliable publishers too.
            depth, reliability = QUEUE_LENGTHS[data_type], ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=depth, reliability=reliability)
            with subscribing(f"{name}.topic", topic):
                self._subscriptions[key] = self._node.create_subscription(
                    message_type,
                    topic,
                    partial(self._on_message, name, read),
                    qos,
                    callback_group=self._group,
                )

    def _on_message(self, name: str, read: Any, message: LaserScan | PointCloud2) -> None:
        frame = messages.frame_name(message.header.frame_id)
        try:
            self._server.observe(name, read(frame, messages.seconds(message.header.stamp), message))
        except ValueError as error:
            self._server.refuse(name, frame, error)


@contextmanager
def subscribing(parameter: str, topic: str) -> Iterator[None]:
    """Raise ValueError if the middleware refuses, as for a topic that has another type already."""
    try:
        yield
    except RuntimeError as error:
        raise ValueError(f"{parameter}: cannot subscribe to {topic!r}: {error}") from None


def check_topics(sources: Mapping[str, SourceSettings]) -> None:
    """Raise ValueError for a topic that cannot be subscribed to."""
    types: dict[str, str] = {}
    for name, source in sources.items():
        topic = source.topic or name
        try:
            validate_topic_name(topic)
        except InvalidTopicNameException:
            raise ValueError(f"{name}.topic must be a topic's name, not {topic!r}") from None
        if types.setdefault(topic, source.data_type) != source.data_type:
            raise ValueError(f"{name}.topic is {topic!r}, which has another data_type already")


def scan_from(frame: str, stamp: float, scan: LaserScan) -> Scan:
    # One beam past the limit is enough to be refused by.
    ranges = np.frombuffer(scan.ranges, np.float32)[: MAX_BEAMS + 1].astype(np.float64)
    angles = scan.angle_min, scan.angle_increment
    return Scan(frame, stamp, *angles, scan.range_min, scan.range_max, ranges, scan.time_increment)


def cloud_from(frame: str, stamp: float, cloud: PointCloud2) -> Cloud:
    """x, y and z as views into the message, whatever else its points hold."""
    height, width, point_step = cloud.height, cloud.width, cloud.point_step
    if not height * width:
        return Cloud(frame, stamp, *np.empty((3, 0, 0)))
    row_step = cloud.row_step if height > 1 else width * point_step
    if (
        row_step < width * point_step
        or len(cloud.data) < (height - 1) * row_step + width * point_step
    ):
        raise ValueError(
            f"data has {len(cloud.data):,} bytes and row_step is {cloud.row_step:,}, which is too "
            f"few for {width:,} x {height:,} points of {point_step} bytes"
        )
    fields, axes = {field.name: field for field in cloud.fields}, []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in _FLOATS:
            raise ValueError(f"it needs a field {name} of FLOAT32 or FLOAT64")
        dtype = np.dtype((">" if cloud.is_bigendian else "<") + _FLOATS[fields[name].datatype])
        if fields[name].offset + dtype.itemsize > point_step:
            raise ValueError(f"the field {name} lies beyond point_step, {point_step}")
        strides = row_step, point_step
        axes.append(np.ndarray((height, width), dtype, cloud.data, fields[name].offset, strides))
    return Cloud(frame, stamp, *axes)


_READERS = {"LaserScan": (LaserScan, scan_from), "PointCloud2": (PointCloud2, cloud_from)}
