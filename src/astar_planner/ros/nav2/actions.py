"""Nav2's two planning actions, for the nav2_msgs of Humble, Jazzy, Kilted and Lyrical."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav_msgs.msg import Path
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from std_msgs.msg import Header

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.queries import Answer, PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.navigation.world import AWAITED
from astar_planner.ros.messages import LATCHED
from astar_planner.ros.nav2.planner_section import PlannerId
from astar_planner.ros.nav2.settings import Nav2Settings
from astar_planner.ros.packed_paths import packed_path, with_packed_result
from astar_planner.ros.path_bytes import path_bytes
from astar_planner.ros.rclpy_workarounds import SideThread, deferred
from astar_planner.sensing.from_ros import stamped_from
from astar_planner.settings import Settings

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

LASTING_BLOCKERS = ("map", "unknown", "keepout")  # any other is a sensor's marks

RESULT_TIMEOUT = 10  # s that a result can be fetched, as in Nav2
CLOCK_POLL_PERIOD = 0.5  # s, while an answer waits for an input

Failure = tuple[str, str]  # an error code's name, and the explanation


class Actions:
    """Answers each goal with a query to the server.

    planner_server gives it more `ids` than the parameter's, and may `allow_partial` routes.
    `last_path` holds the poses of the last answer.
    """

    def __init__(
        self, thread: SideThread, server: Server, settings: Callable[[], Nav2Settings]
    ) -> None:
        self.ids: Mapping[str, PlannerId] = {}
        self.allow_partial, self.last_path = False, np.empty((0, 3))
        self._thread, self._node = thread, thread.node
        self._server, self._settings = server, settings
        self._searches: dict[bytes, Event] = {}  # by goal id; setting one cancels the search
        self._results = self._node.create_publisher(Path, "~/query_plan", LATCHED)
        self._actions = [
            self._serve(ComputePathToPose, "compute_path_to_pose", _via_to_goal),
            self._serve(ComputePathThroughPoses, "compute_path_through_poses", _waypoints),
        ]

    def destroy(self) -> None:
        """A node does not destroy its actions with the rest of itself."""
        for action in self._actions:
            action.destroy()

    def _serve(self, action: Any, name: str, goals_of: Callable[[Any], list[Any]]) -> ActionServer:
        return ActionServer(
            self._node,
            with_packed_result(action),
            name,
            partial(self._execute, action.Result, goals_of),
            callback_group=self._thread,
            goal_callback=self._admit,
            cancel_callback=self._cancel,
            result_timeout=RESULT_TIMEOUT,
        )

    def _admit(self, _request: Any) -> GoalResponse:
        return GoalResponse.REJECT if self._server.stopped else GoalResponse.ACCEPT

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if search := self._searches.get(bytes(handle.goal_id.uuid)):
            search.set()
        return CancelResponse.ACCEPT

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
    ) -> Failure | None:
        """Fill in `result`'s path and time."""
        request, goals = handle.request, goals_of(handle.request)
        first = self._settings().planner_id  # whose tolerance is the planner's own parameter
        ids = {**self.ids, first: self.ids.get(first, PlannerId())._replace(tolerance=None)}
        if (chosen := ids.get(request.planner_id or first)) is None:
            return "INVALID_PLANNER", (
                f"planner_id is {request.planner_id!r}, but this planner is "
                f"{' or '.join(map(repr, ids))}: change the behaviour tree, or the "
                "parameter planner_id or planner_plugins"
            )
        if not goals:
            return "NO_VIAPOINTS_GIVEN", "goals is empty: give at least one pose"
        try:
            start = request.start
            query = PlanQuery(
                [stamped_from(goal.header, goal.pose) for goal in goals],
                stamped_from(start.header, start.pose) if request.use_start else None,
                chosen.tolerance,
                keep_route=not request.use_start,  # only the robot's own trip has a route to keep
            )
        except ValueError as error:
            return ERROR_CODES[Reason.INVALID_INPUT], f"{Reason.INVALID_INPUT}: {error}"

        answer = await self._answer_when_ready(handle, query)
        may_stop_short = self.allow_partial and hasattr(result, "last_reached_index")  # on Lyrical
        if may_stop_short and answer.error and (legs := answer.error.leg):
            result.last_reached_index, result.error_msg = legs - 1, str(answer.error)
            answer = await self._answer_when_ready(handle, replace(query, goals=query.goals[:legs]))
        result.planning_time = Duration(seconds=answer.seconds).to_msg()
        if answer.plan is None:
            assert answer.error is not None
            result.path.header = self._header(answer.frame)
            if not handle.is_cancel_requested:  # or it could wipe a later goal's path
                self._results.publish(result.path)
            return _error_code(answer.error, query), str(answer)
        poses = answer.plan.poses
        if chosen.ends_with_no_turn:
            poses = _without_last_turn(poses, self._server.world.layers.settings)
        self.last_path = poses
        result.path = packed_path(self._header(answer.frame), poses)
        self._results.publish(path_bytes(result.path.header, poses))
        return None

    async def _answer_when_ready(self, handle: ServerGoalHandle, query: PlanQuery) -> Answer:
        """`input_patience` runs by the ROS clock, so that it outlasts any pause of a simulation."""
        clock, patience = self._node.get_clock(), self._settings().input_patience
        query = replace(query, patience=min(patience, CLOCK_POLL_PERIOD))
        began, goal_id = clock.now().nanoseconds, bytes(handle.goal_id.uuid)
        while True:
            future, complete = deferred(self._node)
            self._searches[goal_id] = self._server.plan(query, complete)
            answer: Answer = await future
            del self._searches[goal_id]
            now = clock.now().nanoseconds
            began = began or now  # simulated time is 0 until /clock first arrives
            in_time = abs(now - began) * 1e-9 < patience
            awaited = answer.error and answer.error.reason in AWAITED
            if not (awaited and in_time) or handle.is_cancel_requested:
                return answer
            waiting = f"an answer to Nav2 waits: {answer.error}"
            self._node.get_logger().warning(waiting, throttle_duration_sec=5.0)

    def _header(self, frame: str) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=frame)


def _error_code(error: PlanningError, query: PlanQuery) -> str:
    """Nav2's trees give up on an occupied start or goal, and run recoveries on NO_VALID_PATH.

    Those clear marks, wait, and move the robot, so they can free it or a marked goal.
    """
    marked = error.blocker is not None and error.blocker.name not in LASTING_BLOCKERS
    robot_stuck = error.reason == Reason.START_BLOCKED and query.start is None
    if robot_stuck or (marked and error.reason in (Reason.START_BLOCKED, Reason.GOAL_BLOCKED)):
        return ERROR_CODES[Reason.NO_PATH]
    return ERROR_CODES[error.reason]


def _without_last_turn(poses: Points, settings: Settings) -> Points:
    """Only a round robot's heading may be changed. Another's was checked as it is."""
    moves = np.flatnonzero(np.diff(poses[:, :2], axis=0).any(axis=1))
    poses = poses[: moves[-1] + 2].copy() if len(moves) else poses
    if len(moves) and not (settings.footprint or settings.minimum_turning_radius):
        east, north = poses[-1, :2] - poses[-2, :2]
        poses[-1, 2] = math.atan2(north, east)
    return poses


def _via_to_goal(request: Any) -> list[Any]:
    """Lyrical has viapoints before the goal."""
    return [*getattr(request, "viapoints", ()), request.goal]


def _waypoints(request: Any) -> list[Any]:
    """The PoseStamped goals. Kilted wraps them in nav_msgs/Goals, which has a frame of its own."""
    if not hasattr(request.goals, "goals"):
        return request.goals
    for goal in request.goals.goals:
        if not goal.header.frame_id:
            goal.header = request.goals.header
    return request.goals.goals
