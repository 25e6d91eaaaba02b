"""A fleet's shift: each robot gets a new goal when its last has ended, and each trip is judged.

The judge reads only true poses and the planners' statuses.
"""

import math
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from astar_planner import Grid, load_graph, load_map
from astar_planner.demo.closed_loop import TICK
from astar_planner.demo.fleet import FleetLoop
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import MODELS, Model
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.world import Box, Chassis, Person
from harness.contacts import ContactJudge
from harness.reachable import Floor

KINDS = {**MODELS, "wide": Model(0.29)}
ROUND_MARGIN = 0.04  # m from a round body to its robot_radius
SPARE = 0.15  # m between a robot at its goal and any wall
AT_GOAL, BESIDE_GOAL = 0.3, 0.75  # m; the second only if a person has stood on the goal
LONGEST_TRIP = 600.0  # s, after which a goal counts as never ending
STANDSTILL = 25.0  # s; a goal that fails after standing this long behind a robot met a deadlock
COARSE_TICK = {True: 0.2, False: 0.1}  # s, by whether all robots are round


class Site(NamedTuple):
    file: Path
    lanes: Path | None = None
    area: tuple[float, ...] = (-math.inf, -math.inf, math.inf, math.inf)  # in which goals lie
    coarser: int = 1  # times the side of a cell


class Style(NamedTuple):
    robots: int
    kinds: tuple[str, ...] = ("wide",)  # taken in turn, like the speeds
    speeds: tuple[float, ...] = (0.5,)
    traffic: bool = True
    sensors: bool = False
    faults: bool = False  # stalls, lost and late messages, and restarts
    obstacles: bool = False  # boxes and people
    reach: float = math.inf  # m from a robot to its next goal, at most


@cache
def floor_of(site):
    """The map, and its metres of clearance."""
    grid = Floor(load_map(site.file)).grid
    if (step := site.coarser) > 1:
        data = ndimage.maximum_filter(grid.data, step)[step // 2 :: step, step // 2 :: step]
        grid = Grid(data, step * grid.resolution, grid.origin)
    free = np.pad(grid.data < 65, 1)
    return grid, (ndimage.distance_transform_edt(free)[1:-1, 1:-1] - 0.5) * grid.resolution


@cache
def places_of(site, kind):
    """Where such a robot can stand at any heading, on the largest floor that it can drive about."""
    (grid, clearance), model = floor_of(site), KINDS[kind]
    regions = ndimage.label(clearance > model.reach + SPARE)[0]
    largest = np.bincount(regions[regions > 0]).argmax()
    places = grid.to_world(np.argwhere(regions == largest)[:, ::-1] + 0.5)
    return places[((places > site.area[:2]) & (places < site.area[2:])).all(axis=1)]


@cache
def stations_of(site, kind):
    """With lanes, goals lie at their nodes."""
    places = places_of(site, kind)
    if site.lanes is None:
        return places
    nodes = load_graph(site.lanes).positions
    return np.array([node for node in nodes if np.hypot(*(places - node).T).min() < 0.1])


class Errand:
    def __init__(self, goal, driver, now):
        self.goal, self.began, self.heard = goal, now, len(driver.stack.statuses)
        self.place, self.moved_at, self.was_taken = driver.robot.pose, now, False
        driver.stack.send_goal(goal)


class Shift:
    """`counts` grows as it runs, and `notes` says what went wrong."""

    def __init__(self, site, style, seed, loop=None):
        self.counts, self.notes = Counter(), []
        self._site, self._style, self._random = site, style, np.random.default_rng(seed)
        self._kinds = [style.kinds[number % len(style.kinds)] for number in range(style.robots)]
        all_round = all(KINDS[kind].radius for kind in self._kinds)
        tick = TICK if style.sensors else COARSE_TICK[all_round]
        self.loop = loop or FleetLoop(floor_of(site)[0], seed, tick)
        self._judge = ContactJudge(self.loop) if style.sensors else None
        for number, kind in enumerate(self._kinds):
            self._add_robot(kind, style.speeds[number % len(style.speeds)])
        self._errands, self._touched_at = {}, {}
        self._free_at = [self.loop.now + 2] * style.robots
        self._due = []  # times, and what to do then
        if style.faults:
            self.loop.radio.lost, self.loop.radio.late, self.loop.radio.delay = 0.1, 0.1, 2.0

    def run(self, trips=math.inf, seconds=math.inf):
        """Until that many trips have been begun and judged, or for that long."""
        loop, end, judged = self.loop, self.loop.now + seconds, set()
        while loop.now < end and self.counts["trips"] < trips:
            loop.step()
            self._make_trouble()
            for number, driver in enumerate(loop.drivers):
                self._note_contact(number, driver.robot)
                errand = self._errands.get(number)
                if errand and (verdict := self._verdict(errand, driver)):
                    del self._errands[number]
                    self._free_at[number] = loop.now + self._style.faults * self._random.uniform(
                        0, 3
                    )
                    if errand in judged:
                        self._count(number, errand, verdict)
                elif not errand and loop.now >= self._free_at[number]:
                    self._errands[number] = Errand(self._goal_for(number), driver, loop.now)
                    if len(judged) < trips:
                        judged.add(self._errands[number])
        if self._judge:
            self.counts["avoidable"] = len(self._judge.avoidable)
            self.notes += map(str, self._judge.avoidable)
        return self.counts

    def _add_robot(self, kind, speed):
        model, site, style = KINDS[kind], self._site, self._style
        parameters = {"max_speed": speed, "use_traffic": style.traffic}
        if model.radius:
            parameters["robot_radius"] = model.radius + ROUND_MARGIN
        if site.lanes:
            parameters["lanes_file"] = str(site.lanes)
        start = self._free_place(places_of(site, kind), model.reach + 0.3)
        lidar = Lidar(noise=0.015, dropout=0.01, sweeps=True)
        localiser = Localiser(drift=(0.03, 0.01), uses_tf=style.sensors)
        sensors = [lidar] * style.sensors
        driver = self.loop.add_robot(start, sensors, localiser, parameters, model=model)
        driver.stack.loop_period = 1 / lidar.rate  # a node's runs more often, and reacts sooner

    def _free_place(self, places, room):
        while True:
            x, y = self._random.choice(places).tolist()
            if all(each.gap_to(x, y) > room for each in self.loop.world.robots):
                return x, y, self._random.uniform(-math.pi, math.pi)

    def _goal_for(self, number):
        places = stations_of(self._site, self._kinds[number])
        here, boxes = self.loop.drivers[number].robot.pose, self.loop.world.boxes
        while True:
            x, y = self._random.choice(places).tolist()
            on_a_box = any(box.distance((x, y)) < 1.0 for box in boxes)
            if 1.0 < math.dist((x, y), here[:2]) < self._style.reach and not on_a_box:
                return x, y, self._random.uniform(-math.pi, math.pi)

    # Trouble

    def _make_trouble(self):
        loop, style, random = self.loop, self._style, self._random
        for due in [each for each in self._due if each[0] <= loop.now]:
            self._due.remove(due)
            due[1]()

        def every(seconds):
            return random.random() < loop.tick / seconds

        def after(least, most, undo):
            self._due.append((loop.now + random.uniform(least, most), undo))

        if style.faults and every(120 / style.robots):
            robot = loop.drivers[random.integers(style.robots)].robot
            robot.stalled = True
            after(1, 15, lambda: setattr(robot, "stalled", False))
            self.counts["stalls"] += 1
        if style.faults and every(300 / style.robots):
            loop.radio.cut_off.add(name := f"robot{random.integers(style.robots)}")
            after(1, 10, lambda: loop.radio.cut_off.discard(name))
        if style.faults and loop.coordinator and every(120):
            loop.coordinator = None
            after(0, 5, loop.start_coordinator)
            self.counts["restarts"] += 1
        if style.obstacles and every(15):
            self._put_down(after)

    def _put_down(self, after):
        """A box or a person, on some robot's path but not under its nose."""
        world, random = self.loop.world, self._random
        driver = self.loop.drivers[random.integers(self._style.robots)]
        errand = self._errands.get(self.loop.drivers.index(driver))
        if not errand:
            return
        share = random.uniform(0.3, 0.8)
        x, y = (
            np.multiply(driver.robot.pose[:2], 1 - share) + np.multiply(errand.goal[:2], share)
        ).tolist()
        goals = [each.goal[:2] for each in self._errands.values()]
        if world.clearance(x, y) < 0.6 or any(each.gap_to(x, y) < 1.5 for each in world.robots):
            return
        if random.random() < 0.5:
            if min(math.dist((x, y), goal) for goal in goals) > 1.3:
                world.boxes.append(box := Box(x, y, random.uniform(0.25, 0.7)))
                after(30, 90, lambda: world.boxes.remove(box))
            return
        angle = random.uniform(0, math.tau)
        way = min(world.ranges((x, y, angle), [0.0], 5.0)[0], 5.0) - 0.4
        stops = [(x + way * math.cos(angle), y + way * math.sin(angle)), (x, y)]
        pace = {"speed": random.uniform(0.5, 1.4), "pause": random.uniform(1, 6)}
        world.people.append(person := Person(x, y, stops=stops, **pace))
        after(30, 90, lambda: world.people.remove(person))

    # The judge

    def _note_contact(self, number, robot):
        if robot.touching is None:
            return
        now, kind = self.loop.now, "contacts" if isinstance(robot.touching, Chassis) else "grazes"
        if now - self._touched_at.get(number, -math.inf) > 1.0:
            self.counts[kind] += 1
            what = type(robot.touching).__name__
            self.notes.append(
                f"{now:.0f} s: robot{number} touched {what} at {np.round(robot.pose, 2)}"
            )
        self._touched_at[number] = now

    def _verdict(self, errand, driver):
        now, pose, statuses = self.loop.now, driver.robot.pose, driver.stack.statuses
        if math.dist(pose[:2], errand.place[:2]) > 0.3:
            errand.place, errand.moved_at = pose, now
        for person in self.loop.world.people:
            errand.was_taken |= math.dist((person.x, person.y), errand.goal[:2]) < BESIDE_GOAL
        if now - errand.began > LONGEST_TRIP:
            return "endless"
        if statuses[-1].active or not any(each.active for each in statuses[errand.heard :]):
            return None
        near = BESIDE_GOAL if errand.was_taken else AT_GOAL
        if statuses[-1].message == "arrived" and math.dist(pose[:2], errand.goal[:2]) < near:
            return "arrived"
        others = [each.robot.body for each in self.loop.drivers if each is not driver]
        behind_a_robot = "waiting for robot" in statuses[-1].explanation or any(
            body.gap_to(*pose[:2]) < 1.5 for body in others
        )
        return "deadlocks" if behind_a_robot and now - errand.moved_at > STANDSTILL else "failed"

    def _count(self, number, errand, verdict):
        self.counts.update(["trips", verdict])
        if verdict != "arrived":
            driver = self.loop.drivers[number]
            way = f"{np.round(driver.robot.pose, 2)} for {np.round(errand.goal, 2)}"
            said = f"{driver.status.message}: {driver.status.explanation}"
            self.notes.append(f"{self.loop.now:.0f} s: robot{number} at {way}: {verdict}: {said}")
