"""Hears OccupancyGrids from latched and volatile publishers alike."""

from collections.abc import Callable
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import QoSPolicyKind, QoSProfile
from rclpy.subscription import Subscription

from astar_planner.maps.grid import Grid
from astar_planner.navigation.status import Note
from astar_planner.ros import messages

ROLL_CALL_PERIOD = 1.0  # s


class GridFeed:
    """Calls `on_grid(frame, grid)` for each good message on `topic`, and `on_note` with faults.

    The volatile subscription is added only once a publisher needs it: with both, every latched
    grid is received twice.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        on_grid: Callable[[str, Grid], None],
        on_note: Callable[[Note], None],
    ) -> None:
        self._node, self._topic = node, topic
        self._on_grid, self._on_note = on_grid, on_note
        self._heard = self._orphaned = self._volatile = False
        self._resolved_topic = self._subscribe(messages.LATCHED).topic_name
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(ROLL_CALL_PERIOD, self._count_publishers, clock=steady)

    def _subscribe(self, qos: QoSProfile) -> Subscription:
        events = SubscriptionEventCallbacks(incompatible_qos=self._on_mismatch)
        return self._node.create_subscription(
            OccupancyGrid, self._topic, self._on_message, qos, event_callbacks=events
        )

    def _on_message(self, message: OccupancyGrid) -> None:
        try:
            grid = messages.grid_from(message)
        except ValueError as error:
            self._on_note(Note.refusal(self._topic, error))
        else:
            self._heard = True
            self._on_note(messages.orientation_note(self._topic, message.info.origin))
            self._on_grid(messages.frame_name(message.header.frame_id), grid)

    def _on_mismatch(self, event: Any) -> None:
        if event.last_policy_kind != QoSPolicyKind.DURABILITY:
            self._on_note(Note.refusal(self._topic, "a publisher is best-effort; make it reliable"))
        elif not self._volatile:
            self._volatile = True
            self._subscribe(messages.VOLATILE)

    def _count_publishers(self) -> None:
        orphaned = self._heard and not self._node.count_publishers(self._resolved_topic)
        if orphaned != self._orphaned:
            self._orphaned = orphaned
            text = f"the {self._topic}'s publisher has gone; its last grid stays in use"
            self._on_note(Note(f"{self._topic} publisher", text if orphaned else ""))
