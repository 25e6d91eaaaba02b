"""A simulated robot that is driven as Nav2's stock behaviour tree drives one.

It asks for a path each second, and runs the tree's recoveries after a failure. The bundled
follower stands in for the controller, with no local costmap, so it is blind between two answers.
"""

import math

import numpy as np

from astar_planner import Reason
from astar_planner.demo.closed_loop import InProcessStack
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.status import Status
from astar_planner.sensing.transforms import Stamped, Transform

REPLAN_PERIOD = 1.0  # s
PATIENCE = 10.0  # s, the default input_patience
XY_TOLERANCE = YAW_TOLERANCE = 0.25  # m and rad, of the stock goal checker
PROGRESS, PROGRESS_TIME = 0.5, 20.0  # m in s: the stock checker's 10 s, and its one retry
# The tree clears the costmap and tries again for ever, if it takes a while to see the way shut.
DEADLINE = 500.0  # s after which its client gives up
CLEAR = 0.0
# Seconds of each: clear the costmaps, spin, wait, back up, clear, spin. This robot only stands.
RECOVERIES = (CLEAR, 2.0, 5.0, 2.0, CLEAR, 2.0)
LASTING = ("map", "unknown", "keepout")  # a goal that these block gets no recovery
HOPELESS = (Reason.NO_POSE, Reason.NO_TRANSFORM, Reason.START_OUTSIDE_MAP, Reason.GOAL_OUTSIDE_MAP)


class Nav2Stack(InProcessStack):
    """A `Stack` whose `paths` and `statuses` are the navigator's."""

    def __init__(self, parameters, clock, number):
        super().__init__(parameters, clock, number)
        self.paths, self.statuses = [], [Status("idle", "waiting for a goal")]
        self._goal = self._cancel = None

    def send_goal(self, goal):
        self._halt()
        self._goal = Stamped("map", Transform.from_pose(*goal))
        self._deadline = self._clock() + DEADLINE
        self._due, self._retried, self._recoveries = self._clock(), False, list(RECOVERIES)
        self.statuses.append(Status("idle", "asking for a path", active=True))

    def command(self):
        if self._goal and self._clock() > self._deadline:
            self._end("cancelled", f"the client gave up after {DEADLINE:g} s")
        if self._goal and not self._cancel and self._clock() >= self._due - 1e-9:
            query = PlanQuery([self._goal], keep_route=True, patience=PATIENCE)
            self._cancel = self.server.plan(query, self._on_answer)
        command = super().command()
        if self._goal and self.pose and len(self.paths[-1]):
            self._check_controller(self.pose, self.paths[-1][-1])
        return command

    def _on_answer(self, answer):
        error = answer.error
        if error and error.reason == Reason.CANCELLED:
            return
        self._cancel = None
        if answer.plan:
            self._due, self._retried = self._clock() + REPLAN_PERIOD, False
            self.paths.append(answer.plan.poses)
            self.statuses.append(Status("ok", "following the last answer", active=True))
            return
        by_a_sensor = error.blocker is not None and error.blocker.name not in LASTING
        status = Status(error.reason.value, str(error), active=True)
        if error.reason in HOPELESS or (error.reason == Reason.GOAL_BLOCKED and not by_a_sensor):
            self._end(status.message, status.explanation)
        elif not self._retried:  # the controller drives on meanwhile
            self._retried = True
            self.statuses.append(status)
            self.server.clear_marks()
        else:
            self._recover(status)

    def _check_controller(self, pose, end):
        now = self._clock()
        if self._progress is None or math.dist(pose[:2], self._progress[0]) > PROGRESS:
            self._progress = pose[:2], now
        facing = abs(math.remainder(pose[2] - end[2], math.tau)) <= YAW_TOLERANCE
        if facing and math.dist(pose[:2], end[:2]) <= XY_TOLERANCE:
            self._end("arrived", "the goal checker is content")
        elif now - self._progress[1] > PROGRESS_TIME:
            self._recover(Status("no_progress", "the controller got no farther", active=True))

    def _recover(self, status):
        if not self._recoveries:
            self._end(status.message, f"the recoveries are used up: {status.explanation}")
            return
        self._halt()
        self.statuses.append(status)
        seconds = self._recoveries.pop(0)
        if seconds == CLEAR:
            self.server.clear_marks()
        self._due, self._retried = self._clock() + seconds, False

    def _end(self, message, explanation):
        self._halt()
        self._goal = None
        self.statuses.append(Status(message, explanation))

    def _halt(self):
        if self._cancel:
            self._cancel.set()
        self._cancel = self._progress = None
        self.paths.append(np.empty((0, 3)))
