"""Hears OccupancyGrids from latched and volatile publishers alike."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import QoSPolicyKind, QoSProfile

from astar_planner.maps.grid import Grid
from astar_planner.navigation.status import Note
from astar_planner.ros import messages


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
        self._publishers: dict[str, int] = {}  # how many each subscription hears
        self._subscribe("latched", messages.LATCHED)

    def _subscribe(self, kind: str, qos: QoSProfile) -> None:
        self._publishers[kind] = 0
        events = SubscriptionEventCallbacks(
            incompatible_qos=self._on_mismatch, liveliness=partial(self._on_liveliness, kind)
        )
        self._node.create_subscription(
            OccupancyGrid, self._topic, self._on_message, qos, event_callbacks=events
        )

    def _on_message(self, message: OccupancyGrid) -> None:
        try:
            grid = messages.grid_from(message)
        except ValueError as error:
            self._on_note(Note.refusal(self._topic, error))
        else:
            self._on_note(messages.orientation_note(self._topic, message.info.origin))
            self._on_grid(messages.frame_name(message.header.frame_id), grid)

    def _on_mismatch(self, event: Any) -> None:
        if event.last_policy_kind != QoSPolicyKind.DURABILITY:
            self._on_note(Note.refusal(self._topic, "a publisher is best-effort; make it reliable"))
        elif "volatile" not in self._publishers:
            self._subscribe("volatile", messages.VOLATILE)

    def _on_liveliness(self, kind: str, event: Any) -> None:
        self._publishers[kind] = event.alive_count
        gone = f"the {self._topic}'s publisher has gone; its last grid stays in use"
        text = "" if any(self._publishers.values()) else gone
        self._on_note(Note(f"{self._topic} publisher", text))
