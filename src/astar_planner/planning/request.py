"""What a planner is asked. Poses are x and y in metres, and optionally yaw in radians."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, field
from typing import NamedTuple

from astar_planner.errors import PlanningError, Reason
from astar_planner.planning.budget import Budget

Place = tuple[float, ...]  # a pose that has been checked

MAX_PLACES, MAX_PAIRS = 10_000, 1_000_000


class Request(NamedTuple):
    """One trip, or one leg of a trip through waypoints."""

    start: Place
    goal: Place
    tolerance: float  # m that a blocked goal may move
    beyond_map: bool = False  # whether a goal off the map gets a partial plan
    under_way: bool = False  # whether the start is a waypoint
    onward: Place | None = None  # the goal of the next leg


@dataclass(frozen=True)
class Pairs:
    """The trips from each start to each goal. Every search gets a budget of its own."""

    starts: list[Place]
    goals: list[Place]
    tolerance: float
    new_budget: Callable[[], Budget]
    report: Callable[[float], None] = lambda share: None  # takes the share that is done
    moved: dict[int, float] = field(default_factory=dict)  # m that these goals turn out to move

    def __post_init__(self) -> None:
        if (rows := len(self.starts)) * (columns := len(self.goals)) > MAX_PAIRS:
            message = f"{rows:,} x {columns:,} pairs pass the limit of {MAX_PAIRS:,}"
            raise PlanningError(Reason.INVALID_INPUT, message)

    def request(self, row: int, column: int) -> Request:
        return Request(self.starts[row], self.goals[column], self.tolerance)


def check_list(name: str, poses: Sized) -> None:
    if isinstance(poses, str) or not hasattr(poses, "__len__"):
        raise PlanningError(Reason.INVALID_INPUT, f"the {name}s must be a list, not {poses!r}")
    if len(poses) > MAX_PLACES:
        message = f"{len(poses):,} {name}s pass the limit of {MAX_PLACES:,}"
        raise PlanningError(Reason.INVALID_INPUT, message)
