"""Nav2's keepout and speed filters, each of which finds its mask through an info topic."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nav2_msgs.msg import CostmapFilterInfo
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.navigation.server import Server
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.messages import LATCHED
from astar_planner.ros.nav2.cost_queries import value_at
from astar_planner.ros.nav2.speed_limits import Limit, SpeedLimitTopic
from astar_planner.sensing.notice import Notice

SPEED_PERIOD = 0.2  # s
PERCENT, ABSOLUTE = 1, 2  # a speed filter's types
NO_LIMIT = 0.0


class MaskFeed:
    """Calls `on_mask(frame, grid)` with each mask that the newest `info` points to."""

    def __init__(
        self, node: Node, server: Server, info_topic: str, on_mask: Callable[[str, Grid], None]
    ) -> None:
        self.info = CostmapFilterInfo()
        self._node, self._server, self._on_mask = node, server, on_mask
        self._info_topic, self._masks = info_topic, dict[str, tuple[str, Grid] | None]()
        infos = node.create_subscription(CostmapFilterInfo, info_topic, self._on_info, LATCHED)
        self._resolved_info_topic = infos.topic_name
        server.notify(Notice(info_topic, f"no mask has come by {info_topic}, so it has no zones"))

    def awaited_topic(self, *, optional: bool) -> str:
        """Where the info or the mask is due to arrive. An `optional` one needs a publisher."""
        if mask_topic := self.info.filter_mask_topic:
            return mask_topic
        announced = self._node.count_publishers(self._resolved_info_topic)
        return self._info_topic if announced or not optional else ""

    def _on_info(self, info: CostmapFilterInfo) -> None:
        self.info, topic = info, info.filter_mask_topic
        if topic not in self._masks:
            GridFeed(self._node, topic, partial(self._take, topic), self._server.notify)
            self._masks[topic] = None
        elif mask := self._masks[topic]:
            self._on_mask(*mask)

    def _take(self, topic: str, frame: str, mask: Grid) -> None:
        self._masks[topic] = frame, mask
        if topic == self.info.filter_mask_topic:
            self._on_mask(frame, mask)
            self._server.notify(Notice(self._info_topic))


class SpeedFilter:
    """Tells the controller the limit of the zone that the robot is in, whenever that changes."""

    def __init__(
        self, node: Node, server: Server, info_topic: str, limits: SpeedLimitTopic
    ) -> None:
        self._node, self._server = node, server
        self._mask: tuple[str, Grid] | None = None
        self._name, self._limits = info_topic, limits
        self._feed = MaskFeed(node, server, info_topic, self._on_mask)

    def _on_mask(self, frame: str, mask: Grid) -> None:
        if self._mask is None:
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            self._node.create_timer(SPEED_PERIOD, self._follow_robot, clock=steady)
        self._mask = frame, mask

    def _follow_robot(self) -> None:
        info, world, value = self._feed.info, self._server.world, -1
        if self._server.stopped or self._mask is None or info.type not in (PERCENT, ABSOLUTE):
            return
        (frame, mask), sensing = self._mask, world.configuration.sensing
        with suppress(PlanningError):
            robot = world.localisation.robot(
                frame or world.frame, sensing.base_frame, sensing.pose_timeout
            )
            value = value_at(mask, robot.pose)
        if value < 0:  # as in Nav2, the last limit holds where the mask says nothing
            return
        limit = value * info.multiplier + info.base if value else NO_LIMIT
        if limit < 0 or (info.type == PERCENT and limit > 100):
            limit = NO_LIMIT
        self._limits.set(self._name, Limit(limit, info.type == PERCENT))
