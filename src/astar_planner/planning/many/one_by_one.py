"""Many goals for a robot with headings, whose costs no flood of the grid can give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.planning.ends import PoseLike
from astar_planner.planning.grid.dijkstra import Floats, Progress
from astar_planner.planning.plan import Plan

PlanTrip = Callable[[PoseLike, PoseLike], Plan]


def matrix(
    plan: PlanTrip, starts: Sequence[PoseLike], goals: Sequence[PoseLike], report: Progress
) -> Floats:
    costs = np.full((len(starts), len(goals)), math.inf)
    for done, (row, column) in enumerate(np.ndindex(costs.shape), 1):
        if found := _whole(plan, starts[row], goals[column]):
            costs[row, column] = found.cost
        report(done / costs.size)
    return costs


def nearest(
    plan: PlanTrip, start: PoseLike, goals: Sequence[PoseLike], bounds: Floats
) -> Plan | None:
    """`bounds` are costs that the trips cannot undercut."""
    best = None
    for index in bounds.argsort(kind="stable").tolist():
        if bounds[index] >= (best.cost if best else math.inf):
            break
        if (found := _whole(plan, start, goals[index])) and (not best or found.cost < best.cost):
            best = replace(found, goal_index=index)
    return best


def _whole(plan: PlanTrip, start: PoseLike, goal: PoseLike) -> Plan | None:
    try:
        found = plan(start, goal)
    except PlanningError as error:
        if error.at_limit:
            raise
        return None
    return None if found.partial else found
