"""Drive to random goals in the unkind simulation, and judge each trip by the true geometry."""

import argparse
import math
import sys
from collections import Counter, deque
from pathlib import Path

import numpy as np
from scipy import ndimage

from astar_planner import Grid, Planner, PlanningError, Settings, load_map
from astar_planner.demo.closed_loop import TICK, ClosedLoop
from astar_planner.demo.places import Places
from astar_planner.demo.robot import ACCELERATION
from astar_planner.demo.sensors import DepthCamera
from benchmarks import mishaps
from benchmarks.drive import find_maps
from benchmarks.report import markdown

MAPS = [
    "aws_warehouse_rgb",
    "f1tenth_columbia",
    "izs_carpark_rgba",
    "mit_stata_basement",
    "nav2_bench_20",
    "nav2_depot",
    "nav2_tb3_sandbox",
    "nav2_warehouse",
    "willow_garage",
]
GOALS_PER_ROBOT = 10
REACH, LONGEST_ROUTE = 10.0, 20.0  # m
SPEED = 0.5  # m/s
LONGEST_TRIP = 600.0  # s, after which a goal counts as never ending
REACTION = 0.4  # s from a change to braking: a scan's period and delay, and two ticks
SPARE = 0.15  # m on each side, in a door that must never seem shut
RADIUS = Settings().robot_radius


class Truth:
    """Where a disc can go, by scipy's distance transform. Unknown cells are solid."""

    def __init__(self, grid):
        self.grid = Grid(np.where(grid.data < 0, 100, grid.data), grid.resolution, grid.origin)

    def joins(self, start, goal, radius, things=(), margin=15.0):
        """Within `margin` metres of the two. The start may be 0.3 m from floor that wide."""
        grid = self.grid
        ends = grid.to_cells([start[:2], goal[:2]])
        low = np.maximum(ends.min(axis=0) - margin / grid.resolution, 0).astype(int)
        high = (ends.max(axis=0) + margin / grid.resolution).astype(int)
        free = grid.data[low[1] : high[1], low[0] : high[0]] < 65
        distances = ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1] - 0.5
        fits = distances * grid.resolution >= radius
        places = grid.to_world(np.argwhere(fits)[:, ::-1] + low + 0.5)
        clear = np.ones(len(places), bool)
        for distance_from in things:
            clear &= distance_from(places) >= radius
        fits[fits], places = clear, places[clear]
        labels = ndimage.label(fits)[0][fits]
        at_start = labels[np.hypot(*(places - start[:2]).T) < 0.3]
        at_goal = labels[np.hypot(*(places - goal[:2]).T) < 1.5 * grid.resolution]
        return bool(np.isin(at_start, at_goal).any())


class Outing:
    """One robot's goals on one map. With `calm`, there is only noise and an error in the pose."""

    def __init__(self, grid, seed, calm):
        self._random, self._calm = np.random.default_rng(seed), calm
        self._truth, self._router = Truth(grid), Planner(grid)
        self._places = Places(grid)
        self._goals = self._places.random_goals(seed, math.inf)
        start = next(self._goals)
        while self._router.costmap[tuple(grid.to_cells(start[:2]).astype(int)[::-1])] > 180:
            start = next(self._goals)
        self.loop = ClosedLoop(self._truth.grid, seed)
        self.driver = self._add_robot(grid, start)
        self._other = None
        if not calm and self._random.random() < 0.3:
            route = self._route(start)
            if self.loop.world.clearance(*route[-1, :2]) > 0.4:
                self._other = self._add_robot(grid, tuple(route[-1].tolist()))
        self.loop.run(1.0)

    def trip(self):
        """Drive to one more goal. Gives what is to be counted."""
        loop, (robot, equipment, stack) = self.loop, self.driver
        start, route, changes = robot.pose, self._route(robot.pose), []
        goal = tuple(route[-1].tolist())
        if not self._calm:
            has_camera = any(isinstance(each, DepthCamera) for each in equipment.sensors)
            mishaps.place_obstacles(self._random, loop.world, route, has_camera)
            duration = len(route) * loop.world.grid.resolution / SPEED
            changes = mishaps.schedule_faults(self._random, equipment, loop.now, duration)
            loop.run(0.5)
        if self._other:
            self._other.stack.send_goal(start)
        heard = len(stack.statuses)
        stack.send_goal(goal)
        counts = self._drive(heard, changes)

        statuses, world = stack.statuses[heard:], loop.world
        near = math.dist(robot.pose[:2], goal[:2]) <= Settings().tolerance + 0.25
        arrived = statuses[-1].message == "arrived" and near
        things = [box.distance for box in world.boxes]
        if self._other:
            body = self._other.robot.body
            things.append(lambda xy: np.hypot(*(xy - (body.x, body.y)).T) - body.radius)
        wide = RADIUS + SPARE * self._calm
        reachable = self._truth.joins(start if self._calm else robot.pose, goal, wide, things)
        counts.update(
            goals=1,
            reachable=reachable,
            arrived=reachable and arrived,
            endless=statuses[-1].active,
            refused=reachable and any(status.message == "no_path" for status in statuses),
        )
        return counts, statuses[-1]

    def _add_robot(self, grid, start):
        equip = mishaps.steady_error if self._calm else mishaps.random_equipment
        sensors, localiser, parameters = equip(self._random)
        driver = self.loop.add_robot(start, sensors, localiser, {"max_speed": SPEED, **parameters})
        driver.stack.set_map(grid)
        return driver

    def _route(self, start):
        """The map's own path to a random goal nearby, with a random yaw at its end."""
        self._places.start = start
        for goal in self._places.random_goals(self._random.integers(2**32), REACH):
            try:
                plan = self._router.plan(start, goal, tolerance=1.0)
            except PlanningError:
                continue
            if 2 < plan.length < LONGEST_ROUTE:
                return plan.poses

    def _drive(self, heard, changes):
        loop, (robot, equipment, stack) = self.loop, self.driver
        counts, changes, touched_at = Counter(), deque(changes), -math.inf
        past = deque(maxlen=round(4 / TICK))  # where all that moves has been
        seeing_at = loop.now
        for _ in range(round(LONGEST_TRIP / TICK)):
            while changes and changes[0][0] <= loop.now:
                setattr(*changes.popleft()[1:])
            if all(sensor.health == "working" for sensor in equipment.sensors):
                seeing_at = loop.now
            past.append({each: (each.x, each.y) for each in loop.world.cylinders(robot.body)})
            contacts, speed = robot.contacts, robot.speed
            loop.step()
            if robot.contacts > contacts:
                if loop.now - touched_at > 1:  # one long push is one contact
                    counts[self._blame(past, speed, loop.now - seeing_at - TICK)] += 1
                touched_at = loop.now
            if not stack.statuses[-1].active and any(s.active for s in stack.statuses[heard:]):
                break
        for _, *change in changes:
            setattr(*change)
        return counts

    def _blame(self, past, speed, blind_for):
        """A contact is excused if what was hit stepped there too late for the robot to stop."""
        robot = self.driver.robot
        warning = REACTION + speed / ACCELERATION
        for each in past[-1]:
            touching = each.radius + robot.body.radius + speed * TICK + 0.01
            if math.dist((each.x, each.y), robot.pose[:2]) <= touching:
                for excuse, seconds in (("sudden", warning), ("unseen", warning + blind_for)):
                    then = past[max(len(past) - 1 - round(seconds / TICK), 0)][each]
                    if math.dist(then, robot.pose[:2]) > touching:
                        return excuse
        return "avoidable"


def run(maps, goals, seed, calm):
    """The counts for each map."""
    totals = {name: Counter() for name in maps}
    grids = {name: load_map(file) for name, file in maps.items()}
    for number in range(math.ceil(goals / GOALS_PER_ROBOT)):
        name = list(maps)[number % len(maps)]
        outing = Outing(grids[name], seed + number, calm)
        for trip in range(min(GOALS_PER_ROBOT, goals - number * GOALS_PER_ROBOT)):
            counts, status = outing.trip()
            totals[name].update(counts)
            if is_failure(counts, calm) or counts["reachable"] > counts["arrived"]:
                noted = ", ".join(key for key, count in counts.items() if count)
                where = f"{name}, seed {seed + number}, trip {trip}"
                print(f"{where} ({noted}): {status.message}: {status.explanation}", flush=True)
    return totals


def is_failure(counts, calm):
    return counts["avoidable"] or counts["endless"] or (calm and counts["refused"])


COLUMNS = {
    "goals": "Goals",
    "reachable": "Reachable",
    "arrived": "Of those, arrived",
    "refused": "Of those, ever no_path",
    "endless": "Never ended",
    "avoidable": "Avoidable contacts",
    "sudden": "Excused: stepped in too late",
    "unseen": "Excused: stepped in as a sensor died",
}


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unkind", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="holds a folder for each map (default: the office)")
    add("--maps", nargs="+", default=MAPS, metavar="NAME", help="default: nine public maps")
    add("--goals", type=int, default=1000, help="shared among the maps (default: 1000)")
    add("--seed", type=int, default=0, help="the first of one seed for every ten goals")
    add("--calm", action="store_true", help="no obstacles; noise, and a pose 10 cm and 2 deg off")
    options = parser.parse_args(argv)
    maps = find_maps(options.folder, options.maps)
    totals = run(maps, options.goals, options.seed, options.calm)
    totals["all"] = total = sum(totals.values(), Counter())
    rows = [
        {"Map": name, **{title: str(counts[key]) for key, title in COLUMNS.items()}}
        for name, counts in totals.items()
    ]
    print(markdown("Driving", f"From seed {options.seed}.", rows))
    return int(is_failure(total, options.calm) or total["arrived"] < 0.98 * total["reachable"])


if __name__ == "__main__":
    sys.exit(main())
