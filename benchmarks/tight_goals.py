"""Drive to goals beside a box, in a small room, with the unkind benchmark's sensors and localisers.

Few of that benchmark's goals are this tight, so a fault in the last metre shows far sooner here.
One goal in five lies under the box. It need not be reached, but it must end.
"""

import argparse
import math
import sys
from collections import Counter

import numpy as np

from astar_planner import Settings
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.world import Box
from benchmarks import mishaps
from benchmarks.outing import STACKS
from benchmarks.report import markdown
from harness.driving import Drive
from harness.rooms import room

MIDDLE, APPROACH = 3 + 3j, 2.3  # m
LONGEST_TRIP = 150.0  # s
SETTINGS = Settings()


def set_off(seed):
    """A robot on its way, and whether its goal is free. The seed picks the speed and the stack."""
    random = np.random.default_rng(seed)
    stack, speed = list(STACKS.values())[seed % 2], (0.5, 1.0)[seed // 2 % 2]
    loop = ClosedLoop(room(size=(6, 6)), seed, stack)
    loop.world.boxes.append(box := Box(MIDDLE.real, MIDDLE.imag, random.uniform(0.25, 0.7)))
    is_free = seed % 5 > 0
    gap = SETTINGS.robot_radius + random.uniform(0, 0.15) if is_free else 0.0
    ray = MIDDLE + np.linspace(0, 1, 200) * np.exp(1j * random.uniform(0, math.tau))
    goal = ray[(box.distance(np.column_stack([ray.real, ray.imag])) >= gap).argmax()]
    start = MIDDLE + APPROACH * np.exp(1j * random.uniform(0, math.tau))
    sensors, localiser, parameters = mishaps.random_equipment(random)
    yaws = random.uniform(-3, 3, 2).tolist()
    pose = float(start.real), float(start.imag), yaws[0]
    robot = loop.add_robot(pose, sensors, localiser, parameters | {"max_speed": speed})
    return Drive(loop, robot, (float(goal.real), float(goal.imag), yaws[1])), is_free


def drive(seed):
    trip, is_free = set_off(seed)
    trip.loop.run(LONGEST_TRIP, lambda: trip.ended)
    robot, status = trip.driver.robot, trip.driver.status
    near = math.dist(robot.pose[:2], trip.goal[:2]) <= SETTINGS.tolerance + 0.25
    arrived = is_free and near and trip.ended and status.message == "arrived"
    if is_free > arrived or not trip.ended or robot.contacts:
        print(f"seed {seed}: {robot.contacts} contacts; {status.message}: {status.explanation}")
    touched = bool(robot.contacts)
    return Counter(goals=1, free=is_free, arrived=arrived, endless=not trip.ended, touched=touched)


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tight_goals", description=__doc__)
    parser.add_argument("--goals", type=int, default=200, help="default: 200")
    parser.add_argument("--seed", type=int, default=0, help="the first; each goal has one")
    options = parser.parse_args(argv)
    total = Counter()
    for seed in range(options.seed, options.seed + options.goals):
        total.update(drive(seed))
    row = {name.capitalize(): str(int(count)) for name, count in total.items()}
    print(markdown("Goals beside a box", f"From seed {options.seed}.", [row]))
    return int(total["arrived"] < 0.995 * total["free"] or total["endless"] + total["touched"] > 0)


if __name__ == "__main__":
    sys.exit(main())
