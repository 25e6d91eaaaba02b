"""A path measured along its length, and where on it a robot is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.maps.grid import Points

# A robot this far from its own stretch of the path, and that much nearer to another, has jumped.
LOST, CLEARLY_NEARER = 0.3, 0.1  # m


class Place(NamedTuple):
    """The point of a path that is nearest to something."""

    segment: int  # the index of the pose that begins it
    along: float  # m from the path's start
    offset: float  # m from that something


class Polyline:
    """Of `(N, 3)` poses. `points` are x + iy, so that turning one is a multiplication."""

    def __init__(self, poses: Points) -> None:
        self.poses = poses
        self.points = poses[:, 0] + 1j * poses[:, 1]
        self._steps = np.append(self.points[1:] - self.points[:-1], 0)
        self.along = np.append(0.0, np.abs(self._steps[:-1]).cumsum())
        self.length = float(self.along[-1])

    def index_at(self, along: float) -> int:
        """The last pose at or before that many metres."""
        return max(int(self.along.searchsorted(along, side="right")) - 1, 0)

    def points_at(self, along: ArrayLike) -> NDArray[np.complex128]:
        return np.asarray(np.interp(np.asarray(along, float), self.along, self.points), complex)

    def nearest(self, xy: ArrayLike, first: int = 0, end: int | None = None) -> Place:
        """On the segments that begin at the poses from `first` up to `end`."""
        x, y = np.asarray(xy)[:2]
        shares, distances = project(complex(x, y), self.points[first:end], self._steps[first:end])
        best = int(distances.argmin())
        along = self.along[first + best] + shares[best] * abs(self._steps[first + best])
        return Place(first + best, float(along), float(distances[best]))

    def follow(self, xy: ArrayLike, last: Place | None, ahead: float) -> Place:
        """Where a robot is now. It keeps to its stretch, not to one that returns nearby."""
        first, along = (last.segment, last.along) if last else (0, 0.0)
        near = self.nearest(xy, first, self.index_at(along + ahead) + 1)
        if near.offset <= LOST:
            return near
        anywhere = self.nearest(xy)
        return anywhere if anywhere.offset < near.offset - CLEARLY_NEARER else near


def project(
    points: ArrayLike, starts: ArrayLike, steps: NDArray[np.complex128]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For complex points and segments, broadcast: the nearest share of a step, and how near."""
    offsets = np.subtract(points, starts)
    shares = ((offsets * steps.conj()).real / np.maximum(np.abs(steps) ** 2, 1e-18)).clip(0, 1)
    return shares, np.abs(offsets - shares * steps)
