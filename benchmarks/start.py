"""How long `astar-planner compile` takes, and then each kind of robot's first start and memory."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from astar_planner import Planner, Settings, load_map
from benchmarks.client import Client, map_bytes
from benchmarks.headings import FOOTPRINT, clear_trips
from benchmarks.report import markdown, progress

ROBOTS = {
    "round": {},
    "round, with all 16 tables": {"table_memory": 256},
    "long": {"footprint": str(FOOTPRINT)},
    "car": {"footprint": str(FOOTPRINT), "minimum_turning_radius": 0.8, "allow_reverse": True},
}
TRIPS = 30


def compiling():
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "astar_planner.cli.main", "compile"], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "Seconds": time.monotonic() - began,
        "CPU seconds": used.ru_utime + used.ru_stime,
        "Largest process, MB": used.ru_maxrss / 1024,
    }


def starting(grid, parameters, trips):
    serialised, began = map_bytes(grid), time.monotonic()
    with Client(**parameters) as client:
        client.send_map(serialised)
        client.await_map(trips[0][0])
        row = {"Seconds": time.monotonic() - began, "CPU seconds": client.cpu_milliseconds() / 1e3}
        client.await_landmarks()
        for trip in trips:
            client.get_plan(*trip)
        return row | {f"MB after {len(trips)} paths": client.megabytes()}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start", description=__doc__)
    parser.add_argument("map", type=Path, help="a map_server YAML file")
    parser.add_argument("--warm", action="store_true", help="use the cache as it is")
    options = parser.parse_args()
    grid = load_map(options.map)
    with tempfile.TemporaryDirectory() as cache:
        if not options.warm:
            os.environ["NUMBA_CACHE_DIR"] = cache
        print(markdown("Compiling", "Every kernel.", [compiling()]))
        found = clear_trips(Planner(grid, Settings(footprint=FOOTPRINT)), TRIPS, 0)
        trips, rows = [(start, goal) for (_, start), (_, goal) in found], []
        for name, parameters in ROBOTS.items():
            progress(name)
            rows.append({"Robot": name} | starting(grid, parameters, trips))
    progress("")
    print(markdown("Starting", "`planner_node`, from its launch to its first answer.", rows))


if __name__ == "__main__":
    main()
