"""Finds every contact of every robot in a ClosedLoop, and says whether the robot is to blame.

A contact is excused only if the robot stood still, or had been braking since the collision could
first be foreseen: since the other was in view, on a straight course that meets the robot's track.
A sensor that has died excuses nothing, and nor does anything that stands still.
"""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from astar_planner.demo.closed_loop import TICK
from astar_planner.demo.solids import Solid, cast, gap_between
from astar_planner.demo.world import Box, Cylinder, Person

BRAKING = 0.5  # m/s², the default max_acceleration
STILL = 0.02  # m/s
LATENCY = 0.2  # s from a scan to the wheels. Two scans more are allowed, to see that a thing moves.
MEMORY = 10.0  # s
ONE_PUSH = 1.0  # s between touches that count as one contact


class Contact(NamedTuple):
    time: float
    robot: int  # its index in the loop's drivers
    other: str  # a wall, a box, a person or a robot
    place: tuple[float, float]
    speed: float  # of the robot's fastest point
    excuse: str  # empty if it was avoidable

    def __str__(self):
        verdict = f"excused, as it {self.excuse}" if self.excuse else "AVOIDABLE"
        where = f"({self.place[0]:.2f}, {self.place[1]:.2f}), {self.time:.2f} s"
        return f"robot {self.robot} met {self.other} at {where}, {self.speed:.2f} m/s: {verdict}"


class _State(NamedTuple):
    """Of one robot. Speeds are those of its fastest point."""

    pose: tuple[float, float, float]
    speed: float
    commanded: float


class _Moment(NamedTuple):
    solids: dict  # by thing
    robots: dict  # states, by robot


class ContactJudge:
    """Watches a loop from now on, robots that are added later too. `contacts` grows."""

    def __init__(self, loop):
        self.contacts = []
        self._loop = loop
        self._past = deque(maxlen=round(MEMORY / TICK))
        self._touched = {}  # by robot and thing: when last, and the index of that contact
        loop.watchers.append(self._watch)

    @property
    def avoidable(self):
        return [contact for contact in self.contacts if not contact.excuse]

    def _watch(self):
        world, robots = self._loop.world, [driver.robot for driver in self._loop.drivers]
        solids = {thing: thing.solid for thing in world.things()}
        self._past.append(_Moment(solids, {robot: _state(robot) for robot in robots}))
        for number, robot in enumerate(robots):
            others = [each for each in world.people if each.touching is robot.body]
            others += [each.body for each in robots if each.touching is robot.body]
            for thing in others + [robot.touching] * (robot.touching is not None):
                self._note(number, thing)

    def _note(self, number, thing):
        """One long push is one contact, and as bad as its worst moment."""
        now, driver = self._loop.now, self._loop.drivers[number]
        past = [moment for moment in self._past if driver.robot in moment.robots]
        states = [moment.robots[driver.robot] for moment in past]
        speed = max(max(state.speed for state in states[-2:]), states[-1].commanded)
        key = number, id(thing)
        then, index = self._touched.get(key, (-math.inf, None))
        if now - then > ONE_PUSH:
            index = len(self.contacts)
        self._touched[key] = now, index
        if index == len(self.contacts) or self.contacts[index].excuse:
            excuse = self._excuse(driver, thing, past, speed)
            contact = Contact(now, number, _name(thing), driver.robot.pose[:2], speed, excuse)
            if index == len(self.contacts) or not excuse:
                self.contacts[index : index + 1] = [contact]

    def _excuse(self, driver, thing, past, speed):
        if not isinstance(thing, Cylinder):
            return ""
        if speed <= STILL:
            return "stood still"
        foreseen = self._first_foreseen(driver, thing, past)
        rates = [sensor.rate for sensor in driver.equipment.sensors]
        reaction = LATENCY + 2 / max(rates, default=math.inf)
        states = [moment.robots[driver.robot] for moment in past]
        states = states[foreseen + round(reaction / TICK) :]
        if len(states) < 2:
            return "had no time to react"
        left = max(states[0].speed - BRAKING * TICK * (len(states) - 2), 0.0)
        return "had been braking" if speed <= left + STILL else ""

    def _first_foreseen(self, driver, thing, past):
        """The index of the first moment at which the thing was seen on its way to the robot.

        Whatever it did before it last stood clear of the robot's track is another encounter.
        """
        bodies, first = [moment.solids[driver.robot.body] for moment in past], len(past)
        for index in range(len(past) - 1, 0, -1):
            before, solid = past[index - 1].solids.get(thing), past[index].solids.get(thing)
            if not (before and solid):
                continue
            dx, dy = solid.x - before.x, solid.y - before.y
            # The last step of either was not made, as it would have overlapped the other.
            reach = math.hypot(dx, dy) + TICK * past[-2].robots[driver.robot].speed + 0.01
            course = (
                gap_between(body, solid._replace(x=solid.x + dx * steps, y=solid.y + dy * steps))
                for steps, body in enumerate(bodies[index:])
            )
            stands, meets = dx == dy == 0, min(course) <= reach
            if meets and (stands or self._in_view(driver, thing, past[index])):
                first = index
            elif stands and index < len(past) - 1:
                break
        return first

    def _in_view(self, driver, thing, moment):
        """Whether any sensor, had it been working, would have seen the middle of the thing."""
        x, y, yaw = moment.robots[driver.robot].pose
        solid, body = moment.solids[thing], driver.robot.body
        others = [shape for each, shape in moment.solids.items() if each not in (thing, body)]
        others = np.array(others).reshape(-1, len(Solid._fields))
        for sensor in driver.equipment.sensors:
            origin = complex(x, y) + complex(*sensor.position[:2]) * cmath.rect(1, yaw)
            distance, bearing = cmath.polar(complex(solid.x, solid.y) - origin)
            aside = abs(math.remainder(bearing - yaw - sensor.yaw, math.tau))
            if distance <= sensor.range_max and aside <= sensor.field_of_view / 2:
                origins = np.array([[origin.real, origin.imag, sensor.position[2]]])
                directions = np.array([[math.cos(bearing), math.sin(bearing), 0.0]])
                if (
                    cast(self._loop.world.walls, others, origins, directions, distance)[0]
                    > distance
                ):
                    return True
        return False


def _state(robot):
    """A round robot that turns on the spot sweeps no new floor."""
    lever = robot.model.reach - robot.model.radius
    speed, commanded = (
        abs(forward) + abs(turn) * lever
        for forward, turn in ((robot.speed, robot.turn_rate), robot.command)
    )
    return _State(robot.pose, speed, commanded)


def _name(thing):
    kinds = (Person, "a person"), (Cylinder, "a robot"), (Box, "a box"), (object, "a wall")
    return next(name for kind, name in kinds if isinstance(thing, kind))
