"""The owner of the published path and status, with its warnings and the heartbeat."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.errors import Reason
from astar_planner.maps.grid import Grid
from astar_planner.navigation.failure import with_ends
from astar_planner.navigation.speed_limit import SpeedLimit
from astar_planner.navigation.status import Report, Status
from astar_planner.planning.plan import Plan
from astar_planner.sensing.notice import Notice

HEARTBEAT = 0.95  # s
FADE = 10.0  # s after which the warning of a recurring fault ends

NO_POSES: Points = np.empty((0, 3))


class Outputs(Protocol):
    """Where the server's results go. The search thread calls `costmap` and `log`."""

    def path(self, frame: str, poses: Points) -> None: ...
    def status(self, status: Status, values: Mapping[str, str]) -> None: ...
    def markers(self, frame: str, status: Status) -> None: ...
    def log(self, text: str, *, warning: bool = False) -> None: ...
    def wants_costmap(self) -> bool: ...
    def costmap(self, frame: str, grid: Grid, costmap: NDArray[np.uint8]) -> None: ...
    def ros_time(self) -> float: ...


class Outbox:
    """Only the server's loop calls it, so the heartbeat stops if that loop hangs."""

    def __init__(self, outputs: Outputs, clock: Callable[[], float]) -> None:
        self.prepared = False
        self.speed_limit = SpeedLimit()
        self.time_remaining: Callable[[], float | None] = lambda: None
        self._outputs, self._clock = outputs, clock
        self._plan: Plan | None = None
        self._answer_owed = True  # a path is due, even if that is an empty one once more
        self._status: Status | None = None
        self._status_at = 0.0
        self._grace_ends: float | None = None
        self._warnings: dict[str, tuple[Notice, float]] = {}  # by subject, with when it came
        self._news: list[Notice] = []

    @property
    def next_due(self) -> float:
        """When `publish` must be called again."""
        return self._grace_ends or self._status_at + HEARTBEAT

    def owe_answer(self) -> None:
        """Have the next report publish its path, as the answer to a new goal."""
        self._answer_owed = True

    def notify(self, notice: Notice) -> None:
        """Add, renew or end a warning. It goes out with the next report."""
        known, _ = self._warnings.pop(notice.subject, (None, 0.0))
        if notice.text:
            self._warnings[notice.subject] = notice, self._clock()
            if not known or (not notice.recurring and (notice.refused or known != notice)):
                self._news.append(notice)

    def publish(self, frame: str, report: Report) -> None:
        """Publish what has changed. The path goes first: nothing else has a robot waiting."""
        if self._in_grace(report):
            return
        if report.plan is not self._plan or (self._answer_owed and not report.grace):
            self._plan = report.plan
            self._answer_owed &= bool(report.grace)
            self._outputs.path(frame, report.plan.poses if report.plan else NO_POSES)

        status, news, self._news = report.status, self._news, []
        for notice in news:
            self._outputs.log(notice.text, warning=True)
            if notice.refused:  # it stands until the next heartbeat, and then as a warning
                message = Reason.INVALID_INPUT.value
                self._send(replace(status, message=message, explanation=notice.text))
        if status is not self._status:
            self._status = status
            self._send(status)
            self._outputs.markers(frame, status)
            line = with_ends(f"{status.message}: {status.explanation}", status.start, [status.goal])
            self._outputs.log(line, warning=status.failed)
        elif self._clock() >= self.next_due or (news and not any(n.refused for n in news)):
            self._send(status)

    def _in_grace(self, report: Report) -> bool:
        if report.grace and report.status is not self._status:
            now = self._clock()
            self._grace_ends = min(self._grace_ends or float("inf"), now + report.grace)
            if now < self._grace_ends:
                return True
        self._grace_ends = None
        return False

    def _send(self, status: Status) -> None:
        now = self._status_at = self._clock()
        self._warnings = {
            subject: (notice, since)
            for subject, (notice, since) in self._warnings.items()
            if not notice.recurring or now - since < FADE
        }
        values = {
            "landmarks": "ready" if self.prepared else "none",
            "speed_limit": f"{self.speed_limit.speed:.2f}",
            "slowed_by": self.speed_limit.cause,
            "warning": "; ".join(notice.text for notice, _ in self._warnings.values()),
        }
        if (seconds := self.time_remaining()) is not None:
            values["time_remaining"] = f"{seconds:.1f}"
        self._outputs.status(status, values)
