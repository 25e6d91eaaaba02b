"""This checkout against another version, and against itself built for a plain processor."""

import math
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import astar_planner
from benchmarks.generated_maps import generate
from benchmarks.report import progress, timed
from benchmarks.workload import make_case

OURS = Path(astar_planner.__file__).parents[1]
WORKER = Path(__file__).with_name("build_worker.py")
WORKS = ("New planner", "Plan, no tables", "`prepare()`", "Prepared plan")
FIRST_PLAN = "from astar_planner import *; Planner(Grid([[0] * 40] * 40, 0.1)).plan((1, 1), (3, 2))"


def run_baseline(cases, options, report):
    if options.baseline is None:
        return progress("baseline: skipped, because --baseline names no checkout")
    maze = make_case("generated maze", generate("maze", 1500, 1500), options.pairs)
    with _worker(OURS) as ours, _worker(options.baseline / "src") as other:
        speeds = _compare([*cases, maze], ours, other, "the baseline", report)
    if large := [speeds[case.name] for case in cases if case.large]:
        for work, target in (("Plan, no tables", 1.5), ("`prepare()`", 4)):
            speed = geometric_mean(each[work] for each in large)
            report.target(f"{work}: times the baseline's speed", speed, at_least=target)
    report.target("`prepare()`: the same on a maze", speeds[maze.name]["`prepare()`"], at_least=1)


def run_generic(cases, options, report):
    with _worker(OURS) as ours, _worker(OURS, NUMBA_CPU_NAME="generic") as other:
        speeds = _compare(cases, ours, other, "numba's generic CPU", report)
    for work in WORKS:
        slower = geometric_mean(each[work] for each in speeds.values())
        report.target(f"{work}: times as long on numba's generic CPU", slower, at_most=2)


def run_start(cases, options, report):
    sources = {"this checkout": OURS}
    if options.baseline:
        sources["the baseline"] = options.baseline / "src"
    rows = []
    for name, source in sources.items():
        progress(f"start: {name}")
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (_seconds_to_a_path(source, cache) for _ in range(4))
        rows.append({"Version": name, "First start, s": cold, "Later starts, s": min(warm)})
    note = "A new process, up to a round robot's first path. The first start compiles."
    report.table("Start", note, rows)


def _seconds_to_a_path(source, cache):
    command, env = [sys.executable, "-c", FIRST_PLAN], _env(source, NUMBA_CACHE_DIR=cache)
    return timed(lambda: subprocess.run(command, env=env, check=True))[0] / 1000


def _env(source, **more):
    if not (source / "astar_planner").is_dir():
        sys.exit(f"error: {source} holds no astar_planner")
    return os.environ | {"PYTHONPATH": str(source)} | more


@contextmanager
def _worker(source, **env):
    """A function that has a process call its planner, and returns the milliseconds and the cost."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, WORKER], env=_env(source, **env), **pipes) as process:

        def call(name, *arguments):
            pickle.dump((name, arguments), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        call("prepare")  # so that the next worker does not compile beside this one
        yield call


def _compare(cases, ours, other, other_name, report):
    """By map and work, how many times as long the other takes."""

    def race(name, *arguments):
        (our_ms, our_cost), (other_ms, other_cost) = ours(name, *arguments), other(name, *arguments)
        assert our_cost is None or math.isclose(our_cost, other_cost, rel_tol=1e-4), arguments
        return our_ms, other_ms

    rows, speeds = [], {}
    for case in cases:
        progress(f"against {other_name}: {case.name}")
        grid, trips = (case.grid.data, case.grid.resolution, case.grid.origin), case.ends.tolist()
        # The first round may compile for this number of tables, and waits for new memory.
        for _ in range(2):
            new = [race("new", *grid)]
            unprepared = [race("plan", *ends) for ends in trips]
            preparing = [race("prepare")]
        prepared = [race("plan", *ends) for ends in trips]
        speeds[case.name] = {}
        for work, times in zip(WORKS, (new, unprepared, preparing, prepared), strict=True):
            (our_mean, other_mean), (our_worst, other_worst) = np.mean(times, 0), np.max(times, 0)
            speeds[case.name][work] = other_mean / our_mean
            row = {"Map": case.name, "Work": work, "Our mean": our_mean, "Our worst": our_worst}
            rows.append(row | {"Its mean": other_mean, "Its worst": other_worst})
            rows[-1]["Times ours"] = other_mean / our_mean
    note = "Milliseconds. Two processes take each trip in turn, and their routes cost the same."
    report.table(f"Against {other_name}", note, rows)
    return speeds
