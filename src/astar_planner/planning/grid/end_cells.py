"""The cells at which `plan` would begin and end for many pairs, without asking for each pair."""

import math
from collections.abc import Callable

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Cell
from astar_planner.planning.budget import until_a_limit
from astar_planner.planning.ends import EndpointFinder
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.joins import JOIN_REACH, centre
from astar_planner.planning.request import Pairs, Place, Request

CellByComponent = dict[int, Cell]  # a place's cell in each component that it can join
# From some starts' indices, their cells and some goals' cells, to `[start, goal]` costs.
Between = Callable[[Integers, Integers, Integers], Floats]


class EndCells:
    """Cells that it gives go by flat index."""

    def __init__(self, floor: Floor, pairs: Pairs) -> None:
        self._floor, self._grid, self._pairs = floor, floor.grid, pairs
        self._label = floor.connections.for_robot.label

    def costs(self, between: Between) -> Floats:
        """`[start, goal]`, given the costs between cells. It is NaN where a limit was met."""
        count = len(self._pairs.starts)
        with until_a_limit():
            first, last = self.of_pairs()
            costs, apart = np.where(first == NONE, math.inf, 0.0), first != last
            if apart.any():
                by_start = first * count + np.arange(count)[:, None]
                starts, rows = np.unique(by_start[apart], return_inverse=True)
                goals, columns = np.unique(last[apart], return_inverse=True)
                costs[apart] = between(starts % count, starts // count, goals)[rows, columns]
            return costs
        return np.full((count, len(self._pairs.goals)), math.nan)

    def of_pairs(self) -> tuple[Integers, Integers]:
        """For each `[start, goal]`, the first cell and the last; NONE where there is no route."""
        starts, goals = self._pairs.starts, self._pairs.goals
        lasts = [self.of_goal(column) for column in range(len(goals))]
        wanted = {label: cell for ends in lasts for label, cell in ends.items()}
        firsts = [self._joined(start) or self._way_out(start, wanted) for start in starts]
        first, last = np.full((2, len(starts), len(goals)), NONE)
        choices = np.zeros(first.shape, np.int64)
        for label in wanted.keys() & set().union(*firsts):
            rows = [row for row, ends in enumerate(firsts) if label in ends]
            columns = [column for column, ends in enumerate(lasts) if label in ends]
            block = np.ix_(rows, columns)
            first[block] = self.flat([firsts[row][label] for row in rows])[:, None]
            last[block] = self.flat([lasts[column][label] for column in columns])
            choices[block] += 1
        points = [np.array([complex(*each[:2]) for each in places]) for places in (starts, goals)]
        in_place = points[0][:, None] == points[1]
        for row, column in np.argwhere((choices > 1) | (in_place & (choices == 0))):
            if trip := self._trip(starts[row], goals[column]):
                first[row, column], last[row, column] = self.flat(trip[:2])
        return first, last

    def of_goal(self, column: int) -> CellByComponent:
        goal = self._pairs.goals[column]
        point = self._grid.point_in_cells(goal[0], goal[1])
        if (ends := self._joined(goal)) or not self._grid.contains(*point):
            return ends
        for cell in self._finder().floor_beside(point, JOIN_REACH).tolist():
            if trip := self._trip(self._centre(cell), goal):
                _, ends[self._label(cell)], self._pairs.moved[column] = trip
        return ends

    def of_only_goal(self) -> Integers:
        """Its cell in each component. Raises if it has none."""
        if ends := self.of_goal(0):
            return self.flat(list(ends.values()))
        x, y = self._pairs.goals[0][:2]
        on_map = self._grid.contains(*self._grid.point_in_cells(x, y))
        reason = Reason.GOAL_BLOCKED if on_map else Reason.GOAL_OUTSIDE_MAP
        cause = "has no room for the robot within tolerance" if on_map else "is outside the map"
        raise PlanningError(reason, f"the goal ({x:.2f}, {y:.2f}) {cause}")

    def flat(self, cells: list[Cell] | tuple[Cell, ...]) -> Integers:
        return np.array(cells, np.int64).reshape(-1, 2) @ (1, self._grid.width)

    def _joined(self, place: Place) -> CellByComponent:
        point = self._grid.point_in_cells(place[0], place[1])
        ends = self._finder().joins(point) if self._grid.contains(*point) else []
        return {self._label(end.cell): end.cell for end in reversed(ends)}

    def _way_out(self, start: Place, wanted: CellByComponent) -> CellByComponent:
        trips = {label: self._trip(start, self._centre(cell)) for label, cell in wanted.items()}
        return {label: trip[0] for label, trip in trips.items() if trip}

    def _trip(self, start: Place, goal: Place) -> tuple[Cell, Cell, float] | None:
        """Its first cell, its last, and how far its goal moves."""
        try:
            ends = self._finder().find(Request(start, goal, self._pairs.tolerance))
        except PlanningError as error:
            if error.at_limit:
                raise
            return None
        return ends.start.cell, ends.goal.cell, ends.goal_offset

    def _finder(self) -> EndpointFinder:
        pairs = self._pairs
        return EndpointFinder(self._floor, pairs.tolerance, pairs.new_budget(), explain=False)

    def _centre(self, cell: Cell) -> Place:
        return tuple(self._grid.to_world(centre(cell)).tolist())
