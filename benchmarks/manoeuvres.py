"""Drive a long robot through doors and park a car, with the real server and follower; draw both."""

import argparse
import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from astar_planner import Grid
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import MODELS
from astar_planner.demo.sensors import Lidar
from astar_planner.plotting.drawing import PATH_COLOUR, draw_map, draw_outlines
from benchmarks.report import markdown, progress
from harness.driving import FAST, Drive
from harness.rooms import room

UP = math.pi / 2
# Left, bottom, right and top of each door, all 0.9 m wide. The corridor is 1.5 m wide.
DOORS = [
    *((x, 3.5, x + 0.9, 3.65) for x in (0.6, 5.5, 10.8)),
    *((x, 5.15, x + 0.9, 5.3) for x in (2.6, 5.9, 8.4)),
    (3.95, 1.2, 4.1, 2.1),
    (7.95, 7.3, 8.1, 8.2),
]
BAYS = {"bay": ((1.0, 3.2, 0.0), (4.0, 0.45, UP)), "kerb": ((4.0, 0.45, UP), (7.35, 4.5, 0.0))}


class Outcome(NamedTuple):
    track: np.ndarray  # the true poses
    reached: bool  # within 0.1 m and 0.1 rad
    contacts: int
    least_gap: float
    paths: int


def six_rooms():
    partitions = [(x, low, x + 0.15, low + 3.6) for x in (3.95, 7.95) for low in (0, 5.2)]
    grid = room((0, 3.5, 12, 3.65), (0, 5.15, 12, 5.3), *partitions, size=(12.0, 8.8))
    return Grid(grid.data * (room(*DOORS, size=(12.0, 8.8), walled=False).data == 0), 0.05)


def car_park():
    """A row of bays with one free, 0.9 m wide, and a gap of 1.7 m along the kerb."""
    in_bays = [(x - 0.25, 0.2, x + 0.25, 1.15) for x in (1.9, 2.6, 3.3, 4.7, 5.4, 6.1)]
    along_kerb = [(x, 4.25, x + 0.9, 4.75) for x in (4.7, 5.85, 8.45)]
    return room(*in_bays, *along_kerb, size=(10.0, 5.0))


class Course:
    """One robot with a noisy lidar and a drifting pose, which drives goal after goal."""

    def __init__(self, grid, model, start, seed=0, simulate=ClosedLoop):
        self.loop, self.model = simulate(grid, seed), model
        lidar, localiser = (
            Lidar(noise=0.01, dropout=0.01, sweeps=True),
            Localiser(drift=(0.02, 0.01)),
        )
        self.driver = self.loop.add_robot(start, [lidar], localiser, FAST, model=model)

    def drive_to(self, goal):
        robot, contacts = self.driver.robot, self.driver.robot.contacts
        trip = Drive(self.loop, self.driver, goal, settle=0.5)
        self.loop.run(300, lambda: trip.track.append(robot.pose) or trip.ended)
        near = math.dist(robot.pose[:2], goal[:2]) <= 0.1
        facing = abs(math.remainder(robot.pose[2] - goal[2], math.tau)) <= 0.1
        gap = min(self.loop.world.gap(self.model, pose, robot.body) for pose in trip.track[::2])
        if not (reached := trip.arrived and near and facing):
            print(f"\nmissed {np.round(goal, 2)} {trip}", file=sys.stderr)
        paths = sum(len(path) > 0 for path in trip.paths)
        return Outcome(np.array(trip.track), reached, robot.contacts - contacts, gap, paths)

    def random_goals(self, seed):
        """Any pose with 0.1 m of room around the body."""
        random, grid = np.random.default_rng(seed), self.loop.world.grid
        while True:
            x, y = grid.to_world(random.uniform(0, grid.data.shape[::-1])).tolist()
            goal = x, y, random.uniform(-math.pi, math.pi)
            if self.loop.world.gap(self.model, goal, self.driver.robot.body) >= 0.1:
                yield goal


def doors_passed(track):
    """How often the robot's centre entered a doorway."""
    low, high = np.array(DOORS)[:, None, :2], np.array(DOORS)[:, None, 2:]
    inside = ((track[:, :2] >= low) & (track[:, :2] <= high)).all(axis=2)
    return int((np.diff(inside.astype(int)) > 0).sum())


def draw(file, grid, model, tracks):
    figure = Figure(figsize=(8, 8 * grid.height / grid.width), dpi=110)
    axes = figure.add_subplot()
    draw_map(axes, grid)
    for track in tracks:
        axes.plot(*track[:, :2].T, color=PATH_COLOUR, lw=2)
        draw_outlines(axes, tuple(model.outline), track)
    figure.savefig(file, bbox_inches="tight")


def row(name, outcomes, doors=""):
    return {
        "Robot": name,
        "Goals": len(outcomes),
        "Reached": sum(each.reached for each in outcomes),
        "With contact": sum(each.contacts > 0 for each in outcomes),
        "Doors": doors,
        "Paths": sum(each.paths for each in outcomes),
        "Driven (m)": sum(np.hypot(*np.diff(each.track[:, :2].T)).sum() for each in outcomes),
        "Least gap (cm)": 100 * min(each.least_gap for each in outcomes),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.manoeuvres", description=__doc__)
    parser.add_argument("--goals", type=int, default=200, help="of the long robot (default: 200)")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--output", type=Path, default=Path("build/benchmark"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    car, parked = MODELS["car"], []
    for name, (start, goal) in BAYS.items():
        parked.append(Course(car_park(), car, start, options.seed).drive_to(goal))
        draw(options.output / f"{name}.png", car_park(), car, [parked[-1].track])

    course = Course(six_rooms(), MODELS["long"], (2.5, 1.0, math.pi), options.seed)
    driven, goals = [course.drive_to((10.5, 6.5, 0.0))], course.random_goals(options.seed)
    draw(options.output / "doors.png", six_rooms(), course.model, [driven[0].track])
    while len(driven) < options.goals:
        progress(f"goal {len(driven) + 1} of {options.goals}")
        driven.append(course.drive_to(next(goals)))
    doors = sum(doors_passed(each.track) for each in driven)
    rows = [row("1.0 x 0.6 m", driven, doors), row("car", parked)]
    print(markdown("Manoeuvres", f"Pictures are in {options.output}.", rows))
    return int(any(each.contacts or not each.reached for each in driven + parked))


if __name__ == "__main__":
    sys.exit(main())
