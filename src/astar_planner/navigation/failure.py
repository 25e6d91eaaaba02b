"""A plan that has failed for good, with all that is needed to repeat it."""

from collections.abc import Sequence
from typing import NamedTuple

from astar_planner.base.geometry import Pose
from astar_planner.maps.layers import Layers


class Failure(NamedTuple):
    """Poses are in the map's frame. `tolerance` is a query's own, if it gave one."""

    reason: str
    explanation: str
    layers: Layers
    start: Pose
    goals: Sequence[Pose]
    tolerance: float | None = None


def with_ends(line: str, start: Pose | None, goals: Sequence[Pose | None]) -> str:
    """A line for the log, with the x, y and yaw of the plan's ends where those are known."""
    ends = [("start", start), *(("goal", each) for each in goals[-1:])]
    known = ["{} ({:.3f}, {:.3f}, {:.3f})".format(name, *pose) for name, pose in ends if pose]
    return f"{line} [{', '.join(known)}]" if known else line
