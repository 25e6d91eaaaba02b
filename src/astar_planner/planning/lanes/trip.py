"""A plan with lanes, in steps: the two stretches, the direct way if it is cheaper, the route."""

from dataclasses import replace

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import Endpoints, PoseLike
from astar_planner.planning.lanes.choice import Connector, LaneChoice, goes_directly
from astar_planner.planning.lanes.overlay import closed_stretches, named
from astar_planner.planning.lanes.path_builder import (
    FreePlanner,
    LanePathBuilder,
    NoWayPastError,
    TripEnd,
)
from astar_planner.planning.plan import Plan, without_repeats


def plan_on_lanes(
    choice: LaneChoice,
    free: FreePlanner,
    start: PoseLike,
    goal: PoseLike,
    trip: Endpoints,
    budget: Budget,
) -> Plan:
    """`trip` says where the start and the goal join the grid."""
    grid = free.layers.grid
    if trip.partial_reason:  # toward a goal off the map
        edge = grid.to_world(trip.goal.point).tolist()
        toward = plan_on_lanes(
            choice, free, start, edge, trip._replace(partial_reason=None), budget
        )
        return replace(toward, partial_reason=trip.partial_reason, goal_offset=trip.goal_offset)
    cells = np.array([trip.start.cell, trip.goal.cell]) @ (1, grid.width)
    first, last = choice.stretch(cells[0], True, budget), choice.stretch(cells[1], False, budget)
    stretches = first.cost + last.cost
    plan: Plan | None = None
    if goes_directly(choice.apart(cells[:1], cells[1:]).item(), stretches):
        plan = free.plan(start, goal)
    if plan is None or not goes_directly(plan.cost, stretches):
        plan = _along_lanes(
            choice, free, TripEnd(start, first.cost), TripEnd(goal, last.cost), first, last
        )
    if crossed := closed_stretches(free.layers, plan.poses):
        names = named(choice.network.samples.lanes.ids[list(crossed)])
        raise PlanningError(Reason.NO_PATH, f"the way to or from the lanes follows closed {names}")
    return replace(plan, expansions=budget.expansions)


def _along_lanes(
    choice: LaneChoice,
    free: FreePlanner,
    start: TripEnd,
    goal: TripEnd,
    first: Connector,
    last: Connector,
) -> Plan:
    while route := choice.route(first.cell, last.cell):
        route = route.without_stubs(1.5 * free.layers.grid.resolution)
        try:
            plan = LanePathBuilder(free, route, start, goal).plan()
        except NoWayPastError as error:
            if choice.shut[error.edge]:
                break
            choice.shut[error.edge] = True
            continue
        cost, cells = (
            first.cost + route.cost + last.cost,
            _cells_under(free.layers.grid, plan.poses),
        )
        ids = choice.network.samples.lanes.ids[route.edges]
        return replace(plan, cost=float(cost), cells=cells, lanes=tuple(ids.tolist()))
    trip = "({:.2f}, {:.2f}) to ({:.2f}, {:.2f})".format(*start.pose[:2], *goal.pose[:2])
    message = f"no open route along the lanes leads from {trip}: {_why(choice, first, last)}"
    raise PlanningError(Reason.NO_PATH, message)


def _why(choice: LaneChoice, first: Connector, last: Connector) -> str:
    """Name what shuts the route that would be best if nothing did."""
    network, ids = choice.network, choice.network.samples.lanes.ids
    route = LaneChoice(network.as_drawn(), choice.dijkstra).route(first.cell, last.cell)
    if route is None:
        return "the lanes do not connect in that direction"
    edges, deviation = np.unique(route.edges), network.settings.lane_deviation
    closed = edges[network.closed[edges]]
    blocked = edges[(network.obstructed | choice.shut)[edges]]
    causes = [f"closed: {named(ids[closed])}"] if len(closed) else []
    if len(blocked):
        place = network.obstacle_on(blocked[0])
        causes.append(
            f"the robot cannot pass within lane_deviation, {deviation:g} m, "
            f"on {named(ids[blocked])}, near ({place.real:.2f}, {place.imag:.2f})"
        )
    return "; ".join(causes)


def _cells_under(grid: Grid, poses: Points) -> np.ndarray:
    return without_repeats(grid.to_cells(poses[:, :2]).astype(np.int64))
