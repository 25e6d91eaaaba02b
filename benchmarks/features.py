"""The mesh, lanes, zones and travel times through each interface, on sites of three sizes.

python -m benchmarks.features [SIZE ...]
"""

import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from astar_planner import NavMesh, Planner, load_graph, load_zones
from benchmarks.client import Client, map_bytes
from benchmarks.commands import save_map
from benchmarks.generated_maps import generate
from benchmarks.report import cpu_ms, markdown, progress
from benchmarks.site import cpu_seconds
from benchmarks.workload import make_case

# A warehouse's columns and rows at 5 cm, its stations, and its speed zones.
SITES = {"small": (400, 300, 3, 3), "usual": (1200, 800, 8, 30), "tenfold": (3800, 2530, 80, 300)}
TRIPS = 20


def write_zones(file, middles):
    ring = 2 * np.exp(2j * np.pi * (np.arange(9) % 8) / 8)
    features = [
        {
            "type": "Feature",
            "properties": {"id": number, "metadata": {"abs_speed_limit": 0.5}},
            "geometry": {"type": "Polygon", "coordinates": [np.c_[x + ring.real, y + ring.imag]]},
        }
        for number, (x, y) in enumerate(middles)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    file.write_text(json.dumps(collection, default=np.ndarray.tolist))


def mean_ms(call, arguments):
    return cpu_ms(lambda: [call(*each) for each in arguments], 2)[0] / len(arguments)


def in_library(grid, trips, files):
    building, mesh = cpu_ms(lambda: NavMesh.from_grid(grid), 2)
    row = {"Mesh: build": building, "Mesh: a route": mean_ms(mesh.route, trips)}
    changes = {
        "Plain": None,
        "Zones": lambda planner: planner.set_zones(load_zones(files["zones"])),
        "Lanes": lambda planner: planner.set_lanes(load_graph(files["lanes"])),
    }
    for name, change in changes.items():
        planner = Planner(grid)
        if change:
            row[f"{name}: load"] = cpu_ms(lambda: change(planner))[0]  # noqa: B023
        planner.prepare()
        row[f"{name}: a plan"] = mean_ms(planner.plan, trips)
        plans = [planner.plan(*trip) for trip in trips]
        row[f"{name}: its times"] = mean_ms(lambda plan: plan.clock(plan.poses), [*zip(plans)])
    return {f"Library, ms. {name}": value for name, value in row.items()}


def by_command(trip, files):
    plan = "plan", files["map"], "--start", *trip[0], "--goal", *trip[1]
    lanes = "--stations", files["places"], "--output", files["lanes"]
    commands = {
        "`lanes`": ("lanes", files["map"], *lanes),
        "`check`": ("check", files["map"], "--lanes", files["lanes"]),
        "`plan`": plan,
        "`plan --mesh`": (*plan, "--mesh"),
        "`plan --zones`": (*plan, "--zones", files["zones"]),
        "`plan --lanes`": (*plan, "--lanes", files["lanes"]),
    }
    return {f"Command, s. {name}": cpu_seconds(*words) for name, words in commands.items()}


def through_node(grid, trips, files):
    row = {}
    for name in ("plain", "zones", "lanes"):
        with Client(**({f"{name}_file": str(files[name])} if name in files else {})) as client:
            client.send_map(map_bytes(grid))
            client.await_map(trips[0][0])
            client.await_landmarks()
            before = client.cpu_milliseconds()
            assert all(client.get_plan(*trip).poses for trip in trips)
            row[f"Node, ms. `get_plan`, {name}"] = (client.cpu_milliseconds() - before) / len(trips)
    return row


def measure(size, folder):
    progress(f"features: {size}")
    columns, rows, stations, zones = SITES[size]
    case = make_case(size, generate("warehouse", columns, rows), stations + zones)
    places = case.ends[:stations, 1].tolist()
    trips = [*pairwise(places + places[:1])][:TRIPS]
    files = {name: folder / f"{name}.geojson" for name in ("zones", "lanes")}
    files |= {"map": save_map(case.grid, folder), "places": folder / "places.csv"}
    np.savetxt(files["places"], places, delimiter=",", header="x,y", comments="")
    write_zones(files["zones"], case.ends[stations:, 1])
    commands = by_command(trips[0], files)  # first, as it makes the lanes
    return in_library(case.grid, trips, files) | commands | through_node(case.grid, trips, files)


if __name__ == "__main__":
    columns = {}
    for size in sys.argv[1:] or SITES:
        with tempfile.TemporaryDirectory() as name:
            columns[size] = measure(size, Path(name))
    table = [
        {"Work": work} | {size: column[work] for size, column in columns.items()}
        for work in columns[size]
    ]
    print(markdown("Features", "CPU time. Run `astar-planner compile` first.", table))
