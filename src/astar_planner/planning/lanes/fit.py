"""Which lanes the robot does not fit."""

from collections.abc import Callable, Sized

import numpy as np

from astar_planner.base.geometry import Points, poses_at
from astar_planner.planning.lanes.overlay import Lanes, named


def misfit(lanes: Lanes, blocked: Callable[[Points], Sized]) -> str:
    """A sentence that names each lane whose centre line is `blocked`; empty if none is."""
    unfit = [len(blocked(poses_at(ends, np.angle(ends[1] - ends[0])))) > 0 for ends in lanes.ends]
    if not any(unfit):
        return ""
    return (
        f"the robot does not fit {named(lanes.ids[unfit])}: where it cannot pass within "
        "lane_deviation, a lane counts as closed"
    )
