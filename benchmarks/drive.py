"""Drive the built-in robot to random goals with the real nodes; count arrivals and contacts."""

import argparse
import sys
from itertools import islice
from pathlib import Path

import numpy as np

from astar_planner import load_map
from astar_planner.demo import OFFICE
from astar_planner.demo.mission import Mission
from astar_planner.demo.models import BODY_RADIUS
from astar_planner.demo.network import Network
from astar_planner.demo.places import Places
from astar_planner.demo.simulator import BuiltInSimulator
from astar_planner.demo.world import World

MAPS = ["nav2_depot", "nav2_warehouse", "nav2_bench_20"]
HEADER = (
    "| Map | Goals | Reached | With contact | Boxes | Driven (m) | Least gap (cm) |\n"
    "|---|---|---|---|---|---|---|"
)


def drive(grid, count, *, seed=0, reach=10.0, box_every=5):
    """The trips to `count` goals, drawn from all the floor where the robot fits."""
    places = Places(grid)
    with Network() as network:
        mission = Mission(network, BuiltInSimulator(network, grid, places.start), places)
        trips = []
        for number, goal in enumerate(islice(places.random_goals(seed, reach), count), 1):
            trips.append(mission.drive_to(goal, drop_box=number % box_every == 0))
            where = ", ".join(f"{value:.2f}" for value in goal)
            print(f"  {number}/{count} ({where}) {trips[-1]}", file=sys.stderr)
        return trips


def least_gap(grid, trips):
    """Metres between the robot's body and any wall or box, at their nearest."""
    world, gaps = World(grid), []
    for moment in (moment for trip in trips for moment in trip.moments):
        world.boxes = list(moment.boxes)
        gaps.append(world.clearance(*moment.pose[:2]) - BODY_RADIUS)
    return min(gaps)


def row(name, grid, trips):
    metres = sum(np.linalg.norm(np.diff(trip.track, axis=0), axis=1).sum() for trip in trips)
    counts = [
        len(trips),
        sum(trip.reached for trip in trips),
        sum(trip.contacts > 0 for trip in trips),
        sum(trip.box is not None for trip in trips),
    ]
    cells = [name, *map(str, counts), f"{metres:.0f}", f"{100 * least_gap(grid, trips):.1f}"]
    return f"| {' | '.join(cells)} |"


def find_maps(folder, names):
    """The first map file in each named subfolder; with no folder, the demo's office."""
    if folder is None:
        return {"office": OFFICE}
    files = {name: min((folder / name).glob("*.yaml"), default=None) for name in names}
    if missing := [name for name, file in files.items() if file is None]:
        sys.exit(f"error: {folder} has no map in {', '.join(missing)}; choose others with --maps")
    return files


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drive", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="holds a folder for each map (default: the office)")
    add("--maps", nargs="+", default=MAPS, metavar="NAME", help=f"default: {' '.join(MAPS)}")
    add("--goals", type=int, default=100, help="shared among the maps (default: 100)")
    add("--reach", type=float, default=10.0, help="most metres from goal to goal (default: 10)")
    add("--seed", type=int, default=0, help="for the goals (default: 0)")
    options = parser.parse_args(argv)
    maps = find_maps(options.folder, options.maps)
    if options.goals < len(maps) or not options.reach > 0:
        parser.error("give each map at least one goal, and a positive --reach")

    rows, failures = [], 0
    for index, (name, file) in enumerate(maps.items()):
        print(name, file=sys.stderr)
        grid, count = load_map(file), len(range(index, options.goals, len(maps)))
        trips = drive(grid, count, seed=options.seed, reach=options.reach)
        rows.append(row(name, grid, trips))
        failures += sum(not trip.reached or trip.contacts > 0 for trip in trips)
    print(HEADER, *rows, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
