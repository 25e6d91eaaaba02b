"""Judge a path with headings by the area that the robot's outline sweeps."""

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, distances_along
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.planning.poses.collision import Yaws, blocked_moves, outline_of, touching
from astar_planner.planning.poses.way_out import WayOutRules

SLACK = 0.05  # cells that a way out may stray once its poses have been sent and read back


def clear_moves(
    world: LayeredMap, points: Points, poses: Points, way_out: int | None
) -> NDArray[np.bool_]:
    """Which segments are clear. `points` are the places of `poses` on the grid, in cells."""
    grid = world.layers.grid
    body = outline_of(world.layers.settings, grid.resolution)
    places = np.ascontiguousarray(points).view(np.complex128).ravel()
    yaws = poses[:, 2] - grid.origin[2] if poses.shape[1] > 2 else _along(places)
    known = np.abs(yaws) < 1e9
    yaws = np.where(known, yaws, 0.0)
    clear = ~blocked_moves(world.cost, body, places, yaws)

    too_near = np.flatnonzero(~clear[:way_out])
    if len(too_near) and (way_out or not clear[0]):
        rules = WayOutRules(world, body, complex(places[0]), float(yaws[0]))
        # A way out may be clear for a stretch, and then too near again before it is out.
        lengths = distances_along(places)[1:]
        too_near = too_near[lengths[too_near] <= rules.longest + SLACK]
        for stretch in np.split(too_near, np.flatnonzero(np.diff(too_near) > 1) + 1):
            opening = slice(stretch.max(initial=0) + 2)
            end = slice(opening.stop - 1, opening.stop)
            leads_out = not touching(world.cost, body, places[end], yaws[end])[0]
            if not (leads_out and rules.allows(places[opening], yaws[opening], SLACK)):
                break
            clear[stretch] = True
    return clear & known[:-1] & known[1:]


def _along(places: NDArray[np.complex128]) -> Yaws:
    """Poses with no yaw face the way that they travel."""
    return np.angle(np.gradient(places))
