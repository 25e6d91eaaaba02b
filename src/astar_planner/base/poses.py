"""Check the places that a caller asks about."""

from collections.abc import Sequence

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.settings import Settings

PoseLike = Sequence[float] | np.ndarray  # x and y in metres, and optionally yaw in radians

FARTHEST = 1e12  # m


def checked_pose(name: str, pose: PoseLike) -> tuple[float, ...]:
    """Two or three floats."""
    try:
        numbers = pose.tolist() if isinstance(pose, np.ndarray) else pose
        values = () if isinstance(pose, str) else tuple(map(float, numbers))
    except (TypeError, ValueError, OverflowError):
        values = ()
    if len(values) not in (2, 3) or not sum(map(abs, values)) < FARTHEST:
        raise PlanningError(
            Reason.INVALID_INPUT,
            f"the {name} must be finite numbers: x, y and optionally yaw, not {pose!r}",
        )
    return values


def checked_tolerance(tolerance: float) -> float:
    try:
        return Settings(tolerance=tolerance).tolerance
    except ValueError as error:
        raise PlanningError(Reason.INVALID_INPUT, str(error)) from None
