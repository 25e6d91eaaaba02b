"""A whole prepared plan for a long robot and a car, against pyastar2d's search of the grid."""

import math
import tracemalloc
from statistics import fmean, geometric_mean, median

import numpy as np
from scipy import ndimage

from astar_planner import Planner, PlanningError, Settings
from benchmarks.peers import make_pyastar2d
from benchmarks.report import progress, timed
from benchmarks.workload import nearest_in_size
from harness import reference

FOOTPRINT = [(0.45, 0.3), (-0.45, 0.3), (-0.45, -0.3), (0.45, -0.3)]
ROBOTS = {
    "turns on the spot": Settings(footprint=FOOTPRINT),
    "0.8 m radius, reverses": Settings(
        footprint=FOOTPRINT, minimum_turning_radius=0.8, allow_reverse=True
    ),
}
TARGETS = dict(zip(ROBOTS, (6, 2), strict=True))


def run(cases, options, report):
    rows, speedups, timeouts = [], {name: [] for name in ROBOTS}, 0
    for case in cases:
        for name, settings in ROBOTS.items():
            progress(f"headings: {case.name}, {name}")
            planner = Planner(case.grid, settings)
            planner.prepare()
            if row := _race(planner, clear_trips(planner, len(case.trips), options.seed)):
                rows.append({"Map": case.name, "Robot": name} | row)
                speedups[name] += [row["Speed-up"]] * case.large
                timeouts += row["Time limit"]
    report.table(
        "Paths with headings",
        "A 0.9 x 0.6 m robot between random clear poses. Times are those of the trips that have a "
        "path; pyastar2d searches the same costmap for them, with no shape and no headings. The "
        "percentile counts the failures too.",
        rows,
    )
    for name, values in speedups.items():
        if values:
            work = f"Plan with headings ({name}): times pyastar2d's speed"
            report.target(work, geometric_mean(values), at_least=TARGETS[name])
    slowest = max((row["99th percentile ms"] for row in rows), default=0)
    report.target("Plan with headings: ms, 99th percentile on the worst map", slowest, at_most=50)
    report.target("Plans with headings that met the time limit", timeouts, at_most=0)
    case = nearest_in_size(cases, 4_000_000)
    progress(f"headings: {case.name}, memory")
    work = f"Headings: MB more than a round robot at the peak ({case.name})"
    report.target(work, _extra_megabytes(case, options.seed), at_most=64)


def clear_trips(planner, count, seed):
    """Pairs of a cell and a clear pose on it, in the largest region that the robot's width fits."""
    rng, grid = np.random.default_rng(seed), planner.grid
    regions, found = ndimage.label(planner.costmap < reference.BLOCKED)
    if not found:
        return []
    floor = np.flatnonzero(regions == np.bincount(regions[regions > 0]).argmax())
    ends = []
    for index in rng.choice(floor, 8 * count).tolist():
        cell = index % grid.width, index // grid.width
        pose = (*reference.centres(grid, np.array(cell)), rng.uniform(-math.pi, math.pi))
        if not len(planner.blocked_segments([pose])):
            ends.append((cell, pose))
    return list(zip(ends[::2], ends[1::2], strict=False))[:count]


def _attempt(planner, start, goal):
    try:
        return planner.plan(start, goal)
    except PlanningError as error:
        return error


def _race(planner, trips):
    peer, ours, theirs, failures = make_pyastar2d(planner.costmap), [], [], []
    for (first, start), (last, goal) in trips:
        milliseconds, result = timed(_attempt, planner, start, goal)
        if isinstance(result, PlanningError):
            failures.append((result.reason, milliseconds))
        else:
            ours.append(milliseconds)
            theirs.append(timed(peer, first, last)[0])
    return ours and {
        "Paths": len(ours),
        "Mean ms": fmean(ours),
        "Median ms": median(ours),
        "Worst ms": max(ours),
        "99th percentile ms": np.percentile(ours + [spent for _, spent in failures], 99),
        "pyastar2d ms": fmean(theirs),
        "Speed-up": sum(theirs) / sum(ours),
        "No path": sum(reason != "time_limit" for reason, _ in failures),
        "Slowest failure ms": max((milliseconds for _, milliseconds in failures), default=""),
        "Time limit": sum(reason == "time_limit" for reason, _ in failures),
    }


def _extra_megabytes(case, seed):
    """The peak of what Python and numpy allocate, touched or not, for a planner and its trips."""

    def peak(settings, trips):
        tracemalloc.start()
        planner = Planner(case.grid, settings)
        tracemalloc.reset_peak()
        for (_, start), (_, goal) in trips:
            _attempt(planner, start, goal)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / 1e6

    trips = clear_trips(Planner(case.grid, Settings(footprint=FOOTPRINT)), len(case.trips), seed)
    return max(peak(settings, trips) for settings in ROBOTS.values()) - peak(Settings(), trips)
