"""Small floors for several robots, and a fleet that is judged by the true geometry."""

import math

import numpy as np

from astar_planner import Grid
from astar_planner.demo.models import MODELS
from harness.driving import FAST, Drive
from harness.rooms import CELL, room

WEST, EAST = (1.5, 2.0, 0.0), (8.5, 2.0, math.pi)


def only_aisle(width=0.8):
    """Two rooms, joined along y = 2 from x = 3 to 7."""
    return room((3, 0, 7, 2 - width / 2), (3, 2 + width / 2, 7, 4), size=(10, 4))


def dead_end():
    """The same aisle, with no room at its east end."""
    return room((3, 0, 7, 1.6), (3, 2.4, 7, 4), size=(7, 4))


def crossing():
    """Aisles of 0.8 m that cross at (4, 4), inside a ring of blocks that shuts all other ways."""
    blocks = [(x, y, x + 1.6, y + 1.6) for x in (2, 4.4) for y in (2, 4.4)]
    corners = [(x, y, x + 2.1, y + 2.1) for x in (0, 5.9) for y in (0, 5.9)]
    return room(*blocks, *corners, size=(8, 8))


def turned(grid, degrees):
    """The map turned about its origin, and the function that turns a pose with it."""
    angle = math.radians(degrees)

    def place(pose):
        point = complex(*pose[:2]) * np.exp(1j * angle)
        return point.real, point.imag, math.remainder(pose[2] + angle, math.tau)

    return Grid(grid.data, CELL, (0.0, 0.0, angle)), place


class Fleet:
    """Robots that have reported, and stand at `starts`. By default they have no sensors."""

    def __init__(self, loop, starts, sensors=(), models=None, each=None, **parameters):
        self.loop, self.drives = loop, {}
        for number, start in enumerate(starts):
            own = {**FAST, "use_traffic": True, **parameters, **(each[number] if each else {})}
            model = MODELS[models[number]] if models else None
            loop.add_robot(start, sensors and [kind() for kind in sensors], None, own, model=model)
        loop.run(2.0)

    def send(self, *goals):
        """One for each robot; None leaves it as it is."""
        for number, goal in enumerate(goals):
            if goal:
                self.drives[number] = Drive(self.loop, self.loop.drivers[number], goal, settle=0)
        return self

    def pose(self, number):
        return self.loop.drivers[number].robot.pose

    def status(self, number):
        return self.loop.drivers[number].status

    @property
    def ended(self):
        return all(drive.ended for drive in self.drives.values())

    @property
    def arrived(self):
        return all(drive.arrived for drive in self.drives.values())

    def run(self, seconds, until=lambda: False):
        """Until every goal has ended, or something holds. There must be no contact."""
        self.loop.run(seconds, lambda: self.ended or until())
        assert not any(driver.robot.contacts for driver in self.loop.drivers), self
        return self

    def __repr__(self):
        return "\n".join(f"robot{number} {drive!r}" for number, drive in self.drives.items())
