"""One robot's random goals on one map, and the verdict on each trip."""

import math
from collections import Counter, deque
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from astar_planner import Planner, PlanningError, Settings, load_graph, load_map
from astar_planner.demo.closed_loop import ClosedLoop, InProcessStack
from astar_planner.demo.models import MODELS
from astar_planner.demo.places import Places
from astar_planner.demo.sensors import DepthCamera
from benchmarks import mishaps
from harness.contacts import ContactJudge
from harness.navigator import Nav2Stack
from harness.reachable import Floor

REACH, LONGEST_ROUTE = 10.0, 20.0  # m
LONGEST_TRIP = 600.0  # s, after which a goal counts as never ending
SPARE = 0.15  # m on each side, in a door that must never seem shut
LOOP_PERIOD = 0.1  # s. A node's loop runs more often; this saves time, and is no kinder.
STACKS = {"own": InProcessStack, "nav2": Nav2Stack}


class Style(NamedTuple):
    """How an outing is driven. With `calm`, there is only noise and an error in the pose."""

    speed: float = 0.5  # m/s
    goals_by: str = "own"
    calm: bool = False
    parameters: dict = {}  # noqa: RUF012

    def __str__(self):
        return f"{self.speed:g} m/s, {self.goals_by}"


class Site:
    """A map, perhaps with lanes, and where one kind of robot can go on it."""

    def __init__(self, file: Path, robot="round", lanes: Path | None = None):
        self.grid, self.model, self.lanes = load_map(file), MODELS[robot], lanes
        self.settings = Settings(max_planning_time=0, **self.model.planner_parameters)
        self.floor, self._router = Floor(self.grid), Planner(self.grid, self.settings)
        self._places = Places(self.grid, model=self.model)
        self._home = self._places.start
        if lanes:
            self._router.set_lanes(load_graph(lanes))

    def random_start(self, seed):
        self._places.start = self._home
        for start in self._places.random_goals(seed, math.inf):
            if self._places.world.gap(self.model, start) > 0.15:
                return start

    def random_route(self, start, seed):
        """The map's own path to a random goal nearby, with a random yaw at its end."""
        self._places.start = start
        for goal in islice(self._places.random_goals(seed, REACH), 1000):
            try:
                plan = self._router.plan(start, goal, tolerance=1.0)
            except PlanningError:
                continue
            if 2 < plan.length < LONGEST_ROUTE:
                return plan.poses
        return None

    def joins(self, start, route, things, spare):
        """Whether the robot, with the margin that the planner is told of, fits all the way."""
        model, settings = self.model, self.settings
        half_sides = None if model.radius else (model.ahead, model.aside)
        corridor = (route, settings.lane_deviation) if self.lanes else None
        radius = settings.padding + spare
        return self.floor.joins(start, route[-1], radius, half_sides, things, corridor)


class Verdict(NamedTuple):
    counts: Counter
    status: object  # the last
    contacts: list


class Outing:
    """On three outings in ten, a second robot drives to where the first one starts."""

    def __init__(self, site, style, seed):
        self._site, self._style, self._random = site, style, np.random.default_rng(seed)
        self.loop = ClosedLoop(site.floor.grid, seed, STACKS[style.goals_by])
        self._judge = ContactJudge(self.loop)
        start = site.random_start(seed)
        self.driver, self._other = self._add_robot(start), None
        if not style.calm and self._random.random() < 0.3:
            route = self._route(start)
            if route is not None and self.loop.world.gap(site.model, tuple(route[-1])) > 0.2:
                self._other = self._add_robot(tuple(route[-1].tolist()))
        self.loop.run(1.0)

    def trip(self):
        """Drive to one more goal. None if the map has no way from where the robot stands."""
        loop, (robot, equipment, stack) = self.loop, self.driver
        start, route, changes = robot.pose, self._route(robot.pose), []
        if route is None:
            return None
        self.goal, touched = tuple(route[-1].tolist()), len(self._judge.contacts)
        if not self._style.calm:
            has_camera = all(  # a low pallet is no fair test of a robot that cannot see one
                any(isinstance(each, DepthCamera) for each in driver.equipment.sensors)
                for driver in loop.drivers
            )
            mishaps.place_obstacles(self._random, loop.world, route, has_camera)
            duration = len(route) * loop.world.grid.resolution / self._style.speed
            changes = mishaps.schedule_faults(self._random, equipment, loop.now, duration)
            loop.run(0.5)
        if self._other:
            self._other.stack.send_goal(start)
        heard = len(stack.statuses)
        stack.send_goal(self.goal)
        self._drive(heard, changes)
        contacts = self._judge.contacts[touched:]
        counts = self._count(start, route, stack.statuses[heard:])
        counts.update("excused" if contact.excuse else "avoidable" for contact in contacts)
        return Verdict(counts, stack.statuses[-1], contacts)

    def _add_robot(self, start):
        site, style = self._site, self._style
        equip = mishaps.steady_error if style.calm else mishaps.random_equipment
        sensors, localiser, parameters = equip(self._random)
        parameters |= {"max_speed": style.speed, **style.parameters}
        if site.lanes:
            parameters["lanes_file"] = str(site.lanes)
        driver = self.loop.add_robot(start, sensors, localiser, parameters, model=site.model)
        driver.stack.set_map(site.grid)
        driver.stack.loop_period = LOOP_PERIOD
        return driver

    def _route(self, start):
        return self._site.random_route(start, self._random.integers(2**32))

    def _drive(self, heard, changes):
        """Until the goal has ended and the robot is at rest, so that its braking is judged too."""
        loop, (robot, _, stack), changes = self.loop, self.driver, deque(changes)

        def is_over():
            while changes and changes[0][0] <= loop.now:
                setattr(*changes.popleft()[1:])
            at_rest = not stack.statuses[-1].active and robot.speed == 0
            return at_rest and any(status.active for status in stack.statuses[heard:])

        loop.run(LONGEST_TRIP, is_over)
        for _, *change in changes:
            setattr(*change)

    def _count(self, start, route, statuses):
        site, spare = self._site, SPARE * self._style.calm
        near = (
            math.dist(self.driver.robot.pose[:2], self.goal[:2]) <= site.settings.tolerance + 0.25
        )
        arrived = statuses[-1].message == "arrived" and near
        things = [box.distance for box in self.loop.world.boxes]
        reachable, shut = site.joins(start, route, things, spare), False
        if reachable and self._other and not arrived:
            body = self._other.robot.body
            things.append(lambda xy: np.hypot(*(xy - (body.x, body.y)).T) - body.radius)
            shut = not site.joins(start, route, things, spare)
        reachable &= not shut
        return Counter(
            goals=1,
            reachable=reachable,
            arrived=reachable and arrived,
            refused=reachable and any(status.message == "no_path" for status in statuses),
            shut=shut,
            endless=statuses[-1].active,
        )
