"""Nav2's `is_path_valid`, with the fields of each release."""

import math
from typing import Any

import numpy as np
from nav2_msgs.srv import IsPathValid
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.maps.inflation import INSCRIBED, UNKNOWN
from astar_planner.navigation.queries import Validity
from astar_planner.navigation.server import Server
from astar_planner.planning.planner import Planner
from astar_planner.ros.nav2 import cost_queries
from astar_planner.ros.packed_paths import numbers_of, with_packed_request
from astar_planner.ros.rclpy_workarounds import SideThread, deferred
from astar_planner.sensing.from_ros import frame_name

NOT_HONOURED = ("layer_name", "footprint")


class PathValidity:
    def __init__(self, thread: SideThread, server: Server) -> None:
        self._node, self._server = thread.node, server
        self._node.create_service(
            with_packed_request(IsPathValid), "is_path_valid", self._answer, callback_group=thread
        )

    async def _answer(self, request: Any, response: Any) -> Any:
        try:
            invalid = await self._invalid_poses(request)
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

    async def _invalid_poses(self, request: Any) -> list[int]:
        for name in NOT_HONOURED:
            if getattr(request, name, ""):
                raise ValueError(f"{name} is not supported: leave it empty")
        lookahead = getattr(request, "max_lookahead_distance", 0.0)
        frame = frame_name(request.path.header.frame_id)
        poses = _poses_from(numbers_of(request.path))
        future, complete = deferred(self._node)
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

            def too_costly(_frame: str, planner: Planner) -> list[int]:
                costs = cost_queries.costs_at(planner, points)
                return (
                    validity.first + np.flatnonzero((costs >= limit) & (costs != UNKNOWN))
                ).tolist()

            future, complete = deferred(self._node)
            self._server.inspect(too_costly, complete)
            if (costly := await future) is None:
                raise ValueError("too many queries are waiting")
            invalid.update(costly)
        return sorted(invalid)


def _poses_from(numbers: NDArray[np.float64]) -> Points:
    """`(N, 3)` x, y and yaw. As elsewhere, an all-zero quaternion reads as no rotation."""
    if not np.isfinite(numbers).all():
        raise ValueError(f"pose {np.isfinite(numbers).all(axis=1).argmin()} is not finite")
    x, y, z, w = numbers[:, 3:].T
    yaws = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.column_stack([numbers[:, :2], yaws])
