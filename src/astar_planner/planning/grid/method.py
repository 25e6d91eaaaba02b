"""The method for a round robot: join the ends to the grid, search it, and shape the route."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Cells
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import EndpointFinder, Endpoints
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.astar import UNIT
from astar_planner.planning.grid.dijkstra import NONE, Floats
from astar_planner.planning.grid.end_cells import EndCells
from astar_planner.planning.joins import End, centre
from astar_planner.planning.method import Method, ranked
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.request import Pairs, Request
from astar_planner.planning.shaping.path import Shaping, given, shaped
from astar_planner.planning.shaping.waypoints import curved_through

MOST_TRIES = 4  # plans to likely goals, before one flood is the quicker way


class GridMethod(Method):
    by_cells = True

    def __init__(self, floor: Floor) -> None:
        super().__init__(floor)
        grid = floor.grid
        self._shaping = Shaping(
            floor.terrain,
            floor.search.step_costs,
            floor.costmap.radius,
            grid.resolution,
            floor.settings.smooth,
            grid.corner,
            grid.x_axis * grid.resolution,
        )

    def plan(self, request: Request, budget: Budget) -> Plan:
        ends = EndpointFinder(self.floor, request.tolerance, budget).find(request)
        (way_out, start, goal, offset, partial_reason), cells = self._route(ends, budget)
        first, last = (
            given(request.start),
            given(() if partial_reason else request.goal, offset > 0),
        )
        poses, length, cost = shaped(
            self._shaping, way_out, start.point, cells, goal.point, first, last
        )
        return Plan(
            poses=poses,
            cells=cells,
            cost=cost,
            length=length,
            expansions=budget.expansions,
            goal_offset=offset,
            partial_reason=partial_reason,
            way_out=max(len(way_out) - 1, 0),
        )

    def _route(self, ends: Endpoints, budget: Budget) -> tuple[Endpoints, Cells]:
        """The route, and its ends as far as it got."""
        search = self.floor.search
        try:
            return ends, search.find(ends.start.cell, ends.goal.cell, self.floor.tables, budget)
        except PlanningError as error:
            error.raise_if_cancelled()
            if not self.floor.settings.allow_partial:
                raise
            nearest = search.nearest()
            ends = ends._replace(goal=End(centre(nearest), nearest), partial_reason=error.reason)
            return ends, search.route_to(nearest)

    def join(self, legs: list[Plan], last: Request) -> Plan:
        floor, with_yaw = self.floor, len(last.goal) == 3 and not legs[-1].partial
        if not floor.settings.smooth:
            return joined(legs)
        return curved_through(floor.grid, self._shaping, legs, with_yaw)

    def known_costs(self, pairs: Pairs) -> Floats:
        between = self.floor.dijkstra.between
        return EndCells(self.floor, pairs).costs(
            lambda _, starts, goals: between(starts, goals, pairs)
        )

    def candidates(self, pairs: Pairs) -> Iterator[tuple[float, int]]:
        """The likeliest goals by the tables' bounds, and then the one that a flood meets first."""
        floor = self.floor
        first, last = (cells[0] for cells in EndCells(floor, pairs).of_pairs())
        joins = np.flatnonzero(first != NONE)
        if len(set(first[joins])) != 1 or (first == last)[joins].any():
            yield from super().candidates(pairs)
            return
        source, targets = first[joins[0]], last[joins]
        if floor.tables.costs.size:
            bounds = np.full(len(first), math.inf)
            bounds[joins] = np.maximum(
                floor.tables.lower_bounds(source, targets) * (floor.grid.resolution / UNIT),
                np.abs(floor.grid.centres(targets) - floor.grid.centres(source)),
            )
            yield from islice(ranked(bounds), MOST_TRIES)
            if len(joins) <= MOST_TRIES:
                return
        index, cost = floor.dijkstra.cheapest(source, targets, pairs.new_budget())
        yield cost, int(joins[index])
