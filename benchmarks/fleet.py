"""Fleets on real maps, with the product's own planners, followers and traffic, and no ROS.

safety   sensors off; stalls, lost and late messages, and restarts of the coordinator
sensors  lidars, boxes and people
curve    trips an hour in the depot, with traffic and without
scale    what a grant costs, with up to 200 robots in the warehouse

A seed picks a shift's map and fleet too, so `--seed S --trips 125` repeats one shift.
"""

import argparse
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.drive import find_maps
from benchmarks.report import markdown
from benchmarks.shift import Shift, Site, Style

TRIPS_A_SHIFT = 125
MUST_ARRIVE = 0.995
AISLES = (13.0, 0.7, 29.5, 7.2)  # round the pallets of Nav2's depot
COLUMNS = {
    "trips": "Trips",
    "arrived": "Arrived",
    "contacts": "Robots touched",
    "avoidable": "Avoidable contacts",
    "deadlocks": "Deadlocks",
    "endless": "Never ended",
    "stalls": "Stalls",
    "restarts": "Restarts",
}
ROUND, MIXED = ("round", "wide"), ("round", "long", "wide", "car")
# Each site's kinds of robot, and the most that share it.
FLEETS = {
    "depot": (ROUND, 20),
    "depot's aisles": (ROUND, 8),
    "depot's lanes": (ROUND, 8),
    "depot, all shapes": (MIXED, 8),
    "warehouse": (ROUND, 20),
    "warehouse's lanes": (("round",), 12),
    "willow garage": (("round",), 20),
    "aws warehouse": (ROUND, 12),
}


def sites_in(folder):
    names = ["nav2_depot", "nav2_warehouse", "willow_garage", "aws_warehouse_rgb"]
    depot, warehouse, willow, aws = find_maps(folder / "maps", names).values()
    return {
        "depot": Site(depot),
        "depot's aisles": Site(depot, area=AISLES),
        "depot's lanes": Site(depot, folder / "graphs/depot_graph.geojson"),
        "depot, all shapes": Site(depot),
        "warehouse": Site(warehouse),
        "warehouse's lanes": Site(warehouse, folder / "graphs/warehouse_graph.geojson"),
        "willow garage": Site(willow),
        "aws warehouse": Site(aws),
    }


def shift(sites, style, seed, trips):
    name = list(sites)[seed % len(sites)]
    kinds, most = FLEETS[name]
    robots = int(np.random.default_rng(seed).integers(2, min(most, style.robots) + 1))
    work = Shift(sites[name], style._replace(robots=robots, kinds=kinds), seed)
    counts = work.run(trips)
    for note in work.notes[:10]:
        print(f"seed {seed} ({name}, {robots} robots): {note}", flush=True)
    return name, counts


def passes(counts):
    faults = sum(counts[key] for key in ("contacts", "avoidable", "deadlocks", "endless"))
    return not faults and counts["arrived"] >= MUST_ARRIVE * counts["trips"]


def judge(sites, options, spread):
    sensors = options.what == "sensors"
    style = Style(
        robots=6 if sensors else 20,
        speeds=(0.5, 1.0, 0.7),
        traffic=not options.no_traffic,
        sensors=sensors,
        faults=not sensors,
        obstacles=sensors,
        reach=15.0,
    )
    shares = [min(TRIPS_A_SHIFT, left) for left in range(options.trips, 0, -TRIPS_A_SHIFT)]
    seeds, totals = range(options.seed, options.seed + len(shares)), defaultdict(Counter)
    for name, counts in spread(partial(shift, sites, style), seeds, shares):
        totals[name].update(counts)
    totals["all"] = sum(totals.values(), Counter())
    rows = [
        {"": name, **{title: str(counts[key]) for key, title in COLUMNS.items()}}
        for name, counts in totals.items()
    ]
    print(markdown(f"Fleets: {options.what}", f"From seed {options.seed}.", rows))
    return int(not passes(totals["all"]))


def throughput(sites, options, name, robots):
    """Without traffic, robots need their lidars to keep apart."""
    traffic = not options.no_traffic
    style = Style(robots, traffic=traffic, sensors=options.lidars or (not traffic and robots > 1))
    seconds = 60 * options.minutes / robots
    counts = Shift(sites[name], style, options.seed).run(seconds=seconds)
    # Trips that are under way at the end are half done, on average.
    hourly = (counts["arrived"] + robots / 2) * 3600 / seconds
    return {
        "Site": name,
        "Robots": robots,
        "Trips an hour": hourly,
        "Trips": counts["trips"],
        "Given up": counts["trips"] - counts["arrived"],
        "Robots touched": counts["contacts"],
    }


def curve(sites, options, spread):
    cases = [(name, robots) for name in sites for robots in options.robots or (1, 2, 5, 10, 20)]
    rows = list(spread(partial(throughput, sites, options), *zip(*cases, strict=True)))
    note = f"Radius 0.33 m, 0.5 m/s, {options.minutes:g} robot-minutes a row, seed {options.seed}."
    print(markdown(f"Fleets {'without' if options.no_traffic else 'with'} traffic", note, rows))
    return 0


def main(argv=None):
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.fleet",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("what", choices=("safety", "sensors", "curve", "scale"))
    add("folder", type=Path, help="holds maps/ with a folder for each map, and graphs/")
    add("--sites", nargs="+", choices=FLEETS, metavar="NAME", help=f"of: {'; '.join(FLEETS)}")
    add("--trips", type=int, default=1000, help="for safety and sensors (default: 1000)")
    add("--robots", nargs="+", type=int, help="the fleets' sizes, for curve and scale")
    add("--minutes", type=float, default=60, help="robot-minutes a point of a curve (default: 60)")
    add("--lidars", action="store_true", help="give the curve's robots lidars, with traffic too")
    add("--no-traffic", action="store_true", help="the same fleet, with use_traffic false")
    add("--no-node", action="store_true", help="for scale: time only the core, with no ROS")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="processes (default: 1)")
    options = parser.parse_args(argv)
    sites = sites_in(options.folder)
    if options.what == "scale":
        from benchmarks.grants import scale

        sizes = options.robots or (50, 100, 200)
        return scale(sites["warehouse"], sizes, options.seed, with_node=not options.no_node)
    usual = list(FLEETS)[:2] if options.what == "curve" else FLEETS
    sites = {name: sites[name] for name in options.sites or usual}
    with ProcessPoolExecutor(options.jobs) as pool:
        spread = pool.map if options.jobs > 1 else map
        return (curve if options.what == "curve" else judge)(sites, options, spread)


if __name__ == "__main__":
    sys.exit(main())
