"""What a person at a terminal waits for: loading, planning, plotting, and starting up."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from astar_planner import load_map
from benchmarks.client import Client, map_bytes
from benchmarks.report import progress, timed
from benchmarks.workload import small_and_large

COMMAND = ("-m", "astar_planner.cli.main")
IMPORTS = ("-c", "import numba, scipy.ndimage, rclpy")
REPEATS = 7


def run(cases, options, report):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [_waits(case, folder) for case in small_and_large(cases)]
        note = (
            "Median milliseconds. Commands are timed from start to exit, Python's start included."
        )
        report.table("The command line", note, rows)
        _start_up(cases[0], folder, report)


def _python(*arguments, env=None):
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=os.environ | (env or {}), check=True, stdout=subprocess.DEVNULL)


def _median_time(call, *args):
    return median(timed(call, *args)[0] for _ in range(REPEATS))


def save_map(grid, folder):
    greys = np.select([grid.data < 0, grid.data >= 65], [205, 0], 254).astype(np.uint8)
    Image.fromarray(greys[::-1]).save(folder / "map.pgm")
    (folder / "map.yaml").write_text(
        f"image: map.pgm\nresolution: {grid.resolution}\norigin: {list(grid.origin)}\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return folder / "map.yaml"


def _plan_command(case, file):
    start, goal = case.ends[0]
    return (*COMMAND, "plan", file, "--start", *start, "--goal", *goal)


def _waits(case, folder):
    progress(f"commands: {case.name}")
    file = save_map(case.grid, folder)
    plan = _plan_command(case, file)
    return {
        "Map": case.name,
        "`load_map`": _median_time(load_map, file),
        "`--help`": _median_time(_python, *COMMAND, "--help"),
        "`plan`": _median_time(_python, *plan),
        "`plan --plot`": _median_time(_python, *plan, "--plot", folder / "plan.png"),
    }


def _start_up(case, folder, report):
    plan = _plan_command(case, save_map(case.grid, folder))

    def command(env):
        return timed(lambda: _python(*plan, env=env))[0]

    def node(env):
        with Client(env) as client:
            client.send_map(map_bytes(case.grid))
            return timed(client.await_map, case.ends[0, 0])[0]

    rows = []
    for name, start in [("`astar-planner plan`", command), ("`planner_node`", node)]:
        progress(f"start-up: {name}, compiling")
        empty_cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        first = start(empty_cache)
        pairs = [(start(empty_cache), timed(_python, *IMPORTS)[0]) for _ in range(REPEATS)]
        later, imports = np.median(pairs, axis=0)
        rows.append({"Program": name, "First": first, "Later": later, "The imports": imports})
        report.target(f"First start of {name}: times the imports", first / imports, at_most=25)
        report.target(f"Later starts of {name}: times the imports", later / imports, at_most=2)
    note = (
        f"Milliseconds to the first answer on {case.name}; the first start compiles the kernels. "
        "The imports are those of numba, scipy.ndimage and rclpy, in a new Python."
    )
    report.table("Start-up", note, rows)
