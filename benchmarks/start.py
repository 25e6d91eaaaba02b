"""How long `astar-planner compile` takes, and then each kind of robot's first start and memory."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from astar_planner import Planner, Settings, load_map
from astar_planner.demo.publishing import cloud_message
from astar_planner.sensing.cloud import Cloud
from benchmarks.client import Client, map_bytes
from benchmarks.features import write_zones
from benchmarks.headings import FOOTPRINT, clear_trips
from benchmarks.report import markdown, progress
from benchmarks.site import cpu_seconds

ROBOTS = {
    "round": {},
    "round, with all 16 tables": {"table_memory": 256},
    "long": {"footprint": str(FOOTPRINT)},
    "car": {"footprint": str(FOOTPRINT), "minimum_turning_radius": 0.8, "allow_reverse": True},
    "with a depth camera": {
        "observation_sources": "camera",
        "camera.topic": "camera",
        "camera.data_type": "PointCloud2",
        "scan_timeout": 600.0,
        "pose_timeout": 600.0,
    },
    "in traffic": {"use_traffic": True},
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


def on_a_site(map_file, trips, folder):
    """The parameters for lanes between some of the trips' ends, and a speed zone at each."""
    places, csv = [start[:2] for start, _ in trips[:4]], folder / "places.csv"
    lanes, zones = folder / "lanes.geojson", folder / "zones.geojson"
    np.savetxt(csv, places, delimiter=",", header="x,y", comments="")
    cpu_seconds("lanes", map_file, "--stations", csv, "--output", lanes)
    write_zones(zones, places)
    return {"lanes_file": str(lanes), "zones_file": str(zones)}


def look_at_the_floor(client, point):
    """A node that names a camera answers only once it has a pose and a cloud."""
    x, y = np.meshgrid(np.linspace(0.5, 2.0, 64), np.linspace(-0.5, 0.5, 48))
    client.place_robot(point)
    client.ros.publish("camera", cloud_message(Cloud("base_link", 0.0, x, y, np.zeros_like(x))))
    return client.get_plan(point, point).poses


def starting(grid, parameters, trips):
    serialised, began = map_bytes(grid), time.monotonic()
    with Client(**parameters) as client:
        client.send_map(serialised)
        if "camera.data_type" in parameters:
            client.ros.wait_until(lambda: look_at_the_floor(client, trips[0][0]), "a cloud's use")
        client.await_map(trips[0][0])
        row = {"Seconds": time.monotonic() - began, "CPU seconds": client.cpu_milliseconds() / 1e3}
        client.await_landmarks()
        for trip in trips:
            client.get_plan(*trip)
        memory = {"MB": client.megabytes(), "Of them not files": client.megabytes("RssAnon")}
        return row | memory


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start", description=__doc__)
    parser.add_argument("map", type=Path, help="a map_server YAML file")
    options = parser.parse_args()
    grid = load_map(options.map)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        print(markdown("Compiling", "Every kernel.", [compiling()]))
        compiled = {*Path(cache).rglob("*.nbc")}
        found = clear_trips(Planner(grid, Settings(footprint=FOOTPRINT)), TRIPS, 0)
        trips, rows = [(start, goal) for (_, start), (_, goal) in found], []
        site = {"on lanes, with zones": on_a_site(options.map, trips, Path(cache))}
        for name, parameters in (ROBOTS | site).items():
            progress(name)
            row = {"Robot": name} | starting(grid, parameters, trips)
            rows.append(row | {"Kernels compiled": len({*Path(cache).rglob("*.nbc")} - compiled)})
    progress("")
    note = f"`planner_node`, from its launch to its first answer; its memory after {TRIPS} paths."
    print(markdown("Starting", note, rows))


if __name__ == "__main__":
    main()
