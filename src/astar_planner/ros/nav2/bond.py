"""The heartbeat by which Nav2's lifecycle manager knows that a server lives."""

from uuid import uuid4

from bond.msg import Status
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

TIMEOUT = 4.0  # s, as Nav2's servers state it


class Bond:
    """The server's half. Like Nav2's own servers, it does nothing if the manager dies.

    So it does not listen to the topic, on which all servers together send 200 messages a second.
    """

    def __init__(self, node: Node, period: float) -> None:
        self._clock = node.get_clock()
        self._status = Status(
            id=node.get_name(), heartbeat_timeout=TIMEOUT, heartbeat_period=period
        )
        # Made early, so that the manager has found it before the bond is due.
        self._publisher = node.create_publisher(Status, "bond", 5)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(period, self._beat, clock=steady)
        self._timer.cancel()

    def form(self) -> None:
        self._status.instance_id, self._status.active = str(uuid4()), True
        self._beat()
        self._timer.reset()

    def end(self) -> None:
        if self._status.active:
            self._timer.cancel()
            self._status.active = False
            self._beat()

    def _beat(self) -> None:
        self._status.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(self._status)
