"""Nav2's keepout, speed and binary filters, each of which finds its mask through an info topic."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from nav2_msgs.msg import CostmapFilterInfo
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from astar_planner.base.geometry import Points, as_complex, distances_along
from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.navigation.server import Server
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.messages import LATCHED
from astar_planner.ros.nav2.cost_queries import UNSAID, values_at
from astar_planner.ros.nav2.speed_limits import Limit, SpeedLimitTopic
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped, Transform

FOLLOW_PERIOD = 0.2  # s
SERVERS_START = 5.0  # s, after which a missing mask is worth a warning
PERCENT, ABSOLUTE, BINARY = 1, 2, 3  # the types of a filter's info
LETHAL_MASK = 100  # lower values are costs

Options = Mapping[str, Any]  # by Nav2's keys


class Filter:
    """Holds the mask that the newest info points to, and offers `toggle_filter`."""

    def __init__(self, node: Node, server: Server, name: str, options: Options) -> None:
        self._node, self._server, self._name, self._options = node, server, name, options
        self._enabled, self._info = False, CostmapFilterInfo()
        self._mask: tuple[str, Grid] | None = None  # with its frame
        self._masks: dict[str, tuple[str, Grid] | None] = {}  # by topic
        topic = options["filter_info_topic"]
        self._infos = node.create_subscription(CostmapFilterInfo, topic, self._on_info, LATCHED)
        node.create_service(SetBool, f"global_costmap/{name}/toggle_filter", self._on_toggle)
        self._grace = self._every(SERVERS_START, self._end_grace)

    def enable(self, enabled: bool) -> None:
        self._enabled = enabled
        self._update()

    def _apply(self) -> None:
        """The mask or the switch has changed."""
        raise NotImplementedError

    def _every(self, period: float, callback: Callable[[], None]) -> Any:
        return self._node.create_timer(
            period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _update(self) -> None:
        self._apply()
        is_missing = self._enabled and not self._mask and self._grace.is_canceled()
        text = f"no mask has come by {self._options['filter_info_topic']}, so it has no zones"
        self._server.notify(Notice(f"{self._name} mask", text if is_missing else ""))

    def _end_grace(self) -> None:
        self._grace.cancel()
        self._update()

    def _on_toggle(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.enable(request.data)
        response.success, response.message = True, "Enabled" if request.data else "Disabled"
        return response

    def _on_info(self, info: CostmapFilterInfo) -> None:
        self._info, topic = info, info.filter_mask_topic
        if topic not in self._masks:
            GridFeed(self._node, topic, partial(self._on_mask, topic), self._server.notify)
            self._masks[topic] = None
        elif mask := self._masks[topic]:
            self._on_mask(topic, *mask)

    def _on_mask(self, topic: str, frame: str, mask: Grid) -> None:
        self._masks[topic] = frame, mask
        if topic == self._info.filter_mask_topic:
            self._mask = frame, mask
            self._update()


class KeepoutFilter(Filter):
    def _apply(self) -> None:
        name = f"filter {self._name}"  # apart from the node's own mask, whatever the file calls it
        frame, mask = self._mask if self._mask and self._enabled else ("", None)
        self._server.world.awaited_masks[name] = self._awaited_topic
        self._server.set_keepout(frame, mask, name, LETHAL_MASK)

    def _awaited_topic(self) -> str:
        """Where the info or the mask is due to arrive. An optional one needs a publisher."""
        if not self._enabled or self._info.filter_mask_topic:
            return self._info.filter_mask_topic if self._enabled else ""
        is_due = not self._options["optional"] or self._node.count_publishers(
            self._infos.topic_name
        )
        return self._options["filter_info_topic"] if is_due else ""


class _RobotFilter(Filter):
    """One that acts on the mask's value under the robot."""

    _timer: Any = None

    def _apply(self) -> None:
        if self._mask and not self._timer:
            self._timer = self._every(FOLLOW_PERIOD, self._tick)

    def _tick(self) -> None:
        if not self._server.stopped:
            with suppress(PlanningError):
                self._follow(np.array([self._server.world.robot().pose[:2]]))

    def _follow(self, robot: Points) -> None:
        raise NotImplementedError

    def _values_at(self, places: Points, beyond: int = UNSAID) -> Any:
        """Of `(N, 2)` places on the map. Raises `no_transform`."""
        assert self._mask
        frame, mask = self._mask
        on_map = Transform.from_pose(*self._server.world.on_map(Stamped(frame, Transform())))
        return values_at(mask, on_map.inverse().apply(places), beyond)


class SpeedFilter(_RobotFilter):
    """Gives the limit of the zone that the robot is in, or about to enter on its `path`."""

    def __init__(
        self,
        node: Node,
        server: Server,
        name: str,
        options: Options,
        topic: SpeedLimitTopic,
        path: Callable[[], Points],
    ) -> None:
        super().__init__(node, server, name, options)
        self._topic, self._path, self._limit = topic, path, Limit()

    def _follow(self, robot: Points) -> None:
        info = self._info
        values = self._values_at(np.vstack([robot, self._ahead(robot)]))
        if not self._enabled:
            self._limit = Limit()
        elif info.type in (PERCENT, ABSOLUTE) and values[0] != UNSAID:  # or the last limit holds
            limits = values[values > 0] * info.multiplier + info.base
            limits = limits[(limits > 0) & (limits <= (100 if info.type == PERCENT else np.inf))]
            self._limit = Limit(float(min(limits, default=0.0)), info.type == PERCENT)
        self._topic.set(self._name, self._limit)

    def _ahead(self, robot: Points) -> Points:
        options, places = self._options, self._path()[:, :2]
        if not (options["enable_path_lookahead"] and len(places)):
            return places[:0]
        speed, braking = self._server.world.configuration.planning.max_speed, -options["max_decel"]
        reach = speed**2 / (2 * braking) if braking > 0 else np.inf
        reach = max(min(reach, options["max_lookahead"]), options["min_lookahead"])
        rest = places[np.hypot(*(places - robot).T).argmin() :]
        return rest[distances_along(as_complex(rest)) <= reach]


class BinaryFilter(_RobotFilter):
    """Publishes a state that is flipped while the robot is in a zone."""

    def __init__(self, node: Node, server: Server, name: str, options: Options) -> None:
        super().__init__(node, server, name, options)
        topic = options["binary_state_topic"]
        topic = topic if topic.startswith("/") else f"global_costmap/{topic}"
        self._publisher = node.create_publisher(Bool, topic, LATCHED)
        self._publish(options["default_state"])

    def _follow(self, robot: Points) -> None:
        info, beyond = self._info, UNSAID - 1
        (value,) = self._values_at(robot, beyond).tolist()
        if self._enabled and info.type == BINARY and value != UNSAID:
            scaled = value * info.multiplier + info.base
            flipped = value != beyond and scaled > self._options["flip_threshold"]
            if (state := self._options["default_state"] != flipped) != self._state:
                self._publish(state)

    def _publish(self, state: bool) -> None:
        self._state = state
        self._publisher.publish(Bool(data=state))
