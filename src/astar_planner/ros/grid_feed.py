"""Hears OccupancyGrids from latched and volatile publishers alike."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import QoSPolicyKind, QoSProfile
from rclpy.subscription import Subscription

from astar_planner.maps.grid import Grid
from astar_planner.ros import messages
from astar_planner.sensing import from_ros
from astar_planner.sensing.notice import Notice

ROLL_CALL_PERIOD = 1.0  # s
UPDATES = QoSProfile(depth=100)


class GridFeed:
    """Calls `on_grid(frame, grid)` for each good message on `topic`, and `on_notice` with faults.

    The volatile subscription is added only once a publisher needs it: with both, every latched
    grid is received twice.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        on_grid: Callable[[str, Grid], None],
        on_notice: Callable[[Notice], None],
    ) -> None:
        self._node, self._topic = node, topic
        self._on_grid, self._on_notice = on_grid, on_notice
        self._orphaned = self._volatile = False
        self._last: tuple[str, float, Grid] | None = None  # its frame, stamp and cells
        self._resolved_topic = self._subscribe(messages.LATCHED).topic_name
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(ROLL_CALL_PERIOD, self._count_publishers, clock=steady)

    def follow_updates(self) -> None:
        """Apply the patches that come beside the grid, as RViz and Nav2 do."""
        if not find_spec("map_msgs"):
            self._node.get_logger().info("map_msgs is not installed, so map_updates is not read")
            return
        from map_msgs.msg import OccupancyGridUpdate

        topic, resolve = f"{self._topic}_updates", self._node.resolve_topic_name
        if resolve(topic) == resolve(topic, only_expand=True):  # not remapped itself
            topic = f"{self._resolved_topic}_updates"
        self._node.create_subscription(OccupancyGridUpdate, topic, self._on_update, UPDATES)

    def _subscribe(self, qos: QoSProfile) -> Subscription:
        events = SubscriptionEventCallbacks(incompatible_qos=self._on_mismatch)
        return self._node.create_subscription(
            OccupancyGrid, self._topic, self._on_message, qos, event_callbacks=events
        )

    def _on_message(self, message: OccupancyGrid) -> None:
        try:
            grid = from_ros.grid_from(message)
        except ValueError as error:
            self._on_notice(Notice.refusal(self._topic, error))
        else:
            self._on_notice(from_ros.orientation_notice(self._topic, message.info.origin))
            header = message.header
            self._take(from_ros.frame_name(header.frame_id), from_ros.seconds(header.stamp), grid)

    def _take(self, frame: str, stamp: float, grid: Grid) -> None:
        self._last = frame, stamp, grid
        self._on_grid(frame, grid)

    def _on_update(self, update: Any) -> None:
        if self._last is None:
            return
        frame, stamp, grid = self._last
        if 0 < from_ros.seconds(update.header.stamp) < stamp:
            return  # a newer whole grid has overtaken it
        try:
            if from_ros.frame_name(update.header.frame_id) not in ("", frame):
                raise ValueError(f"its frame is '{update.header.frame_id}', not '{frame}'")
            self._take(frame, stamp, from_ros.patched(grid, update))
        except ValueError as error:
            self._on_notice(Notice.refusal(f"{self._topic}_updates", error, recurring=True))

    def _on_mismatch(self, event: Any) -> None:
        if event.last_policy_kind != QoSPolicyKind.DURABILITY:
            self._on_notice(
                Notice.refusal(self._topic, "a publisher is best-effort; make it reliable")
            )
        elif not self._volatile:
            self._volatile = True
            self._subscribe(messages.VOLATILE)

    def _count_publishers(self) -> None:
        orphaned = bool(self._last) and not self._node.count_publishers(self._resolved_topic)
        if orphaned != self._orphaned:
            self._orphaned = orphaned
            text = f"the {self._topic}'s publisher has gone; its last grid stays in use"
            self._on_notice(Notice(f"{self._topic} publisher", text if orphaned else ""))
