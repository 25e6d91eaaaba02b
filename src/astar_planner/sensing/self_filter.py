"""Which returns are the robot itself."""

import numpy as np

from astar_planner.base.geometry import Points, corners, signed_distances
from astar_planner.sensing.walls import Flags
from astar_planner.settings import Settings

RANGE_NOISE = 0.02  # m beyond a footprint that a return from the robot's own side may lie


def on_body(settings: Settings, points: Points) -> Flags:
    """For `(N, 2)` points in the robot's frame."""
    near: Flags = points[:, 0] ** 2 + points[:, 1] ** 2 <= body_reach(settings) ** 2
    if settings.footprint and near.any():
        places = points[near, 0] + 1j * points[near, 1]
        near[near] = signed_distances(corners(settings.footprint), places) <= RANGE_NOISE
    return near


def body_reach(settings: Settings) -> float:
    """How far the body reaches from the robot's frame."""
    if not settings.footprint:
        return settings.robot_radius
    return settings.outer_radius - settings.padding + RANGE_NOISE


def underfoot(settings: Settings) -> float:
    """How far around the robot's frame the body covers the floor, whatever the pose's error."""
    if not settings.footprint:
        return settings.robot_radius / 2
    return -float(signed_distances(corners(settings.footprint), np.zeros(1, complex))[0]) / 2
