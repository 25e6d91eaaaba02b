"""The server's loop: it applies inputs, checks the path, publishes, and sends the heartbeat."""

import traceback
from collections.abc import Callable
from typing import Protocol

from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation import status as says
from astar_planner.navigation.goal import Goal
from astar_planner.navigation.goal_states import Ended
from astar_planner.navigation.inbox import Inbox, drain
from astar_planner.navigation.outbox import Outbox, Outputs
from astar_planner.navigation.queries import QueryDesk
from astar_planner.navigation.searcher import Searcher
from astar_planner.navigation.speed_limit import YIELDING, SpeedLimiter
from astar_planner.navigation.status import IDLE, INTERNAL_ERROR, Report, Status
from astar_planner.navigation.trip import Trip
from astar_planner.navigation.upkeep import Upkeep
from astar_planner.navigation.world import WorldModel
from astar_planner.sensing.clocks import ClockWatch
from astar_planner.sensing.transforms import Stamped

# Every post wakes the loop at once. This is how often it also looks at the robot and the time.
ACTIVE_PERIOD, IDLE_PERIOD = 0.04, 0.25  # s
EXPIRY_PERIOD = 0.5  # s

LOADING = Status(IDLE, "loading the search kernels; the first start compiles them")


class Supervisor(Protocol):
    def step(self, loop: "ServerLoop") -> None:
        """Look at the loop's goal, and replace its `report` before that is published."""


class ServerLoop:
    """`step` never searches, so no search can delay a withdrawal."""

    def __init__(
        self, outputs: Outputs, world: WorldModel, inbox: Inbox, searcher: Searcher
    ) -> None:
        self.speed = SpeedLimiter(world)
        self.desk = QueryDesk(world, searcher, self._warn, self.speed.note_answer)
        self.goal: Goal | None = None
        self.supervisor: Supervisor | None = None
        self._outputs, self.world, self._inbox, self.searcher = outputs, world, inbox, searcher
        self._outbox = Outbox(outputs, world.clock)
        self._outbox.time_remaining = self.speed.time_remaining
        self._upkeep = Upkeep(world, searcher, outputs)
        self._clocks = ClockWatch()
        self.report = Report(None, LOADING)
        self._expired_at = 0.0
        self._last_fault = ""

    @property
    def trips(self) -> list[Trip]:
        """Those that are under way: the goal's, and then those of clients."""
        own = [self.goal.trip] if self.goal and self.goal.trip.under_way else []
        return own + self.desk.trips

    def open(self) -> None:
        self.report = Report(None, LOADING)
        self._outbox.owe_answer()

    def step(self) -> None:
        goals = drain(self._inbox.goals)
        self.desk.collect()
        self._guarded(self._apply_inputs, ends_goal=True)
        self._guarded(lambda: self._serve_goal(goals), ends_goal=True)
        self._guarded(lambda: self.speed.step(self.report.plan), ends_goal=True)
        self._guarded(self._supervise, ends_goal=True)
        self.publish()
        self._guarded(self.desk.step)
        self._guarded(self._upkeep.step)

    def publish(self) -> None:
        for notice in drain(self._inbox.notices):
            self._outbox.notify(notice)
        self._outbox.prepared, self._outbox.speed_limit = self.searcher.prepared, self.speed.limit
        self._guarded(lambda: self._outbox.publish(self.world.frame, self.report))

    def pause(self) -> float:
        """Seconds until the next step is due, if nothing arrives."""
        period = (
            ACTIVE_PERIOD if self.goal or self.desk.waiting or self.speed.watching else IDLE_PERIOD
        )
        return min(max(self._outbox.next_due - self.world.clock(), 0.001), period)

    def close(self) -> None:
        """Withdraw the path, and answer every open query."""
        self.end_goal(Reason.CANCELLED.value, "the planner is shutting down")
        self.publish()
        self._guarded(self.desk.close)
        self._upkeep.stop()

    def begin_goal(self, pose: Stamped) -> Goal:
        self.end_goal(IDLE, "")
        self.goal = Goal(pose, self.world, Trip(self.world, self.searcher), self._upkeep.caught_up)
        return self.goal

    def _supervise(self) -> None:
        if self.supervisor:
            self.supervisor.step(self)

    def _apply_inputs(self) -> None:
        world = self.world
        notices = world.apply(self._inbox)
        stamp = world.localisation.latest_stamp
        if clocks := self._clocks.check(world.clock(), self._outputs.ros_time(), stamp):
            notices.append(clocks)
        for notice in notices:
            self._outbox.notify(notice)

    def _serve_goal(self, goals: list[Stamped | PlanningError]) -> None:
        world = self.world
        for request in goals:
            if isinstance(request, PlanningError):
                self.end_goal(request.reason.value, str(request))
            elif not (self.goal and self.goal.is_repeated_by(request)):
                self.begin_goal(request)
        self._expire_marks(new_trip=bool(goals))
        if self.goal:
            self.report = self.goal.step(yielding=self.speed.limit.cause in YIELDING)
            if isinstance(self.goal.state, Ended):
                self.goal = None
        elif self.report.status.message == IDLE:
            status, last = says.idle(world), self.report.status
            self.report = Report(None, last if status == last else status)

    def _expire_marks(self, new_trip: bool) -> None:
        due = new_trip or self.desk.waiting or self.world.clock() > self._expired_at + EXPIRY_PERIOD
        trips = self.trips
        if due and all(trip.is_shut for trip in trips):
            self._expired_at = self.world.clock()
            self.world.expire_marks(only_passers_by=bool(trips))

    def end_goal(self, message: str, explanation: str) -> None:
        if self.goal:
            self.goal.trip.withdraw()
        self.goal, self.report = None, Report(None, Status(message, explanation))
        self._outbox.owe_answer()

    def _guarded(self, work: Callable[[], None], *, ends_goal: bool = False) -> None:
        """No fault may end the loop, or leave a path out that nobody is watching."""
        try:
            work()
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            if fault != self._last_fault or (ends_goal and self.goal):
                self._last_fault = fault
                self._warn(traceback.format_exc())
                if ends_goal:
                    self.end_goal(INTERNAL_ERROR, f"{fault}; the goal was dropped")

    def _warn(self, text: str) -> None:
        self._outputs.log(text, warning=True)
