"""Where a demo starts, goes and drops a box, on any map."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, Pose
from astar_planner.base.polyline import Polyline
from astar_planner.demo.models import ROUND, Model
from astar_planner.demo.world import Box, Person, World
from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.planning.grid.components import Components
from astar_planner.planning.planner import Planner
from astar_planner.settings import Settings

MOST_CANDIDATES = 50_000
LONGEST_LEG = 25.0  # m
SPARE = 0.2  # m round a goal; with less, noise and drift can put a mark on it
LONGEST_STROLL = 2.5  # m to each side of the way
BOX_FROM_ENDS = 0.82  # m between a box and the robot, at either end of its path
BOX_AHEAD = (2.5, 5.0)  # m along the path: the robot has time to see it, and is near enough to


class Places:
    """The floor that a robot can reach from `start`.

    That is by default the roomy place nearest to (0, 0), where maps usually begin.
    """

    def __init__(self, grid: Grid, start: Pose | None = None, model: Model = ROUND) -> None:
        self.grid, self.model, self.world = grid, model, World(grid)
        settings = Settings(max_planning_time=0, max_iterations=0, **model.planner_parameters)
        self._planner = Planner(grid, settings)
        self.costmap = self._planner.costmap.copy()
        labels = Components(self.costmap).labels_at(np.arange(self.costmap.size))
        regions = labels.reshape(self.costmap.shape) + 1  # 0 where the robot does not fit
        if not regions.any():
            raise ValueError("the map has no free floor that is wide enough for the robot")
        if start is None:
            areas = np.bincount(regions.ravel())
            areas[0] = 0
            places = self._roomy((areas >= areas.max() / 4)[regions])
            x, y = places[np.hypot(*places.T).argmin()].tolist()
            start = x, y, 0.0
        if not (np.isfinite(start).all() and (region := self._value_at(regions, start))):
            raise ValueError(
                f"the start ({start[0]:g}, {start[1]:g}) has no free floor for the robot"
            )
        if self.world.gap(model, start) <= 0:
            raise ValueError(f"at the start ({start[0]:g}, {start[1]:g}) the robot is in a wall")
        self.start = start
        self._floor = regions == region
        self._anywhere = self._sample(self._floor)

    def tour(self, count: int) -> list[Pose]:
        """Goals that spread over the map: each heads for the place farthest from all so far."""
        candidates, goals = self._roomy(self._floor), [self.start]
        for _ in range(count):
            offsets = candidates[:, None] - np.array(goals)[:, :2]
            farthest = candidates[np.linalg.norm(offsets, axis=2).min(axis=1).argmax()]
            poses = self._planner.plan(goals[-1], farthest).poses
            goals.append(self._parking(poses[Polyline(poses).along <= LONGEST_LEG]))
        return goals[1:]

    def _parking(self, path: NDArray[np.float64]) -> Pose:
        """The last pose with room to spare, in the path's second half; or else its end."""
        poses: list[Pose] = [(x, y, yaw) for x, y, yaw in path[len(path) // 2 :][::-1].tolist()]
        return next((each for each in poses if self.world.gap(self.model, each) > SPARE), poses[0])

    def random_goals(self, seed: int, reach: float) -> Iterator[Pose]:
        """Goals anywhere that the robot fits, each within `reach` metres of the last."""
        random, candidates, here = np.random.default_rng(seed), self._anywhere, self.start
        while True:
            near = candidates[np.hypot(*(candidates - here[:2]).T) <= reach]
            x, y = random.choice(near).tolist()
            here = x, y, random.uniform(-math.pi, math.pi)
            yield here

    def box_on(self, path: NDArray[np.float64], robot: Pose) -> Box | None:
        """A box that blocks the path a little way ahead but leaves a way round, if there is one."""
        poses = path[Polyline(path).nearest(robot).segment :]
        along, world = Polyline(poses).along, self.world
        for ahead in np.linspace(*BOX_AHEAD, 6):
            box = Box(*poses[np.abs(along - ahead).argmin(), :2].tolist())
            in_the_open = world.clearance(box.x, box.y) > box.size
            clear_of_ends = (
                box.distance(poses[[0, -1], :2]).min() > BOX_FROM_ENDS + self.model.reach
            )
            if in_the_open and clear_of_ends and self._has_way_round(box, poses):
                return box
        return None

    def person_across(self, start: Pose, goal: Pose) -> Person | None:
        """Somebody who walks to and fro across the roomiest part of a trip."""
        poses, world = self._planner.plan(start, goal).poses, self.world
        middle = poses[len(poses) // 4 : 3 * len(poses) // 4 + 1 : 5]
        sides = np.array([math.pi / 2, -math.pi / 2])
        room = np.array([world.ranges(tuple(pose), sides, LONGEST_STROLL) for pose in middle])
        room = np.minimum(room, LONGEST_STROLL) - 0.4
        for index in (-room.min(axis=1)).argsort(kind="stable"):
            x, y, yaw = middle[index]
            ends = complex(x, y) + room[index] * np.exp(1j * (yaw + sides))
            gap = min(
                world.clearance(each.real, each.imag) for each in np.linspace(ends[0], ends[1], 20)
            )
            if room[index].min() >= 0.6 and gap > 0.25:
                stops = [(float(end.real), float(end.imag)) for end in ends]
                return Person(*stops[-1], stops=stops, speed=0.5, pause=4.0)
        return None

    def _has_way_round(self, box: Box, poses: NDArray[np.float64]) -> bool:
        # Marks fill whole cells, so a way round needs some room to spare.
        half = box.size / 2 + self.grid.resolution
        offsets = np.linspace(-half, half, math.ceil(4 * half / self.grid.resolution))
        square = np.stack(np.meshgrid(box.x + offsets, box.y + offsets), axis=-1)
        self._planner.set_marks(square.reshape(-1, 2))
        try:
            detour = self._planner.plan(poses[0], poses[-1], tolerance=0.0)
        except PlanningError:
            return False
        finally:
            self._planner.set_marks(np.empty((0, 2)))
        return detour.length < Polyline(poses).along[-1] + LONGEST_LEG

    def _roomy(self, floor: NDArray[np.bool_]) -> Points:
        """Places in the quarter of `floor` that is farthest from walls."""
        return self._sample(floor & (self.costmap <= np.quantile(self.costmap[floor], 0.25)))

    def _sample(self, cells: NDArray[np.bool_]) -> Points:
        """The centres of `cells` in metres, thinned to about MOST_CANDIDATES."""
        indices = np.flatnonzero(cells)
        rows, columns = np.divmod(indices[:: len(indices) // MOST_CANDIDATES + 1], self.grid.width)
        return self.grid.to_world(np.column_stack([columns, rows]) + 0.5)

    def _value_at(self, values: NDArray[np.int32], pose: Pose) -> int:
        """The value of the cell under `pose`, or 0 off the map."""
        cell = self.grid.to_cells(pose[:2])
        return int(values[int(cell[1]), int(cell[0])]) if self.grid.holds(cell[None])[0] else 0
