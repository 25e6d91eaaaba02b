"""Questions that leave the planner's own goal alone, and their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError
from astar_planner.planning.plan import Plan
from astar_planner.sensing.transforms import Stamped


@dataclass(frozen=True)
class PlanQuery:
    """A path through `goals`, from `start` or else from the robot.

    With `keep_route`, an unchanged goal stays on its last path while the settings stay the same.
    `patience` is how many seconds it waits for a missing map, pose or sensor.
    """

    goals: Sequence[Stamped]
    start: Stamped | None = None
    tolerance: float | None = None
    keep_route: bool = False
    patience: float = 0.0


@dataclass(frozen=True)
class Answer:
    """Either a plan in the map's `frame` or an error, and the seconds that the search took."""

    frame: str
    plan: Plan | None = None
    error: PlanningError | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Validity:
    """Whether a path can be driven, and else the indices of poses that begin a blocked segment.

    `checked` holds the poses from index `first` that were looked at, in the map's frame. It is None
    if none could be.
    """

    valid: bool
    blocked: Sequence[int] = ()
    first: int = field(default=0, compare=False)
    checked: Points | None = field(default=None, compare=False)
