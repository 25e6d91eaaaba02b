"""The planner node's publishers and log."""

from collections.abc import Mapping

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64, Header

from astar_planner.base.geometry import Points
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN
from astar_planner.navigation.speed_limit import SpeedLimit
from astar_planner.navigation.status import Status
from astar_planner.ros.messages import LATCHED, grid_message
from astar_planner.ros.path_bytes import path_bytes
from astar_planner.ros.rviz_view import RvizView

# Costs as RViz's costmap colours expect them: 1 to 98 graded, 99 inscribed, 100 lethal, -1 unknown.
_FIXED_SHADES = {0: 0, INSCRIBED: 99, LETHAL: 100, UNKNOWN: 0xFF}
RVIZ_SCALE = bytes(_FIXED_SHADES.get(cost, 1 + 97 * (cost - 1) // 251) for cost in range(256))


class PlannerOutputs:
    """The server's `Outputs`, over ROS."""

    def __init__(self, node: Node, view: RvizView) -> None:
        self._view = view
        self._clock, self._logger = node.get_clock(), node.get_logger()
        self._name = node.get_fully_qualified_name()
        self._plan = node.create_publisher(Path, "plan", LATCHED)
        self._speed_limit = node.create_publisher(Float64, "~/speed_limit", 1)
        self._status = node.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._costmap = node.create_publisher(OccupancyGrid, "~/costmap", LATCHED)

    def header(self, frame: str) -> Header:
        return Header(stamp=self._clock.now().to_msg(), frame_id=frame)

    def ros_time(self) -> float:
        return self._clock.now().nanoseconds * 1e-9

    def path(self, frame: str, poses: Points) -> None:
        self._plan.publish(path_bytes(self.header(frame), poses))

    def speed_limit(self, limit: SpeedLimit) -> None:
        self._speed_limit.publish(Float64(data=limit.speed))

    def flush(self) -> None:
        """Wait, briefly, until every subscriber has the last path."""
        self._plan.wait_for_all_acked(Duration(seconds=1))

    def status(self, status: Status, values: Mapping[str, str]) -> None:
        if status.failed:
            level = DiagnosticStatus.ERROR
        else:
            level = DiagnosticStatus.WARN if values["warning"] else DiagnosticStatus.OK
        texts = {
            "explanation": status.explanation,
            "goal": "active" if status.active else "none",
            "start_source": status.start_source,
            **{name: _text(figure) for name, figure in status.figures.items()},
            **values,
        }
        message = DiagnosticStatus(
            level=level,
            name=self._name,
            message=status.message,
            values=[KeyValue(key=key, value=value) for key, value in texts.items()],
        )
        self._status.publish(message)
        self._diagnostics.publish(DiagnosticArray(header=self.header(""), status=[message]))

    def markers(self, frame: str, status: Status) -> None:
        self._view.show(status)

    def log(self, text: str, *, warning: bool = False) -> None:
        if warning:
            self._logger.warning(text)
        else:
            self._logger.info(text)

    def wants_costmap(self) -> bool:
        return self._costmap.get_subscription_count() > 0

    def costmap(self, frame: str, grid: Grid, costmap: NDArray[np.uint8]) -> None:
        shades = costmap.tobytes().translate(RVIZ_SCALE)
        self._costmap.publish(grid_message(self.header(frame), grid, shades))


def _text(figure: float) -> str:
    return f"{figure:.6f}" if isinstance(figure, float) else str(figure).lower()
