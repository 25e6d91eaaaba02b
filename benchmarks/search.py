"""A whole plan on a prepared map, against the peers' searches on the same trips."""

from statistics import fmean, geometric_mean, median
from typing import NamedTuple

import numpy as np

from astar_planner import Planner
from benchmarks.peers import PEERS, SETTINGS, YARDSTICK
from benchmarks.report import progress, timed
from benchmarks.workload import small_and_large
from harness import reference

OURS, UNPREPARED = "astar_planner", "astar_planner, no landmarks"
SLOW_PEER_BUDGET = 2000  # ms a map, after which a slow peer gets no more trips


class Answer(NamedTuple):
    milliseconds: float
    cells: np.ndarray
    path: np.ndarray
    expansions: int | None


def run(cases, options, report):
    rows, speedups = [], {}
    for case in cases:
        progress(f"plan: {case.name}")
        costs, answers = _race(case, [YARDSTICK] if options.quick else PEERS)
        least = None if options.quick else _least_costs(case, costs)
        walls = reference.Walls(case.grid)
        for name, given in answers.items():
            row = {"Map": case.name, "Planner": name} | _times(given, answers[OURS])
            rows.append(row | _quality(given, case.grid, costs, walls, least))
        means = {name: fmean(a.milliseconds for a in given) for name, given in answers.items()}
        speedups[case.name] = means[YARDSTICK] / means[OURS]
        report.plan_times[case.name] = {
            name: mean for name, mean in means.items() if len(answers[name]) == len(case.trips)
        }
    report.table(
        "A plan on a prepared map",
        "Our time is a whole `plan`, smoothing included; a peer's is its search alone. Slow peers "
        "get the first few trips, and are compared with ours on those. Optimal means legal and "
        "within 0.01 % of scipy's Dijkstra under our cost model; pyastar2d prices a diagonal as 1 "
        "and cuts corners, and w9-pathfinding prices a step by the cell entered.",
        rows,
    )

    if large := [speedups[case.name] for case in cases if case.large]:
        report.target("Plan: times pyastar2d's speed", geometric_mean(large), at_least=25)
        report.target("Plan: the same on the worst map", min(large), at_least=15)
    if not (small := small_and_large(cases)[0]).large:
        work = f"Plan on a small map ({small.name}): times pyastar2d's speed"
        report.target(work, speedups[small.name], at_least=5)


def _race(case, peer_names):
    """Give each trip to every planner in turn, so that all meet the same machine."""
    planners = {OURS: Planner(case.grid), UNPREPARED: Planner(case.grid)}
    planners[OURS].prepare()
    costs = planners[OURS].costmap
    peers = {name: PEERS[name](costs) for name in peer_names}
    answers = {name: [] for name in (*planners, *peers)}
    rng = np.random.default_rng(0)
    for cells, ends in zip(case.trips.tolist(), case.ends, strict=True):
        for name in rng.permutation(list(answers)):  # so that none always finds the caches cold
            if name in planners:
                milliseconds, plan = timed(planners[name].plan, *ends)
                answers[name].append(Answer(milliseconds, plan.cells, plan.poses, plan.expansions))
            elif name == YARDSTICK or sum(a.milliseconds for a in answers[name]) < SLOW_PEER_BUDGET:
                milliseconds, (route, expansions) = timed(peers[name], *map(tuple, cells))
                path = reference.centres(case.grid, route)
                answers[name].append(Answer(milliseconds, np.array(route), path, expansions))
    return costs, answers


def _least_costs(case, costs):
    progress(f"plan: {case.name}, checking the answers")
    routes = reference.Routes(costs, case.grid.resolution, SETTINGS)
    starts, goals = case.trips[:, 0], case.trips[:, 1]
    least = np.empty(len(starts))
    for start in np.unique(starts, axis=0):
        from_here = (starts == start).all(axis=1)
        least[from_here] = routes.least_costs(start)[goals[from_here, 1], goals[from_here, 0]]
    return least


def _times(answers, ours):
    times = [answer.milliseconds for answer in answers]
    return {
        "Trips": len(times),
        "Mean ms": fmean(times),
        "Median ms": median(times),
        "Worst ms": max(times),
        "Times ours": sum(times) / sum(answer.milliseconds for answer in ours[: len(times)]),
    }


def _quality(answers, grid, costs, walls, least):
    optimal = "not checked"
    if least is not None:
        paid = [reference.route_cost(costs, a.cells, grid.resolution, SETTINGS) for a in answers]
        optimal = f"{np.isclose(paid, least[: len(paid)], rtol=1e-4).sum()} of {len(paid)}"
    return {
        "Expansions": "" if answers[0].expansions is None else fmean(a.expansions for a in answers),
        "Length m": fmean(reference.step_lengths(a.path).sum() for a in answers),
        "Least clearance m": min(walls.clearance(a.path) for a in answers),
        "Optimal": optimal,
    }
