"""Peak memory, and how time and memory grow with the map. Each figure has a fresh process."""

import multiprocessing
import re
import tracemalloc
from pathlib import Path

import numpy as np

from astar_planner import Grid, Planner, Settings
from astar_planner.planning.warm_up import warm_up
from benchmarks.generated_maps import amid_unknown, generate
from benchmarks.peers import PEERS
from benchmarks.report import progress, timed
from benchmarks.workload import small_and_large, with_box

MB = 1e6
SCALING_SIDES = (2000, 6325)  # 4 M and 40 M cells
LINEAR = 10.5  # growth in step with the map is 10, and the two maps' trips differ a little


def _in_fresh_process(call, *args):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(call, args)


class ResidentPeak:
    """How far this process's resident memory has risen since now, in bytes. Linux only."""

    def __init__(self):
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        self._before = resident_bytes("self")

    def __call__(self):
        return resident_bytes("self", "VmHWM") - self._before


def resident_bytes(pid, field="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])


def _our_peaks(data, resolution, origin, ends):
    """Bytes without and with landmarks: resident or merely allocated, whichever is more."""
    warm_up(preparing=True)
    resident = ResidentPeak()
    tracemalloc.start()
    planner = Planner(Grid(data, resolution, origin))
    for trip in ends:
        planner.plan(*trip)
    without = max(resident(), tracemalloc.get_traced_memory()[1])
    before_tables = tracemalloc.get_traced_memory()[0]
    planner.prepare()
    held, allocated = tracemalloc.get_traced_memory()
    # Beside the tables stays a copy of the costmap, which counts among the bytes a cell.
    tables = max(held - before_tables - data.size, 0)
    return without, tables, max(resident(), allocated)


def _peer_peak(name, costs, trip):
    resident = ResidentPeak()
    PEERS[name](costs)(*map(tuple, trip.tolist()))
    return resident()


def run_memory(cases, options, report):
    rows, beyond_landmarks = [], []
    with_peers = [] if options.quick else [case.name for case in small_and_large(cases)]
    for case in cases:
        progress(f"memory: {case.name}")
        grid, cells = case.grid, case.grid.data.size
        without, tables, peak = _in_fresh_process(
            _our_peaks, grid.data, grid.resolution, grid.origin, case.ends
        )
        row = {"Map": case.name, "Bytes a cell": without / cells, "Peak MB": without / MB}
        row |= {"Landmark tables MB": tables / MB, "Peak with `prepare()` MB": peak / MB}
        for name in PEERS:
            row[f"{name} MB"] = ""
            if case.name in with_peers:
                costs = Planner(grid).costmap
                row[f"{name} MB"] = _in_fresh_process(_peer_peak, name, costs, case.trips[0]) / MB
        rows.append(row)
        if case.large:
            beyond_landmarks.append(max(without, peak - 256 * MB) / cells)
    note = "Ours is the peak over all the trips, the grid included; a peer's is for the first trip."
    report.table("Memory", note, rows)

    if beyond_landmarks:
        work = "Memory: peak bytes a cell beside 256 MB for landmarks, worst map"
        report.target(work, max(beyond_landmarks), at_most=24)
        tables = round(max(row["Landmark tables MB"] for row in rows))
        report.target("Memory: MB of landmarks, worst map", tables, at_most=256)


def _tables(data, resolution):
    warm_up(preparing=True)
    planner = Planner(Grid(data, resolution))
    milliseconds, _ = timed(planner.prepare)
    costs, ranks, _ = planner._floor.tables
    return {
        "M cells": data.size / 1e6,
        "Free, %": 100 * np.mean(data == 0),
        "Tables": costs.shape[1],
        "MB": (costs.nbytes + ranks.nbytes) / MB,
        "Bytes a passable cell": (costs.nbytes + ranks.nbytes) / len(costs),
        "`prepare()` ms": milliseconds,
    }


def run_tables(cases, options, report):
    progress("tables: a large map that is a tenth floor")
    building = generate("office", 2150, 2150, seed=options.seed)
    grid = amid_unknown(building, building.data.size / 40e6)
    row = _in_fresh_process(_tables, grid.data, grid.resolution)
    report.table("Tables on a large map", "A generated office amid unknown cells.", [row])
    report.target("Tables on a 40 M cell map that is a tenth floor", row["Tables"], at_least=16)


def _growth(data, resolution, ends):
    warm_up(preparing=True)
    resident = ResidentPeak()
    grid = Grid(data, resolution)
    settings = Settings(max_iterations=0, max_planning_time=0)
    planner = Planner(grid, settings)
    expansions = [planner.plan(*trip).expansions for trip in ends]
    peak = resident()
    plans = [timed(planner.plan, *trip)[0] for trip in ends]
    new_planner = min(timed(Planner, grid, settings)[0] for _ in range(5))
    return {
        "New planner ms": new_planner,
        "Mean plan ms": np.mean(plans),
        "Expansions": np.mean(expansions),
        "Both ms": new_planner + np.mean(plans),
        "Update ms": timed(planner.update, with_box(grid, (grid.width // 2, 80), 1.0))[0],
        "Peak MB": peak / MB,
        "`prepare()` ms": timed(planner.prepare)[0],
    }


def run_scaling(cases, options, report):
    sizes = {}
    for side in (side // 4 if options.quick else side for side in SCALING_SIDES):
        progress(f"scaling: {side} x {side} cells")
        grid = generate("warehouse", side, side, seed=options.seed)
        # The same shares of each map's width and height, so that the trips grow with the map.
        shares = np.random.default_rng(options.seed).uniform(0.02, 0.98, (options.pairs, 2, 2))
        ends = _onto_floor(grid, shares * side)
        figures = _in_fresh_process(_growth, grid.data, grid.resolution, ends)
        sizes[f"{side**2 / 1e6:.3g} M cells"] = {"M cells": side**2 / 1e6} | figures
    small, large = sizes.values()
    growth = {name: large[name] / small[name] for name in small}
    rows = [{"Map": name} | row for name, row in (*sizes.items(), ("growth", growth))]
    note = (
        "Generated warehouses; no landmarks or limits. Trips span the same share of each map. "
        "Times are of repeats, which leaves out the system's first supply of the memory."
    )
    report.table("Ten times the map", note, rows)
    report.target("Ten times the map: growth of memory", growth["Peak MB"], at_most=LINEAR)
    work = "Ten times the map: growth of the time for a new planner and a plan"
    report.target(work, growth["Both ms"], at_most=LINEAR)


def _onto_floor(grid, points):
    """Move each point, given in cells, to the next cell that costs nothing, and into metres."""
    free = np.flatnonzero(Planner(grid).costmap == 0)
    wanted = points.astype(int) @ (1, grid.width)
    row, column = np.divmod(free.take(np.searchsorted(free, wanted), mode="clip"), grid.width)
    return grid.to_world(np.stack([column, row], axis=-1) + 0.5)
