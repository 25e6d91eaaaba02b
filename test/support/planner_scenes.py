"""Small maps, and a goal's life on a clock that the test turns. No ROS."""

from types import SimpleNamespace

import numpy as np

from astar_planner import Grid, Planner
from astar_planner.demo.recorder import Recorder
from astar_planner.demo.world import World
from astar_planner.maps.layers import Marks
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Stamped, Transform
from harness.rooms import CELL

BEAM_ANGLES, LIDAR_RANGE = np.radians(np.arange(-180, 180)), 6.0
START, GOAL = (1.0, 3.0, 0.0), (9.0, 3.0, 1.0)
PILLAR = (4.5, 2.0, 5.5, 4.0)
NORTH, SOUTH = (4.5, 4.0, 5.5, 6.0), (4.5, 0.0, 5.5, 2.0)  # the ways round it
WALL = (4.5, 0.0, 5.5, 6.0)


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

    def __init__(self, grid=None, make_planner=Planner.from_layers, **parameters):
        self.now = 100.0
        self.pose = START
        self.truth: World | None = None
        self.pose_error = (0.0, 0.0, 0.0)
        self.localisation = Localisation(lambda: self.now)
        self.out = Recorder(lambda: self.now)
        self._parameters, self._plan = {"landmarks": 0, **parameters}, None
        self.server = Server(
            self.out,
            self.localisation,
            Configuration.from_parameters(self._parameters),
            clock=lambda: self.now,
            make_planner=make_planner,
        )
        if grid:
            self.set_map(grid)

    @property
    def status(self):
        return self.out.statuses[-1]

    @property
    def message(self):
        return self.status.message

    @property
    def plan(self):
        """The path that is out, with the status's figures: one object until another goes out."""
        poses = self.out.paths[-1]
        if len(poses) and (self._plan is None or self._plan.poses is not poses):
            self._plan = SimpleNamespace(poses=poses, **self.status.figures)
        return self._plan if len(poses) else None

    @property
    def marks(self):
        """The centres of the marked cells, in order."""
        overlays = self.server.world.layers.of_kind(Marks)
        return np.unique(np.vstack([np.empty((0, 2)), *(m.points for m in overlays)]), axis=0)

    def configure(self, **parameters):
        self._parameters |= parameters
        in_use = self.server.world.configuration
        self.server.configure(Configuration.from_parameters(self._parameters, in_use))

    def set_map(self, grid, frame="map"):
        self.server.set_map(frame, grid)

    def go(self, goal=GOAL, frame="map"):
        self.server.set_goal(at(*goal, frame=frame))
        return self.run()

    def ask(self, *goals, **options):
        answers = []
        self.run()
        self.server.plan(PlanQuery([at(*goal) for goal in goals], **options), answers.append)
        self.settle()
        return answers[0]

    def feed(self, observation, source="scan"):
        self.server.observe(source, observation)
        self.settle()

    def settle(self):
        self.server.settle()
        assert not any("Traceback" in text for text in self.out.warnings), self.out.warnings[-1]

    def run(self, seconds=0.1, each_step=lambda: None):
        """Let time pass in steps of 0.1 s, and return the plan that is then out."""
        for _ in range(round(seconds / 0.1)):
            self.now += 0.1
            if self.pose:
                believed = np.add(self.pose, self.pose_error).tolist()
                self.localisation.add_transform("base_link", at(*believed, stamp=self.now))
            if self.truth:
                ranges = self.truth.ranges(self.pose, BEAM_ANGLES, LIDAR_RANGE)
                self.server.observe("scan", scan_of(ranges, stamp=self.now))
            each_step()
            self.settle()
        return self.plan
