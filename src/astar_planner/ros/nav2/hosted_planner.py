"""The planner node as planner_server runs it: set up by Nav2's sections, on Nav2's topics."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from geometry_msgs.msg import Polygon, PolygonStamped
from rclpy.parameter import Parameter

from astar_planner.ros.messages import VOLATILE
from astar_planner.ros.nav2.filters import MaskFeed, SpeedFilter
from astar_planner.ros.nav2.sections import Nav2Setup
from astar_planner.ros.parameter_files import remap_arguments
from astar_planner.ros.planner_interface import PlannerNode
from astar_planner.sensing.notice import Notice

NAME = "astar_planner"
# The navigator answers goal_pose, and `plan` shows what it was given.
REMAPS = {
    "__node": NAME,
    "goal_pose": f"{NAME}/goal_pose",
    "plan": f"{NAME}/plan",
    "~/query_plan": "plan",
    "~/costmap": "global_costmap/costmap",
}


class HostedPlanner(PlannerNode):
    """It is stopped until its server is started."""

    def __init__(self, setup: Nav2Setup) -> None:
        remaps = REMAPS if setup.map_topic in ("", "map") else REMAPS | {"map": setup.map_topic}
        super().__init__(
            cli_args=remap_arguments(remaps), parameter_overrides=_parameters(setup.parameters)
        )
        self.server.stop()
        self._adopt(setup)
        if setup.keepout_info_topic:
            on_mask = partial(self.server.set_keepout, name="keepout_filter")
            feed = MaskFeed(self, self.server, setup.keepout_info_topic, on_mask)
            awaited = partial(feed.awaited_topic, optional=setup.keepout_is_optional)
            self.server.world.awaited_masks["keepout_filter"] = awaited
        for info_topic, limit_topic in setup.speed_filters:
            SpeedFilter(self, self.server, info_topic, self.speed_topic(limit_topic))
        kind = PolygonStamped if setup.stamped_footprint else Polygon
        self.create_subscription(kind, "global_costmap/footprint", self._on_footprint, VOLATILE)

    def change(self, setup: Nav2Setup) -> None:
        """Follow a change of Nav2's parameters, or raise ValueError and change nothing."""
        old = self._setup
        changes = {
            name: value
            for name, value in setup.parameters.items()
            if old.parameters.get(name) != value
        }
        live = {"table": old.table, "parameters": old.parameters, "tolerances": old.tolerances}
        new_names = not all(map(self.has_parameter, changes))
        if new_names or replace(setup, **live, obstacle_layers=old.obstacle_layers) != old:  # type: ignore[arg-type]
            raise ValueError("that can change only while planner_server is unconfigured")
        result = self.set_parameters_atomically(_parameters(changes))
        if not result.successful:
            raise ValueError(result.reason)
        self._adopt(setup)

    def _adopt(self, setup: Nav2Setup) -> None:
        self._setup = setup
        self.actions.other_ids = setup.tolerances
        self.costmap_services.obstacle_layers = setup.obstacle_layers

    def _on_footprint(self, message: Any) -> None:
        points = getattr(message, "polygon", message).points
        footprint = str([[round(point.x, 6), round(point.y, 6)] for point in points])
        result = self.set_parameters_atomically(_parameters({"footprint": footprint}))
        refusal = Notice.refusal("footprint", result.reason)
        self.server.notify(Notice("footprint") if result.successful else refusal)


def _parameters(values: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]
