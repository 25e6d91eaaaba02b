"""The planner's status, told to a newcomer. Its own words advise settings, which the page lacks."""

import re
from typing import NamedTuple

from astar_planner.demo.mission import PlannerStatus

NEARLY_THERE = 0.5  # m; with less of a partial path left, the robot is waiting rather than driving
AT_THE_GOAL = 0.1  # m

# What lies at a goal that is not on open floor.
BOX, WALL, OUTSIDE = "under a box", "in a wall or furniture", "outside the mapped floor"
FAILURES = {
    "goal_outside_map": "That goal is off the map.",
    "start_blocked": "The robot is hemmed in.",
    "no_path": "No way to that goal is wide enough for this robot.",
    "no_progress": "The robot got no nearer.",
}
ALONE = "Driving along a path of {:.1f} m."
TRAFFIC = re.compile(r"(waiting for|making way for|a detour round) (robot\d+|traffic_node)")
AWAITED = {
    "no_scan": "The lidar is silent, so the robot waits.",
    "no_pose": "The robot's position is not known, so it waits.",
}


class Facts(NamedTuple):
    """What the page knows besides the status."""

    remaining: float  # m of the path
    to_goal: float  # m in a straight line
    moving: bool
    goal_is: str  # one of the places above, or empty
    has_boxes: bool
    in_fleet: bool = False
    is_car: bool = False  # which may stop beside a clear goal, to save a loop


def plain_words(status: PlannerStatus, facts: Facts) -> tuple[str, str]:
    """The kind of a status, which gives its colour, and its sentences."""
    if status.message == "cancelled":
        return (
            "idle",
            "Stopping." if facts.moving else "Stopped. Click or tap the floor to drive on.",
        )
    if status.message == "idle":
        return "idle", "Planning." if status.active else "Click or tap the floor to send the robot."
    if status.message in AWAITED:
        return "waiting", AWAITED[status.message]
    if status.message == "arrived":
        return _arrival(status, facts)
    if traffic := TRAFFIC.search(status.explanation):
        if not status.active:
            return "failed", f"The robot has given up {traffic[0]}: send it a new goal."
        return "driving" if status.message == "ok" else "waiting", f"{traffic[0].capitalize()}."
    if status.message == "ok" and not status.partial:
        moved = f" {_why_moved(facts)}, so it was moved by {status.goal_offset:.2f} m."
        way = "Driving. The next {:.1f} m are its own." if facts.in_fleet else ALONE
        driving = way.format(facts.remaining)
        return "driving", driving + (moved if status.goal_offset else "")
    sensed = status.message in ("ok", "waiting") or "sensor" in status.explanation
    if status.active and sensed:
        return "waiting", _wait(status, facts)

    cause = _obstacle(status, facts) if sensed else _failure(status, facts)
    if status.active:
        return "failed", f"{cause} Pick another goal."
    return "failed", f"{cause} The robot has given up: send it a new goal."


def _arrival(status: PlannerStatus, facts: Facts) -> tuple[str, str]:
    if status.active or facts.moving:
        return "driving", "Nearly there: the robot is moving and turning into place."
    if status.goal_offset and facts.to_goal > AT_THE_GOAL:
        return "arrived", f"{_why_moved(facts)}. The robot stopped {facts.to_goal:.2f} m from it."
    return "arrived", "Arrived."


def _why_moved(facts: Facts) -> str:
    tight = "too near an obstacle" + (", or too tight a turn" if facts.is_car else "")
    return f"The goal is {facts.goal_is or tight}"


def _wait(status: PlannerStatus, facts: Facts) -> str:
    if status.message == "ok" and facts.remaining > NEARLY_THERE:
        return f"{_obstacle(status, facts)} The robot drives up to look."
    advice = "Remove a box, or pick another goal." if facts.has_boxes else ""
    return f"{_obstacle(status, facts)} The robot waits. {advice}".strip()


def _obstacle(status: PlannerStatus, facts: Facts) -> str:
    if facts.goal_is == BOX:
        return f"The goal is {BOX}."
    if status.message == "start_blocked":
        return FAILURES[status.message]
    if facts.has_boxes:
        return "The way is blocked."
    return "The way was blocked when the lidar last saw it."


def _failure(status: PlannerStatus, facts: Facts) -> str:
    if status.message == "goal_blocked" or (status.message == "no_path" and facts.goal_is):
        if facts.goal_is in (BOX, OUTSIDE):
            return f"That goal is {facts.goal_is}."
        return f"The robot does not fit there: that is {facts.goal_is or 'too near an obstacle'}."
    return FAILURES.get(status.message, f"The planner failed: {status}.")
