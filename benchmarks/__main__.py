"""Measure the planner and its peers in one run, and write the tables and a chart."""

import argparse
import os
import platform
import re
import shlex
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from astar_planner.planning.warm_up import warm_up
from benchmarks.chart import save_chart
from benchmarks.report import Report, markdown, progress
from benchmarks.workload import LARGE, load_cases

# Imported when they run, so that the library's sections need no ROS.
SECTIONS = {
    "plan": "search.run",
    "headings": "headings.run",
    "curves": "curves.run",
    "first-path": "new_maps.run_first_path",
    "baseline": "builds.run_baseline",
    "generic": "builds.run_generic",
    "start": "builds.run_start",
    "slam": "slam.run",
    "tables": "memory.run_tables",
    "update": "new_maps.run_update",
    "easy-trips": "easy_trips.run",
    "memory": "memory.run_memory",
    "scaling": "memory.run_scaling",
    "many-goals": "many_goals.run",
    "roads": "roads.run",
    "mesh": "mesh.run",
    "site": "site.run",
    "commands": "commands.run",
    "sensors": "sensing.run_messages",
    "idle": "sensing.run_idle",
    "withdrawal": "sensing.run_withdrawal",
    "node": "node.run",
    "nav2": "nav2.run",
}


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("maps", nargs="*", type=Path, help="folders of maps (default: generated ones)")
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="default: all")
    add("--only", default="", metavar="TEXT", help="use the maps with this in their name")
    add("--large", action="store_true", help="use the maps of 1 M cells and more")
    add("--baseline", type=Path, metavar="FOLDER", help="a checkout of a version to compare with")
    add("--pairs", type=int, default=30, help="trips on each map (default: 30)")
    add("--seed", type=int, default=0, help="for the maps and the trips (default: 0)")
    add("--quick", action="store_true", help="no slow peers, no check by Dijkstra, fewer repeats")
    add("--output", type=Path, default=Path("build/benchmark"), help="default: build/benchmark")
    options = parser.parse_args()
    if options.pairs < 1:
        parser.error("--pairs must be at least 1")
    return options


def describe_run():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pyastar2d"))
    return (
        f"From `{shlex.join(['python', '-m', 'benchmarks', *sys.argv[1:]])}` on {os.cpu_count()} "
        f"cores of {model[1] if model else platform.machine()}, with Python "
        f"{platform.python_version()}, {packages}. Settings are the defaults. Speed-ups are "
        "geometric means over the maps of 1 M cells and more."
    )


def main():
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    progress("loading the kernels and the maps")
    warm_up(preparing=True)
    try:
        least_cells = LARGE if options.large else 0
        cases = load_cases(options.maps, options.only, options.pairs, options.seed, least_cells)
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")

    report = Report()
    try:
        for section in options.sections:
            module, function = SECTIONS[section].split(".")
            getattr(import_module(f"benchmarks.{module}"), function)(cases, options, report)
    finally:  # an interrupted run keeps what it has measured
        summary = markdown("Targets", describe_run(), report.targets) if report.targets else ""
        (options.output / "results.md").write_text("\n".join([summary, *report.tables]))
        if report.plan_times:
            save_chart(report.plan_times, options.output / "chart.png")
        print(f"{summary}\nSaved in {options.output}")


if __name__ == "__main__":
    main()
