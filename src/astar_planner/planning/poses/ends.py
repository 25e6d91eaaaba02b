"""The poses at which a path with headings may begin and end. Units are cells."""

import cmath
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from astar_planner.maps.clearance import keeps_clearance
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell
from astar_planner.maps.inflation import INSCRIBED, ROUNDING
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.components import Components
from astar_planner.planning.joins import centre
from astar_planner.planning.nearby import Sight, outwards
from astar_planner.planning.poses.arcs import FREE, GridPose
from astar_planner.planning.poses.clearance import SPARE
from astar_planner.planning.poses.collision import touching
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.poses.search import Roots
from astar_planner.planning.poses.shortcuts import ArcChain, poses_of
from astar_planner.planning.poses.way_out import WayOutRules

USUAL_HEADINGS = 32
WAY_OUT_COST = 10.0  # for each cell of it, so that the shortest is taken if it leads to the goal


class EndPoseFinder:
    """Finds a trip's ends, and the passable cells through which the grid's route joins them."""

    def __init__(
        self, robot: RobotModel, costmap: Costmap, components: Components, budget: Budget
    ) -> None:
        self._robot, self._costmap, self._budget = robot, costmap, budget
        self._components, self._scene = components, robot.scene

    def at(self, pose: GridPose, spare: float = SPARE) -> Roots | None:
        """The pose if it has that room to spare; with a free yaw, each heading that has."""
        body = self._scene.body._replace(padding=self._scene.body.padding + spare)
        for yaws in self._headings(pose):
            places = np.full(len(yaws), pose.place)
            clear = ~touching(self._scene.cost, body, places, yaws)
            if clear.any():
                costs = np.zeros(clear.sum())
                return Roots(places[clear], yaws[clear], costs, pose.yaw == FREE, pose.direction)
        return None

    def ways_out(self, start: GridPose) -> tuple[Roots, list[ArcChain]] | None:
        """Where a parked robot can get to, and how."""
        ways: list[ArcChain] = []
        for yaw in [start.yaw] if start.yaw != FREE else np.arange(8) * math.pi / 4:
            rules = WayOutRules(self._costmap, self._scene.body, start.place, float(yaw))
            ways += rules.ways_out(self._robot.steering, self._budget)
        if not ways:
            return None
        tracks = [poses_of(*way) for way in ways]
        places, yaws = (np.array([track[part][-1] for track in tracks]) for part in (0, 1))
        costs = WAY_OUT_COST * np.array([len(track[0]) for track in tracks])
        return Roots(places, yaws, costs - costs.min(), False), ways

    def near(self, goal: GridPose, tolerance: float, labels: list[int]) -> Iterator[Roots]:
        """Stand-ins for a blocked goal in these components: the nearest, then roomier ones."""
        tried = set()
        for label in labels:
            for spare in (1.0, self._robot.steering.size / 2, SPARE):
                roots = self._nearest(goal, tolerance, label, spare)
                if roots and roots.places[0] not in tried:
                    tried.add(roots.places[0])
                    yield roots

    def floor_near(self, goal: GridPose, tolerance: float) -> tuple[int, Cell] | None:
        """The passable cell in sight that is nearest to a blocked goal, and its component."""
        sight = Sight(self._costmap, goal.point, tolerance + 1, self._budget)
        cells = outwards(self._costmap.cost, goal.point, tolerance, self._budget, sight.visible)
        return next(((self._components.label(cell), cell) for cell in cells), None)

    def cells(self, roots: Roots, toward: complex) -> dict[int, Cell]:
        """For each component beside the roots' cores, the cell that best leads `toward` a place."""
        cores = roots.places + self._scene.core * np.exp(1j * roots.yaws)
        cores = cores[np.argsort(roots.costs + np.abs(cores - toward))].tolist()
        found: dict[int, Cell] = {}
        for core in dict.fromkeys(cores):
            for cell in self._beside(core):
                found.setdefault(self._components.label(cell), cell)
        return found

    def _headings(self, pose: GridPose) -> Iterator[np.ndarray]:
        if pose.yaw != FREE:
            yield np.array([pose.yaw])
            return
        for count in (USUAL_HEADINGS, 8 * math.ceil(self._scene.body.reach + 1)):
            yield np.arange(count) * (math.tau / count)

    def _beside(self, core: complex) -> Iterator[Cell]:
        """The core's own cell if that is passable, or else the nearest one in sight."""
        cost = self._costmap.cost
        height, width = cost.shape
        x, y = min(max(core.real, 0.0), width - 0.5), min(max(core.imag, 0.0), height - 0.5)
        if cost[int(y), int(x)] < INSCRIBED:
            yield int(x), int(y)
            return
        for cell in outwards(cost, (x, y), 2 * self._scene.around_core + 2, self._budget):
            if keeps_clearance(cost, (x, y), centre(cell), 0.0):
                yield cell
                return

    def _nearest(self, goal: GridPose, tolerance: float, label: int, spare: float) -> Roots | None:
        cost = self._costmap.cost
        offset = 0j if goal.yaw == FREE else self._scene.core * cmath.rect(1, goal.yaw)
        sight = Sight(self._costmap, goal.point, tolerance + 1, self._budget)
        core = goal.place + offset
        members = partial(self._components.members, label)
        reach = tolerance + ROUNDING
        for cell in outwards(cost, (core.real, core.imag), reach, self._budget, members):
            moved = goal._replace(place=complex(*centre(cell)) - offset)
            on_map = self._costmap.layers.grid.contains(*moved.point)
            if (
                on_map
                and sight.shows(np.array([moved.point]))[0]
                and (roots := self.at(moved, spare))
            ):
                return roots
        return None
