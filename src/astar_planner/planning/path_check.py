"""Judge a path that already exists against a map and its overlays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Points
from astar_planner.maps.layers import Layers
from astar_planner.maps.obstacles import LayeredMap, Obstacles
from astar_planner.planning.body import body_for
from astar_planner.planning.lanes.rule import broken_segments


class PathChecker:
    """Checks paths as a `Planner` does, but inflates nothing, so a change takes little time."""

    def __init__(self, layers: Layers) -> None:
        self._map = Obstacles(layers)

    @property
    def layers(self) -> Layers:
        return self._map.layers

    def update(self, layers: Layers) -> None:
        if self._map.can_update(layers):
            self._map.update(layers)
        else:
            self._map = Obstacles(layers)

    def blocked_segments(self, poses: ArrayLike, way_out: int | None = None) -> NDArray[np.intp]:
        """See `Planner.blocked_segments`."""
        return blocked_segments(self._map, np.asarray(poses), way_out)

    def obstructed_segments(self, poses: Points, way_out: int | None) -> NDArray[np.intp]:
        return obstructed_segments(self._map, poses, way_out)


def blocked_segments(world: LayeredMap, poses: Points, way_out: int | None) -> NDArray[np.intp]:
    """See `Planner.blocked_segments`."""
    return np.union1d(obstructed_segments(world, poses, way_out), broken_segments(world, poses))


def obstructed_segments(world: LayeredMap, poses: Points, way_out: int | None) -> NDArray[np.intp]:
    """Those that an obstacle blocks, as opposed to the rule of the lanes."""
    return body_for(world.layers.settings).blocked(world, poses, way_out)
