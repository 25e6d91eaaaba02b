"""How RViz first looks at a map. The markers are sized to be read in that view."""

from typing import NamedTuple

import numpy as np

from astar_planner.maps.grid import Grid

# In pixels, within planner.rviz's window. The status has a strip above the map.
WIDTH, MAP_HEIGHT, STATUS_HEIGHT = 940, 548, 112
LEAST_EXTENT = 4.0  # m


class FirstView(NamedTuple):
    """The middle of the view, and the size of a pixel, in metres."""

    x: float = 0.0
    y: float = 0.0
    pixel: float = 0.025

    @classmethod
    def of(cls, grid: Grid) -> "FirstView":
        """The closest view of all that is known of the map."""
        known = grid.data >= 0 if grid.highest >= 0 else np.ones((1, 1), np.bool_)
        columns, rows = (np.flatnonzero(known.any(axis))[[0, -1]] + (0, 1) for axis in (0, 1))
        corners = grid.to_world([(column, row) for column in columns for row in rows])
        extent = np.maximum(np.ptp(corners, axis=0), LEAST_EXTENT)
        pixel = float((extent / (WIDTH, MAP_HEIGHT)).max())
        x, y = corners.mean(axis=0).tolist()
        return cls(x, y + pixel * STATUS_HEIGHT / 2, pixel)

    @property
    def status_y(self) -> float:
        return self.y + self.pixel * MAP_HEIGHT / 2
