"""The trips between stations as they would be with no lanes, which the lanes are measured by."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from astar_planner.base.geometry import ComplexPoints, as_complex, as_points, path_length
from astar_planner.errors import PlanningError
from astar_planner.layout.room import Room
from astar_planner.maps.layers import Layers
from astar_planner.mesh.navmesh import NavMesh
from astar_planner.planning.planner import Planner

MOST_STARTS = 48  # with more stations, the trips from this many stand for all
MOST_PLANS = 200  # and this many plans say how much longer than the shortest ways they are


class FreeTrips:
    """`shortest[i, j]` is from the station `starts[i]` to station j. `total` is of their plans."""

    def __init__(self, layers: Layers, mesh: NavMesh, room: Room) -> None:
        circle = {"robot_radius": mesh.radius, "footprint": "", "footprint_padding": 0.0}
        unlimited = {"minimum_turning_radius": 0.0, "max_planning_time": 0.0, "max_iterations": 0}
        settings = replace(layers.settings, **circle, **unlimited)  # type: ignore[arg-type]
        self._planner = Planner.from_layers(replace(layers, settings=settings))
        self._mesh, self._room, self._ways = mesh, room, dict[tuple[int, int], ComplexPoints]()
        self._stations = stations = as_points(room.to_map(room.stations)).tolist()

        self.starts = np.unique(np.linspace(0, len(stations) - 1, MOST_STARTS).round()).astype(int)
        self.shortest = np.array(
            [[mesh.route(stations[i], goal).length for goal in stations] for i in self.starts]
        )
        pairs = np.random.default_rng(0).permutation([*combinations(range(len(self.starts)), 2)])
        rows, goals = pairs[:MOST_PLANS, 0], self.starts[pairs[:MOST_PLANS, 1]]
        planned = sum(map(path_length, map(self.way, self.starts[rows], goals)))
        self.total = float(
            self.shortest.sum() * planned / max(self.shortest[rows, goals].sum(), 1e-9)
        )

    def way(self, start: int, goal: int) -> ComplexPoints:
        """The planned path between two stations, in the building's frame."""
        if (start, goal) not in self._ways:
            trip = self._stations[start], self._stations[goal]
            try:
                points = self._planner.plan(*trip).poses
            except PlanningError:  # the mesh passes some gaps that hold no cell's centre
                points = self._mesh.route(*trip).points
            self._ways[start, goal] = self._room.from_map(as_complex(points))
        return self._ways[start, goal]
