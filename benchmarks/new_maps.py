"""What a new map costs, up to its first path, and what a changed one costs."""

from statistics import geometric_mean

import numpy as np

from astar_planner import Grid, Planner
from benchmarks.peers import inflate_with_edt, pyastar_search
from benchmarks.report import progress, timed
from benchmarks.workload import nearest_in_size, with_box

REPEATS = 10


def run_first_path(cases, options, report):
    rows = []
    for case in cases:
        progress(f"first path: {case.name}")
        trips = list(zip(case.trips, case.ends, strict=True))[:REPEATS]
        times = np.array([_first_paths(case.grid, *trip) for trip in trips])
        new_planner, first_plan, inflation, search = times.mean(axis=0)
        rows.append(
            {
                "Map": case.name,
                "`Planner(grid)`": new_planner,
                "edt and a lookup": inflation,
                "Our first path": new_planner + first_plan,
                "Our worst": times[:, :2].sum(axis=1).max(),
                "edt and pyastar2d": inflation + search,
                "Speed-up": (inflation + search) / (new_planner + first_plan),
            }
        )
    report.table("From occupancy to the first path", "Mean milliseconds.", rows)

    if large := [row["Speed-up"] for row, case in zip(rows, cases, strict=True) if case.large]:
        work = "First path: times the speed of edt, a lookup and pyastar2d"
        report.target(work, geometric_mean(large), at_least=9)
        report.target("First path: the same on the worst map", min(large), at_least=6)


def _first_paths(grid, cells, ends):
    new_planner, planner = timed(Planner, grid)
    first_plan, _ = timed(planner.plan, *ends)
    inflation, weights = timed(inflate_with_edt, grid)
    search, _ = timed(pyastar_search, weights, *cells)
    return new_planner, first_plan, inflation, search


def run_update(cases, options, report):
    rows = {}
    for case in cases:
        progress(f"update: {case.name}")
        planner = Planner(case.grid)
        planner.prepare()
        times = np.median([_updates(planner, goal) for _, goal in case.trips[:REPEATS]], axis=0)
        new_planner, added, unchanged, removed = times
        rows[case.name] = {
            "Map": case.name,
            "New planner": new_planner,
            "A 1 m box appears": added,
            "The same map again": unchanged,
            "The box goes": removed,
            "Share of a new planner": max(added, removed) / new_planner,
        }
    report.table("`update` on a prepared map", "Median milliseconds.", list(rows.values()))

    if (case := nearest_in_size(cases, 4_000_000)).large:
        work = f"Update with a 1 m change ({case.name}): share of a new planner's time"
        report.target(work, rows[case.name]["Share of a new planner"], at_most=0.2)


def _updates(planner, cell):
    original = planner.grid
    changed = with_box(original, cell, 1.0)
    again = Grid(changed.data, changed.resolution, changed.origin)
    new_planner, _ = timed(Planner, changed)
    return new_planner, *(timed(planner.update, grid)[0] for grid in (changed, again, original))
