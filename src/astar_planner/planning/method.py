"""The interface behind which every kind of planner stands."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.dijkstra import Floats, Integers
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.request import Pairs, Place, Request


class Method(ABC):
    """A way to find paths on a floor. A new one needs only `plan`.

    Every cost is in metres of open floor at the robot's top speed. A method is made again
    whenever the settings, the lanes or the map's geometry change.
    """

    by_cells = False  # whether a trip costs just what the grid's route between its ends does

    def __init__(self, floor: Floor) -> None:
        self.floor = floor

    @abstractmethod
    def plan(self, request: Request, budget: Budget) -> Plan:
        """The cheapest path that is allowed, or a PlanningError."""

    def update(self, changed: list[Window]) -> None:  # noqa: B027
        """Follow a change of the floor's cost in these windows."""

    def join(self, legs: list[Plan], last: Request) -> Plan:
        """One plan from the legs of a trip through waypoints."""
        return joined(legs)

    def price(self, poses: Points) -> float:
        """What it costs to drive along any poses."""
        return float(self.floor.step_costs(self.floor.grid.pulled_in(poses)[0]).sum())

    def costs(self, pairs: Pairs) -> Floats:
        """`[start, goal]`: infinity for no route, and NaN where a limit was met."""
        return self.fill(self.known_costs(pairs), pairs, lambda plan, _: plan.cost)

    def fill(self, costs: Floats, pairs: Pairs, measure: Callable[[Plan, Place], float]) -> Floats:
        """Replace each NaN by a `measure` of that pair's plan and its start."""
        unknown = np.argwhere(np.isnan(costs)).tolist()
        for done, (row, column) in enumerate(unknown, 1):
            try:
                plan = self.plan(pairs.request(row, column), pairs.new_budget())
                costs[row, column] = math.nan if plan.partial else measure(plan, pairs.starts[row])
                if plan.goal_offset and not plan.partial:
                    pairs.moved[column] = plan.goal_offset
            except PlanningError as error:
                error.raise_if_cancelled()
                costs[row, column] = math.nan if error.at_limit else math.inf
            pairs.report(1 - (len(unknown) - done) / costs.size)
        pairs.report(1.0)
        return costs

    def known_costs(self, pairs: Pairs) -> Floats:
        """Those that can be had more quickly than by a plan for each pair; NaN for the others."""
        return np.full((len(pairs.starts), len(pairs.goals)), math.nan)

    def nearest(self, pairs: Pairs) -> Plan:
        """The cheapest plan from the one start to any goal."""
        best: Plan | None = None
        for bound, index in self.candidates(pairs):
            if bound >= (best.cost if best else math.inf):
                break
            try:
                plan = self.plan(pairs.request(0, index), pairs.new_budget())
            except PlanningError as error:
                if error.at_limit:
                    raise
                continue
            if plan.partial:
                return best or replace(plan, goal_index=index)
            if not best or plan.cost < best.cost:
                best = replace(plan, goal_index=index)
        if best:
            return best
        apart = [math.dist(pairs.starts[0][:2], goal[:2]) for goal in pairs.goals]
        closest = apart.index(min(apart))
        try:
            plan = self.plan(pairs.request(0, closest), pairs.new_budget())
        except PlanningError as error:
            raise error.about(
                f"no goal can be reached; for the closest, at index {closest},"
            ) from None
        return replace(plan, goal_index=closest)

    def candidates(self, pairs: Pairs) -> Iterator[tuple[float, int]]:
        """Goals' indices, each with a cost that neither it nor any that follows can undercut."""
        return ranked(np.nan_to_num(self.known_costs(pairs)[0], posinf=math.inf))

    def field(self, goals: Integers, pairs: Pairs) -> Floats:
        """Each cell's cost to a goal, which has one of these cells in each component."""
        return self.floor.dijkstra.field(goals, pairs.new_budget())


def ranked(bounds: Floats) -> Iterator[tuple[float, int]]:
    return ((bounds[index], index) for index in bounds.argsort(kind="stable").tolist())
