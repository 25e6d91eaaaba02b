"""Where a trip begins and ends on the grid, or why it cannot be made."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.errors import Reason
from astar_planner.maps.grid import Cell, Cells, Point
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.diagnosis import MAPPED, MARK, WALL, ZONE, Cause, Diagnosis
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.moves import OPEN
from astar_planner.planning.joins import End, joins, moved_goal, nearest_reachable
from astar_planner.planning.nearby import Sight, rings
from astar_planner.planning.request import Request
from astar_planner.planning.way_out import in_keepout, is_occupied, way_out

NO_WAY_OUT: ComplexPoints = np.empty(0, np.complex128)


class Endpoints(NamedTuple):
    way_out: ComplexPoints  # from a parked start to `start.point`; else empty
    start: End
    goal: End
    goal_offset: float  # m
    partial_reason: Reason | None = None  # why it ends short of the goal


class EndpointFinder:
    """Joins a start and a goal to one component of the floor. `tolerance` is in metres."""

    def __init__(
        self, floor: Floor, tolerance: float, budget: Budget, explain: bool = True
    ) -> None:
        self._costmap, self._moves, self._budget = floor.costmap, floor.search.moves, budget
        self._diagnosis = Diagnosis(floor.costmap, floor.connections, budget, explain)
        self._components = floor.connections.for_robot
        self._grid, self._settings = floor.grid, floor.settings
        self._tolerance = tolerance / self._grid.resolution

    def find(self, request: Request) -> Endpoints:
        start = self._grid.point_in_cells(request.start[0], request.start[1])
        goal = self._grid.point_in_cells(request.goal[0], request.goal[1])
        self._diagnosis.check_on_map(start, goal, request.beyond_map)
        beyond_map = not self._grid.contains(*goal)

        if start == goal and self._costmap.is_clear(start, goal):
            here = End(start, (int(start[0]), int(start[1])))
            return Endpoints(NO_WAY_OUT, here, here, 0.0)

        opening, starts = self._leave(start)
        if beyond_map:
            first = starts[0]
            last = nearest_reachable(self._components, self._label(first), goal)
        else:
            opening, first, last = self._connect(start, opening, starts, goal)
        offset = math.dist(goal, last.point) * self._grid.resolution
        return Endpoints(
            opening, first, last, offset, Reason.GOAL_OUTSIDE_MAP if beyond_map else None
        )

    def joins(self, point: Point) -> list[End]:
        """The ways for a point on the map to join the grid as it is, nearest first."""
        cell = int(point[0]), int(point[1])
        if self._moves.item(cell[1], cell[0]) >= OPEN:  # passable all round, as most places are
            return [End(point, cell)]
        return joins(self._costmap, point, self._tolerance, self._budget)

    def _leave(self, start: Point) -> tuple[ComplexPoints, list[End]]:
        costmap = self._costmap
        if starts := self.joins(start):
            return NO_WAY_OUT, starts
        parked = not is_occupied(costmap, start) and not costmap.is_clear(start, start)
        if parked and (found := way_out(costmap, start, self._tolerance, self._budget)):
            return found[0], [found[1]]
        subject = f"the start {self._diagnosis.named(start)}"
        raise self._diagnosis.failure(
            Reason.START_BLOCKED, subject, partial(self._why_stuck, start)
        )

    def _connect(
        self, start: Point, opening: ComplexPoints, starts: list[End], goal: Point
    ) -> tuple[ComplexPoints, End, End]:
        goals = self.joins(goal)
        if ends := self._ends(starts, goals, goal):
            return opening, *ends

        # The nearest floor may not be the goal's.
        at_goal = np.array([each.cell for each in goals]) if goals else self.floor_beside(goal)
        if len(opening) and len(at_goal):
            wanted = partial(self._components.members, self._components.labels_of(at_goal))
            found = way_out(self._costmap, start, self._tolerance, self._budget, wanted)
            if found and (ends := self._ends([found[1]], goals, goal)):
                return found[0], *ends

        if goals:
            raise self._diagnosis.no_route(start, goal, starts[0].cell, goals[0].cell)
        if len(at_goal):
            raise self._diagnosis.out_of_reach(goal, starts[0].cell, tuple(at_goal[0].tolist()))
        subject = f"the goal {self._diagnosis.named(goal)}"
        raise self._diagnosis.failure(Reason.GOAL_BLOCKED, subject, partial(self._no_room, goal))

    def _ends(self, starts: list[End], goals: list[End], goal: Point) -> tuple[End, End] | None:
        """A start and a goal in one component. With no `goals` to join, the goal is moved."""
        by_label: dict[int, End] = {}
        for each in starts:
            by_label.setdefault(self._label(each), each)
        for last in goals:
            if first := by_label.get(self._label(last)):
                return first, last
        for label, first in () if goals else by_label.items():
            reachable = partial(self._components.members, label)
            if moved := moved_goal(self._costmap, reachable, goal, self._tolerance, self._budget):
                return first, moved
        return None

    def floor_beside(self, goal: Point, spare: float = 0.0) -> Cells:
        """A cell of each component that a blocked goal could move to."""
        sight = Sight(self._costmap, goal, self._tolerance, self._budget)
        found: dict[int, Cell] = {}
        reach = self._tolerance + spare
        for cells in rings(self._costmap.cost, goal, reach, self._budget, sight.visible):
            labels, firsts = np.unique(self._components.labels_of(cells), return_index=True)
            found = dict(zip(labels.tolist(), cells[firsts].tolist(), strict=True)) | found
        return np.array(list(found.values()), np.int64).reshape(-1, 2)

    def _label(self, end: End) -> int:
        return self._components.label(end.cell)

    def _why_stuck(self, start: Point) -> Cause:
        costmap, diagnosis = self._costmap, self._diagnosis
        if is_occupied(costmap, start):
            culprit = diagnosis.nearest(start, WALL, MARK)
            return f"is inside {culprit}: check the robot's localisation", culprit
        if in_keepout(costmap, start):
            culprit = diagnosis.nearest(start, ZONE)
            return f"is in {culprit}, and other zones or walls close every way out", culprit
        reach = costmap.radius + self._tolerance
        words, culprit = self._too_near(start, reach)
        metres = reach * self._grid.resolution
        advice = "move the robot, or raise tolerance"
        return f"{words}, and has no way out within {metres:.3g} m: {advice}", culprit

    def _no_room(self, goal: Point) -> Cause:
        words, culprit = self._too_near(goal, self._tolerance)
        return (
            f"{words}, and the robot can reach no place within the tolerance of "
            f"{self._tolerance * self._grid.resolution:g} m: move the goal, or raise tolerance"
        ), culprit

    def _too_near(self, point: Point, reach: float) -> Cause:
        costmap, culprit = self._costmap, self._diagnosis.around(point, reach + 1)
        if culprit is None or culprit.kind not in MAPPED:
            return f"is hemmed in by {culprit or 'obstacles'}", culprit
        if costmap.is_clear(point, point):
            return f"is in a gap by {culprit} that holds the robot but no cell's centre", culprit
        if costmap.mapped(Window.at(point)).all():
            return f"is on {culprit}", culprit
        return f"is too near {culprit} for {self._settings.body_name}", culprit
