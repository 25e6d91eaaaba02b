"""Keeps RViz's picture up to date, while RViz is there."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL
from astar_planner.maps.layers import Layers
from astar_planner.maps.masks import keepout_cells
from astar_planner.navigation.server import Server
from astar_planner.navigation.status import Status
from astar_planner.planning.planner import Planner
from astar_planner.ros.first_view import FirstView
from astar_planner.ros.markers import marker_array
from astar_planner.ros.messages import LATCHED, grid_message

ROBOT_PERIOD, PICTURE_PERIOD = 0.1, 0.5  # s
# A reset of RViz or of the simulation's clock empties every display, so all is sent again.
REPEAT_PERIOD = 2.0  # s
CELLS_A_SECOND = 4_000_000  # at most, in pictures

# RViz's colour scheme `map` has white to black from 0 to 100, and red to yellow from 128 to 254.
WALL, TOO_NEAR, MARK, KEPT_OUT, NOT_MAPPED = 100, 24, 128, 205, 255
_SHADES = np.array([*np.linspace(0, 14, INSCRIBED), TOO_NEAR, MARK, NOT_MAPPED], np.uint8)


class RvizView:
    """Publishes `~/markers`, and `~/view`: the map, its costs, marks and zones in one picture."""

    def __init__(self, node: Node, server: Callable[[], Server]) -> None:
        self._server = server
        self._markers = node.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._pictures = node.create_publisher(OccupancyGrid, "~/view", LATCHED)
        self._lock = threading.Lock()  # the server's loop and the timers both publish markers
        self._status: Status | None = None
        self._view = FirstView()
        self._maps: deque[Grid] = deque(maxlen=1)  # one that the view is yet to be fitted to
        self._marked: tuple[object, float] = None, 0.0  # what was last sent, and when
        self._pictured: tuple[Layers | None, float] = None, 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._robot_timer = node.create_timer(ROBOT_PERIOD, self._send_markers, clock=steady)
        node.create_timer(PICTURE_PERIOD, self._serve_viewers, clock=steady)

    def fit(self, grid: Grid) -> None:
        """The server takes no map while its kernels compile, yet the status must be in view."""
        self._maps.append(grid)

    def show(self, status: Status) -> None:
        self._status = status
        self._send_markers()

    def _serve_viewers(self) -> None:
        if not self._markers.get_subscription_count() or self._server().stopped:
            self._robot_timer.cancel()
        elif self._robot_timer.is_canceled():
            self._robot_timer.reset()

        world, (layers, when) = self._server().world, self._pictured
        if world.has_map and self._pictures.get_subscription_count():
            pause = world.layers.grid.data.size / CELLS_A_SECOND
            if time.monotonic() > when + pause + (REPEAT_PERIOD if layers is world.layers else 0):
                self._pictured = world.layers, time.monotonic()
                self._server().inspect(self._send_picture, lambda _: None)

    def _send_markers(self) -> None:
        world, robot = self._server().world, None
        with suppress(PlanningError):
            robot = world.robot().pose
        with self._lock:
            if self._status is None:
                return
            if self._maps:
                self._view = FirstView.of(self._maps.pop())
            scene = world.frame, self._view, self._status, robot, world.configuration.planning
            if scene != self._marked[0] or time.monotonic() > self._marked[1] + REPEAT_PERIOD:
                self._marked = scene, time.monotonic()
                self._markers.publish(marker_array(*scene))

    def _send_picture(self, frame: str, planner: Planner) -> None:
        grid, threshold = planner.grid, planner.settings.occupied_threshold
        picture = _SHADES[planner.costmap]
        picture[(grid.data < 0) & (planner.costmap != LETHAL)] = NOT_MAPPED
        if (zones := keepout_cells(planner.layers)) is not None:
            picture[zones != 0] = KEPT_OUT
        picture[grid.data >= threshold] = WALL
        self._pictures.publish(grid_message(Header(frame_id=frame), grid, picture.tobytes()))
