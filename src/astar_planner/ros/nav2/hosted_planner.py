"""The planner node as planner_server runs it: set up by Nav2's sections, on Nav2's topics."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Polygon, PolygonStamped
from rclpy.parameter import Parameter

from astar_planner.maps.grid import Grid
from astar_planner.ros.messages import VOLATILE
from astar_planner.ros.nav2.empty_floor import EmptyFloor
from astar_planner.ros.nav2.filters import BinaryFilter, Filter, KeepoutFilter, Options, SpeedFilter
from astar_planner.ros.nav2.sections import Nav2Setup
from astar_planner.ros.parameter_files import remap_arguments
from astar_planner.ros.planner_interface import PlannerNode
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.settings import SourceSettings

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
        self._setup, costmap = setup, setup.costmap
        self._floor: EmptyFloor | None = None
        remaps = REMAPS if costmap.map_topic in ("", "map") else REMAPS | {"map": costmap.map_topic}
        super().__init__(
            cli_args=remap_arguments(remaps), parameter_overrides=_parameters(setup.parameters)
        )
        self.server.stop()
        self._filters = {name: self._filter(name, *each) for name, each in costmap.filters.items()}
        self._adopt(setup, switched=costmap.filters)
        kind = PolygonStamped if costmap.stamped_footprint else Polygon
        self.create_subscription(kind, "global_costmap/footprint", self._on_footprint, VOLATILE)

    def change(self, setup: Nav2Setup, keys: Collection[str]) -> None:
        """Follow a change of these of Nav2's parameters, or raise ValueError and change nothing."""
        old = self._setup
        if setup.costmap != old.costmap:
            raise ValueError("that can change only while planner_server is unconfigured")
        changes = {
            name: value
            for name, value in setup.parameters.items()
            if old.parameters.get(name) != value
        }
        sources = (name for names in setup.costmap.obstacle_layers.values() for name in names)
        self._settings.declare({f"{name}.": [SourceSettings] for name in sources})
        result = self.set_parameters_atomically(_parameters(changes))
        if not result.successful:
            raise ValueError(result.reason)
        self._adopt(setup, [name for name in self._filters if f"{name}.enabled" in keys])

    def _adopt(self, setup: Nav2Setup, switched: Collection[str]) -> None:
        """Other filters stay as `toggle_filter` has left them."""
        self._setup = setup
        self.actions.ids, self.actions.allow_partial = setup.ids, setup.allow_partial_planning
        self.costmap_services.obstacle_layers = setup.costmap.obstacle_layers
        for name in switched:
            self._filters[name].enable(setup.costmap.enabled[name])

    def _filter(self, name: str, kind: str, options: Options) -> Filter:
        if kind != "SpeedFilter":
            make = KeepoutFilter if kind == "KeepoutFilter" else BinaryFilter
            return make(self, self.server, name, options)
        topic = self.speed_topic(options["speed_limit_topic"])
        return SpeedFilter(self, self.server, name, options, topic, lambda: self.actions.last_path)

    def _controllers_speed(self) -> float | None:
        """That of the slowest, which would speed up to any higher limit."""
        speeds = super()._controllers_speed(), self._setup.slowest_controller
        return min(filter(None, speeds), default=None)

    def _listen_for_map(self) -> None:
        if window := self._setup.costmap.window:
            self._floor = EmptyFloor(window, self.server.world, super()._on_map)
        else:
            super()._listen_for_map()

    def _on_map(self, frame: str, grid: Grid) -> None:
        if values := self._setup.costmap.map_values:
            signed = np.arange(256, dtype=np.uint8).view(np.int8).tolist()
            meant = np.array([values.get(value, value) for value in signed], np.int8)
            grid = Grid(meant[grid.data.view(np.uint8)], grid.resolution, grid.origin)
        super()._on_map(frame, grid)

    def _on_pose(self) -> None:
        if self._floor:
            self._floor.follow_robot()
        super()._on_pose()

    def _on_footprint(self, message: Any) -> None:
        points = getattr(message, "polygon", message).points
        footprint = str([[round(point.x, 6), round(point.y, 6)] for point in points])
        result = self.set_parameters_atomically(_parameters({"footprint": footprint}))
        refusal = Notice.refusal("footprint", result.reason)
        self.server.notify(Notice("footprint") if result.successful else refusal)


def _parameters(values: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]
