"""Nav2's `is_path_valid`, with the fields of each release."""

import math
from typing import Any

import numpy as np
from nav2_msgs.srv import IsPathValid
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from astar_planner.maps.inflation import INSCRIBED, UNKNOWN
from astar_planner.navigation import cost_queries
from astar_planner.navigation.queries import Validity
from astar_planner.navigation.server import Server
from astar_planner.planning.planner import Planner
from astar_planner.ros.deferred import deferred, inspected
from astar_planner.ros.messages import frame_name
from astar_planner.ros.nav2.packed_path import poses_from_packed, take_paths_packed

NOT_HONOURED = ("layer_name", "footprint")


class PathValidity:
    def __init__(self, node: Node, server: Server) -> None:
        self._node, self._server = node, server
        service = node.create_service(
            IsPathValid, "is_path_valid", self._answer, callback_group=ReentrantCallbackGroup()
        )
        take_paths_packed(service)

    async def _answer(self, taken: Any, response: Any) -> Any:
        request, packed = taken
        try:
            invalid = await self._invalid_poses(request, packed)
        except ValueError as error:
            refusal = f"is_path_valid refused: {error}"
            self._node.get_logger().warning(refusal, throttle_duration_sec=1.0)
            return response
        only_first = getattr(request, "stop_at_first_collision", False)
        response.is_valid = not invalid
        response.invalid_pose_indices = invalid[:1] if only_first else invalid
        if hasattr(response, "success"):  # since Lyrical
            response.success = True
        return response

    async def _invalid_poses(self, request: Any, packed: np.ndarray) -> list[int]:
        for name in NOT_HONOURED:
            if getattr(request, name, ""):
                raise ValueError(f"{name} is not supported: leave it empty")
        lookahead = getattr(request, "max_lookahead_distance", 0.0)
        future, complete = deferred(self._node)
        frame, poses = frame_name(request.path.header.frame_id), poses_from_packed(packed)
        self._server.check_path(frame, poses, complete, lookahead if lookahead > 0 else math.inf)
        validity: Validity = await future
        if validity.checked is None:
            raise ValueError("the path is empty, or the map, a transform or a sensor is missing")

        points, invalid = validity.checked[:, :2], set(validity.blocked)
        if getattr(request, "consider_unknown_as_obstacle", False):
            unknown = cost_queries.on_unknown(self._server.world.layers.grid, points)
            invalid.update((validity.first + unknown).tolist())
        # Lower costs are only in the inflated map, so such a request waits for any search.
        if (limit := getattr(request, "max_cost", INSCRIBED)) < INSCRIBED:

            def too_dear(_frame: str, planner: Planner) -> list[int]:
                costs = cost_queries.costs_at(planner, points)
                return (
                    validity.first + np.flatnonzero((costs >= limit) & (costs != UNKNOWN))
                ).tolist()

            if (dear := await inspected(self._node, self._server, too_dear)) is None:
                raise ValueError("too many queries are waiting")
            invalid.update(dear)
        return sorted(invalid)
