"""A robot's side of traffic. In the server's loop, it lets out only what has been granted."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, Pose, as_complex
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation import status
from astar_planner.navigation.goal import Goal
from astar_planner.navigation.goal_states import Planning
from astar_planner.navigation.inbox import MOST_WAITING, drain
from astar_planner.navigation.server_loop import ServerLoop
from astar_planner.navigation.status import WAITING, Status
from astar_planner.navigation.trip import Limit
from astar_planner.planning.plan import Plan
from astar_planner.sensing.localisation import RobotPose
from astar_planner.traffic.floor import STEP, covered, holds
from astar_planner.traffic.messages import Answer, Report
from astar_planner.traffic.requests import Requests
from astar_planner.traffic.reservation import Reservation
from astar_planner.traffic.route import describe_map, route_along, widths_at
from astar_planner.traffic.settings import TrafficSettings

REPORT_PERIOD, HEARTBEAT = 0.2, 0.4  # s between reports, with and without news or a wait
LEAD = 2.0  # s of driving, besides braking: a follower slows early, and answers come late
LEAST_REACH = 0.8  # m
SEEN_ASIDE = 0.1  # m beyond its margin at which sensors may place another robot
SETTLING = 2.0  # s in which a hold-up may seem to come or go, while a remedy is tried


class Supervisor:
    """Give it to a Server. It calls `send` from the loop; call `hear` from any thread."""

    def __init__(
        self,
        name: str,
        settings: TrafficSettings,
        send: Callable[[Report], None],
        clock: Callable[[], float],
    ) -> None:
        self.settings = settings  # may be replaced at any time
        self.reservation = Reservation(name, clock)
        self._name, self._send, self._clock = name, send, clock
        self._answers: deque[Answer] = deque(maxlen=MOST_WAITING)
        self._requests = Requests()
        self._plan: Plan | None = None  # that the route follows
        self._made_for: object = None  # the settings that shaped the route
        self._ends = np.zeros(1, np.int64)  # the plan's pose at which each step ends
        self._cut: tuple[Plan, int, Plan] | None = None  # a plan, its last pose, and that part
        self._status = Status("", "")
        self._reported_at, self._reported_place = -math.inf, 0
        self._hopeless = math.inf, -math.inf  # since, and when last

    def hear(self, answer: Answer) -> None:
        self._answers.append(answer)

    def step(self, loop: ServerLoop) -> None:
        settings, reservation = self.settings, self.reservation
        self._requests.notice(loop, self._clock())
        if not settings.use_traffic:
            return self._stand_down(loop)
        for answer in drain(self._answers):
            reservation.hear(answer)
        loop.world.ignored = self._on_other_robots
        try:
            robot = loop.world.robot()
        except PlanningError:
            robot = None  # the goal has no path either; and a silent robot keeps its place
        if robot:
            pose = robot.pose
            body = covered(loop.world.layers.settings, [pose])[0]
            reservation.track(body, settings.traffic_margin)
            if self._requests.serve(loop, reservation, pose, settings):
                self._reported_at = -math.inf
            # A planner that has just started cannot know what its robot was last told to drive.
            if len(reservation.steps) or reservation.at_rest:
                self._keep_route(loop, pose, settings.traffic_margin)
                self._report(loop, settings)
        if loop.goal:
            self._limit(loop, loop.goal, robot)

    def _stand_down(self, loop: ServerLoop) -> None:
        loop.world.ignored = self._made_for = None
        self._requests.leave_aside(loop)
        if loop.goal:
            loop.goal.trip.limit, loop.report = None, loop.goal.report

    def _on_other_robots(self, points: Points) -> NDArray[np.bool_]:
        """Traffic orders the fleet, so a sensor's marks of it would only make robots turn back."""
        places, answer = as_complex(points), self.reservation.answer
        if answer is None:
            return np.zeros(len(places), np.bool_)
        return holds(answer.neighbours + SEEN_ASIDE, places) & ~holds(self.reservation.held, places)

    # What the coordinator is told

    def _keep_route(self, loop: ServerLoop, pose: Pose, margin: float) -> None:
        goal, reservation, layers = loop.goal, self.reservation, loop.world.layers
        if goal and isinstance(goal.state, Planning) and len(reservation.steps):
            return  # a search takes a moment, and others need not go round a parked robot for it
        course = goal.trip.course if goal else None
        plan, made_for = course.plan if course else None, (layers.settings, margin)
        displaced = reservation.strayed and (plan is None or reservation.at_rest)
        same = plan is self._plan and made_for == self._made_for
        if same and not displaced and not reservation.recalled:
            return
        poses, first = np.array([pose]), 0
        if course:
            first = min(course.place.segment, len(course.plan.poses) - 2)
            poses = np.vstack([pose, course.plan.poses[first + 1 :]])
        steps, ends = route_along(poses, layers.settings, margin)
        reservation.renew(steps, widths_at(poses[ends], layers, margin))
        self._plan, self._made_for, self._ends, self._cut = plan, made_for, first + ends, None
        self._reported_at = -math.inf

    def _report(self, loop: ServerLoop, settings: TrafficSettings) -> None:
        now, world, requests = self._clock(), loop.world, self._requests
        reservation = self.reservation
        is_eager = reservation.place != self._reported_place or reservation.at_limit
        if now + 1e-6 < self._reported_at + (
            REPORT_PERIOD if self._plan and is_eager else HEARTBEAT
        ):
            return
        self._reported_at, self._reported_place = now, reservation.place
        robot = world.layers.settings
        braking = robot.max_speed**2 / (2 * robot.max_acceleration)
        reach = max(braking + LEAD * robot.max_speed, LEAST_REACH) + settings.traffic_margin
        report = reservation.report(describe_map(world.frame, world.layers.grid))
        self._send(
            report._replace(
                reach=math.ceil(reach / STEP),
                speed=robot.max_speed,
                goal=requests.goal_number,
                age=now - requests.goal_given_at if requests.goal_number else 0.0,
                aside=bool(requests.making_way_for),
                movable=requests.may_move(loop, settings),
                priority=settings.priority,
                request=requests.served,
                verdict=requests.verdict,
            )
        )

    # What the follower is told

    def _limit(self, loop: ServerLoop, goal: Goal, robot: RobotPose | None) -> None:
        report = loop.report = goal.report
        plan, reservation = report.plan, self.reservation
        granted = reservation.granted if plan and plan is self._plan else 0
        whole = 0 < granted == len(reservation.steps) - 1
        aside = self._requests.making_way_for
        waits = not whole and (not granted or reservation.at_limit)
        answer, shown = reservation.answer, report.status
        paused = answer is None or answer.paused
        reached = waits and (bool(plan) or paused)
        goal.trip.limit = Limit(plan, whole and not aside, reached, paused)
        if plan is None or goal.trip.course is None:
            return

        if waits:
            shown = replace(shown, message=WAITING, explanation=f"waiting for {self._awaited()}")
        timeout = loop.world.configuration.goal.retry_timeout
        if self._hopeless_for(waits and bool(answer and answer.hopeless)) >= max(timeout, SETTLING):
            explanation = f"gave up after {timeout:g} s of {shown.explanation}"
            goal.give_up(Reason.NO_PATH.value, explanation, robot)
            loop.goal, loop.report = None, goal.report
            return
        if waits or aside:
            shown = replace(shown, active=bool(self._requests.goal_number))
            shown = self._status = self._status if shown == self._status else shown
        part = self._part(plan, goal.trip.course.place.segment) if granted else None
        loop.report = status.Report(part, shown)

    def _part(self, plan: Plan, first: int) -> Plan:
        """From the robot's place, so that a follower finds itself at the start of each."""
        last = int(self._ends[self.reservation.granted])
        if not (self._cut and self._cut[0] is plan and self._cut[1] == last):
            poses = plan.poses[max(min(first, last - 1), 0) : last + 1]
            self._cut = plan, last, replace(plan, poses=poses)
        return self._cut[2]

    def _awaited(self) -> str:
        if answer := self.reservation.answer:
            return answer.reason or "traffic_node"
        return f"traffic_node, which does not answer: start it, with {self._name} in its robots"

    def _hopeless_for(self, is_hopeless: bool) -> float:
        now, (since, last) = self._clock(), self._hopeless
        if not is_hopeless:
            return 0.0
        self._hopeless = since if now - last <= SETTLING else now, now
        return now - self._hopeless[0]
