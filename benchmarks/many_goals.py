"""A cost matrix and the nearest goal, against loops of `plan`. scipy's Dijkstra checks both."""

from statistics import geometric_mean

import numpy as np

from astar_planner import Planner
from benchmarks.report import cpu_ms, progress
from benchmarks.workload import make_case
from harness import reference

PLACES, GOALS = 200, 50
PAIRS = PLACES * (PLACES - 1) // 2
SAMPLED_PAIRS, STARTS = 400, 8


def measure(case, options):
    progress(f"many goals: {case.name}")
    cells = make_case(case.name, case.grid, PLACES, options.seed).trips[:, 1]
    places, planner = reference.centres(case.grid, cells), Planner(case.grid)
    planner.prepare()
    planner.cost_matrix(places[:20], places[:20])  # compiles
    matrix_ms, matrix = cpu_ms(lambda: planner.cost_matrix(places, places))
    rng = np.random.default_rng(options.seed)
    pairs = np.array([rng.choice(PLACES, 2, replace=False) for _ in range(SAMPLED_PAIRS)])
    sample_ms, costs = cpu_ms(lambda: [planner.plan(*places[pair]).cost for pair in pairs])
    np.testing.assert_allclose(matrix[tuple(pairs.T)], costs, 2e-4)

    starts, goals = places[:STARTS], places[-GOALS:]
    nearest_ms, plans = cpu_ms(lambda: [planner.plan_to_nearest(s, goals) for s in starts])
    loop_ms, _ = cpu_ms(lambda: [planner.plan(s, goal).cost for s in starts for goal in goals])
    if not options.quick:
        routes = reference.Routes(planner.costmap, case.grid.resolution, planner.settings)
        for row in range(2):
            expected = routes.least_costs(cells[row])[cells[:, 1], cells[:, 0]]
            np.testing.assert_allclose(matrix[row], expected, 1e-4)
            np.testing.assert_allclose(plans[row].cost, expected[-GOALS:].min(), 2e-4)
    return {
        "Map": case.name,
        "Matrix, s": matrix_ms / 1000,
        "Loop, s": sample_ms / SAMPLED_PAIRS * PAIRS / 1000,
        "Nearest, ms": nearest_ms / STARTS,
        "Loop, ms": loop_ms / STARTS,
    }


def run(cases, options, report):
    rows = [measure(case, options) for case in cases if case.grid.data.size <= 8_000_000]
    note = (
        f"CPU time on a prepared map: a {PLACES} x {PLACES} matrix, and the nearest of {GOALS} "
        f"goals. The loop over {PAIRS:,} pairs is scaled up from {SAMPLED_PAIRS} of them."
    )
    report.table("Many goals", note, rows)
    for work, ours, loop in (
        ("Matrix", "Matrix, s", "Loop, s"),
        ("Nearest", "Nearest, ms", "Loop, ms"),
    ):
        if ratios := [row[loop] / row[ours] for row in rows]:
            report.target(f"{work}: times the speed of a loop", geometric_mean(ratios), at_least=5)
