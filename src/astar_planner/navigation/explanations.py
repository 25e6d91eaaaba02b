"""What the status says in each state of a goal."""

import math

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.goal_search import Outcome
from astar_planner.navigation.settings import GoalSettings
from astar_planner.navigation.status import IDLE, OK, Status
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.plan import Plan
from astar_planner.sensing.localisation import RobotPose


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


def following(outcome: Outcome, robot: RobotPose, goal: Pose) -> Status:
    assert outcome.plan
    remark = ""
    if outcome.plan.partial:
        remark = "partial: the path stops short of the goal"
    elif outcome.plan.goal_offset:
        remark = f"the goal is blocked, and was moved by {outcome.plan.goal_offset:.2f} m"
    elif outcome.obstacle:
        remark = f"a detour, since the way at {_place(outcome.obstacle)} has stayed shut"
    return _with_path(outcome.plan, outcome.seconds, remark, robot, goal)


def waiting(outcome: Outcome, robot: RobotPose, goal: Pose) -> Status:
    assert outcome.obstacle
    other_way = f"the way round is {outcome.plan.length:.0f} m" if outcome.plan else outcome.error
    where = _place(outcome.obstacle)
    remark = f"waiting for {outcome.sensor} to see the way at {where} open; {other_way}"
    if outcome.stop:
        return _with_path(outcome.stop, outcome.seconds, f"partial: {remark}", robot, goal)
    return failure(PlanningError(Reason.NO_PATH, remark), robot, goal)


def failure(error: PlanningError, robot: RobotPose | None, goal: Pose | None) -> Status:
    start, source = robot or (None, "")
    return Status(error.reason.value, str(error), True, source, start, goal)


def stalled(settings: GoalSettings, robot: RobotPose) -> str:
    return (
        f"the robot, at {_place(robot.pose)}, has got no nearer to the goal for "
        f"{settings.progress_timeout:g} s: check its controller and localisation, and what is in "
        "its way, or raise progress_timeout"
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


def _with_path(plan: Plan, seconds: float, remark: str, robot: RobotPose, goal: Pose) -> Status:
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
