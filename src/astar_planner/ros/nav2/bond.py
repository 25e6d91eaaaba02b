"""The heartbeat by which Nav2's lifecycle manager knows that a server lives."""

from threading import Lock
from uuid import uuid4

from bond.msg import Status
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from astar_planner.ros.rclpy_workarounds import SideThread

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
        self._lock = Lock()  # so that no beat follows the bond's end
        self._thread = SideThread(node, "bond")
        node.create_timer(period, self._beat_if_active, self._thread, steady)
        self._thread.start()

    def form(self) -> None:
        with self._lock:
            self._status.instance_id, self._status.active = str(uuid4()), True
            self._beat()

    def end(self) -> None:
        with self._lock:
            if self._status.active:
                self._status.active = False
                self._beat()

    def destroy(self) -> None:
        self._thread.stop()

    def _beat_if_active(self) -> None:
        with self._lock:
            if self._status.active:
                self._beat()

    def _beat(self) -> None:
        self._status.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(self._status)
