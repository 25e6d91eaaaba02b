"""Where a trip begins and ends on the grid, or why it cannot be made."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.clearance import clearance, is_clear
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Point
from astar_planner.maps.inflation import UNKNOWN
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.components import Connections
from astar_planner.planning.ends import End, joins, moved_goal, nearest_reachable
from astar_planner.planning.smoothing import Path
from astar_planner.planning.way_out import in_keepout, is_occupied, way_out

Pose = Sequence[float] | np.ndarray  # x and y in metres, and optionally yaw in radians

NO_WAY_OUT: Path = np.empty(0, np.complex128)
FARTHEST = 1e12  # m


class Trip(NamedTuple):
    way_out: Path  # from a parked start to `start.point`; else empty
    start: End
    goal: End
    goal_offset: float  # m
    partial: bool  # it ends short of the goal


def checked_pose(name: str, pose: Pose) -> tuple[float, ...]:
    """Two or three floats."""
    try:
        values = () if isinstance(pose, str) else tuple(map(float, pose))
    except (TypeError, ValueError, OverflowError):
        values = ()
    if len(values) not in (2, 3) or not all(abs(value) < FARTHEST for value in values):
        raise PlanningError(
            Reason.INVALID_INPUT,
            f"the {name} must be finite numbers: x, y and optionally yaw, not {pose!r}",
        )
    return values


class TripFinder:
    """Joins a start and a goal to one component of a costmap. `tolerance` is in metres."""

    def __init__(
        self, costmap: Costmap, connections: Connections, tolerance: float, budget: Budget
    ) -> None:
        self._costmap, self._connections, self._budget = costmap, connections, budget
        self._components = connections.for_robot
        self._grid, self._settings = costmap.layers.grid, costmap.layers.settings
        self._tolerance = tolerance / self._grid.resolution

    def find(
        self, start_pose: Sequence[float], goal_pose: Sequence[float], allow_beyond_map: bool
    ) -> Trip:
        (start_x, start_y), (goal_x, goal_y) = self._grid.to_cells(
            (start_pose[:2], goal_pose[:2])
        ).tolist()
        start, goal = (start_x, start_y), (goal_x, goal_y)
        if not self._on_map(start):
            raise self._outside(Reason.START_OUTSIDE_MAP, "start", start)
        beyond_map = not self._on_map(goal)
        if beyond_map and not allow_beyond_map:
            raise self._outside(Reason.GOAL_OUTSIDE_MAP, "goal", goal)

        if start == goal and is_clear(self._costmap.cost, start, goal, self._costmap.radius):
            here = End(start, (int(start_x), int(start_y)))
            return Trip(NO_WAY_OUT, here, here, 0.0, partial=False)

        opening, starts = self._leave(start)
        if beyond_map:
            first = starts[0]
            last = nearest_reachable(self._components, self._label(first), goal)
        else:
            first, last = self._connect(start, starts, goal)
        offset = math.dist(goal, last.point) * self._grid.resolution
        return Trip(opening, first, last, offset, partial=beyond_map)

    def _leave(self, start: Point) -> tuple[Path, list[End]]:
        costmap = self._costmap
        if starts := joins(costmap, start, self._tolerance, self._budget):
            return NO_WAY_OUT, starts
        if is_occupied(costmap, start):
            cause = "is inside an obstacle: check the robot's localisation"
        elif is_clear(costmap.cost, start, start, costmap.radius):
            cause = f"{self._too_near(start)}: move the robot, or raise tolerance"
        elif found := way_out(costmap, start, self._tolerance, self._budget):
            return found[0], [found[1]]
        elif in_keepout(costmap, start):
            cause = "is in a keepout zone, and walls close every way out of it"
        else:
            reach = (costmap.radius + self._tolerance) * self._grid.resolution
            cause = (
                f"{self._too_near(start)}, and has no way out within {reach:.3g} m: "
                f"move the robot, or raise tolerance{self._unknown_hint(start)}"
            )
        raise PlanningError(Reason.START_BLOCKED, f"the start {self._named(start)} {cause}")

    def _connect(self, start: Point, starts: list[End], goal: Point) -> tuple[End, End]:
        by_label: dict[int, End] = {}
        for each in starts:
            by_label.setdefault(self._label(each), each)
        if goals := joins(self._costmap, goal, self._tolerance, self._budget):
            for last in goals:
                if first := by_label.get(self._label(last)):
                    return first, last
            raise self._no_path(start, starts[0], goals[0])
        for label, first in by_label.items():
            reachable = partial(self._components.members, label)
            if moved := moved_goal(self._costmap, reachable, goal, self._tolerance, self._budget):
                return first, moved
        tolerance = self._tolerance * self._grid.resolution
        raise PlanningError(
            Reason.GOAL_BLOCKED,
            f"the goal {self._named(goal)} {self._too_near(goal)}, and the robot can reach no "
            f"place within the tolerance of {tolerance:g} m: move the goal, or raise tolerance"
            f"{self._unknown_hint(goal)}",
        )

    def _label(self, end: End) -> int:
        return self._components.label(end.cell)

    def _on_map(self, point: Point) -> bool:
        return 0 <= point[0] < self._grid.width and 0 <= point[1] < self._grid.height

    def _named(self, point: Point) -> str:
        x, y = self._grid.to_world(point)
        return f"({x:.2f}, {y:.2f})"

    def _outside(self, reason: Reason, name: str, point: Point) -> PlanningError:
        far_corner = self._named((self._grid.width, self._grid.height))
        return PlanningError(
            reason,
            f"the {name} {self._named(point)} is outside the map, whose opposite corners are "
            f"{self._named((0, 0))} and {far_corner}: check its frame and the map's origin",
        )

    def _too_near(self, point: Point) -> str:
        radius = self._costmap.radius
        distance = clearance(self._costmap.cost, *point, *point, radius + 1)
        if not distance:
            return "is on an obstacle"
        if distance >= radius:
            return "is in a gap that holds the robot but no cell's centre"
        return (
            f"is {distance * self._grid.resolution:.3f} m from an obstacle, which leaves no room "
            f"for robot_radius {self._settings.robot_radius:g} m"
        )

    def _unknown_hint(self, point: Point) -> str:
        cost = self._costmap.cost
        nearby = cost[Window.around(point, self._costmap.radius, cost.shape)]
        return _UNKNOWN_HINT if (nearby == UNKNOWN).any() else ""

    def _no_path(self, start: Point, first: End, goal: End) -> PlanningError:
        settings, label = self._settings, self._connections.for_point.label
        cause = "the goal is walled off"
        if label(first.cell) == label(goal.cell):
            cause = f"every gap is too narrow for robot_radius {settings.robot_radius:g} m"
        hint = _UNKNOWN_HINT if not settings.allow_unknown and self._grid.has_unknown else ""
        ends = f"{self._named(start)} and {self._named(goal.point)}"
        return PlanningError(Reason.NO_PATH, f"no route joins {ends}: {cause}{hint}")


_UNKNOWN_HINT = "; unknown cells count as obstacles unless allow_unknown is true"
