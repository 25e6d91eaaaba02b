"""What a planner returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, as_complex, path_length
from astar_planner.errors import Reason
from astar_planner.maps.grid import Grid
from astar_planner.planning.timing import Limits
from astar_planner.settings import Settings


@dataclass(frozen=True, eq=False)
class Plan:
    """A path, the grid route beneath it, and how it was found."""

    poses: NDArray[np.float64]  # (N, 3) x, y and yaw in the map's frame
    cells: NDArray[np.int64]  # (M, 2) column and row of the A* route
    cost: float  # metres of open floor at the robot's top speed
    length: float  # metres along `poses`
    expansions: int  # cells expanded
    goal_offset: float = 0.0  # metres that the goal was moved
    partial_reason: Reason | None = None  # why the path stops short of the goal, if it does
    way_out: int = 0  # how many opening segments lead a parked robot out to passable floor
    goal_index: int = 0  # which goal `plan_to_nearest` chose
    lanes: tuple[int, ...] = ()  # the ids of the lanes that it follows, in order
    # From poses to their times. It is a function, so that a plan whose times nobody reads is quick.
    clock: Callable[[Points], NDArray[np.float64]] = field(
        default=Limits(Settings()).times, repr=False
    )

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """Seconds at each pose, from rest to rest, within the robot's and the site's limits."""
        return self.clock(self.poses)

    @property
    def duration(self) -> float:
        """Seconds from the start to the goal."""
        return float(self.times[-1])

    @property
    def partial(self) -> bool:
        """Whether the path stops short of the goal."""
        return self.partial_reason is not None


def joined(legs: list[Plan]) -> Plan:
    """One plan from legs that each start where the one before ends.

    The pose at a waypoint heads along the next leg: a controller drives through it.
    """
    last = legs[-1]
    return Plan(
        poses=np.concatenate([leg.poses[:-1] for leg in legs] + [last.poses[-1:]]),
        cells=_without_repeats(np.concatenate([leg.cells for leg in legs])),
        cost=sum(leg.cost for leg in legs),
        length=sum(leg.length for leg in legs),
        expansions=last.expansions,  # the legs share one count
        goal_offset=last.goal_offset,
        partial_reason=last.partial_reason,
        way_out=legs[0].way_out,
        lanes=tuple(lane for leg in legs for lane in leg.lanes),
    )


def cells_under(grid: Grid, poses: Points) -> NDArray[np.int64]:
    return _without_repeats(grid.pulled_in(poses)[0].astype(np.int64))


def _without_repeats(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    return cells[np.append(True, np.diff(cells, axis=0).any(axis=1))]


def spliced(lead_in: Plan, plan: Plan, join: int) -> Plan:
    """`lead_in`, which ends on `plan`'s pose `join`, and then the rest. `cost` is not redone."""
    poses = np.concatenate([lead_in.poses, plan.poses[join + 1 :]])
    joined_at = np.abs(plan.cells - lead_in.cells[-1]).sum(axis=1).argmin()
    return replace(
        plan,
        poses=poses,
        cells=np.concatenate([lead_in.cells, plan.cells[joined_at + 1 :]]),
        length=path_length(as_complex(poses)),
        expansions=lead_in.expansions,
        way_out=lead_in.way_out,
        clock=lead_in.clock,
    )
