"""The cells at which `plan` would begin and end for many pairs, without asking for each pair."""

from collections.abc import Callable, Sequence

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, cells_at
from astar_planner.maps.inflation import INSCRIBED
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.diagnosis import Cause, Diagnosis
from astar_planner.planning.ends import EndpointFinder, PoseLike, checked_pose
from astar_planner.planning.grid.components import Connections
from astar_planner.planning.grid.dijkstra import NONE, Integers
from astar_planner.planning.grid.moves import OPEN, Bytes
from astar_planner.planning.joins import JOIN_REACH, joins

MAX_PLACES = 10_000

CellByComponent = dict[int, int]  # a place's flat cell index in each component that it can join


def checked_places(name: str, places: Sequence[PoseLike]) -> Points:
    """`(N, 2)` metres."""
    if isinstance(places, str) or not hasattr(places, "__len__"):
        raise PlanningError(Reason.INVALID_INPUT, f"the {name}s must be a list, not {places!r}")
    if len(places) > MAX_PLACES:
        message = f"{len(places):,} {name}s pass the limit of {MAX_PLACES:,}"
        raise PlanningError(Reason.INVALID_INPUT, message)
    poses = [checked_pose(f"{name} at index {i}", pose)[:2] for i, pose in enumerate(places)]
    return np.array(poses).reshape(-1, 2)


class _NoDiagnosis(Diagnosis):
    """Does not look for what is to blame, which can take as long as a plan."""

    def failure(self, reason: Reason, subject: str, why: Callable[[], Cause]) -> PlanningError:
        return PlanningError(reason, subject)


class EndCells:
    """`tolerance` is in metres. Each place that needs a closer look gets a budget of its own."""

    def __init__(
        self,
        costmap: Costmap,
        connections: Connections,
        moves: Bytes,
        tolerance: float,
        new_budget: Callable[[], Budget],
    ) -> None:
        self._costmap, self._connections, self._moves = costmap, connections, moves
        self._grid, self._components = costmap.layers.grid, connections.for_robot
        self.tolerance, self._new_budget = tolerance, new_budget

    def pairs(self, starts: Points, goals: Points) -> tuple[Integers, Integers]:
        """For each `[start, goal]`, the first cell and the last; NONE where there is no route."""
        lasts = self.of_goals(goals)
        wanted = {label: cell for ends in lasts for label, cell in ends.items()}
        firsts = [
            ends if ends else self._moved(start, wanted, is_start=True)
            for start, ends in zip(starts, self._joined(starts), strict=True)
        ]
        first, last = np.full((2, len(starts), len(goals)), NONE)
        choices = np.zeros(first.shape, np.int64)
        for label in wanted.keys() & set().union(*firsts):
            rows = [row for row, ends in enumerate(firsts) if label in ends]
            columns = [column for column, ends in enumerate(lasts) if label in ends]
            block = np.ix_(rows, columns)
            first[block] = np.array([firsts[row][label] for row in rows])[:, None]
            last[block] = [lasts[column][label] for column in columns]
            choices[block] += 1
        in_place = (starts[:, None] == goals).all(axis=2)
        for row, column in np.argwhere((choices > 1) | (in_place & (choices == 0))):
            first[row, column], last[row, column] = self._trip(starts[row], goals[column])
        return first, last

    def of_goals(self, goals: Points) -> list[CellByComponent]:
        return [
            ends if ends else self._moved(goal, self._floor_near(goal), is_start=False)
            for goal, ends in zip(goals, self._joined(goals), strict=True)
        ]

    def _joined(self, places: Points) -> list[CellByComponent]:
        """The ends of each place that holds the robot as it is."""
        points = self._grid.to_cells(places)
        on_map = self._grid.holds(points)
        cells = np.where(on_map[:, None], points, 0).astype(np.int64) @ (1, self._grid.width)
        plain = on_map & (self._moves.ravel()[cells] >= OPEN)
        labels = self._components.labels_at(cells)
        found = [{label: cell} for label, cell in zip(labels.tolist(), cells.tolist(), strict=True)]
        tolerance = self.tolerance / self._grid.resolution
        for index in np.flatnonzero(~plain):
            point = tuple(points[index].tolist())
            ends = (
                joins(self._costmap, point, tolerance, self._new_budget()) if on_map[index] else []
            )
            found[index] = {self._components.label(e.cell): self._flat(e.cell) for e in ends[::-1]}
        return found

    def _floor_near(self, goal: Points) -> CellByComponent:
        """A cell of each component that a blocked goal might move to."""
        point, cost = self._grid.to_cells(goal[None]), self._costmap.cost
        if not self._grid.holds(point).all():
            return {}
        reach = self.tolerance / self._grid.resolution + JOIN_REACH
        window = Window.around(tuple(point[0]), reach, cost.shape)
        cells = (np.argwhere(cost[window] < INSCRIBED)[:, ::-1] + window.corner) @ (
            1,
            cost.shape[1],
        )
        return dict(zip(self._components.labels_at(cells).tolist(), cells.tolist(), strict=True))

    def _moved(self, place: Points, floors: CellByComponent, is_start: bool) -> CellByComponent:
        """Where a blocked place ends up on a trip to or from each of these components."""
        ends = {}
        for label, cell in floors.items():
            other = self._grid.to_world(cells_at(np.array([cell]), self._grid.width)[0] + 0.5)
            end = self._trip(place, other)[0] if is_start else self._trip(other, place)[1]
            if end != NONE:
                ends[label] = end
        return ends

    def _trip(self, start: Points, goal: Points) -> tuple[int, int]:
        budget = self._new_budget()
        quiet = _NoDiagnosis(self._costmap, self._connections, budget)
        finder = EndpointFinder(self._costmap, self._connections, self.tolerance, budget, quiet)
        try:
            trip = finder.find(start.tolist(), goal.tolist(), allow_beyond_map=False)
        except PlanningError as error:
            if error.at_limit:
                raise
            return NONE, NONE
        return self._flat(trip.start.cell), self._flat(trip.goal.cell)

    def _flat(self, cell: Cell) -> int:
        return cell[1] * self._grid.width + cell[0]
