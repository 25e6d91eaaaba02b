"""Trips whose answer must not cost a search of the whole map: short ones, and impossible ones."""

import math
from contextlib import suppress
from statistics import median

import numpy as np

from astar_planner import Grid, Planner, PlanningError
from benchmarks.report import progress, timed
from benchmarks.workload import window, with_box
from harness import reference

SHORT = 4.0  # m
TINY_SIDE = 12.0  # m; holds any path of up to 5 m from its middle, and the walls that shape it
REPEATS = 9


def run(cases, options, report):
    rows = []
    for case in cases:
        progress(f"short and unreachable: {case.name}")
        planner = Planner(case.grid)
        planner.prepare()
        typical = median(timed(planner.plan, *ends)[0] for ends in case.ends)
        short, tiny = np.sum([_on_both_maps(planner, *t) for t in _short_trips(case, planner)], 0)
        first_refusal, *refusals = _refusals(case, planner)
        rows.append(
            {
                "Map": case.name,
                "Median plan": typical,
                "Unreachable": median(refusals),
                "Unreachable, first after an update": first_refusal,
                "4 m trip": short / REPEATS,
                "4 m trip, tiny map": tiny / REPEATS,
            }
        )
    note = f"Milliseconds. The tiny map is the {TINY_SIDE:g} m square round the trip's start."
    report.table("Unreachable goals and short trips", note, rows)

    worst = max(row["Unreachable"] / row["Median plan"] for row in rows)
    report.target("Unreachable goal: share of a median plan, worst map", worst, at_most=1)
    worst = max(row["4 m trip"] / row["4 m trip, tiny map"] for row in rows)
    report.target("4 m trip: times the same trip on a tiny map, worst map", worst, at_most=3)


def _short_trips(case, planner):
    """Start cells with a goal 4 m away, by a path that is not much longer."""
    rng = np.random.default_rng(0)
    trips = []
    for cell in rng.choice(case.trips[:, 1], 100 * REPEATS):
        start, heading = reference.centres(case.grid, cell), rng.uniform(0, math.tau)
        goal = start + SHORT * np.array([math.cos(heading), math.sin(heading)])
        with suppress(PlanningError):
            if planner.plan(start, goal, tolerance=0).length < 1.25 * SHORT:
                trips.append((cell, start, goal))
        if len(trips) == REPEATS:
            return trips
    raise ValueError(f"{case.name} has no room for a trip of {SHORT:g} m")


def _on_both_maps(planner, cell, start, goal):
    grid = planner.grid
    rows, columns = window(grid, cell, TINY_SIDE)
    corner = reference.to_world(grid, (columns.start, rows.start))
    tiny = Planner(Grid(grid.data[rows, columns], grid.resolution, (*corner, grid.origin[2])))
    tiny.prepare()
    times = [[timed(each.plan, start, goal)[0] for each in (planner, tiny)] for _ in range(REPEATS)]
    return np.median(times, axis=0)


def _refusals(case, planner):
    """Wall in the goal of the longest trip, and ask for it again and again."""
    inside = max(1.5, 3 * case.grid.resolution)
    outside = inside + 4 * case.grid.resolution
    planner.update(with_box(case.grid, case.trips[case.longest, 1], outside, inside))

    def refuse():
        try:
            planner.plan(*case.ends[case.longest])
        except PlanningError as error:
            if error.reason == "no_path":
                return
        raise RuntimeError(f"{case.name}: a goal that is walled in did not give no_path")

    return [timed(refuse)[0] for _ in range(1 + REPEATS)]
