"""Plans with headings: poses in metres in, a `Plan` out."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import path_length, wrapped
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import PoseLike, checked_pose
from astar_planner.planning.plan import Plan, without_repeats
from astar_planner.planning.poses.arcs import FREE
from astar_planner.planning.poses.ends import GridPose
from astar_planner.planning.poses.guided_search import GridParts, PosePath, PoseTrip
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.poses.shortcuts import poses_of
from astar_planner.planning.shaping.straightening import Terrain, measure


class Leg(NamedTuple):
    """Where a trip stands in a trip through waypoints."""

    under_way: bool = False  # it starts at a waypoint
    onward: PoseLike | None = None  # the goal of the next leg


ALONE = Leg()


class HeadingPlanner:
    """One request of a robot with a footprint or a turning radius. `tolerance` is in metres."""

    def __init__(
        self, robot: RobotModel, parts: GridParts, tolerance: float, budget: Budget
    ) -> None:
        self._robot, self._parts, self._budget = robot, parts, budget
        self._grid: Grid = parts.costmap.layers.grid
        self._tolerance = tolerance / self._grid.resolution

    def plan(
        self, start: Sequence[float], goal: Sequence[float], leg: Leg, allow_beyond_map: bool
    ) -> Plan:
        """A waypoint with no yaw is reached, if possible, so as to drive on without stopping."""

        def to(end: Sequence[float]) -> Plan:
            last = self._on_grid(end)._replace(direction=int(leg.onward is not None))
            path = self._trip(start, int(leg.under_way)).to(last, allow_beyond_map)
            return self._as_plan(path, start, end)

        if leg.onward is not None and len(goal) == 2:
            try:
                yaw = self._passing_yaw(start, goal, checked_pose("goal", leg.onward))
                if yaw is not None and not (plan := to((*goal, yaw))).goal_offset:
                    return plan
            except PlanningError as error:
                if error.reason not in (Reason.NO_PATH, Reason.GOAL_BLOCKED, Reason.INVALID_INPUT):
                    raise
        return to(goal)

    def _passing_yaw(
        self, start: Sequence[float], waypoint: Sequence[float], onward: Sequence[float]
    ) -> float | None:
        """Midway between the directions in which the grid's routes arrive and leave."""
        reach = int(3 * self._robot.steering.size)
        directions = []
        for other in (start, onward):
            route = self._trip(waypoint).route_to(self._on_grid(other[:2]))
            if route is None or len(route) < 2:
                return None
            directions.append(cmath.phase(route[:reach][-1] - route[0]))
        turn = math.remainder(directions[1] - directions[0] - math.pi, math.tau)
        return directions[1] - turn / 2 + self._grid.origin[2]

    def _trip(self, start: Sequence[float], direction: int = 0) -> PoseTrip:
        pose = self._on_grid(start)._replace(direction=direction)
        return PoseTrip(self._robot, self._parts, pose, self._tolerance, self._budget)

    def _on_grid(self, pose: Sequence[float]) -> GridPose:
        yaw = math.remainder(pose[2] - self._grid.origin[2], math.tau) if len(pose) > 2 else FREE
        return GridPose(complex(*self._grid.to_cells(pose[:2])), yaw)

    def _as_plan(self, path: PosePath, start: Sequence[float], goal: Sequence[float]) -> Plan:
        grid, (costmap, _, search, _) = self._grid, self._parts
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

        np.clip(points, 0, (grid.width - 1e-9, grid.height - 1e-9), out=points)
        terrain = Terrain(costmap.cost, search.moves, self._robot.scene.multiplier)
        return Plan(
            poses=poses,
            cells=without_repeats(points.astype(np.int64)),
            cost=float(measure(terrain, places)[0].sum()) * grid.resolution,
            length=path_length(places) * grid.resolution,
            expansions=self._budget.expansions,
            goal_offset=offset,
            partial_reason=path.partial_reason,
            way_out=len(opening) - 1,
        )


def _standing(places: np.ndarray) -> int:
    """How many poses at the beginning are at one place."""
    return int((places != places[0]).argmax()) or len(places)
