"""The method for a site with lanes. It leaves the floor beside them to the robot's own method."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.diagnosis import MAPPED, MARK, ZONE, Cause, Diagnosis
from astar_planner.planning.ends import EndpointFinder
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.grid.end_cells import EndCells
from astar_planner.planning.lanes.choice import LaneChoice
from astar_planner.planning.lanes.many_goals import lane_field, lane_matrix
from astar_planner.planning.lanes.network import LaneNetwork, LaneSamples
from astar_planner.planning.lanes.overlay import Lanes, named
from astar_planner.planning.lanes.path_builder import NoWayPastError, path_along
from astar_planner.planning.lanes.rule import course_of
from astar_planner.planning.lanes.stretches import PLANNED_TRESPASS, TIE, Stretch, Stretches
from astar_planner.planning.method import Method
from astar_planner.planning.plan import Plan, cells_under, joined
from astar_planner.planning.request import Pairs, Request


class LaneMethod(Method):
    def __init__(self, lanes: Lanes, free: Method) -> None:
        super().__init__(free.floor)
        self._lanes, self._free, self.by_cells = lanes, free, free.by_cells
        self._samples = LaneSamples(lanes, self.floor.costmap)
        self._network: LaneNetwork | None = None
        course_of(self.floor.costmap, lanes, np.zeros((2, 2)))  # compile off every plan's clock

    @property
    def network(self) -> LaneNetwork:
        self._network = self._network or LaneNetwork(self._samples, self.floor)
        return self._network

    def update(self, changed: list[Window]) -> None:
        self._free.update(changed)
        self._network = None

    def plan(self, request: Request, budget: Budget) -> Plan:
        floor, grid = self.floor, self.floor.grid
        # An outline may stand where the largest circle within it, on its base, could not.
        reach = request.tolerance + (0 if self.by_cells else floor.settings.outer_radius)
        ends = EndpointFinder(floor, reach, budget).find(request)
        if ends.partial_reason:  # toward a goal off the map
            edge = tuple(grid.to_world(ends.goal.point).tolist())
            toward = self.plan(request._replace(goal=edge), budget)
            return replace(toward, partial_reason=ends.partial_reason, goal_offset=ends.goal_offset)

        start, goal = np.array([ends.start.cell, ends.goal.cell]) @ (1, grid.width)
        stretches = Stretches(floor, self.network)
        firsts, lasts = (
            stretches.firsts(start, request.start, budget),
            stretches.lasts(goal, budget),
        )
        apart, both = abs(grid.centres(start) - grid.centres(goal)), firsts[0].cost + lasts[0].cost
        if apart <= max(TIE * both, PLANNED_TRESPASS) or lasts[0].area != NONE:
            longest = stretches.longest_direct(firsts[:1], lasts[:1]).item()
            plan = self._free.plan(request, budget) if apart <= longest else None
            if plan and plan.cost <= longest and not self._trespass(plan):
                return plan
        plan = self._along_lanes(request, firsts, lasts, budget)
        return replace(plan, expansions=budget.expansions)

    def join(self, legs: list[Plan], last: Request) -> Plan:
        return self._checked(joined(legs))

    def price(self, poses: Points) -> float:
        floor, points = self.floor, self.floor.grid.pulled_in(poses)[0]
        course = course_of(floor.costmap, self._lanes, points)
        costs = floor.step_costs(course.places.view(np.float64).reshape(-1, 2))
        on = np.flatnonzero(course.follows)
        middles, lengths = (course.places[on] + course.places[on + 1]) / 2, np.diff(course.places)
        paces = self.network.paces(course.lanes[on], middles)
        costs[on] = paces * np.abs(lengths[on]) * floor.grid.resolution
        return float(costs.sum())

    def known_costs(self, pairs: Pairs) -> Floats:
        if not self.by_cells:
            return super().known_costs(pairs)
        floor = self.floor
        return EndCells(floor, pairs).costs(partial(lane_matrix, floor, self.network, pairs))

    def field(self, goals: Integers, pairs: Pairs) -> Floats:
        return lane_field(self.floor, self.network, pairs, goals, super().field(goals, pairs))

    def _along_lanes(
        self, request: Request, firsts: list[Stretch], lasts: list[Stretch], budget: Budget
    ) -> Plan:
        choice = LaneChoice(self.network)
        while found := choice.best_route(firsts, lasts):
            first, route, last = found
            try:
                plan = path_along(self._free, request, budget, found, confined=False)
            except NoWayPastError as error:
                if choice.shut[error.edge]:
                    break
                choice.shut[error.edge] = True
                continue
            if self._trespass(plan):
                with suppress(NoWayPastError):
                    plan = path_along(self._free, request, budget, found, confined=True)
                if first is not firsts[0] and self._trespass(plan):  # its own lane is left
                    firsts = [each for each in firsts if each is not first]
                    continue
                self._checked(plan)
            cost = first.cost + route.cost + last.cost if self.by_cells else self.price(plan.poses)
            cells, ids = (
                cells_under(self.floor.grid, plan.poses),
                self._lanes.ids[route.edges[route.edges < len(choice.shut)]],
            )
            return replace(plan, cost=float(cost), cells=cells, lanes=tuple(ids.tolist()))
        raise self._no_route(request, *choice.why_not(firsts[0], lasts[0]), budget)

    def _no_route(
        self, request: Request, why: str, place: complex | None, budget: Budget
    ) -> PlanningError:
        floor = self.floor
        diagnosis = Diagnosis(floor.costmap, floor.connections, budget)

        def cause() -> Cause:
            if place is None:
                return why, None
            x, y = floor.grid.to_cells([place.real, place.imag]).tolist()
            on_map = floor.grid.contains(x, y)
            culprit = diagnosis.nearest((x, y), *MAPPED, ZONE, MARK) if on_map else None
            return (f"{why}, because of {culprit}" if culprit else why), culprit

        trip = "({:.2f}, {:.2f}) to ({:.2f}, {:.2f})".format(*request.start[:2], *request.goal[:2])
        subject = f"no open route along the lanes leads from {trip}:"
        return diagnosis.failure(Reason.NO_PATH, subject, cause)

    def _checked(self, plan: Plan) -> Plan:
        if trespass := self._trespass(plan):
            raise PlanningError(Reason.NO_PATH, f"the way to or from the lanes {trespass}")
        return plan

    def _trespass(self, plan: Plan) -> str:
        """Where a path breaks the rule of the lanes, in words; empty if it does not."""
        if len(plan.poses) < 2:
            return ""
        floor, lanes = self.floor, self._lanes
        course = course_of(floor.costmap, lanes, floor.grid.pulled_in(plan.poses)[0])
        for step in np.flatnonzero(course.broken)[:1]:
            lane, (x, y, _) = course.lanes[[step]], plan.poses[course.segments[step]]
            if lanes.closed(floor.settings)[lane].all():
                return f"follows closed {named(lanes.ids[lane])}, near ({x:.2f}, {y:.2f})"
            return (
                f"goes against one-way {named(lanes.ids[lane])}, near ({x:.2f}, {y:.2f}): "
                "turn the start or the goal to face along it"
            )
        return ""
