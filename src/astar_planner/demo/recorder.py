"""A server's outputs, kept in lists for a simulation that runs without ROS."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.maps.grid import Grid
from astar_planner.navigation.status import Status


class Recorder:
    """`Outputs` that remember."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.ros_time = clock
        self.paths: list[Points] = []
        self.statuses: list[Status] = []
        self.values: Mapping[str, str] = {}
        self.warnings: list[str] = []

    def path(self, frame: str, poses: Points) -> None:
        self.paths.append(poses)

    def status(self, status: Status, values: Mapping[str, str]) -> None:
        self.statuses.append(status)
        self.values = values

    def markers(self, frame: str, status: Status) -> None:
        """Nobody looks at them."""

    def log(self, text: str, *, warning: bool = False) -> None:
        if warning:
            self.warnings.append(text)

    def wants_costmap(self) -> bool:
        return False

    def costmap(self, frame: str, grid: Grid, costmap: NDArray[np.uint8]) -> None:
        """Never called, since none is wanted."""
