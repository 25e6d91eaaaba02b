"""The commands that lay out a site, and how long trips on generated lanes really are."""

import resource
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np

from astar_planner import Planner, load_graph
from benchmarks.commands import COMMAND, save_map
from benchmarks.report import progress
from harness import reference

STATIONS = 8


def cpu_seconds(*arguments):
    """Of a whole command, with Python's start."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *COMMAND, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(case, folder):
    progress(f"site: {case.name}")
    file, csv, lanes = save_map(case.grid, folder), folder / "places.csv", folder / "lanes.geojson"
    places = case.ends[:STATIONS, 1].tolist()
    np.savetxt(csv, places, delimiter=",", header="x,y", comments="")
    row = {
        "Map": case.name,
        "M cells": case.grid.data.size / 1e6,
        "`plan --mesh`, s": cpu_seconds(
            "plan", file, "--mesh", "--start", *places[0], "--goal", *places[-1]
        ),
        "`lanes`, s": cpu_seconds("lanes", file, "--stations", csv, "--output", lanes, "--force"),
        "`check`, s": cpu_seconds("check", file, "--lanes", lanes),
        "`matrix --times`, s": cpu_seconds("matrix", file, csv, "--lanes", lanes, "--times"),
    }
    planner, graph, trips = Planner(case.grid), load_graph(lanes), [*permutations(places, 2)]
    walls = reference.Walls(case.grid)
    assert min(map(walls.clearance, graph.positions[graph.edges])) >= 0.22 - 1e-6
    free = sum(planner.plan(*trip).length for trip in trips)
    planner.set_lanes(graph)
    stretch = sum(planner.plan(*trip).length for trip in trips) / free
    return {**row, "Lanes": len(graph.edges), "Planned trips, times free ones": stretch}


def run(cases, _options, report):
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(case, Path(folder)) for case in cases]
    note = f"CPU time of each command, for {STATIONS} random stations. Run `compile` first."
    report.table("Laying out a site", note, rows)
    worst = max(row["Planned trips, times free ones"] for row in rows)
    report.target("Trips on generated lanes, times free ones, worst map", worst, at_most=1.2)
