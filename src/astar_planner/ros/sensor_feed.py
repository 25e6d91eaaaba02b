"""Subscribes to the observation sources, and reads their messages."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import LaserScan, PointCloud2

from astar_planner.navigation.server import Server
from astar_planner.sensing import from_ros
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.source import QUEUE_LENGTHS

ROLL_CALL_PERIOD = 1.0  # s between looks for the publishers of optional sources


class SensorFeed:
    def __init__(self, node: Node, server: Server, group: CallbackGroup) -> None:
        self._node, self._server, self._group = node, server, group
        self._subscriptions: dict[tuple[str, str, str], Subscription] = {}
        self._optional: dict[str, str] = {}  # the topics, by name
        self._next_roll_call = 0.0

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
            with subscribing(self._node, f"{name}.topic", topic, message_type):
                self._subscriptions[key] = self._node.create_subscription(
                    message_type,
                    topic,
                    partial(self._on_message, name, read),
                    qos,
                    callback_group=self._group,
                )
        self._optional = {
            name: subscription.topic_name
            for (name, _, _), subscription in self._subscriptions.items()
            if sources[name].optional
        }

    def _on_message(self, name: str, read: Any, message: LaserScan | PointCloud2) -> None:
        frame = from_ros.frame_name(message.header.frame_id)
        try:
            self._server.observe(name, read(frame, from_ros.seconds(message.header.stamp), message))
        except ValueError as error:
            self._server.refuse(name, frame, error)
        self._call_the_roll()

    def _call_the_roll(self) -> None:
        """It needs no timer, as a source is done without only while another is heard."""
        if self._optional and (now := time.monotonic()) >= self._next_roll_call:
            self._next_roll_call = now + ROLL_CALL_PERIOD
            for name, topic in self._optional.items():
                if self._node.count_publishers(topic):
                    self._server.world.sensors.expect(name)


@contextmanager
def subscribing(node: Node, parameter: str, topic: str, message_type: type) -> Iterator[None]:
    """Raise ValueError if the topic has another type already, which Cyclone DDS lets pass."""
    try:
        resolved = node.resolve_topic_name(topic)
        for each in (*node.subscriptions, *node.publishers):
            if each.topic_name == resolved and each.msg_type is not message_type:
                raise RuntimeError(f"it carries {each.msg_type.__name__}")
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


_READERS = {
    "LaserScan": (LaserScan, from_ros.scan_from),
    "PointCloud2": (PointCloud2, from_ros.cloud_from),
}
