"""The topics and services of Nav2's global costmap. None does any work until it is used."""

import array
import math
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped
from nav2_msgs import srv
from nav2_msgs.msg import Costmap
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError
from astar_planner.maps.inflation import LETHAL, UNKNOWN
from astar_planner.maps.layers import Layers
from astar_planner.navigation.inbox import Region
from astar_planner.navigation.server import Server
from astar_planner.navigation.world import Change
from astar_planner.planning.planner import Planner
from astar_planner.ros import messages
from astar_planner.ros.nav2 import cost_queries
from astar_planner.ros.rclpy_workarounds import SideThread, deferred
from astar_planner.sensing import from_ros
from astar_planner.sensing.transform_tree import TransformError

TOPIC_PERIOD = 0.5  # s
CELLS_A_SECOND = 4_000_000  # at most, in costmaps that only marks have changed


class CostmapTopics:
    """`costmap_raw` when it has changed, and `published_footprint`, while somebody listens."""

    def __init__(self, node: Node, server: Server) -> None:
        self._node, self._server = node, server
        self._raw = node.create_publisher(Costmap, "global_costmap/costmap_raw", messages.LATCHED)
        self._footprint = node.create_publisher(
            PolygonStamped, "global_costmap/published_footprint", messages.LATCHED
        )
        self._sent: tuple[Layers | None, float] = None, 0.0  # with the time
        node.create_timer(TOPIC_PERIOD, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _tick(self) -> None:
        world, (layers, when) = self._server.world, self._sent
        if self._server.stopped or not world.has_map:
            return
        if self._footprint.get_subscription_count():
            self._send_footprint()
        rested = time.monotonic() > when + world.layers.grid.data.size / CELLS_A_SECOND
        changed = world.change_since(layers) >= (Change.MARKS if rested else Change.MAP)
        if changed and self._raw.get_subscription_count():
            self._sent = world.layers, time.monotonic()
            self._server.inspect(self._send_costmap, lambda _: None)

    def _send_costmap(self, frame: str, planner: Planner) -> None:
        self._raw.publish(_costmap_message(self._node, frame, planner))

    def _send_footprint(self) -> None:
        world = self._server.world
        try:
            pose = world.robot().pose
            base_frame = world.configuration.sensing.base_frame
            placement = world.localisation.placement(world.frame, base_frame)
        except (PlanningError, TransformError):
            return
        # Listeners take the outline back into the robot's frame by TF at this stamp.
        stamp = Time(seconds=placement.latest_stamp)
        message = PolygonStamped(header=Header(stamp=stamp.to_msg(), frame_id=world.frame))
        corners = cost_queries.outline_at(world.layers.settings, pose).tolist()
        message.polygon.points = [Point32(x=x, y=y) for x, y in corners]
        self._footprint.publish(message)


class CostmapServices:
    """Those that the installed nav2_msgs has. `obstacle_layers` may be named in a clearing."""

    def __init__(self, thread: SideThread, server: Server) -> None:
        self.obstacle_layers: Collection[str] = ("obstacle_layer",)
        self._node, self._server, self._world = thread.node, server, server.world
        around_robot = self._square_at_robot
        services = {
            "GetCostmap": ("get_costmap", self._get_costmap),
            "GetCost": ("get_cost_global_costmap", self._get_cost),
            "GetCosts": ("get_cost_global_costmap", self._get_costs),
        }
        for kind, name, region_of in (
            ("ClearEntireCostmap", "entirely", lambda request: None),
            ("ClearCostmapAroundRobot", "around", around_robot),
            ("ClearCostmapExceptRegion", "except", partial(around_robot, outside=True)),
            ("ClearCostmapAroundPose", "around_pose", self._square_at_pose),
        ):
            services[kind] = f"clear_{name}_global_costmap", partial(self._clear, region_of)
        for kind, (name, callback) in services.items():
            if hasattr(srv, kind):
                self._node.create_service(
                    getattr(srv, kind), f"global_costmap/{name}", callback, callback_group=thread
                )

    async def _inspect(self, look: Callable[[str, Planner], Any]) -> Any:
        future, complete = deferred(self._node)
        self._server.inspect(look, complete)
        return await future

    async def _get_costmap(self, _request: Any, response: Any) -> Any:
        """The whole of it, as in Nav2, which takes `specs` for no more than a wish."""
        look = partial(_costmap_message, self._node)
        response.map = await self._inspect(look) or Costmap()
        return response

    async def _get_cost(self, request: Any, response: Any) -> Any:
        (cost,) = await self._costs([(request.x, request.y, request.theta)], request.use_footprint)
        response.cost = float(cost)
        return response

    async def _get_costs(self, request: Any, response: Any) -> Any:
        poses, costs = {}, [UNKNOWN] * len(request.poses)
        for index, each in enumerate(request.poses):
            try:
                poses[index] = self._on_map(each)
            except (PlanningError, ValueError) as error:
                text = f"pose {index} has no cost: {error}"
                self._node.get_logger().warning(text, throttle_duration_sec=1.0)
        placed = await self._costs(list(poses.values()), request.use_footprint)
        for index, cost in zip(poses, placed, strict=True):
            costs[index] = cost
        response.success = len(poses) == len(costs) and cost_queries.OFF_MAP not in costs
        response.costs = [float(LETHAL if cost == cost_queries.OFF_MAP else cost) for cost in costs]
        return response

    async def _costs(self, poses: list[Pose], use_footprint: bool) -> list[int]:
        def look(_frame: str, planner: Planner) -> list[int]:
            if use_footprint:
                return [cost_queries.outline_cost(planner, pose) for pose in poses]
            return cost_queries.costs_at(planner, np.reshape(poses, (-1, 3))[:, :2]).tolist()

        costs = await self._inspect(look)
        return [cost_queries.OFF_MAP] * len(poses) if costs is None else costs

    def _clear(self, region_of: Callable[[Any], Region | None], request: Any, response: Any) -> Any:
        try:
            named = set(getattr(request, "plugins", ()))
            if named and named != set(self.obstacle_layers):
                raise ValueError(
                    f"plugins is {sorted(named)}, but marks are cleared from all of "
                    f"{sorted(self.obstacle_layers)} at once: name those, or none"
                )
            self._server.clear_marks(region_of(request))
        except (PlanningError, ValueError) as error:
            self._node.get_logger().warning(f"no marks were cleared: {error}")
        else:
            if hasattr(response, "success"):  # since Lyrical
                response.success = True
        return response

    def _square_at_robot(self, request: Any, *, outside: bool = False) -> Region:
        return cost_queries.square_region(self._world.robot().pose, _side(request), outside=outside)

    def _square_at_pose(self, request: Any) -> Region:
        return cost_queries.square_region(self._on_map(request.pose), _side(request))

    def _on_map(self, pose: Any) -> Pose:
        return self._world.on_map(from_ros.stamped_from(pose.header, pose.pose))


def _side(request: Any) -> float:
    if math.isnan(request.reset_distance) or request.reset_distance < 0:
        raise ValueError(f"reset_distance must be at least 0, not {request.reset_distance}")
    return float(request.reset_distance)


def _costmap_message(node: Node, frame: str, planner: Planner) -> Costmap:
    grid, now = planner.grid, node.get_clock().now().to_msg()
    message = Costmap(header=Header(stamp=now, frame_id=frame))
    metadata = message.metadata
    metadata.map_load_time = metadata.update_time = now
    metadata.layer, metadata.resolution = "master", grid.resolution
    metadata.size_x, metadata.size_y = grid.width, grid.height
    metadata.origin = messages.pose_message(*grid.origin)
    message.data = array.array("B", cost_queries.raw_costs(planner).tobytes())
    return message
