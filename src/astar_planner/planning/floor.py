"""The floor that every method plans on: a costmap, its components, its search and its tables."""

from astar_planner.base.geometry import Points, as_complex
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.layers import Layers
from astar_planner.maps.windows import Window
from astar_planner.maps.zones import weighted
from astar_planner.planning.grid.components import Connections
from astar_planner.planning.grid.dijkstra import GridDijkstra
from astar_planner.planning.grid.landmarks import Landmarks
from astar_planner.planning.grid.search import Search
from astar_planner.planning.grid.tables import NO_TABLES, Tables
from astar_planner.planning.shaping.straightening import Terrain, measure


class Floor:
    """It is inflated for a round robot, or else for the largest circle within the outline."""

    def __init__(self, layers: Layers) -> None:
        self.layers, self.grid, self.settings = layers, layers.grid, layers.settings
        self.costmap = Costmap(layers)
        self.search = Search(self.costmap.cost, weighted(layers))
        self.connections = Connections(self.costmap.cost)
        self.landmarks: Landmarks | None = None  # ready, or being built

    @property
    def tables(self) -> Tables:
        return landmarks.tables if (landmarks := self.landmarks) else NO_TABLES

    @property
    def terrain(self) -> Terrain:
        return Terrain(self.costmap.cost, self.search.moves, self.search.multiplier)

    @property
    def dijkstra(self) -> GridDijkstra:
        return GridDijkstra(self.search, self.connections.for_robot, self.grid.resolution)

    def step_costs(self, points: Points) -> Points:
        """What each segment between some points costs. They are in cells, and on the grid."""
        return measure(self.terrain, as_complex(points))[0] * self.grid.resolution

    def update(self, layers: Layers) -> list[Window]:
        """Redo what differs, and give the windows in which the cost has changed."""
        if in_place := self.costmap.can_update(layers):
            changed = self.costmap.update(layers)
        else:
            self.costmap = Costmap(layers)
            changed = [Window.whole(self.costmap.cost.shape)]

        if in_place and layers.settings == self.settings:
            for window in changed:
                self.search.refresh(window)
        else:
            self.search = Search(self.costmap.cost, weighted(layers))
        self.layers, self.grid, self.settings = layers, layers.grid, layers.settings
        if changed:
            self.connections = Connections(self.costmap.cost, self.connections)
        if self.landmarks and not self.landmarks.hold_for(self.costmap, changed):
            self.landmarks.discard()
            self.landmarks = None
        return changed

    def new_landmarks(self, room: float) -> Landmarks:
        """They work on a snapshot. Plans use their tables for as long as those hold."""
        if self.landmarks:
            self.landmarks.discard()
        if len(runs := self.connections.for_robot.runs):
            self.search.claim_memory(runs[0, 0], runs[-1, 1])
        self.landmarks = Landmarks(self.costmap, room)
        return self.landmarks
