"""The search thread's part in a trip: it finds paths and prices them. `Trip` decides."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points, Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.layers import Layers
from astar_planner.navigation.detours import Outcome, attempt
from astar_planner.navigation.settings import GoalSettings, Scales
from astar_planner.planning.body import body_for
from astar_planner.planning.plan import Plan, spliced
from astar_planner.planning.planner import Planner

Finder = Callable[[Planner, threading.Event], Outcome]

# Jitter in the robot's pose alone changes a path's cost by this much, plus a cell or two.
LEAST_SAVING = 0.2  # m
SAMPLES = 64  # poses of a held path at which its distance from a candidate is measured
MAX_DETOUR = 2.0  # times the straight line; a longer way back means a wall between robot and path


class Course(NamedTuple):
    """A path, and the robot's place on it. It never changes, so a search may read it."""

    plan: Plan
    line: Polyline
    planned_on: Layers
    clear_on: Layers | None  # the rest of it has passed the check on these
    robot: Pose
    place: Projection = Projection(0, 0.0, 0.0)
    is_stop: bool = False  # it leads only to a place before an obstacle
    imposed: bool = False  # by a supervisor
    is_exempt: bool = False  # from the site's rules, so that only obstacles block it

    @property
    def remaining(self) -> float:
        """Metres from the robot to the path, and along it to its end."""
        return self.place.offset + self.line.length - self.place.along


class Request(NamedTuple):
    """All that a search depends on."""

    layers: Layers
    settings: GoalSettings
    scales: Scales
    prepared: bool  # whether the planner had its tables
    start: Pose
    goals: Sequence[Pose]
    tolerance: float
    held: Course | None  # the path to beat
    intended: Points | None  # the last whole path

    def is_saving(self, price: float, held_price: float) -> bool:
        jitter = LEAST_SAVING + 2 * self.layers.grid.resolution
        return held_price - price > max(self.settings.replan_gain * held_price, jitter)


class Offer(NamedTuple):
    """What a search found, priced against the held path on the same layers."""

    request: Request
    outcome: Outcome
    price: float = math.inf
    held_price: float = math.inf  # infinity if no path was held, or it is no longer allowed
    rejoined: Plan | None = None  # the held path from exactly the start, if that was asked for
    seconds: float = 0.0


def new_path(find: Finder, request: Request, planner: Planner, cancel: threading.Event) -> Offer:
    outcome, held = find(planner, cancel), request.held
    if (plan := outcome.plan) and not outcome.blockage and len(request.goals) == 1:
        if held and held.plan.partial:
            outcome = Outcome(_by_the_same_way(plan, held, request, planner, cancel))
        elif plan.goal_offset and not plan.partial:
            outcome = Outcome(_to_the_same_side(plan, request, planner, cancel))
    if outcome.plan and (error := _fault_in(outcome.plan, planner)):
        outcome = Outcome(error=error)
    if held is None:
        return Offer(request, outcome)
    price = planner.price(outcome.plan) if outcome.plan else math.inf
    held_price = held.place.offset + planner.price(held.plan, held.place.segment)
    return Offer(request, outcome, price, held_price)


def path_from_the_start(
    find: Finder, improve: bool, request: Request, planner: Planner, cancel: threading.Event
) -> Offer:
    """The held path, rejoined; and a new one if that fails, or if it is to be improved on."""
    rejoined = request.held and _rejoined(request.held, request, planner, cancel)
    if not rejoined:
        return new_path(find, request._replace(held=None), planner, cancel)
    if improve:
        return new_path(find, request, planner, cancel)._replace(rejoined=rejoined)
    return Offer(request, Outcome(), held_price=rejoined.cost, rejoined=rejoined)


def _fault_in(plan: Plan, planner: Planner) -> PlanningError | None:
    """No kind of planner is taken on trust."""
    rest = plan.poses[plan.way_out :]
    if not len(blocked := planner.blocked_segments(rest, 0)):
        return None
    x, y = rest[blocked[0], :2]
    return PlanningError(Reason.NO_PATH, f"the planner's path is blocked at ({x:.2f}, {y:.2f})")


def _rejoined(
    held: Course, request: Request, planner: Planner, cancel: threading.Event
) -> Plan | None:
    plan, start, goals = held.plan, request.start, request.goals
    if body_for(planner.settings).stands_at(start, plan.poses[0]) and len(plan.poses) > 1:
        return plan
    join = held.place.segment + max(math.ceil(request.scales.lead_in / planner.grid.resolution), 2)
    first_goal = len(plan.poses) - 1
    if len(goals) > 1:  # to join a later leg would skip a waypoint
        first_goal = int(np.abs(held.line.points - complex(*goals[0][:2])).argmin())
    if join >= first_goal:
        return None
    target = plan.poses[join]
    lead_in = attempt(lambda: planner.plan(start, target, tolerance=0.0, cancel=cancel)).whole
    if not lead_in or lead_in.length > MAX_DETOUR * math.dist(start[:2], target[:2]):
        return None
    price = planner.price(whole := spliced(lead_in, plan, join))
    return replace(whole, cost=price) if price < math.inf else None


def _to_the_same_side(
    candidate: Plan, request: Request, planner: Planner, cancel: threading.Event
) -> Plan:
    """A path to about where a blocked goal was last moved, unless another place is much nearer.

    Otherwise marks that flicker would send the robot from one side of a thing to the other.
    """
    if request.intended is None:
        return candidate
    start, goal, slack = request.start, request.goals[0], request.scales.pose_error
    end, farthest = request.intended[-1], min(candidate.goal_offset + slack, request.tolerance)
    if math.dist(end[:2], candidate.poses[-1, :2]) <= slack:
        return candidate
    if not 1e-6 < math.dist(end[:2], goal[:2]) <= farthest:
        return candidate
    same = attempt(lambda: planner.plan(start, end, tolerance=slack, cancel=cancel)).whole
    if not same or same.length > candidate.length + request.scales.short_detour:
        return candidate
    offset = math.dist(same.poses[-1, :2], goal[:2])
    return replace(same, goal_offset=offset) if offset <= farthest else candidate


def _by_the_same_way(
    candidate: Plan, held: Course, request: Request, planner: Planner, cancel: threading.Event
) -> Plan:
    """A path to the candidate's end by the held one's way, unless that clearly costs more.

    Otherwise each growth of the map could swap two near-equal ways round an obstacle.
    """
    samples = np.linspace(held.place.segment, len(held.plan.poses) - 1, SAMPLES)
    places, line = held.plan.poses[samples.astype(int), :2], Polyline(candidate.poses)
    apart = np.array([line.nearest(place).offset for place in places])
    # Paths that are farthest apart at an end have no obstacle between them.
    if apart.max() <= max(request.settings.max_deviation, apart[0], apart[-1]):
        return candidate
    start, ends = request.start, [places[apart.argmax()], candidate.poses[-1]]
    same = attempt(lambda: planner.plan_through(start, ends, tolerance=0.0, cancel=cancel)).whole
    if not same or request.is_saving(planner.price(candidate), planner.price(same)):
        return candidate
    return replace(same, partial_reason=candidate.partial_reason, goal_offset=candidate.goal_offset)
