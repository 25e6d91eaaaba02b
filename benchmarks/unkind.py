"""Drive to random goals in the unkind simulation, and judge each trip by the true geometry.

Each seed is one robot's ten goals. The seed alone picks the map, the speed and who holds the goal,
so `--seed S --goals 10` repeats that robot's outing, if the other options stay.
"""

import argparse
import itertools
import math
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from benchmarks.drive import find_maps
from benchmarks.outing import STACKS, Outing, Site, Style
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
LANES = {"nav2_depot": "depot_graph.geojson", "nav2_warehouse": "warehouse_graph.geojson"}
GOALS_PER_ROBOT = 10
MUST_ARRIVE = 0.995
COLUMNS = {
    "goals": "Goals",
    "reachable": "Reachable from the start",
    "arrived": "Of those, arrived",
    "refused": "Of those, ever no_path",
    "shut": "Shut by the second robot",
    "endless": "Never ended",
    "avoidable": "Avoidable contacts",
    "excused": "Excused contacts",
}

site_of = cache(Site)


def drive(sites, styles, seed, goals):
    """One outing's map, style and counts. It prints each contact and each miss."""
    style, name = styles[seed % len(styles)], list(sites)[seed // len(styles) % len(sites)]
    outing, total = Outing(site_of(*sites[name]), style, seed), Counter()
    for trip in range(goals):
        where = f"seed {seed}, trip {trip} ({name}, {style})"
        if not (verdict := outing.trip()):
            print(f"{where}: the map has no way from here, so the other goals count as missed")
            total.update(goals=goals - trip, reachable=goals - trip)
            break
        counts, status, contacts = verdict
        total.update(counts)
        for contact in contacts:
            print(f"{where}: {contact}", flush=True)
        missed = counts["reachable"] > counts["arrived"] or counts["endless"]
        if missed or counts["shut"] or (style.calm and counts["refused"]):
            noted = "MISSED" if missed else "shut" if counts["shut"] else "REFUSED"
            print(f"{where}: {noted}: {status.message}: {status.explanation}", flush=True)
    return name, str(style), total


def run(sites, styles, goals, seed, spread=map):
    """The counts by map, by style, and in `all`. `sites` holds the arguments of each Site."""
    seeds = range(seed, seed + math.ceil(goals / GOALS_PER_ROBOT))
    shares = [min(GOALS_PER_ROBOT, goals - done) for done in range(0, goals, GOALS_PER_ROBOT)]
    totals = defaultdict(Counter)
    for name, style, counts in spread(partial(drive, sites, styles), seeds, shares):
        for row in (name, style, "all"):
            totals[row].update(counts)
    return {row: totals[row] for row in (*sites, *map(str, styles), "all") if row in totals}


def passes(counts, calm=False):
    faults = counts["avoidable"] or counts["endless"] or (calm and counts["refused"])
    return not faults and counts["arrived"] >= MUST_ARRIVE * counts["reachable"]


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unkind", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="holds a folder for each map (default: the office)")
    add("--maps", nargs="+", metavar="NAME", help="default: nine public maps, or two with lanes")
    add("--goals", type=int, default=1000, help="shared among the maps (default: 1000)")
    add("--seed", type=int, default=0, help="the first of one seed for every ten goals")
    add("--speed", nargs="+", type=float, default=[0.5, 1.0], help="in m/s (default: 0.5 1)")
    add("--goals-by", nargs="+", choices=STACKS, default=list(STACKS), help="default: both")
    add("--robot", choices=("round", "long"), default="round", help="default: round")
    add("--lanes", type=Path, metavar="FOLDER", help="keep to Nav2's route graphs, found there")
    add("--calm", action="store_true", help="no obstacles; noise, and a pose 10 cm and 2 deg off")
    add("--jobs", type=int, default=1, help="processes (default: 1)")
    options = parser.parse_args(argv)
    maps = find_maps(options.folder, options.maps or (LANES if options.lanes else MAPS))
    if options.lanes and not set(maps) <= set(LANES):
        parser.error(f"--lanes needs a folder of maps, and has graphs for {' and '.join(LANES)}")
    if options.goals < 1 or options.seed < 0:
        parser.error("give at least one goal, and a seed of 0 or more")
    sites = {
        name: (file, options.robot, options.lanes and options.lanes / LANES[name])
        for name, file in maps.items()
    }
    pairs = itertools.product(options.speed, options.goals_by)
    styles = [Style(speed, goals_by, options.calm) for speed, goals_by in pairs]
    with ProcessPoolExecutor(options.jobs) as pool:
        spread = pool.map if options.jobs > 1 else map
        totals = run(sites, styles, options.goals, options.seed, spread)
    rows = [
        {"": name, **{title: str(counts[key]) for key, title in COLUMNS.items()}}
        for name, counts in totals.items()
    ]
    print(markdown("Driving", f"From seed {options.seed}.", rows))
    return int(not passes(totals["all"], options.calm))


if __name__ == "__main__":
    sys.exit(main())
