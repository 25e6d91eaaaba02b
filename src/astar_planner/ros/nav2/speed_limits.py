"""The topic on which Nav2's controller hears its speed limit. It obeys only the last message."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from nav2_msgs.msg import SpeedLimit
from rclpy.node import Node
from std_msgs.msg import Header

from astar_planner.navigation.server import Server

STANDSTILL = 0.001  # m/s, since 0 means no limit
SLOW_ROBOT = 0.2  # m/s, which hardly any controller forbids
OTHERS = "another node"


class Limit(NamedTuple):
    value: float = 0.0
    percentage: bool = False


class SpeedLimitTopic:
    """Sends the lowest of the planner's limit, each filter's, and the last from any other node.

    `max_speed` gives the controller's top speed, or None if the user has not said what it is.
    """

    def __init__(
        self, node: Node, server: Server, topic: str, max_speed: Callable[[], float | None]
    ) -> None:
        self._node, self._server, self._max_speed = node, server, max_speed
        self._lock = threading.Lock()  # the server's loop and the node's executor both come here
        self._limits: dict[str, Limit] = {}
        self._in_force = Limit()
        self._echoes: deque[SpeedLimit] = deque(maxlen=100)
        self._listeners = 0
        self._publisher = node.create_publisher(SpeedLimit, topic, 10)
        node.create_subscription(SpeedLimit, topic, self._on_message, 10)
        server.speed.listeners.append(lambda _: self.refresh())

    def set(self, name: str, limit: Limit) -> None:
        with self._lock:
            self._limits[name] = limit
        self.refresh()

    def refresh(self) -> None:
        """Send the limit if it is news, as it is to a controller that has just started."""
        with self._lock:
            lowest, listeners = self._lowest(), self._publisher.get_subscription_count()
            is_news = lowest.value != self._in_force.value or (
                lowest.value and (lowest != self._in_force or listeners > self._listeners)
            )
            self._listeners = listeners
            if is_news:
                stamp = self._node.get_clock().now().to_msg()
                message = SpeedLimit(
                    header=Header(stamp=stamp, frame_id=self._server.world.frame),
                    percentage=lowest.percentage if lowest.value else self._in_force.percentage,
                    speed_limit=lowest.value,
                )
                self._in_force = lowest
                self._echoes.append(message)
                self._publisher.publish(message)

    def _on_message(self, message: SpeedLimit) -> None:
        with self._lock:
            if message in self._echoes:
                self._echoes.remove(message)
                return
            self._in_force = self._limits[OTHERS] = Limit(message.speed_limit, message.percentage)
        self.refresh()

    def _lowest(self) -> Limit:
        # Controllers take a limit above their top speed as their new one, so none may be sent.
        top = self._max_speed() or max(self._server.speed.fastest, SLOW_ROBOT)

        def speed(limit: Limit) -> float:
            return limit.value * (top / 100 if limit.percentage else 1.0)

        limits = [each for each in self._limits.values() if each.value > 0]
        if (own := self._server.speed.limit.speed) < math.inf:
            return Limit(max(min(own, top, *map(speed, limits)), STANDSTILL))
        return min(limits, key=speed, default=Limit())
