"""Questions that leave the planner's own goal alone, and their answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from astar_planner.errors import PlanningError
from astar_planner.navigation.transforms import Stamped
from astar_planner.planning.plan import Plan


@dataclass(frozen=True)
class PlanQuery:
    """A route through `goals`, from `start` or else from the robot.

    With `keep_route`, an unchanged goal stays on its last route while the settings stay the same.
    """

    goals: Sequence[Stamped]
    start: Stamped | None = None
    tolerance: float | None = None
    keep_route: bool = False


@dataclass(frozen=True)
class Answer:
    """Either a plan in the map's `frame` or an error, and the seconds that the worker took."""

    frame: str
    plan: Plan | None = None
    error: PlanningError | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Validity:
    """Whether a path can be driven, and else the indices of poses that begin a blocked segment."""

    valid: bool
    blocked: Sequence[int] = ()
