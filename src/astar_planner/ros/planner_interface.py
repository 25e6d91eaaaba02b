"""The planner node's subscriptions and services. Each converts a message and posts it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.srv import GetPlan
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.logging import get_logging_directory
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.navigation.queries import Answer, PlanQuery
from astar_planner.navigation.searcher import PlannerFactory
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import GROUPS, Configuration, GoalSettings, group_from
from astar_planner.planning.planner import Planner
from astar_planner.records.keeper import RecordKeeper, RecordSettings
from astar_planner.ros import messages
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.nav2.settings import Nav2Settings
from astar_planner.ros.packed_paths import packed_path, with_packed_response
from astar_planner.ros.parameters import Parameters
from astar_planner.ros.planner_outputs import PlannerOutputs
from astar_planner.ros.pose_feed import PoseFeed
from astar_planner.ros.rclpy_workarounds import FastSubscriptions, SideThread, deferred
from astar_planner.ros.rviz_view import RvizView
from astar_planner.ros.sensor_feed import SensorFeed, check_topics
from astar_planner.ros.site_topics import SiteTopics, check_cost_topics
from astar_planner.ros.traffic_link import TrafficLink
from astar_planner.sensing import from_ros
from astar_planner.sensing.clocks import skew
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.transforms import Stamped, Transform
from astar_planner.traffic.settings import TrafficSettings

if TYPE_CHECKING:
    from astar_planner.ros.nav2.speed_limits import SpeedLimitTopic

NODE_GROUPS = (*GROUPS, Nav2Settings, RecordSettings, TrafficSettings)


@dataclass(frozen=True)
class NodeConfiguration(Configuration):
    nav2: Nav2Settings = field(default_factory=Nav2Settings)
    records: RecordSettings = field(default_factory=RecordSettings)
    traffic: TrafficSettings = field(default_factory=TrafficSettings)


class PlannerNode(Node):
    """A map, a pose and a goal go in; a path comes out. docs/node.md lists the interface."""

    def __init__(self, make_planner: PlannerFactory = Planner.from_layers, **options: Any) -> None:
        """Call `server.start()` to begin. `options` are those of a Node."""
        super().__init__("astar_planner", **options)
        # First, since rclpy destroys a node whose parameters were refused too.
        self._busy_topics, self._nav2_thread = FastSubscriptions(self), SideThread(self, "nav2")
        self.actions: Any = None
        self._settings = Parameters(self, NODE_GROUPS, self.read_parameters, self._on_parameters)
        self._declare_sources()
        self._view = RvizView(self, lambda: self.server)
        self._outputs = PlannerOutputs(self, self._view)
        feed = PoseFeed(
            self,
            on_pose=self._on_pose,
            on_notice=lambda notice: self.server.notify(notice),
            group=self._busy_topics,
        )
        self._localisation = feed.localisation
        self.server: Server = Server(
            self._outputs, feed.localisation, self._settings.value, make_planner=make_planner
        )
        # A folder for each robot, as several may share a machine.
        folder = Path(get_logging_directory(), "astar_planner_failures", self.get_namespace()[1:])
        warn = partial(self._outputs.log, warning=True)
        self._records = RecordKeeper(folder, lambda: self._settings.value.records, warn)
        self.server.world.on_failure = self._records.add

        self.server.speed.listeners.append(self._outputs.speed_limit)
        self._traffic = TrafficLink(self, self.server)
        self._traffic.follow(self._settings.value.traffic)

        # Of messages that arrive together, the executor takes the goal last.
        self._site = SiteTopics(self, self.server)
        self._site.follow(self._settings.value)
        self._listen_for_map()
        GridFeed(self, "keepout", self.server.set_keepout, self.server.notify)
        self._sensors = SensorFeed(self, self.server, self._busy_topics)
        self.create_subscription(
            PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, messages.VOLATILE
        )
        self.create_subscription(PoseStamped, "goal_pose", self._on_goal, messages.VOLATILE)
        self.create_subscription(String, "goal_name", self._on_goal_name, messages.VOLATILE)
        self.create_subscription(
            PointStamped, "~/cancel_click", lambda _: self.server.cancel(), messages.VOLATILE
        )
        self.create_subscription(
            DiagnosticStatus, "follower/status", self._on_follower_status, messages.LATCHED
        )
        self.create_service(Trigger, "~/cancel", self._on_cancel)
        self.create_service(
            with_packed_response(GetPlan),
            "~/get_plan",
            self._on_get_plan,
            callback_group=ReentrantCallbackGroup(),
        )
        if find_spec("nav2_msgs"):
            self._offer_nav2()
        else:
            self._outputs.log("nav2_msgs is not installed, so Nav2's actions are not offered")
        self._sensors.follow(self._settings.value.sources)  # last, so that a clash is its fault
        self._busy_topics.start()
        self._nav2_thread.start()

    def stop(self) -> None:
        self.server.stop()
        self._outputs.flush()
        self._records.flush(timeout=1.0)

    def read_parameters(self, given: Mapping[str, Any]) -> NodeConfiguration:
        """Raises ValueError for any that this node would refuse."""
        in_use = self._settings.value if hasattr(self, "_settings") else None
        return checked_configuration(given, in_use)

    def speed_topic(self, topic: str) -> "SpeedLimitTopic":
        """Where a Nav2 controller hears its limit. The planner's own goes out on each."""
        from astar_planner.ros.nav2.speed_limits import SpeedLimitTopic

        if (topic := self.resolve_topic_name(topic)) not in self._speed_topics:
            self._speed_topics[topic] = SpeedLimitTopic(
                self, self.server, topic, self._controllers_speed
            )
        return self._speed_topics[topic]

    def _offer_nav2(self) -> None:
        from astar_planner.ros.nav2.actions import Actions
        from astar_planner.ros.nav2.costmap import CostmapServices, CostmapTopics
        from astar_planner.ros.nav2.path_validity import PathValidity

        self._speed_topics: dict[str, SpeedLimitTopic] = {}
        self.speed_topic("speed_limit")
        self.actions = Actions(self._nav2_thread, self.server, lambda: self._settings.value.nav2)
        self.costmap_services = CostmapServices(self._nav2_thread, self.server)
        CostmapTopics(self, self.server)
        PathValidity(self._nav2_thread, self.server)

    def destroy_node(self) -> None:
        self._busy_topics.stop()
        self._nav2_thread.stop()
        if self.actions:
            self.actions.destroy()
        super().destroy_node()

    def _declare_sources(self) -> None:
        names = self._settings.value.sources
        self._settings.declare({f"{name}.": [SourceSettings] for name in names})

    def _on_parameters(self) -> None:
        self._declare_sources()
        self._busy_topics.stop()
        try:
            self._sensors.follow(self._settings.value.sources)
            self._site.follow(self._settings.value)
            self._traffic.follow(self._settings.value.traffic)
            self.server.configure(self._settings.value)
        finally:
            self._busy_topics.start()

    def _controllers_speed(self) -> float | None:
        return self._settings.given.get("max_speed")

    def _listen_for_map(self) -> None:
        GridFeed(self, "map", self._on_map, self.server.notify).follow_updates()

    def _on_pose(self) -> None:
        self.server.pose_changed()

    def _on_map(self, frame: str, grid: Grid) -> None:
        self._view.fit(grid)
        self.server.set_map(frame, grid)
        self._site.set_map(frame or "map", grid)

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        try:
            pose = from_ros.stamped_from(message.header, message.pose.pose)
        except ValueError as error:
            self.server.notify(Notice.refusal("initialpose", error))
            return
        self._localisation.set_initial_pose(pose)
        self._on_pose()
        self.server.notify(from_ros.orientation_notice("initialpose", message.pose.pose))

    def _on_goal(self, message: PoseStamped) -> None:
        try:
            goal = from_ros.stamped_from(message.header, message.pose)
        except ValueError as error:
            self.server.set_goal(PlanningError(Reason.INVALID_INPUT, f"the goal's {error}"))
            return
        self.server.notify(from_ros.orientation_notice("goal", message.pose))
        clocks = skew("the goal", goal.stamp, self._outputs.ros_time())
        self.server.notify(Notice("goal stamp", clocks))
        self.server.set_goal(goal)

    def _on_goal_name(self, message: String) -> None:
        try:
            pose = self._settings.value.site.station(message.data)
            self.server.set_goal(Stamped("", Transform.from_pose(*pose)))
        except PlanningError as error:
            self.server.set_goal(error)

    def _on_follower_status(self, status: DiagnosticStatus) -> None:
        with suppress(ValueError):
            said = GoalSettings(lookahead=float(messages.value_in(status, "lookahead")))
            self.server.world.followers_lookahead = said.lookahead

    def _on_cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.server.cancel()
        response.success, response.message = True, "any goal is dropped, and its path withdrawn"
        return response

    async def _on_get_plan(
        self, request: GetPlan.Request, response: GetPlan.Response
    ) -> GetPlan.Response:
        future, complete = deferred(self)

        def done(answer: Answer) -> None:
            poses = answer.plan.poses if answer.plan else ()
            complete(packed_path(self._outputs.header(answer.frame), poses))
            self._outputs.log(f"get_plan: {answer}", warning=answer.plan is None)

        try:
            start = from_ros.stamped_from(request.start.header, request.start.pose)
            goal = from_ros.stamped_from(request.goal.header, request.goal.pose)
        except ValueError as error:
            done(Answer("", error=PlanningError(Reason.INVALID_INPUT, str(error))))
        else:
            left_blank = not start.frame and start.transform == Transform()
            query = PlanQuery([goal], None if left_blank else start, request.tolerance)
            self.server.plan(query, done)
        response.plan = await future
        return response


def checked_configuration(
    given: Mapping[str, Any], in_use: Configuration | None = None
) -> NodeConfiguration:
    configuration = Configuration.from_parameters(given, in_use)
    check_topics(configuration.sources)
    check_cost_topics(configuration.site.cost_layers)
    return NodeConfiguration(
        **vars(configuration),
        nav2=group_from(Nav2Settings, given),
        records=group_from(RecordSettings, given),
        traffic=group_from(TrafficSettings, given),
    )
