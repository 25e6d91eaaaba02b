"""Scans written by hand, and a simulated robot that only watches."""

import math
from dataclasses import replace

import numpy as np

from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.sensors import DepthCamera
from astar_planner.demo.world import Box
from astar_planner.maps.layers import Marks
from harness.rooms import room
from support.planner_scenes import Scene, scan_of


def beams(others=math.inf, **by_degree):
    """`beams(d90=2.0)` has one return, 2 m to the left."""
    ranges = np.full(360, others)
    for name, distance in by_degree.items():
        ranges[(int(name[1:]) + 180) % 360] = distance
    return ranges


def standing(**options):
    """On open floor, where a scan with no return is believed."""
    scene = Scene(room(walled=False), **options)
    scene.pose = (3.025, 3.025, 0.0)
    scene.run()
    return scene


class Watch:
    """A simulated robot with no goal, which the test moves by hand."""

    def __init__(self, grid, pose, sensor, *things, error=(0.0, 0.0, 0.0), **parameters):
        self.loop, self.sensor = ClosedLoop(grid), sensor
        self.world = self.loop.world
        for thing in things:
            (self.world.boxes if isinstance(thing, Box) else self.world.people).append(thing)
        if isinstance(sensor, DepthCamera):
            parameters |= {"observation_sources": "camera", "camera.data_type": "PointCloud2"}
        self.driver = self.loop.add_robot(pose, [sensor], Localiser(error), parameters)
        self.driver.stack.server.settle()

    @property
    def marks(self):
        overlays = self.driver.stack.server.world.layers.of_kind(Marks)
        return np.vstack([np.empty((0, 2)), *(each.points for each in overlays)])

    @property
    def is_blind(self):
        return "no use" in self.driver.status.explanation

    def run(self, seconds, speed=0.0, turn_rate=0.0):
        """Gives the most marks that there were at any time."""
        robot, most = self.driver.robot, 0
        for _ in range(round(seconds / 0.05)):
            x, y, yaw = robot.pose
            robot.pose = (x + 0.05 * speed, y, yaw + 0.05 * turn_rate)
            self.loop.step()
            most = max(most, len(self.marks))
        return most


def repeat(scene, seconds, ranges, **fields):
    scene.run(seconds, lambda: scene.feed(replace(scan_of(ranges), **fields)))
    return len(scene.marks)
