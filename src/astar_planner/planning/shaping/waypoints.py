"""One smooth path from the legs of a trip through waypoints."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from astar_planner.base.geometry import as_complex, path_length, wrapped
from astar_planner.maps.grid import Grid
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.shaping.bending import curved
from astar_planner.planning.shaping.path import MOST_ADDED_COST, Shaping, given, poses_along
from astar_planner.planning.shaping.straightening import measure

SHARPEST = np.radians(150)  # at a sharper waypoint the robot turns round, which no curve helps
STRAIGHT = np.radians(0.5)
FEWEST_POSES = 3  # a leg with fewer is too short to have a heading worth following


def curved_through(grid: Grid, shaping: Shaping, legs: list[Plan], ends_with_yaw: bool) -> Plan:
    """As `joined`, but the path curves through each waypoint that it can."""
    runs = [legs[:1]]
    for leg in legs[1:]:
        if len(leg.poses) == 1:  # a waypoint that is given twice
            runs[-1][-1] = joined([runs[-1][-1], leg])
        elif _can_curve(runs[-1][-1], leg):
            runs[-1].append(leg)
        else:
            runs.append([leg])
    return joined([_curved_run(grid, shaping, run, ends_with_yaw) for run in runs])


def _can_curve(before: Plan, after: Plan) -> bool:
    long_enough = min(len(before.poses) - before.way_out, len(after.poses)) >= FEWEST_POSES
    return long_enough and not after.way_out and abs(_turn(before, after)) <= SHARPEST


def _turn(before: Plan, after: Plan) -> float:
    return float(wrapped(after.poses[0, 2] - before.poses[-2, 2]))


def _curved_run(grid: Grid, shaping: Shaping, legs: list[Plan], ends_with_yaw: bool) -> Plan:
    plan, terrain = joined(legs), shaping.terrain
    if all(abs(_turn(*pair)) < STRAIGHT for pair in pairwise(legs)):
        return plan
    opening, rest = plan.poses[: plan.way_out], plan.poses[plan.way_out :]
    joints = np.append(0, np.cumsum([len(leg.poses) - 1 for leg in legs]) - plan.way_out)
    path = as_complex(grid.to_cells(rest[:, :2]).clip(0, np.nextafter(terrain.cost.shape[::-1], 0)))
    as_it_is = measure(terrain, path)[0][1:-1].sum()
    most_cost = max(plan.cost / grid.resolution * MOST_ADDED_COST, as_it_is)
    curve = curved(terrain, shaping.radius, grid.resolution, path, joints, most_cost)
    if not len(curve):
        return plan
    first, last = given(rest[0].tolist()), given(rest[-1, : 2 + ends_with_yaw].tolist())
    poses, length = poses_along(shaping, curve, first, last)
    for joint in joints[1:-1]:  # as given, not as rounded on the way through cells
        poses[curve == path[joint], :2] = rest[joint, :2]
    longer = length - path_length(path) * grid.resolution
    return replace(plan, poses=np.concatenate([opening, poses]), length=plan.length + longer)
