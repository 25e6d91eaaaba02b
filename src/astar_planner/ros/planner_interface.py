"""The planner node's subscriptions and services. Each converts a message and posts it."""

from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.srv import GetPlan
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.scan import Scan
from astar_planner.navigation.clocks import skew
from astar_planner.navigation.coordinator import Coordinator
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.outbox import NO_POSES
from astar_planner.navigation.queries import Answer, PlanQuery
from astar_planner.navigation.status import Note
from astar_planner.navigation.transforms import Transform
from astar_planner.ros import messages
from astar_planner.ros.deferred import deferred
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.parameters import Parameters
from astar_planner.ros.planner_outputs import PlannerOutputs
from astar_planner.ros.pose_feed import PoseFeed
from astar_planner.settings import Settings


class PlannerNode(Node):
    """A map, a pose and a goal go in; a path comes out. docs/node.md lists the interface."""

    def __init__(self, start_up_warning: str = "") -> None:
        super().__init__("astar_planner")
        self._settings = Parameters(self, [Settings, NodeSettings], self._on_parameters)
        self._outputs = PlannerOutputs(self)
        feed = PoseFeed(
            self,
            on_pose=lambda: self._coordinator.pose_changed(),
            on_note=lambda note: self._coordinator.note(note),
        )
        self._localisation = feed.localisation
        self._coordinator: Coordinator = Coordinator(
            self._outputs, feed.localisation, self._settings[Settings], self._settings[NodeSettings]
        )

        # Of messages that arrive together, the executor takes the goal last.
        GridFeed(self, "map", self._coordinator.set_map, self._coordinator.note)
        GridFeed(self, "keepout", self._coordinator.set_keepout, self._coordinator.note)
        self.create_subscription(LaserScan, "scan", self._on_scan, messages.SENSOR)
        self.create_subscription(
            PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, messages.VOLATILE
        )
        self.create_subscription(PoseStamped, "goal_pose", self._on_goal, messages.VOLATILE)
        self.create_service(Trigger, "~/cancel", self._on_cancel)
        self.create_service(
            GetPlan, "~/get_plan", self._on_get_plan, callback_group=ReentrantCallbackGroup()
        )
        if find_spec("nav2_msgs"):
            from astar_planner.ros.nav2 import Nav2Adapter

            Nav2Adapter(self, self._coordinator)
        else:
            self._outputs.log("nav2_msgs is not installed, so Nav2's actions are not offered")
        self._coordinator.note(Note("start-up", start_up_warning))
        self._coordinator.start()

    def stop(self) -> None:
        self._coordinator.stop()
        self._outputs.flush()

    def _on_parameters(self) -> None:
        self._coordinator.configure(self._settings[Settings], self._settings[NodeSettings])

    def _on_scan(self, message: LaserScan) -> None:
        self._localisation.note_robot()
        try:
            scan = Scan(
                messages.frame_name(message.header.frame_id),
                messages.seconds(message.header.stamp),
                message.angle_min,
                message.angle_increment,
                message.range_min,
                message.range_max,
                np.array(message.ranges, np.float64),
            )
        except ValueError as error:
            self._coordinator.note(Note.refusal("scan", error))
        else:
            self._coordinator.add_scan(scan)

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        try:
            pose = messages.stamped_from(message.header, message.pose.pose)
        except ValueError as error:
            self._coordinator.note(Note.refusal("initialpose", error))
            return
        self._localisation.set_initial_pose(pose)
        self._coordinator.pose_changed()
        self._coordinator.note(messages.orientation_note("initialpose", message.pose.pose))

    def _on_goal(self, message: PoseStamped) -> None:
        try:
            goal = messages.stamped_from(message.header, message.pose)
        except ValueError as error:
            self._coordinator.set_goal(PlanningError(Reason.INVALID_INPUT, f"the goal's {error}"))
            return
        self._coordinator.note(messages.orientation_note("goal", message.pose))
        clocks = skew("the goal", goal.stamp, self._outputs.ros_time())
        self._coordinator.note(Note("goal stamp", clocks))
        self._coordinator.set_goal(goal)

    def _on_cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._coordinator.cancel()
        response.success, response.message = True, "any goal is dropped, and its path withdrawn"
        return response

    async def _on_get_plan(
        self, request: GetPlan.Request, response: GetPlan.Response
    ) -> GetPlan.Response:
        future, complete = deferred(self)

        def done(answer: Answer) -> None:
            poses = answer.plan.poses if answer.plan else NO_POSES
            complete(messages.path_message(self._outputs.header(answer.frame), poses))
            if answer.error:
                self._outputs.log(f"get_plan: {answer.error.reason}: {answer.error}", warning=True)
            elif answer.plan:
                self._outputs.log(f"get_plan: ok: {answer.plan.length:.2f} m")

        try:
            start = messages.stamped_from(request.start.header, request.start.pose)
            goal = messages.stamped_from(request.goal.header, request.goal.pose)
        except ValueError as error:
            done(Answer("", error=PlanningError(Reason.INVALID_INPUT, str(error))))
        else:
            left_blank = not start.frame and start.transform == Transform()
            query = PlanQuery([goal], None if left_blank else start, request.tolerance)
            self._coordinator.plan(query, done)
        response.plan = await future
        return response
