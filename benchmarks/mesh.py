"""The navigation mesh: its routes beside pyastar2d's and `plan`'s, its size, and its build."""

from statistics import geometric_mean

import numpy as np

from astar_planner import Grid, NavMesh, Planner, PlanningError, Settings
from astar_planner.mesh.navmesh import warm_up
from benchmarks.generated_maps import generate
from benchmarks.peers import make_pyastar2d
from benchmarks.report import cpu_ms, progress
from benchmarks.workload import make_case
from harness import reference

TRIPS = 1000
SIDE = 2000  # cells, of the noisy maps


def routes_on(mesh, trips):
    """None for a trip that the mesh refuses."""
    routes = []
    for trip in trips:
        try:
            routes.append(mesh.route(*trip))
        except PlanningError:
            routes.append(None)
    return routes


def measure(case, seed):
    progress(f"mesh: {case.name}")
    grid, ends = case.grid, case.ends.tolist()
    build_ms, mesh = cpu_ms(lambda: NavMesh.from_grid(grid), 2)
    many = make_case(case.name, grid, TRIPS, seed).ends.tolist()
    many_ms, routes = cpu_ms(lambda: routes_on(mesh, many))
    same_ms, same = cpu_ms(lambda: routes_on(mesh, ends))
    peer = make_pyastar2d(Planner(grid).costmap)
    peer_ms, _ = cpu_ms(lambda: [peer(*trip) for trip in case.trips.tolist()])

    walls = reference.Walls(grid)
    assert all(walls.clearance(r.points) >= mesh.radius - 1e-9 for r in same[:10] if r)
    planner = Planner(grid, Settings(cost_travel_multiplier=0, max_planning_time=0))
    pairs = [
        (r.length, planner.plan(*trip).length) for r, trip in zip(same, ends, strict=True) if r
    ]
    return {
        "Map": case.name,
        "M cells": grid.data.size / 1e6,
        "Polygons": len(mesh.polygons),
        "Build, ms": build_ms,
        "Bytes a cell": mesh.nbytes / grid.data.size,
        "Route, us": 1000 * many_ms / TRIPS,
        "Times pyastar2d's speed": peer_ms / same_ms,
        "Length, % of plan's": 100 * np.divide(*np.sum(pairs, axis=0)),
        "Refused": routes.count(None),
    }


def speckled(specks, seed):
    """A warehouse of 4 M cells with that many stray occupied cells."""
    data = generate("warehouse", SIDE, SIDE, seed=seed).data.copy()
    data.ravel()[np.random.default_rng(seed).integers(data.size, size=specks)] = 100
    return Grid(data, 0.05)


def with_noise(specks, seed):
    progress(f"mesh: {specks:,} specks")
    grid = speckled(specks, seed)
    build_ms, mesh = cpu_ms(lambda: NavMesh.from_grid(grid))
    trips = make_case("", grid, 100, seed).ends.tolist()
    return {
        "Specks": specks,
        "Polygons": len(mesh.polygons),
        "Build, ms": build_ms,
        "MB": mesh.nbytes / 1e6,
        "Route, us": 10 * cpu_ms(lambda: routes_on(mesh, trips))[0],
    }


def refusal_ms():
    """For a map whose outline is past the limit."""
    data = np.zeros((6000, 6000), np.int8)
    data[::14, ::14] = 100

    def refused(grid):
        try:
            NavMesh.from_grid(grid)
        except ValueError as error:
            return str(error)

    grid = Grid(data, 0.05)
    ms, message = cpu_ms(lambda: refused(grid))
    assert "too ragged" in message
    return ms


def run(cases, options, report):
    warm_up()
    rows = [measure(case, options.seed) for case in cases]
    note = f"CPU time. A route is the mean of {TRIPS:,} trips; pyastar2d makes {options.pairs}."
    report.table("Navigation mesh", note, rows)
    longest = max(row["Length, % of plan's"] for row in rows)
    report.target("Mesh routes, % of plan's length, worst map", longest, at_most=100.5)
    if large := [row for row in rows if row["M cells"] >= 1]:
        speed = geometric_mean(row["Times pyastar2d's speed"] for row in large)
        report.target("A mesh route, times pyastar2d's speed", speed, at_least=200)
        size = max(row["Bytes a cell"] for row in large)
        report.target("A mesh's bytes a cell, worst map", size, at_most=1)
        build = max(4 * row["Build, ms"] / row["M cells"] for row in large)
        report.target("Building a mesh, ms for 4 M cells, worst map", build, at_most=1000)

    noisy = [with_noise(specks, options.seed) for specks in (0, 200, 2000, 20_000)]
    report.table("A mesh of a noisy map", "A generated warehouse of 4 M cells.", noisy)
    for figure in ("Build, ms", "MB"):
        growth = noisy[-1][figure] / noisy[-2][figure]
        report.target(f"Ten times the specks: growth of {figure}", growth, at_most=12)
    report.target("Refusing 36 M cells that are too ragged, ms", refusal_ms(), at_most=1000)
