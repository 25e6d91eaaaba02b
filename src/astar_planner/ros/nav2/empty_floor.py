"""The map of a costmap that has no StaticLayer, as outdoor robots have."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.navigation.world import WorldModel
from astar_planner.ros.nav2.costmap_section import Window


class EmptyFloor:
    """Calls `on_map(frame, grid)` at once, and again whenever a rolling window has to move."""

    def __init__(
        self, window: Window, world: WorldModel, on_map: Callable[[str, Grid], None]
    ) -> None:
        self._window, self._world, self._on_map = window, world, on_map
        self._cells = np.zeros(window.shape, np.int8)
        self._lay(0.0, 0.0)

    def follow_robot(self) -> None:
        window, sensing = self._window, self._world.configuration.sensing
        if window.origin:
            return
        with suppress(PlanningError):
            robot = self._world.localisation.robot(
                window.frame, sensing.base_frame, sensing.pose_timeout
            )
            if math.dist(robot.pose[:2], self._centre) > window.margin - window.resolution:
                self._lay(*robot.pose[:2])

    def _lay(self, x: float, y: float) -> None:
        """By whole cells, so that marks stay in theirs."""
        window, self._centre = self._window, (x, y)
        (rows, columns), cell = window.shape, window.resolution
        corner = round(x / cell - columns / 2) * cell, round(y / cell - rows / 2) * cell
        self._on_map(window.frame, Grid(self._cells, cell, (*(window.origin or corner), 0.0)))
