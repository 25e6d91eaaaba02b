"""Fleets on real maps, with the product's own planners, followers and traffic, and no ROS.

safety   sensors off; stalls, lost and late messages, and restarts of the coordinator
sensors  lidars, boxes and people
curve    trips an hour in the depot, with traffic and without
scale    what a grant costs, with up to 200 robots in the warehouse

A seed picks a shift's map and fleet too, so `safety --seed S --trips 250` repeats one shift.
"""

import argparse
import itertools
import json
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.drive import find_maps
from benchmarks.report import markdown
from benchmarks.shift import Shift, Site, Style

TRIPS_A_SHIFT = {"safety": 250, "sensors": 100}
MOST_WITH_SENSORS = 10
SHORTEST_SHIFT = 480.0  # s for a point of a curve; trips under way at its end do not count
MUST_ARRIVE = 0.995
AISLES = (13.0, 0.7, 29.5, 7.2)  # round the pallets of Nav2's depot
COLUMNS = {
    "trips": "Trips",
    "arrived": "Arrived",
    "contacts": "Robots touched",
    "grazes": "Walls or boxes touched",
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
    "warehouse, all shapes": (MIXED, 20),
    "warehouse's lanes, all shapes": (MIXED, 8),
}


def sites_in(folder):
    names = ["nav2_depot", "nav2_warehouse", "willow_garage", "aws_warehouse_rgb"]
    depot, warehouse, willow, aws = find_maps(folder / "maps", names).values()
    warehouse_lanes = folder / "graphs/warehouse_graph.geojson"
    return {
        "depot": Site(depot),
        "depot's aisles": Site(depot, area=AISLES),
        "depot's lanes": Site(depot, folder / "graphs/depot_graph.geojson"),
        "depot, all shapes": Site(depot),
        "warehouse": Site(warehouse),
        "warehouse's lanes": Site(warehouse, warehouse_lanes),
        "willow garage": Site(willow),
        "aws warehouse": Site(aws),
        "warehouse, all shapes": Site(warehouse),
        "warehouse's lanes, all shapes": Site(warehouse, warehouse_lanes),
    }


def run_cases(work, cases, options):
    """Each case with its result. Those in the file of results are not run again."""
    file = options.results
    lines = file.read_text().splitlines() if file and file.exists() else []
    known = [json.loads(line) for line in lines]
    rows = [row for row in known if row["case"] in cases]
    left = [case for case in cases if all(row["case"] != case for row in rows)]
    with ProcessPoolExecutor(options.jobs) as pool:
        for row in (pool.map if options.jobs > 1 else map)(work, left):
            rows.append(row)
            if file:
                with file.open("a") as results:
                    print(json.dumps(row), file=results)
    return [(row["case"], Counter(row["counts"])) for row in rows]


def shift(sites, case):
    began, style = time.process_time(), Style(**case["style"])
    work = Shift(sites[case["site"]], style, case["seed"])
    counts = work.run(**case["until"])
    for note in work.notes[:10]:
        print(f"seed {case['seed']} ({case['site']}, {style.robots} robots): {note}", flush=True)
    cpu = round(time.process_time() - began, 1)
    return {"case": case, "counts": counts, "notes": work.notes[:10], "cpu_seconds": cpu}


def passes(counts):
    faults = sum(counts[key] for key in ("contacts", "avoidable", "deadlocks", "endless"))
    return not faults and counts["arrived"] >= MUST_ARRIVE * counts["trips"]


def judge(sites, options):
    sensors, cases = options.what == "sensors", []
    share = TRIPS_A_SHIFT[options.what]
    for seed, left in enumerate(range(options.trips, 0, -share), options.seed):
        name = list(sites)[seed % len(sites)]
        kinds, most = FLEETS[name]
        most = min(most, MOST_WITH_SENSORS) if sensors else most
        style = {
            # One fleet in three or four is as large as the site takes.
            "robots": min(int(np.random.default_rng(seed).integers(2, most * 4 // 3 + 1)), most),
            "kinds": list(kinds),
            "speeds": [0.5, 1.0, 0.7],
            "traffic": not options.no_traffic,
            "sensors": sensors,
            "faults": not sensors,
            "obstacles": sensors,
            "reach": 15.0,
        }
        until = {"trips": min(share, left)}
        cases.append({"site": name, "seed": seed, "style": style, "until": until})
    totals, sizes = defaultdict(Counter), defaultdict(list)
    for case, counts in run_cases(partial(shift, sites), cases, options):
        for name in (case["site"], "all"):
            totals[name].update(counts)
            sizes[name].append(case["style"]["robots"])
    rows = [
        {
            "": name,
            "Robots": f"{min(sizes[name])} to {max(sizes[name])}",
            **{title: str(totals[name][key]) for key, title in COLUMNS.items()},
        }
        for name in (*sites, "all")
        if name in totals
    ]
    print(markdown(f"Fleets: {options.what}", f"From seed {options.seed}.", rows))
    return int(not passes(totals["all"]))


def curve(sites, options):
    """Without traffic, robots need their lidars to keep apart."""
    traffic, cases, rows = not options.no_traffic, [], []
    for name, robots in itertools.product(sites, options.robots or (1, 2, 5, 10, 20)):
        sensors = options.lidars or (not traffic and robots > 1)
        style = {"robots": robots, "traffic": traffic, "sensors": sensors}
        until = {"seconds": max(60 * options.minutes / robots, SHORTEST_SHIFT)}
        cases.append({"site": name, "seed": options.seed, "style": style, "until": until})
    for case, counts in run_cases(partial(shift, sites), cases, options):
        robots = case["style"]["robots"]
        rows.append(
            {
                "Site": case["site"],
                "Robots": robots,
                "Trips an hour": counts["arrived"] * 3600 / case["until"]["seconds"],
                "Trips": counts["trips"],
                "Given up": counts["trips"] - counts["arrived"],
                "Robots touched": counts["contacts"],
            }
        )
    note = f"Radius 0.33 m, 0.5 m/s, seed {options.seed}."
    print(markdown(f"Fleets {'with' if traffic else 'without'} traffic", note, rows))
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
    add("--minutes", type=float, default=60, help="least robot-minutes a point (default: 60)")
    add("--lidars", action="store_true", help="give the curve's robots lidars, with traffic too")
    add("--no-traffic", action="store_true", help="the same fleet, with use_traffic false")
    add("--no-node", action="store_true", help="for scale: time only the core, with no ROS")
    add("--results", type=Path, metavar="FILE", help="append each shift; skip those that it has")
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
    return (curve if options.what == "curve" else judge)(sites, options)


if __name__ == "__main__":
    sys.exit(main())
