"""Drive trips that meet no obstacle, and compare the time that each takes with `Plan.duration`."""

import argparse
import math
import sys
from pathlib import Path

import numpy as np

from astar_planner import Grid, Planner, PlanningError, Settings, load_map
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.models import MODELS
from astar_planner.demo.places import Places
from benchmarks.drive import find_maps
from benchmarks.report import markdown

MAPS = ["nav2_depot", "nav2_warehouse", "aws_warehouse_rgb", "mit_stata_basement"]
ROBOTS = [("round", 0.2), ("round", 0.5), ("round", 1.0), ("long", 0.5), ("car", 0.5)]
SHORTEST, LONGEST, REACH = 3.0, 25.0, 15.0  # m
CLOSE, WANTED = 0.1, 0.9  # an error; the share of the trips that should be within it


def driven_seconds(grid, model, parameters, start, goal, most):
    """From the robot's first move to its last. None if it does not arrive."""
    loop = ClosedLoop(grid)
    robot, _, stack = loop.add_robot(start, [], parameters=parameters, model=model)
    loop.run(0.3)
    stack.send_goal(goal)
    moving = []

    def has_ended():
        if robot.speed or robot.turn_rate:
            moving.append(loop.now)
        return moving and not stack.statuses[-1].active

    arrived = loop.run(most, has_ended) and stack.statuses[-1].message == "arrived"
    return moving[-1] - moving[0] if arrived else None


def errors_on(grid, name, speed, count, seed):
    """Each trip's driven time over its forecast, less 1."""
    model = MODELS[name]
    planning = {**model.planner_parameters, "max_speed": speed}
    planner, places = Planner(grid, Settings(**planning)), Places(grid)
    starts = places.random_goals(seed, math.inf)
    while count:
        places.start = start = next(starts)
        goal = next(places.random_goals(seed + count, REACH))
        try:
            plan = planner.plan(start, goal, tolerance=0)
        except PlanningError:
            continue
        if SHORTEST < plan.length < LONGEST and not plan.way_out:
            parameters = {**planning, **model.follower_parameters}
            seconds = driven_seconds(grid, model, parameters, start, goal, 3 * plan.duration + 20)
            count -= 1
            yield seconds / plan.duration - 1 if seconds else math.inf


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.travel_times", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="holds a folder for each map (default: the office)")
    add("--trips", type=int, default=10, help="for each robot on each map (default: 10)")
    add("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    grids = [load_map(file) for file in find_maps(options.folder, MAPS).values()]
    solid = [Grid(np.where(g.data < 0, 100, g.data), g.resolution, g.origin) for g in grids]
    errors = {
        f"{name}, {speed:g} m/s": np.array(
            [e for grid in solid for e in errors_on(grid, name, speed, options.trips, options.seed)]
        )
        for name, speed in ROBOTS
    }
    errors["all"] = np.concatenate(list(errors.values()))
    rows = [
        {
            "Robot": robot,
            "Trips": str(len(each)),
            "Within 10 %": f"{np.mean(abs(each) <= CLOSE):.0%}",
            "Median error": f"{np.median(each):+.1%}",
            "Worst": f"{each[abs(each).argmax()]:+.0%}",
        }
        for robot, each in errors.items()
    ]
    print(markdown("Travel times", f"Driven against forecast, from seed {options.seed}.", rows))
    return int(np.mean(abs(errors["all"]) <= CLOSE) < WANTED)


if __name__ == "__main__":
    sys.exit(main())
