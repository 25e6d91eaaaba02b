"""One trip with headings: its ends, the grid's route between them, and the search along it."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, as_complex
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Cell, Cells
from astar_planner.maps.inflation import INSCRIBED, MAX_COST
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget, until_a_limit
from astar_planner.planning.diagnosis import Diagnosis
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.astar import UNIT
from astar_planner.planning.grid.moves import find_moves
from astar_planner.planning.joins import nearest_reachable
from astar_planner.planning.poses.arcs import FREE, GridPose, Steering
from astar_planner.planning.poses.ends import EndPoseFinder
from astar_planner.planning.poses.failures import FailureExplainer
from astar_planner.planning.poses.near_miss import NEAR_ENOUGH, near_miss
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.poses.search import NO_ARCS, NO_FIELD, PoseSearch, Roots, Solution
from astar_planner.planning.poses.shortcuts import ArcChain, poses_of, smoothed
from astar_planner.planning.poses.tree import Guide
from astar_planner.planning.shaping.straightening import measure

SAME = 1e-6  # cells, or radians
# Two cells to spare, less the way from any point to its cell's centre.
ROOMY = 2 - math.sqrt(0.5)
CHUNK = 1 << 15  # cells converted at a time, which keeps the temporary arrays small


class PosePath(NamedTuple):
    way_out: ArcChain  # of no arcs unless the robot is parked
    chain: ArcChain
    moved: bool = False  # it ends at a stand-in for the goal
    partial_reason: Reason | None = None


@dataclass
class PoseTrip:
    """`tolerance` is in cells."""

    robot: RobotModel
    floor: Floor
    start: GridPose
    tolerance: float
    budget: Budget

    def __post_init__(self) -> None:
        costmap, connections = self.floor.costmap, self.floor.connections
        self._ends = EndPoseFinder(self.robot, costmap, connections.for_robot, self.budget)
        self._diagnosis = Diagnosis(costmap, connections, self.budget)
        self._failures = FailureExplainer(costmap, self.robot.scene, self._diagnosis)
        self._settings = costmap.layers.settings
        self._ways_out: list[ArcChain] = []

    def to(self, goal: GridPose, allow_beyond_map: bool = False) -> PosePath:
        self._diagnosis.check_on_map(self.start.point, goal.point, allow_beyond_map)
        goals = self._ends.at(goal) if self._on_map(goal) else None
        if goals and (standing := self._already_at(goal, goals)):
            return PosePath(standing, standing)

        starts = self._leave()
        firsts = self._ends.cells(starts, goal.place)
        if not firsts:
            raise self._failures.start_blocked(self.start)
        if goals:
            return self._between(starts, firsts, goals, goal)
        if self._on_map(goal):
            return self._to_stand_in(starts, firsts, goal, self.tolerance)
        edge = nearest_reachable(self.floor.connections.for_robot, next(iter(firsts)), goal.point)
        reach = 4 * self.robot.steering.size
        path = self._to_stand_in(starts, firsts, GridPose(complex(*edge.point), FREE), reach)
        return path._replace(partial_reason=Reason.GOAL_OUTSIDE_MAP)

    def route_to(self, goal: GridPose) -> ComplexPoints | None:
        """The grid's route alone, if both ends are clear and it joins them."""
        ends = [self._ends.at(each) if self._on_map(each) else None for each in (self.start, goal)]
        if ends[0] and ends[1]:
            firsts = self._ends.cells(ends[0], goal.place)
            for label, last in self._ends.cells(ends[1], self.start.place).items():
                if label in firsts:
                    return self._guide(firsts[label], last).route
        return None

    def _on_map(self, pose: GridPose) -> bool:
        return bool(self.floor.grid.contains(*pose.point))

    def _already_at(self, goal: GridPose, goals: Roots) -> ArcChain | None:
        if abs(goal.place - self.start.place) > SAME:
            return None
        if self.start.yaw == FREE:
            return ArcChain(goal.place, float(goals.yaws[0]), NO_ARCS)
        faces = goal.yaw == FREE or abs(math.remainder(goal.yaw - self.start.yaw, math.tau)) < SAME
        return ArcChain(*self.start[:2], NO_ARCS) if faces and self._ends.at(self.start) else None

    def _leave(self) -> Roots:
        if starts := self._ends.at(self.start):
            return starts
        if not (found := self._ends.ways_out(self.start)):
            raise self._failures.start_blocked(self.start)
        starts, self._ways_out = found
        return starts

    def _to_stand_in(
        self, starts: Roots, firsts: dict[int, Cell], goal: GridPose, tolerance: float
    ) -> PosePath:
        for goals in self._ends.near(goal, tolerance, list(firsts)):
            try:
                path = self._between(starts, firsts, goals, goal)
                return path._replace(moved=not path.partial_reason)
            except PlanningError as error:
                if error.reason is not Reason.NO_PATH:
                    raise
        # A goal beyond a shut door is better explained by the door.
        if (beyond := self._ends.floor_near(goal, tolerance)) and beyond[0] not in firsts:
            first = next(iter(firsts.values()))
            raise self._diagnosis.out_of_reach(goal.point, first, beyond[1])
        raise self._failures.goal_blocked(goal, tolerance)

    def _between(
        self, starts: Roots, firsts: dict[int, Cell], goals: Roots, asked: GridPose
    ) -> PosePath:
        """`goals` are at the goal that was `asked` for, or at a stand-in."""
        goal = GridPose(complex(goals.places[0]), FREE if goals.any_yaw else float(goals.yaws[0]))
        explain = goal.place == asked.place
        if beside := self._stop_beside(goal, asked):
            return PosePath(beside._replace(arcs=NO_ARCS), beside, moved=True)
        lasts = self._ends.cells(goals, self.start.place)
        label = next((label for label in lasts if label in firsts), None)
        if not lasts or (label is None and not explain):
            raise self._failures.no_manoeuvre(self.start, goal, goal, [])
        if label is None:
            cells = next(iter(firsts.values())), next(iter(lasts.values()))
            raise self._diagnosis.no_route(self.start.point, goal.point, *cells)

        search = self._search(self.robot.steering, starts, goals, self.budget)
        guide = None
        try:
            guide = self._guide(firsts[label], lasts[label])
            found = search.find(guide, self._flood)
        except PlanningError as error:
            if error.reason is Reason.CANCELLED or not self._settings.allow_partial:
                raise
            found = search.nearest() if guide else self._along_partial_route(starts)
            return self._path(found, starts, goals._replace(any_yaw=True), error.reason)
        if found is None:
            cures = self._cures(starts, goals, guide) if explain and search.exhausted() else ()
            raise self._failures.no_manoeuvre(self.start, goal, search.dead_end(), list(cures))
        return self._path(found, starts, goals)

    def _stop_beside(self, end: GridPose, asked: GridPose) -> ArcChain | None:
        if self._ways_out or not (chain := near_miss(self.robot, self.start, end)):
            return None
        stop = poses_of(*chain)[0][-1]
        near = abs(stop - end.place) * self.floor.grid.resolution <= NEAR_ENOUGH
        return chain if near and abs(stop - asked.place) <= self.tolerance else None

    def _along_partial_route(self, starts: Roots) -> Solution:
        """A limit stopped the grid's search. Follow its route, on a small allowance of its own."""
        grid_search = self.floor.search
        guide = self._along(grid_search.route_to(grid_search.nearest()))
        route = guide.route
        allowance = replace(self._settings, max_iterations=len(route) + 500, max_planning_time=0)
        last = (self._ends.at(GridPose(place, FREE)) for place in route[::-4].tolist())
        goals = next(filter(None, last), starts)
        search = self._search(self.robot.steering, starts, goals, Budget(allowance))
        with contextlib.suppress(PlanningError):
            if found := search.find(guide, self._flood):
                return found
        return search.nearest()

    def _path(
        self, found: Solution, starts: Roots, goals: Roots, limit: Reason | None = None
    ) -> PosePath:
        chain = found.chain
        if len(chain.arcs) and self._settings.smooth:
            ends = (
                GridPose(0j, FREE if end.any_yaw else 0.0, end.direction) for end in (starts, goals)
            )
            chain = smoothed(self.robot.scene, self.robot.steering, chain, *ends)
        way_out = self._ways_out[found.root] if self._ways_out else chain._replace(arcs=NO_ARCS)
        return PosePath(way_out, chain, partial_reason=limit)

    def _cures(self, starts: Roots, goals: Roots, guide: Guide) -> Iterator[str]:
        """The settings that stand in the way, as far as there is time to find out."""
        radius, reverses = self.robot.steering[:2]
        freer = {"minimum_turning_radius": (0.0, reverses), "allow_reverse": (radius, True)}
        for name, changed in freer.items():
            if changed == (radius, reverses):
                continue
            steering = self.robot.steering_for(*changed)
            search = self._search(steering, starts, goals, self.budget)
            with until_a_limit():
                if search.exists(guide, self._flood):
                    yield name

    def _search(
        self, steering: Steering, starts: Roots, goals: Roots, budget: Budget
    ) -> PoseSearch:
        robot = self.robot
        lattices = robot.lattices if steering == robot.steering else robot.lattices_for(steering)
        return PoseSearch(robot.scene, steering, lattices, (starts, goals), budget)

    def _guide(self, first: Cell, last: Cell) -> Guide:
        return self._along(self.floor.search.find(first, last, self.floor.tables, self.budget))

    def _along(self, cells: Cells) -> Guide:
        route = as_complex(cells + 0.5)
        backwards = np.append(measure(self.floor.terrain, route)[0], 0)[::-1]
        return Guide(route, backwards.cumsum()[::-1].copy(), NO_FIELD)

    def _flood(self, guide: Guide) -> NDArray[np.float32]:
        """Each cell's cost to the guide's end, by passages with room to spare; else negative."""
        search, scene = self.floor.search, self.robot.scene
        steps = min(math.floor((scene.core_radius + ROOMY) / scene.nearness_unit), MAX_COST)
        roomy = np.where(scene.nearness > MAX_COST - steps, np.uint8(INSCRIBED), scene.cost)
        for end in guide.route[[0, -1]]:
            window = Window.around((end.real, end.imag), 2 * scene.around_core, roomy.shape)
            roomy[window] = scene.cost[window]
        moves = np.empty_like(roomy)
        find_moves(roomy, scene.multiplier, moves, Window.whole(roomy.shape))
        search.flood(np.array([[int(end.real), int(end.imag)]]), self.budget.time_only(), moves)
        del roomy, moves
        field = np.empty(search.cost.shape, np.float32)
        for first in range(0, field.size, CHUNK):
            chunk = slice(first, first + CHUNK)
            np.multiply(search.costs_so_far(chunk), 1 / UNIT, out=field.ravel()[chunk])
        return field
