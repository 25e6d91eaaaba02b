"""How smooth the paths are: their kinks, their tightest curves, and what that costs."""

from statistics import fmean, median

import numpy as np

from astar_planner import Planner
from benchmarks.report import progress
from harness import reference

KINK = 10  # degrees between neighbouring poses
TURNING = 20  # degrees; a path whose heading spans less is left out


def run(cases, options, report):
    rows, pooled = [], []
    for case in cases:
        progress(f"curves: {case.name}")
        planner, walls = Planner(case.grid), reference.Walls(case.grid)
        plans = (planner.plan(*ends) for ends in case.ends)
        paths = [_judge(planner, walls, plan) for plan in plans if _turns(plan.poses)]
        if paths:
            rows.append(_summary(case.name, paths))
            pooled += paths
    if not pooled:
        return
    total = _summary("all", pooled)
    report.table(
        "Curves",
        f"Paths whose heading spans {TURNING} degrees or more. A kink is a turn of over {KINK} "
        "degrees at one pose. A path's tightest radius is the least step over the turn at its end. "
        "Cost is the travel cost along the path over its route's; the promise is 1.02.",
        [*rows, total],
    )
    report.target("Curves: % of turning paths with a kink", total["With a kink, %"], at_most=5)
    report.target("Curves: median tightest radius, m", total["Median radius m"], at_least=1)


def _turns(poses):
    return np.degrees(np.abs(reference.turns(poses).cumsum()).max(initial=0)) >= TURNING


def _judge(planner, walls, plan):
    integral = reference.cost_integral(
        planner.grid, planner.costmap, plan.poses[1:-1], planner.settings
    )
    return (
        np.degrees(np.abs(reference.turns(plan.poses)).max()) > KINK,
        reference.tightest_radius(plan.poses),
        integral / plan.cost,
        walls.clearance(plan.poses),
    )


def _summary(name, paths):
    kinked, radii, costs, clearances = zip(*paths, strict=True)
    return {
        "Map": name,
        "Paths": len(paths),
        "With a kink, %": 100 * fmean(kinked),
        "Median radius m": median(radii),
        "Mean cost": f"{fmean(costs):.3f}",
        "Worst cost": f"{max(costs):.3f}",
        "Least clearance m": min(clearances),
    }
