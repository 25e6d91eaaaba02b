"""The method for a robot with a footprint or a turning radius: a search over poses."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from astar_planner.base.geometry import path_length, wrapped
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.floor import Floor
from astar_planner.planning.method import Method, ranked
from astar_planner.planning.plan import Plan, cells_under
from astar_planner.planning.poses.arcs import FREE, GridPose
from astar_planner.planning.poses.guided_search import PosePath, PoseTrip
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.poses.shortcuts import poses_of
from astar_planner.planning.request import Pairs, Place, Request


class PoseMethod(Method):
    def __init__(self, floor: Floor) -> None:
        super().__init__(floor)
        self._robot, self._grid = RobotModel(floor.costmap), floor.grid

    def update(self, changed: list[Window]) -> None:
        for window in changed:
            self._robot.refresh(window)

    def plan(self, request: Request, budget: Budget) -> Plan:
        """A waypoint with no yaw is reached, if possible, so as to drive on without stopping."""
        start, goal, onward = request.start, request.goal, request.onward

        def trip(origin: Place, direction: int = 0) -> PoseTrip:
            pose = self._on_grid(origin)._replace(direction=direction)
            tolerance = request.tolerance / self._grid.resolution
            return PoseTrip(self._robot, self.floor, pose, tolerance, budget)

        def to(end: Place) -> Plan:
            last = self._on_grid(end)._replace(direction=int(onward is not None))
            path = trip(start, int(request.under_way)).to(last, request.beyond_map)
            return self._as_plan(path, start, end, budget)

        if onward is not None and len(goal) == 2:
            try:
                yaw = self._passing_yaw(trip(goal), start, onward)
                if yaw is not None and not (plan := to((*goal, yaw))).goal_offset:
                    return plan
            except PlanningError as error:
                if error.reason not in (Reason.NO_PATH, Reason.GOAL_BLOCKED):
                    raise
        return to(goal)

    def candidates(self, pairs: Pairs) -> Iterator[tuple[float, int]]:
        apart = [math.dist(pairs.starts[0][:2], goal[:2]) for goal in pairs.goals]
        return ranked(np.subtract(apart, pairs.tolerance))

    def _passing_yaw(self, from_waypoint: PoseTrip, start: Place, onward: Place) -> float | None:
        """Midway between the directions in which the grid's routes arrive and leave."""
        reach = int(3 * self._robot.steering.size)
        directions = []
        for other in (start, onward):
            route = from_waypoint.route_to(self._on_grid(other[:2]))
            if route is None or len(route) < 2:
                return None
            directions.append(cmath.phase(route[:reach][-1] - route[0]))
        turn = math.remainder(directions[1] - directions[0] - math.pi, math.tau)
        return directions[1] - turn / 2 + self._grid.origin[2]

    def _on_grid(self, pose: Place) -> GridPose:
        yaw = math.remainder(pose[2] - self._grid.origin[2], math.tau) if len(pose) > 2 else FREE
        return GridPose(complex(*self._grid.point_in_cells(pose[0], pose[1])), yaw)

    def _as_plan(self, path: PosePath, start: Place, goal: Place, budget: Budget) -> Plan:
        grid = self._grid
        places, yaws = poses_of(*path.chain)
        opening, opening_yaws = poses_of(*path.way_out)
        places, yaws = np.append(opening[:-1], places), np.append(opening_yaws[:-1], yaws)
        points = places.view(np.float64).reshape(-1, 2)
        poses = np.empty((len(places), 3))
        poses[:, :2] = grid.to_world(points)
        poses[:, 2] = wrapped(yaws + grid.origin[2])

        # The ends are as given, not as rounded on the way, and so are the turns on the spot there.
        offset = math.dist(poses[-1, :2], goal[:2]) if path.moved else 0.0
        if not path.partial_reason:
            poses[-1, 2 : len(goal)] = goal[2:]
            if not path.moved:
                poses[len(poses) - _standing(places[::-1]) :, :2] = goal[:2]
        poses[: _standing(places), :2] = start[:2]
        poses[0, 2 : len(start)] = start[2:]

        return Plan(
            poses=poses,
            cells=cells_under(grid, poses),
            cost=self.price(poses),
            length=path_length(places) * grid.resolution,
            expansions=budget.expansions,
            goal_offset=offset,
            partial_reason=path.partial_reason,
            way_out=len(opening) - 1,
        )


def _standing(places: np.ndarray) -> int:
    """How many poses at the beginning are at one place."""
    return int((places != places[0]).argmax()) or len(places)
