"""What the planner says about itself, in each state of a goal."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.detours import Outcome
from astar_planner.navigation.offers import Offer
from astar_planner.navigation.settings import GoalSettings
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.sensing.localisation import RobotPose

IDLE, OK, WAITING, ARRIVED = "idle", "ok", "waiting", "arrived"
INTERNAL_ERROR = "internal_error"
ON_THE_SPOT = 0.05  # m from the goal, within which a robot has not stopped short


@dataclass(frozen=True)
class Status:
    """The state of the goal. `message` is one of the names above, or a `Reason`'s value."""

    message: str
    explanation: str
    active: bool = False  # whether a goal is still being followed or tried
    start_source: str = ""
    start: Pose | None = None  # in the map's frame, like `goal`
    goal: Pose | None = None
    figures: Mapping[str, float] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.message not in (IDLE, OK, WAITING, ARRIVED, Reason.CANCELLED)


class Report(NamedTuple):
    """What is to be published: the path to follow, or None to stop, and the status.

    A report with a `grace` goes out only if no other replaces it within that many seconds, so that
    a quick search needs no stop.
    """

    plan: Plan | None
    status: Status
    grace: float = 0.0


def idle(world: WorldModel) -> Status:
    try:
        robot = world.robot()
    except PlanningError as error:
        awaited = "a map" if error.reason == Reason.NO_MAP else "a pose"
        return Status(IDLE, f"waiting for {awaited}: {error}")
    try:
        world.sensors.require_sight()
    except PlanningError as error:
        return Status(IDLE, f"waiting for a sensor: {error}", start_source=robot.source)
    by_hand = robot.pose if robot.source == "initialpose" else None
    return Status(IDLE, "waiting for a goal", start_source=robot.source, start=by_hand)


def following(offer: Offer, robot: RobotPose) -> Status:
    plan, blockage = offer.outcome.plan, offer.outcome.blockage
    assert plan
    remark = ""
    if plan.partial:
        remark = "partial: the path stops short of the goal"
    elif plan.goal_offset:
        remark = f"the goal was moved by {plan.goal_offset:.2f} m, as the robot cannot stop on it"
    elif blockage:
        remark = f"a detour, since the way at {_place(blockage.place)} has stayed blocked"
    return _with_path(plan, offer, remark, robot)


def diverted(before: Status, plan: Plan, why: str) -> Status:
    figures = {"length": plan.length, "cost": plan.cost, "goal_offset": plan.goal_offset}
    explanation = f"{plan.length:.2f} m; {why}"
    return replace(
        before, message=OK, explanation=explanation, figures=figures | {"partial": False}
    )


def waiting(offer: Offer, robot: RobotPose) -> Status:
    """On the way to the stop, if there is one."""
    outcome, goal = offer.outcome, offer.request.goals[-1]
    if stop := outcome.blockage and outcome.blockage.stop:
        return _with_path(stop, offer, f"partial: {_awaited(outcome)}", robot)
    return Status(WAITING, _awaited(outcome), True, robot.source, robot.pose, goal)


def standing(before: Status, outcome: Outcome) -> Status:
    return replace(before, message=WAITING, explanation=_awaited(outcome))


def looking(offer: Offer, robot: RobotPose) -> Status:
    look = offer.outcome.look
    assert look and look.stop
    remark = f"partial: going to look at {_place(look.place)}, where {look.sensor} saw something"
    return _with_path(look.stop, offer, remark, robot)


def end_of(plan: Plan) -> str:
    return "as near as it can get to the goal" if plan.goal_offset else "at the goal"


def ended(status: Status, robot: RobotPose | None) -> Status:
    """The last status of a goal, which says how far from it the robot has stopped."""
    if not (robot and status.goal):
        return replace(status, active=False)
    short = math.dist(robot.pose[:2], status.goal[:2])
    remark = f"; the robot stopped {short:.2f} m short" if short > ON_THE_SPOT else ""
    figures = {**status.figures, "distance_to_goal": short}
    return replace(status, explanation=status.explanation + remark, active=False, figures=figures)


def failure(error: PlanningError, robot: RobotPose | None, goal: Pose | None) -> Status:
    start, source = robot or (None, "")
    return Status(error.reason.value, str(error), True, source, start, goal)


def stalled(settings: GoalSettings, robot: RobotPose) -> str:
    return (
        f"the robot, at {_place(robot.pose)}, has got no nearer to the goal for "
        f"{settings.progress_timeout:g} s: check its controller and localisation, and what is in "
        "its way, or raise progress_timeout"
    )


def crowded_out(seconds: float, last: Status, robot: RobotPose) -> str:
    cause = f": {last.explanation}" if last.failed or last.message == WAITING else ""
    return (
        f"gave up at {_place(robot.pose)}, after {seconds:g} s in which obstacles came and went, "
        f"and left no way open for long enough{cause}"
    )


def shortfall(plan: Plan, goal: Pose) -> PlanningError:
    """Why the robot, at the end of a partial path, gets no further."""
    assert plan.partial_reason
    short = f"the path ends {math.dist(plan.poses[-1, :2], goal[:2]):.2f} m from the goal"
    cause = {
        Reason.GOAL_OUTSIDE_MAP: ", and the map has not grown",
        Reason.ITERATION_LIMIT: "; raise max_iterations",
        Reason.TIME_LIMIT: "; raise max_planning_time",
    }.get(plan.partial_reason, "")
    return PlanningError(plan.partial_reason, short + cause)


def _awaited(outcome: Outcome) -> str:
    detour, blockage = outcome.plan, outcome.blockage
    assert blockage
    other_way = f"the other route is {detour.length:.0f} m" if detour else outcome.error
    where = _place(blockage.place)
    return f"waiting for {blockage.sensor} to see the way at {where} open; {other_way}"


def _with_path(plan: Plan, offer: Offer, remark: str, robot: RobotPose) -> Status:
    seconds, goal = offer.seconds, offer.request.goals[-1]
    remarks = [
        f"{plan.length:.2f} m in {seconds * 1e3:.1f} ms, {plan.expansions} expansions",
        "the start is too near an obstacle, so the path first leads out" if plan.way_out else "",
        remark,
    ]
    figures = {
        "length": plan.length,
        "cost": plan.cost,
        "expansions": plan.expansions,
        "goal_offset": plan.goal_offset,
        "partial": plan.partial,
        "planning_time": seconds,
    }
    explanation = "; ".join(filter(None, remarks))
    return Status(OK, explanation, True, robot.source, robot.pose, goal, figures)


def _place(point: tuple[float, ...]) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"
