"""What the planner says about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from astar_planner.base.geometry import Pose
from astar_planner.errors import Reason
from astar_planner.planning.plan import Plan

IDLE, OK, ARRIVED = "idle", "ok", "arrived"
INTERNAL_ERROR = "internal_error"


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
        return self.message not in (IDLE, OK, ARRIVED, Reason.CANCELLED)


class Report(NamedTuple):
    """What is to be published: the path to follow, or None to stop, and the status.

    A report with a `grace` goes out only if no other replaces it within that many seconds, so that
    a quick search needs no stop.
    """

    plan: Plan | None
    status: Status
    grace: float = 0.0
