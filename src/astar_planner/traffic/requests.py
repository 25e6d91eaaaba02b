"""A robot deals with the coordinator's requests: it takes a detour, or stops aside and goes on."""

from functools import partial

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.goal import Goal
from astar_planner.navigation.goal_states import Following, Retrying, Waiting
from astar_planner.navigation.offers import Course
from astar_planner.navigation.searcher import Job
from astar_planner.navigation.server_loop import ServerLoop
from astar_planner.navigation.status import IDLE
from astar_planner.planning.plan import Plan
from astar_planner.sensing.transforms import Stamped, Transform
from astar_planner.traffic.messages import DONE, IMPOSSIBLE, TOO_LONG, Answer
from astar_planner.traffic.reservation import Reservation
from astar_planner.traffic.searches import detour, stop_aside
from astar_planner.traffic.settings import TrafficSettings


class Requests:
    """`served` is the last that was dealt with, and `verdict` says how."""

    def __init__(self) -> None:
        self.served, self.verdict = 0, ""
        self.goal_number = 0  # 0 while the user has given none
        self.goal_given_at = 0.0
        self.making_way_for = ""
        self._goals = 0
        self._goal: Goal | None = None  # the loop's, at the last look
        self._cancelled = False
        self._aside: Plan | None = None
        self._search: tuple[Answer, Job[Plan]] | None = None
        self._epoch = ""

    def notice(self, loop: ServerLoop, now: float) -> None:
        """A new goal, or the end of one, ends all that was done for the last."""
        self._cancelled |= loop.report.status.message == Reason.CANCELLED
        if loop.goal is self._goal:
            return
        self._goal, self._goals = loop.goal, self._goals + 1
        self.goal_number, self.goal_given_at = self._goals if loop.goal else 0, now
        self._cancelled &= loop.goal is None
        self._aside, self.making_way_for = None, ""
        if self._search:
            self._search[1].stop.set()
            self.served, self.verdict, self._search = self._search[0].request, "", None

    def may_move(self, loop: ServerLoop, settings: TrafficSettings) -> bool:
        if loop.goal:
            return isinstance(loop.goal.state, Following | Waiting | Retrying)
        return settings.make_way and not self._cancelled

    def serve(
        self, loop: ServerLoop, reservation: Reservation, pose: Pose, settings: TrafficSettings
    ) -> bool:
        """Whether the robot's path has changed, or there is a new verdict."""
        if self._aside and loop.goal:
            course = loop.goal.trip.course if loop.goal.trip.plan is self._aside else None
            if course is None or _has_driven(course, reservation, settings):
                self.leave_aside(loop)
                return True
        if self._search and self._search[1].done():
            (request, job), self._search = self._search, None
            self.served = request.request
            self.verdict = self._adopt(loop, request, job, pose, settings)
            return True
        if (answer := reservation.answer) and not self._search:
            if answer.epoch != self._epoch:  # a new coordinator counts its requests anew
                self._epoch, self.served = answer.epoch, 0
            if answer.request not in (0, self.served):
                self._begin(loop, answer, pose, settings)
        return False

    def leave_aside(self, loop: ServerLoop) -> None:
        aside, name = self._aside, self.making_way_for
        self._aside, self.making_way_for = None, ""
        if aside and not self.goal_number:
            loop.end_goal(IDLE, f"has made way for {name}")
        elif aside and loop.goal and loop.goal.trip.plan is aside:
            loop.goal.resume()

    def _begin(
        self, loop: ServerLoop, request: Answer, pose: Pose, settings: TrafficSettings
    ) -> None:
        trip, margin = loop.goal.trip if loop.goal else None, settings.traffic_margin
        if len(request.clear_of) and self.may_move(loop, settings):
            goal = trip.goals[0] if trip else pose
            search = partial(stop_aside, request, margin, pose, goal)
        elif trip and trip.plan and not (len(request.clear_of) or trip.plan.partial or self._aside):
            search = partial(detour, request, margin, pose, trip.plan)
        else:
            self.served, self.verdict = request.request, ""
            return
        self._search = request, loop.searcher.submit(loop.world.layers, search)

    def _adopt(
        self,
        loop: ServerLoop,
        request: Answer,
        job: Job[Plan],
        pose: Pose,
        settings: TrafficSettings,
    ) -> str:
        try:
            plan = job.result()
        except PlanningError:
            return IMPOSSIBLE
        is_aside, course = bool(len(request.clear_of)), loop.goal and loop.goal.trip.course
        if not (self.may_move(loop, settings) and (is_aside or course)):
            return ""
        if plan.length - (course.remaining if course and not is_aside else 0.0) > request.worth:
            return TOO_LONG
        if loop.goal is None:
            stop = Stamped(loop.world.frame, Transform.from_pose(*plan.poses[-1]))
            self._goal, self._aside = loop.begin_goal(stop), plan
        assert loop.goal
        why = f"{'making way for' if is_aside else 'a detour round'} {request.request_for}"
        if not loop.goal.divert(plan, pose, why, is_exempt=is_aside):
            if not self.goal_number:
                self.leave_aside(loop)
            return ""
        if is_aside:
            self._aside, self.making_way_for = plan, request.request_for
        return DONE


def _has_driven(course: Course, reservation: Reservation, settings: TrafficSettings) -> bool:
    """Whether the robot rests at the end, or level with it: a car cannot close a sideways gap."""
    is_granted = reservation.granted == len(reservation.steps) - 1
    is_level = course.line.length - course.place.along <= settings.traffic_margin
    return is_granted and reservation.at_rest and (reservation.at_limit or is_level)
