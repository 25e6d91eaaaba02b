"""Why there is no plan."""

from enum import Enum
from typing import NamedTuple


class Reason(str, Enum):
    """The cause of a failure. Each member equals, and prints as, its lower-case name."""

    NO_MAP = "no_map"
    NO_POSE = "no_pose"
    NO_SCAN = "no_scan"
    NO_TRANSFORM = "no_transform"
    START_OUTSIDE_MAP = "start_outside_map"
    GOAL_OUTSIDE_MAP = "goal_outside_map"
    START_BLOCKED = "start_blocked"
    GOAL_BLOCKED = "goal_blocked"
    NO_PATH = "no_path"
    NO_PROGRESS = "no_progress"
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"
    CANCELLED = "cancelled"
    INVALID_INPUT = "invalid_input"

    def __str__(self) -> str:
        return self.value


class Blocker(NamedTuple):
    """What is in the way, and a place on it in metres.

    `name` is "map", "unknown", "keepout", or the name of a set of marks.
    """

    name: str
    x: float
    y: float


class PlanningError(Exception):
    """A request that has no plan. The text gives the values and what to change.

    `leg` counts from 0 along a route through waypoints, and is None for a single goal.
    `blocker` is None unless an obstacle is the cause, and there was time to find it.
    """

    def __init__(
        self, reason: Reason, message: str, leg: int | None = None, blocker: Blocker | None = None
    ) -> None:
        super().__init__(reason, message, leg, blocker)
        self.reason = reason
        self.message = message
        self.leg = leg
        self.blocker = blocker

    @property
    def at_limit(self) -> bool:
        """Whether the work was stopped, so that there may well be a route."""
        return self.reason in (Reason.ITERATION_LIMIT, Reason.TIME_LIMIT, Reason.CANCELLED)

    def raise_if_cancelled(self) -> None:
        """For code that carries on after other failures."""
        if self.reason is Reason.CANCELLED:
            raise self

    def about(self, subject: str, leg: int | None = None) -> "PlanningError":
        """The same failure, with some words before its text."""
        return PlanningError(self.reason, f"{subject} {self}", leg, self.blocker)

    def __str__(self) -> str:
        return self.message


class MovedGoalsWarning(UserWarning):
    """The robot does not fit at some goals of a matrix. `offsets` has metres, by goal index."""

    def __init__(self, offsets: dict[int, float]) -> None:
        super().__init__(offsets)
        self.offsets = offsets

    def __str__(self) -> str:
        moves = [f"goal {index} by {metres:.2f} m" for index, metres in self.offsets.items()]
        return f"the robot does not fit at some goals, which were moved: {', '.join(moves):.1000}"
