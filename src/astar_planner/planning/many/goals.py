"""Cost fields, cost matrices and the nearest goal, as `plan` would give them one by one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid, cells_at
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import PoseLike, checked_pose
from astar_planner.planning.grid.astar import UNIT
from astar_planner.planning.grid.dijkstra import NONE, Floats, GridDijkstra, Integers, Progress
from astar_planner.planning.grid.tables import Tables
from astar_planner.planning.lanes.choice import LaneChoice
from astar_planner.planning.many import one_by_one
from astar_planner.planning.many.places import EndCells, checked_places
from astar_planner.planning.plan import Plan

MAX_PAIRS = 1_000_000
MOST_TRIES = 4  # plans to likely goals, before one flood is the quicker way


@dataclass(frozen=True)
class ManyGoals:
    grid: Grid
    has_headings: bool
    places: EndCells
    dijkstra: GridDijkstra
    tables: Tables
    lanes: LaneChoice | None
    plan: Callable[[PoseLike, PoseLike, Budget], Plan]
    new_budget: Callable[[], Budget]

    def matrix(
        self, starts: Sequence[PoseLike], goals: Sequence[PoseLike], report: Progress
    ) -> Floats:
        points = checked_places("start", starts), checked_places("goal", goals)
        if len(starts) * len(goals) > MAX_PAIRS:
            message = f"{len(starts):,} x {len(goals):,} pairs pass the limit of {MAX_PAIRS:,}"
            raise PlanningError(Reason.INVALID_INPUT, message)
        self.new_budget().check()
        if self.has_headings:
            return one_by_one.matrix(self._plan_alone, starts, goals, report)
        return self._costs(*self.places.pairs(*points), self.new_budget, report)

    def field(self, goal: PoseLike) -> Floats:
        point = np.array([checked_pose("goal", goal)[:2]])
        ends, budget = np.array(list(self.places.of_goals(point)[0].values())), self.new_budget()
        if not len(ends):
            on_map = self.grid.holds(self.grid.to_cells(point)).all()
            reason = Reason.GOAL_BLOCKED if on_map else Reason.GOAL_OUTSIDE_MAP
            cause = "has no room for the robot within tolerance" if on_map else "is outside the map"
            raise PlanningError(reason, f"the goal ({point[0, 0]:.2f}, {point[0, 1]:.2f}) {cause}")
        field = self.dijkstra.field(ends, budget)
        if self.lanes:
            field = self.lanes.field(ends, field, self.new_budget)
        return field.reshape(self.grid.data.shape)

    def nearest(self, start: PoseLike, goals: Sequence[PoseLike]) -> Plan:
        origin, points = np.array([checked_pose("start", start)[:2]]), checked_places("goal", goals)
        if not len(points):
            raise PlanningError(Reason.INVALID_INPUT, "there must be at least one goal")
        first, last = (cells[0] for cells in self.places.pairs(origin, points))
        if self.has_headings:
            ends = cells_at(np.append(first, last), self.grid.width).reshape(2, -1, 2)
            apart = (
                np.hypot(*(ends[0] - ends[1]).T) * self.grid.resolution - 2 * self.places.tolerance
            )
            bounds = np.where((first == NONE) | bool(self.lanes), 0, apart)  # a lane may be quick
            best = one_by_one.nearest(self._plan_alone, start, goals, bounds)
        else:
            best = self._nearest_round(start, goals, first, last)
        closest = int(np.hypot(*(points - origin).T).argmin())
        try:
            return best or replace(self._plan_alone(start, goals[closest]), goal_index=closest)
        except PlanningError as error:
            message = f"no goal can be reached; for the closest, at index {closest}, {error}"
            raise PlanningError(error.reason, message, blocker=error.blocker) from None

    def _plan_alone(self, start: PoseLike, goal: PoseLike) -> Plan:
        return self.plan(start, goal, self.new_budget())

    def _nearest_round(
        self, start: PoseLike, goals: Sequence[PoseLike], first: Integers, last: Integers
    ) -> Plan | None:
        budget = self.new_budget()

        def plan_to(index: int) -> Plan:
            return replace(self.plan(start, goals[index], budget), goal_index=int(index))

        joined = np.flatnonzero(first != NONE)
        if self.lanes or len(set(first[joined])) != 1 or (first == last)[joined].any():
            costs = self._costs(first[None], last[None], lambda: budget, lambda _: None)[0]
            return plan_to(int(costs.argmin())) if costs.min() < math.inf else None
        source = first[joined[0]]
        best = self._try_likeliest(source, last[joined], lambda each: plan_to(joined[each]))
        return best or plan_to(joined[self.dijkstra.cheapest(source, last[joined], budget)[0]])

    def _try_likeliest(
        self, source: int, targets: Integers, plan_to: Callable[[int], Plan]
    ) -> Plan | None:
        """The best plan, if the tables' bounds prove it within a few tries."""
        if not self.tables.costs.size:
            return None
        gaps = self.tables.lower_bounds(source, targets)
        offsets = cells_at(targets, self.grid.width) - cells_at(np.array([source]), self.grid.width)
        bounds = np.maximum(gaps / UNIT, np.hypot(*offsets.T)) * self.grid.resolution
        best = None
        for _ in range(MOST_TRIES):
            plan = plan_to(int(bounds.argmin()))
            bounds[bounds.argmin()] = math.inf
            if plan.partial:
                return best or plan
            best = best if best and best.cost <= plan.cost else plan
            if best.cost <= bounds.min():
                return best
        return None

    def _costs(
        self, first: Integers, last: Integers, new_budget: Callable[[], Budget], report: Progress
    ) -> Floats:
        """The cost of each pair of cells."""
        costs = np.where(first == NONE, math.inf, 0.0)
        apart = first != last
        if apart.any():
            starts, rows = np.unique(first[apart], return_inverse=True)
            goals, columns = np.unique(last[apart], return_inverse=True)
            between = partial(self.dijkstra.between, new_budget=new_budget, report=report)
            if self.lanes:
                costs[apart] = self.lanes.matrix(starts, goals, between, new_budget)[rows, columns]
            else:
                costs[apart] = between(starts, goals)[rows, columns]
        report(1.0)
        return costs
