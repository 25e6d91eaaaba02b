"""Nav2's planner_server interface, for the nav2_msgs of Humble, Jazzy and Kilted."""

import ctypes
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any

from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import ClearEntireCostmap, IsPathValid
from nav_msgs.msg import Path
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from astar_planner.errors import Reason
from astar_planner.navigation.queries import Answer, PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.planning.plan import Plan
from astar_planner.ros.deferred import deferred
from astar_planner.ros.messages import LATCHED, frame_name, path_message, poses_from, stamped_from
from astar_planner.ros.path_bytes import path_bytes

# The names of Nav2's error codes. Their numbers differ between the two actions.
ERROR_CODES = {
    Reason.NO_MAP: "TIMEOUT",  # what Nav2 answers while its costmap is not current
    Reason.NO_SCAN: "TIMEOUT",
    Reason.NO_POSE: "TF_ERROR",
    Reason.NO_TRANSFORM: "TF_ERROR",
    Reason.START_OUTSIDE_MAP: "START_OUTSIDE_MAP",
    Reason.GOAL_OUTSIDE_MAP: "GOAL_OUTSIDE_MAP",
    Reason.START_BLOCKED: "START_OCCUPIED",
    Reason.GOAL_BLOCKED: "GOAL_OCCUPIED",
    Reason.NO_PATH: "NO_VALID_PATH",
    Reason.NO_PROGRESS: "TIMEOUT",
    Reason.ITERATION_LIMIT: "TIMEOUT",
    Reason.TIME_LIMIT: "TIMEOUT",
    Reason.CANCELLED: "UNKNOWN",
    Reason.INVALID_INPUT: "UNKNOWN",
}

RESULT_TIMEOUT = 10  # s that a result can be fetched, as in Nav2


class Nav2Adapter:
    """Offers the actions and services that Nav2's behaviour trees call, as server queries."""

    def __init__(self, node: Node, server: Server) -> None:
        self._node = node
        self._server = server
        self._searches: dict[bytes, Event] = {}  # by goal id; setting one cancels the search
        description = "The planner_id that Nav2's actions may name. An empty one is taken too."
        node.declare_parameter(
            "planner_id", "GridBased", ParameterDescriptor(description=description)
        )
        self._results = node.create_publisher(Path, "~/query_plan", LATCHED)

        self._serve(ComputePathToPose, "compute_path_to_pose", lambda request: [request.goal])
        self._serve(ComputePathThroughPoses, "compute_path_through_poses", _waypoints)
        node.create_service(
            IsPathValid, "is_path_valid", self._check_path, callback_group=ReentrantCallbackGroup()
        )
        node.create_service(
            ClearEntireCostmap, "global_costmap/clear_entirely_global_costmap", self._clear_marks
        )

    def _serve(self, action: Any, name: str, goals_of: Callable[[Any], list[Any]]) -> None:
        ActionServer(
            self._node,
            action,
            name,
            partial(self._execute, action.Result, goals_of),
            cancel_callback=self._cancel,
            result_timeout=RESULT_TIMEOUT,
        )

    async def _execute(
        self, result_type: Any, goals_of: Callable[[Any], list[Any]], handle: ServerGoalHandle
    ) -> Any:
        result = result_type()
        failure = None if handle.is_cancel_requested else await self._plan(handle, goals_of, result)
        if handle.is_cancel_requested:
            handle.canceled()
            return result_type()
        if failure is None:
            handle.succeed()
            return result
        code, explanation = failure
        self._node.get_logger().warning(f"answered Nav2 with {code}: {explanation}")
        if hasattr(result, "error_code"):  # Humble's results have neither field
            result.error_code, result.error_msg = getattr(result, code), explanation
        handle.abort()
        return result

    async def _plan(
        self, handle: ServerGoalHandle, goals_of: Callable[[Any], list[Any]], result: Any
    ) -> tuple[str, str] | None:
        """Fill in `result`'s path and time, or return an error code's name and the explanation."""
        request, goals = handle.request, goals_of(handle.request)
        planner_id = self._node.get_parameter("planner_id").value
        if request.planner_id not in ("", planner_id):
            return "INVALID_PLANNER", (
                f"planner_id is {request.planner_id!r}, but this planner is {planner_id!r}: "
                "change the behaviour tree or the parameter planner_id"
            )
        if not goals:
            return "NO_VIAPOINTS_GIVEN", "goals is empty: give at least one pose"
        try:
            query = _query(goals, request.start if request.use_start else None, self._render)
        except ValueError as error:
            return ERROR_CODES[Reason.INVALID_INPUT], f"{Reason.INVALID_INPUT}: {error}"

        future, complete = deferred(self._node)
        goal_id = bytes(handle.goal_id.uuid)
        self._searches[goal_id] = self._server.plan(
            query, lambda answer: complete(self._fill(result, answer))
        )
        refusal = await future
        del self._searches[goal_id]
        return refusal

    def _render(self, frame: str, plan: Plan) -> Path:
        """Runs on the search thread: a long Path takes more time than Nav2 waits for a reply."""
        path = path_message(self._header(frame), plan.poses)
        _hide_from_collector(path)
        return path

    def _fill(self, result: Any, answer: Answer) -> tuple[str, str] | None:
        result.planning_time = Duration(seconds=answer.seconds).to_msg()
        if answer.plan is None:
            assert answer.error is not None
            result.path.header = self._header(answer.frame)
            self._results.publish(result.path)
            return ERROR_CODES[answer.error.reason], f"{answer.error.reason}: {answer.error}"
        result.path = answer.rendered
        self._results.publish(path_bytes(result.path.header, answer.plan.poses))
        return None

    def _header(self, frame: str) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=frame)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if search := self._searches.get(bytes(handle.goal_id.uuid)):
            search.set()
        return CancelResponse.ACCEPT

    async def _check_path(self, request: Any, response: Any) -> Any:
        try:
            poses = poses_from(request.path)
        except ValueError as error:
            self._node.get_logger().warning(f"is_path_valid was given a bad pose: {error}")
            response.is_valid = False
            return response
        future, complete = deferred(self._node)
        self._server.check_path(frame_name(request.path.header.frame_id), poses, complete)
        validity = await future
        response.is_valid = validity.valid
        response.invalid_pose_indices = [int(index) for index in validity.blocked]
        return response

    def _clear_marks(self, _request: Any, response: Any) -> Any:
        self._server.clear_marks()
        return response


def _waypoints(request: Any) -> list[Any]:
    """The PoseStamped goals. Kilted wraps them in nav_msgs/Goals, which has a frame of its own."""
    if not hasattr(request.goals, "goals"):
        return request.goals
    for goal in request.goals.goals:
        if not goal.header.frame_id:
            goal.header = request.goals.header
    return request.goals.goals


def _query(goals: list[Any], start: Any | None, render: Callable[[str, Plan], Path]) -> PlanQuery:
    return PlanQuery(
        goals=[stamped_from(goal.header, goal.pose) for goal in goals],
        start=None if start is None else stamped_from(start.header, start.pose),
        keep_route=True,
        render=render,
    )


def _hide_from_collector(path: Path) -> None:
    """Keep a Path's poses out of Python's search for cycles. Reference counts still free them.

    The action server holds every result for RESULT_TIMEOUT. After a burst of long paths, one full
    collection of their objects would stall all threads for over 100 ms.
    """
    untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))
    untrack(path.poses)
    for stamped in path.poses:
        for part in (stamped, stamped.pose, stamped.pose.position, stamped.pose.orientation):
            untrack(part)
