"""Small maps, and a goal's life on a clock that the test turns. No ROS."""

import numpy as np

from astar_planner import Grid, Settings
from astar_planner.demo.robot import World
from astar_planner.maps.scan import Scan
from astar_planner.navigation.goal import GoalLife
from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.surroundings import Surroundings
from astar_planner.navigation.transforms import Stamped, Transform

BEAM_ANGLES, LIDAR_RANGE = np.radians(np.arange(-180, 180)), 6.0
CELL = 0.05
START, GOAL = (1.0, 3.0, 0.0), (9.0, 3.0, 1.0)
PILLAR = (4.5, 2.0, 5.5, 4.0)
NORTH, SOUTH = (4.5, 4.0, 5.5, 6.0), (4.5, 0.0, 5.5, 2.0)  # the ways round it
WALL = (4.5, 0.0, 5.5, 6.0)


def room(*blocks, size=(10.0, 6.0), walled=True):
    """A room at the origin, with obstacles given as left, bottom, right and top in metres."""
    data = np.zeros((round(size[1] / CELL), round(size[0] / CELL)), np.int8)
    if walled:
        data[[0, -1], :] = data[:, [0, -1]] = 100
    for block in blocks:
        left, bottom, right, top = (round(edge / CELL) for edge in block)
        data[bottom:top, left:right] = 100
    return Grid(data, CELL)


def maze(side):
    """One corridor that winds over the whole map, with a start and a goal at its two ends."""
    data = np.zeros((side, side), np.int8)
    data[20::40, :-20] = data[40::40, 20:] = 100
    return Grid(data, CELL), (0.5, 0.4, 0.0), (2.0, side * CELL - 0.4, 0.0)


def side_taken(poses):
    """The way round PILLAR that a path takes."""
    return NORTH if poses[np.abs(poses[:, 0] - 5.0).argmin(), 1] > 3.0 else SOUTH


def at(x, y, yaw=0.0, frame="map", stamp=0.0):
    return Stamped(frame, Transform.from_pose(x, y, yaw), stamp)


def scan_of(ranges, frame="base_link", stamp=0.0):
    step = BEAM_ANGLES[1] - BEAM_ANGLES[0]
    return Scan(frame, stamp, BEAM_ANGLES[0], step, 0.05, LIDAR_RANGE, np.asarray(ranges, float))


class Scene:
    """A robot on a map. While `pose` is set it is reported; while `truth` is, it is scanned."""

    def __init__(self, grid=None, settings=None, **options):
        self.now = 100.0
        self.pose = START
        self.truth: World | None = None
        self.pose_error = (0.0, 0.0, 0.0)
        self.localisation = Localisation(lambda: self.now)
        self.world = Surroundings(
            self.localisation, settings or Settings(), NodeSettings(**options), lambda: self.now
        )
        self.life = GoalLife(self.world)
        if grid:
            self.set_map(grid)

    @property
    def message(self):
        return self.life.status.message

    def set_map(self, grid, frame="map"):
        self.world.map.set_map(frame, grid)

    def go(self, goal=GOAL, frame="map"):
        self.life.begin(at(*goal, frame=frame))
        return self.run()

    def feed(self, scan):
        self.world.lidar.add(scan, self.now)
        return self.world.lidar.apply(self.world.options)

    def run(self, seconds=0.1):
        """Let time pass in steps of 0.1 s, and return the plan that is then out."""
        for _ in range(round(seconds / 0.1)):
            self.now += 0.1
            if self.pose:
                believed = np.add(self.pose, self.pose_error).tolist()
                self.localisation.add_transform("base_link", at(*believed, stamp=self.now))
            if self.truth:
                ranges = self.truth.ranges(self.pose, BEAM_ANGLES, LIDAR_RANGE)
                self.feed(scan_of(ranges, stamp=self.now))
            self.life.step()
        return self.life.plan
