"""A path measured along its length, and where on it a robot is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Points, distances_along, project, wrapped

# A robot this far from its own stretch of the path, and that much nearer to another, has jumped.
LOST, CLEARLY_NEARER = 0.3, 0.1  # m
MAX_CUT = 0.015  # m that the straight line to the aiming point may cut from a corner
MIN_LOOKAHEAD = 0.08  # m
AIM_SAMPLES = 16
LEVER = 0.3  # m that a radian of heading counts for, where headings tell stretches apart


class Projection(NamedTuple):
    """The point of a path that is nearest to something."""

    segment: int  # the index of the pose that begins it
    along: float  # m from the path's start
    offset: float  # m from that something
    yaw_error: float = 0.0  # rad that it is turned from the path there, with `has_headings`


class Polyline:
    """Of `(N, 3)` poses. `points` are x + iy, so that turning one is a multiplication.

    With `has_headings`, its yaws are the robot's. They then place a robot in a turn on the spot,
    and on the right side of a reversal.
    """

    def __init__(self, poses: Points, has_headings: bool = False) -> None:
        self.poses, self.has_headings = poses, has_headings
        self.points = poses[:, 0] + 1j * poses[:, 1]
        self._steps = np.append(self.points[1:] - self.points[:-1], 0)
        self.along = distances_along(self.points)
        self.length = float(self.along[-1])

    def index_at(self, along: float) -> int:
        """The last pose at or before that many metres."""
        return max(int(self.along.searchsorted(along, side="right")) - 1, 0)

    def points_at(self, along: ArrayLike) -> NDArray[np.complex128]:
        return np.asarray(np.interp(np.asarray(along, float), self.along, self.points), complex)

    def aiming_point(self, along: float, lookahead: float) -> complex:
        """The farthest point within the lookahead that can be driven at without cutting in.

        The planner's clearance holds on the path only, so a fixed lookahead would spend the
        robot's margin at every corner.
        """
        ahead = np.linspace(0.0, lookahead, AIM_SAMPLES)
        points = self.points_at(along + ahead)
        _, cuts = project(points, points[0], (points - points[0])[:, None])
        too_far = (np.tril(cuts).max(axis=1) > MAX_CUT) & (ahead > MIN_LOOKAHEAD)
        return complex(points[too_far.argmax() - 1 if too_far.any() else -1])

    def nearest(self, xy: ArrayLike, first: int = 0, end: int | None = None) -> Projection:
        """On the segments that begin at the poses from `first` up to `end`."""
        x, y = np.asarray(xy)[:2]
        shares, distances = project(complex(x, y), self.points[first:end], self._steps[first:end])
        best, yaw_error = int(distances.argmin()), 0.0
        if self.has_headings and np.size(xy) > 2:
            angles = self._yaw_errors(float(np.asarray(xy)[2]), shares, first)
            best = int(np.hypot(distances, LEVER * angles).argmin())
            yaw_error = float(angles[best])
        along = self.along[first + best] + shares[best] * abs(self._steps[first + best])
        return Projection(first + best, float(along), float(distances[best]), yaw_error)

    def _yaw_errors(
        self, yaw: float, shares: NDArray[np.float64], first: int
    ) -> NDArray[np.float64]:
        """From the yaw at those shares of the segments; on the spot, from the nearest yaw."""
        segments = np.arange(first, first + len(shares))
        yaws = self.poses[:, 2]
        turns = wrapped(yaws[np.minimum(segments + 1, len(yaws) - 1)] - yaws[segments])
        turned = wrapped(yaw - yaws[segments])
        on_the_spot = turned.clip(np.minimum(turns, 0), np.maximum(turns, 0))
        return turned - np.where(np.abs(self._steps[segments]) > 1e-9, shares * turns, on_the_spot)

    def follow(self, xy: ArrayLike, last: Projection | None, ahead: float) -> Projection:
        """Where a robot is now. It keeps to its stretch, not to one that returns nearby."""
        first, along = (last.segment, last.along) if last else (0, 0.0)
        near = self.nearest(xy, first, self.index_at(along + ahead) + 1)
        if near.offset <= LOST:
            return near
        anywhere = self.nearest(xy)
        return anywhere if anywhere.offset < near.offset - CLEARLY_NEARER else near
