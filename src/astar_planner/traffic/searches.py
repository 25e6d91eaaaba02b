"""The searches that the coordinator may ask of a robot: a detour, or a stop aside."""

import math
import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from astar_planner.base.geometry import ComplexPoints, Points, Pose, as_complex
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.layers import Layers, Marks, inscribed_radius
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.traffic.floor import OPPOSITE, Floors, covered, gaps, holds, outlines
from astar_planner.traffic.messages import Answer

SPARE = 0.05  # m beyond both margins that a new path keeps from another's floor
SPARE_AT_REST = 0.25  # m for a stop, as a robot may end short of it
SPACING = 0.15  # m between the stops that are considered
BATCH = 256  # stops that are looked at together
HEADINGS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])
TOWARD_GOAL = 0.3  # what a metre nearer the goal is worth to a stop
MOST_TRIES, ELSEWHERE = 5, 0.6  # searches for a stop, and the metres between their ends


def detour(
    request: Answer,
    margin: float,
    start: Pose,
    old: Plan,
    planner: Planner,
    cancel: threading.Event,
) -> Plan:
    """To where `old` leads, by the robot's usual rules, and off the floor to avoid."""
    layers, goal = planner.layers, old.poses[-1]
    points = _obstacles(request.avoid, margin, start, planner)
    at_goal = covered(layers.settings, [goal]) + 2 * layers.grid.resolution
    planner.set_layers(_with_robots(layers, points[~holds(at_goal, points)]))
    plan = _whole(planner.plan(start, goal, tolerance=0.0, cancel=cancel))
    return replace(plan, goal_offset=old.goal_offset)


def stop_aside(
    request: Answer,
    margin: float,
    start: Pose,
    goal: Pose,
    planner: Planner,
    cancel: threading.Event,
) -> Plan:
    """To the nearest place that is off the floor to keep clear of. Lanes do not bind it."""
    points = _obstacles(request.avoid, margin, start, planner)
    planner.set_layers(_with_robots(planner.layers.without_kind(Lanes), points))
    tried: list[Pose] = []
    for stop in _stops(request.clear_of + margin + SPARE_AT_REST, start, goal, planner, cancel):
        if any(math.dist(stop[:2], each[:2]) < ELSEWHERE for each in tried):
            continue
        if len(planner.blocked_segments([stop], 0)):
            continue
        try:
            plan = _whole(planner.plan(start, stop, tolerance=0.0, cancel=cancel))
            return plan if planner.settings.has_headings else _with_no_last_turn(plan)
        except PlanningError:
            tried.append(stop)
            if len(tried) == MOST_TRIES:
                break
    raise PlanningError(Reason.NO_PATH, "the robot can reach no place that is out of the way")


def _stops(
    taken: Floors, start: Pose, goal: Pose, planner: Planner, cancel: threading.Event
) -> Iterator[Pose]:
    """Poses at which the robot is off the `taken` floor, the cheapest to reach first."""
    grid, settings = planner.grid, planner.settings
    stride = max(round(SPACING / grid.resolution), 1)
    costs = planner.cost_field(start, cancel=cancel)[::stride, ::stride]
    rows, columns = np.nonzero(np.isfinite(costs))
    places = as_complex(grid.to_world(np.column_stack([columns, rows]) * stride + 0.5))
    scores = costs[rows, columns] + TOWARD_GOAL * np.abs(places - complex(*goal[:2]))
    yaws = start[2] + HEADINGS[: None if settings.has_headings else 1]
    # Floor that is grown by the robot's mirror image holds every place from which it reaches it.
    mirrored = covered(settings, [(0.0, 0.0, yaw) for yaw in yaws])[:, OPPOSITE]
    places = places[scores.argsort()]
    for first in range(0, len(places), BATCH):
        batch = places[first : first + BATCH]
        free = np.column_stack([~holds(taken + body, batch) for body in mirrored])
        for place, yaw in np.argwhere(free):
            yield batch[place].real, batch[place].imag, yaws[yaw]


def _obstacles(avoid: Floors, margin: float, start: Pose, planner: Planner) -> ComplexPoints:
    """Points that the planner must clear, so that the robot's floor keeps off `avoid`."""
    settings = planner.settings
    # A robot that stands too near must stay outside them, so that it is led away and not in.
    room = gaps(avoid, covered(settings, [start])[0]) + inscribed_radius(settings) / 2
    corners = outlines(avoid + np.minimum(margin + SPARE, room)[:, None])
    sides = np.roll(corners, -1, axis=1) - corners
    parts = math.ceil(np.abs(sides).max(initial=SPARE) / planner.grid.resolution)
    rims = corners[..., None] + sides[..., None] * np.arange(parts) / parts
    insides = (corners + corners.mean(axis=1, keepdims=True)) / 2
    return np.concatenate([rims.ravel(), insides.ravel()])


def _with_robots(layers: Layers, points: ComplexPoints) -> Layers:
    return layers.with_overlay(Marks("other robots", np.column_stack([points.real, points.imag])))


def _whole(plan: Plan) -> Plan:
    if plan.partial_reason:
        raise PlanningError(plan.partial_reason, "the search met its limit")
    return plan


def _with_no_last_turn(plan: Plan) -> Plan:
    poses: Points = plan.poses.copy()
    poses[-1, 2] = poses[max(len(poses) - 2, 0), 2]
    return replace(plan, poses=poses)
