"""The robot's shape: what blocks it, where it is on a path, and how it gets back to one.

Nothing here needs inflation or a search, so the server's loop may ask at every step.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sized
from itertools import product

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.maps.clearance import clear_segments
from astar_planner.maps.grid import POSE_SLACK
from astar_planner.maps.inflation import ROUNDING
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.planning.joins import centre
from astar_planner.planning.poses.check import clear_moves
from astar_planner.planning.way_out import is_way_out
from astar_planner.settings import Settings

Flags = NDArray[np.bool_]
Check = Callable[[Points], Sized]  # gives the blocked segments of some poses

TRACKING_ERROR = 0.03  # m off the path that the margin in robot_radius is there for
NEAREST_AIM = 0.1  # m ahead on the path; a follower aims between this and its lookahead
MAX_YAW_ERROR = 0.5  # rad off a path with headings, beyond which the robot needs a new one
FACING = 0.05  # rad from the last yaw, within which no manoeuvre is left


class Body(ABC):
    """A disc or a polygon. Get the robot's from `body_for`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def blocked(self, world: LayeredMap, poses: Points, way_out: int | None) -> NDArray[np.intp]:
        """The segments on which it touches an obstacle or leaves the map, a way out aside."""
        if not len(poses):
            return np.empty(0, np.intp)
        ends = poses if len(poses) > 1 else poses.repeat(2, axis=0)
        points, on_map = world.layers.grid.pulled_in(ends)
        return np.flatnonzero(~self._clear(world, poses, points, on_map, way_out))

    def steers_like(self, other: "Body") -> bool:
        """Whether it can make the moves of a path that was planned for `other`."""
        return self.settings.steering == other.settings.steering

    @abstractmethod
    def line(self, poses: Points) -> Polyline:
        """A path on which this body can be placed."""

    @abstractmethod
    def nearest_pose(self, poses: Points, robot: Pose) -> int:
        """The pose that begins what the robot has still to drive."""

    @abstractmethod
    def stands_at(self, robot: Pose, pose: Pose | Points) -> bool: ...

    @abstractmethod
    def can_rejoin(
        self, blocked: Check, robot: Pose, line: Polyline, place: Projection, lookahead: float
    ) -> bool:
        """Whether the way that a follower takes from `robot` to `line` is clear."""

    @abstractmethod
    def has_manoeuvre_left(self, robot: Pose, end: Points) -> bool:
        """Whether a robot near a path's `end` may pause, and then move again."""

    @abstractmethod
    def _clear(
        self, world: LayeredMap, poses: Points, points: Points, on_map: Flags, way_out: int | None
    ) -> Flags:
        """Which segments are. `points` are the poses in cells; a lone one comes twice."""


class DiscBody(Body):
    """A round robot that turns on the spot. Its yaw never matters."""

    def line(self, poses: Points) -> Polyline:
        return Polyline(poses)

    def nearest_pose(self, poses: Points, robot: Pose) -> int:
        return int(np.hypot(*(poses[:, :2] - robot[:2]).T).argmin())

    def stands_at(self, robot: Pose, pose: Pose | Points) -> bool:
        return tuple(pose[:2]) == robot[:2]

    def can_rejoin(
        self, blocked: Check, robot: Pose, line: Polyline, place: Projection, lookahead: float
    ) -> bool:
        """It drives straight at a point ahead on the path."""
        if place.offset <= TRACKING_ERROR:
            return True
        near = complex(line.points_at(place.along + NEAREST_AIM))
        far = line.aiming_point(place.along, lookahead)
        return not len(blocked(np.array([(near.real, near.imag), robot[:2], (far.real, far.imag)])))

    def has_manoeuvre_left(self, robot: Pose, end: Points) -> bool:
        return False

    def _clear(
        self, world: LayeredMap, poses: Points, points: Points, on_map: Flags, way_out: int | None
    ) -> Flags:
        grid = world.layers.grid
        clear = clear_segments(world.cost, points, max(world.radius - POSE_SLACK, 1e-10))
        inside = on_map
        if not self.settings.allow_unknown:
            x, y = points.T
            from_edge = np.minimum(np.minimum(x, grid.width - x), np.minimum(y, grid.height - y))
            inside = on_map & (from_edge >= world.radius - POSE_SLACK)
        clear &= inside[:-1] & inside[1:]

        if way_out is None:
            way_out = 0 if clear[0] else _first_on_floor(world, points, clear)
        # A way out may be clear for a stretch, and then too near again before it reaches the floor.
        too_near = np.flatnonzero(~clear[:way_out])
        if len(too_near) and len(poses) > 1:
            opening = slice(too_near[-1] + 2)
            tolerance = self.settings.tolerance / grid.resolution
            if on_map[opening].all() and is_way_out(world, points[opening], tolerance, POSE_SLACK):
                clear[too_near] = True
        return clear


class PolygonBody(Body):
    """A robot whose yaw matters: it has a footprint, a turning radius, or both."""

    def line(self, poses: Points) -> Polyline:
        return Polyline(poses, has_headings=True)

    def nearest_pose(self, poses: Points, robot: Pose) -> int:
        """In a turn on the spot, the yaw tells how much of it is left."""
        return self.line(poses).nearest(robot).segment

    def stands_at(self, robot: Pose, pose: Pose | Points) -> bool:
        return tuple(pose) == robot

    def can_rejoin(
        self, blocked: Check, robot: Pose, line: Polyline, place: Projection, lookahead: float
    ) -> bool:
        """It drives the path ahead, moved by its present error as that fades."""
        corners_off = place.offset + abs(place.yaw_error) * self.settings.outer_radius
        if corners_off <= TRACKING_ERROR or abs(place.yaw_error) > MAX_YAW_ERROR:
            return corners_off <= TRACKING_ERROR
        ahead = slice(place.segment + 1, line.index_at(place.along + lookahead) + 2)
        error = complex(*robot[:2]) - complex(line.points_at(place.along))
        left = (1 - (line.along[ahead] - place.along) / lookahead).clip(0, 1)
        poses = line.poses[ahead] + np.outer(left, (error.real, error.imag, place.yaw_error))
        return not len(blocked(np.vstack([robot, poses])))

    def has_manoeuvre_left(self, robot: Pose, end: Points) -> bool:
        return abs(math.remainder(robot[2] - end[2], math.tau)) > FACING

    def _clear(
        self, world: LayeredMap, poses: Points, points: Points, on_map: Flags, way_out: int | None
    ) -> Flags:
        ends = poses if len(poses) > 1 else poses.repeat(2, axis=0)
        return clear_moves(world, points, ends, way_out) & on_map[:-1] & on_map[1:]


def body_for(settings: Settings) -> Body:
    return PolygonBody(settings) if settings.has_headings else DiscBody(settings)


def _first_on_floor(world: LayeredMap, points: Points, clear: Flags) -> int:
    """The first clear segment that starts between passable centres; else the count of them."""
    for index in np.flatnonzero(clear):
        columns, rows = (
            {math.floor(value - 0.5 + ROUNDING), math.ceil(value - 0.5 - ROUNDING)}
            for value in points[index]
        )
        around = map(centre, product(columns, rows))
        if all(world.is_clear(each, each) for each in around):
            return int(index)
    return len(clear)
