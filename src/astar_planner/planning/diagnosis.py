"""What blocks a trip, and where. Units are cells.

Obstacles are lifted kind by kind, the most fleeting first, until there is a way. The kind that
was lifted last is to blame.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.errors import Blocker, PlanningError, Reason
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Cells, Point
from astar_planner.maps.inflation import INSCRIBED, LETHAL
from astar_planner.maps.layers import Keepout, Layers, Marks
from astar_planner.maps.windows import Window
from astar_planner.maps.zones import Zones
from astar_planner.planning.budget import Budget
from astar_planner.planning.crossing import shut_place
from astar_planner.planning.grid.components import Components, Connections
from astar_planner.planning.joins import centre
from astar_planner.planning.nearby import Sight, outwards

# The kinds of obstacle, as a message calls them.
WALL, UNKNOWN, EDGE = "a wall of the map", "unknown cells", "the map's edge"
ZONE, MARK = "a keepout zone", "an obstacle from"
MAPPED = (WALL, UNKNOWN, EDGE)


class Culprit(NamedTuple):
    kind: str
    blocker: Blocker

    def __str__(self) -> str:
        name, x, y = self.blocker
        return f"{self.kind}{f' {name}' if self.kind == MARK else ''} at ({x:.2f}, {y:.2f})"

    @property
    def hint(self) -> str:
        return {
            UNKNOWN: "; unknown cells count as obstacles unless allow_unknown is true",
            EDGE: "; the whole robot stays on the map unless allow_unknown is true",
        }.get(self.kind, "")


Cause = tuple[str, Culprit | None]  # in words, and what they blame


class Diagnosis:
    """Looks into one failure, if `wanted`: that can take as long as a plan."""

    def __init__(
        self, costmap: Costmap, connections: Connections, budget: Budget, wanted: bool = True
    ) -> None:
        self._wanted = wanted
        self._costmap, self._connections, self._budget = costmap, connections, budget
        self._layers, self._grid = costmap.layers, costmap.layers.grid

    def named(self, point: Point) -> str:
        x, y = self._grid.to_world(point)
        return f"({x:.2f}, {y:.2f})"

    def check_on_map(self, start: Point, goal: Point, beyond_map: bool) -> None:
        """With `beyond_map`, the goal may be anywhere."""
        for name, point in [("start", start), ("goal", goal)][: 1 if beyond_map else 2]:
            if not self._grid.contains(*point):
                far_corner = self.named((self._grid.width, self._grid.height))
                raise PlanningError(
                    Reason(f"{name}_outside_map"),
                    f"the {name} {self.named(point)} is outside the map, whose opposite corners "
                    f"are {self.named((0, 0))} and {far_corner}: check its frame and the map's "
                    "origin",
                )

    def no_route(self, start: Point, goal: Point, first: Cell, last: Cell) -> PlanningError:
        """The ends join the grid at cells of different components."""
        subject = f"no route joins {self.named(start)} and {self.named(goal)}:"
        return self.failure(Reason.NO_PATH, subject, lambda: self.between(first, last))

    def out_of_reach(self, goal: Point, first: Cell, beside: Cell) -> PlanningError:
        """A blocked goal could move to a cell `beside` it, but that is in another component."""
        words = "is too near an obstacle, and no route leads to its side:"
        subject = f"the goal {self.named(goal)} {words}"
        return self.failure(Reason.GOAL_BLOCKED, subject, lambda: self.between(first, beside))

    def failure(self, reason: Reason, subject: str, why: Callable[[], Cause]) -> PlanningError:
        """The reason is known already, so running out of time costs only its details."""
        try:
            words, culprit = why() if self._wanted else ("is blocked", None)
        except PlanningError as error:
            error.raise_if_cancelled()
            words, culprit = "max_planning_time ran out before the obstacle was found", None
            subject += "" if reason is Reason.NO_PATH else " is blocked:"
        if culprit is None:
            return PlanningError(reason, f"{subject} {words}")
        return PlanningError(reason, f"{subject} {words}{culprit.hint}", blocker=culprit.blocker)

    def between(self, start: Cell, goal: Cell) -> Cause:
        """Why no route joins two passable cells, in words, and what is to blame."""

        def joins(components: Components) -> bool:
            return components.label(start) == components.label(goal)

        def blame(real: Components, lifted: Components | None, *kinds: str) -> Culprit | None:
            shut = shut_place(real, lifted, start, goal, self._budget)
            return self.nearest(centre(shut), *kinds)

        real, bare = self._connections.for_robot, self._layers
        for kind, bare in self._without_overlays():
            if joins(lifted := self._components(kind, bare, INSCRIBED)):
                culprit = blame(real, lifted, kind)
                return f"the way is blocked by {culprit}", culprit
            real = lifted
        if not bare.settings.allow_unknown:
            bold = replace(bare, settings=replace(bare.settings, allow_unknown=True))
            if joins(lifted := self._components(UNKNOWN, bold, INSCRIBED)):
                culprit = blame(real, lifted, UNKNOWN, EDGE)
                return f"the way is blocked by {culprit}", culprit
        if joins(for_point := self._components(WALL, bare, LETHAL)):
            culprit = blame(real, for_point, *MAPPED)
            return f"the gap by {culprit} is too narrow for {bare.settings.body_name}", culprit
        culprit = blame(for_point, None, WALL, UNKNOWN)
        return f"the goal is walled off by {culprit}", culprit

    def around(self, point: Point, reach: float) -> Culprit | None:
        """What leaves the robot no place within `reach` of a point."""
        window = Window.around(point, reach, self._costmap.cost.shape)
        sight = Sight(self._costmap, point, reach, self._budget, walls_only=True)
        local = point[0] - window.corner[0], point[1] - window.corner[1]
        real = self._costmap.cost[window]

        def visible(cells: Cells) -> Cells:
            return sight.visible(cells + window.corner) - window.corner

        for kind, bare in self._without_overlays():
            lifted = self._costmap.cost_with(bare, window, self._budget.spend)
            gained = np.where(real >= INSCRIBED, lifted, np.uint8(INSCRIBED))
            for column, row in outwards(gained, local, reach, self._budget, visible):
                place = centre((column + window.corner[0], row + window.corner[1]))
                return self.nearest(point, kind) or self.nearest(place, kind)
            real = lifted
        return self.nearest(point, *MAPPED) or self.nearest(point, ZONE, MARK)

    def nearest(self, point: Point, *kinds: str, reach: float = 0.0) -> Culprit | None:
        """The nearest obstacle of these kinds within `reach`, or else about a robot's radius."""
        reach = reach or self._costmap.radius + 2
        window = Window.around(point, reach, self._costmap.cost.shape)
        local = point[0] - window.corner[0], point[1] - window.corner[1]
        found: list[tuple[str, str, Point]] = []
        for kind, name, cells in self._obstacles(window, kinds):
            self._budget.spend(window.area)
            for column, row in outwards(~cells * np.uint8(LETHAL), local, reach, self._budget):
                found.append(
                    (kind, name, centre((column + window.corner[0], row + window.corner[1])))
                )
                break
        if EDGE in kinds and self._costmap.edge_distance(point) <= reach:
            (x, y), (height, width) = point, self._costmap.cost.shape
            found += [(EDGE, "map", at) for at in ((0, y), (width, y), (x, 0), (x, height))]
        if not found:
            return None
        # A cell's side is half a cell nearer than its centre.
        kind, name, place = min(found, key=lambda f: math.dist(f[2], point) + (f[0] == EDGE) / 2)
        return Culprit(kind, Blocker(name, *self._layers.grid.to_world(place).tolist()))

    def _obstacles(
        self, window: Window, kinds: tuple[str, ...]
    ) -> Iterator[tuple[str, str, NDArray[np.bool_]]]:
        """The kind, the name and the cells of each layer of these kinds."""
        values, settings = self._layers.grid.data[window], self._layers.settings
        if WALL in kinds:
            yield WALL, "map", values >= settings.occupied_threshold
        if UNKNOWN in kinds and not settings.allow_unknown:
            yield UNKNOWN, "unknown", values < 0
        if ZONE in kinds:
            yield ZONE, Keepout.name, self._costmap.kept_out(window)
        if MARK in kinds:
            for marks in self._layers.of_kind(Marks):
                yield MARK, marks.name, self._costmap.marked(window, marks)

    def _without_overlays(self) -> Iterator[tuple[str, Layers]]:
        """Each kind of overlay that is present, and the layers once it is lifted too."""
        layers = self._layers.without_marks()
        if self._layers.of_kind(Marks):
            yield MARK, layers
        if any(isinstance(each, Keepout | Zones) for each in layers.overlays):
            yield ZONE, layers.without_kind(Keepout, Zones)

    def _components(self, stage: str, layers: Layers, blocked: int) -> Components:
        """Those of other layers. They hold no marks, so retries find them ready."""

        def label() -> Components:
            cost = self._costmap.cost
            if layers is not self._layers:
                cost = self._costmap.cost_with(layers, Window.whole(cost.shape), self._budget.spend)
            self._budget.spend(cost.size)
            return Components(cost, blocked)

        return self._connections.remembered(stage, layers, label)
