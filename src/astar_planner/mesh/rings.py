"""The outline of a floor, as closed rings that have the floor on their left."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, as_complex, cross

Indices = NDArray[np.int64]

MAX_OUTLINE = 4_000_000  # points, before it is simplified


class Rings(NamedTuple):
    """Each ring's points in order. The first is not repeated at the end."""

    points: ComplexPoints
    ring: Indices  # of each point, ascending

    @classmethod
    def of_lines(cls, lines: Any) -> "Rings":
        """From closed shapely lines."""
        xy, ring = shapely.get_coordinates(lines, return_index=True)
        return cls(as_complex(xy), ring).only(np.diff(ring, append=-1) == 0)

    @classmethod
    def of_floor(cls, floor: Any) -> "Rings":
        """From a valid shapely polygon, or several."""
        parts = shapely.get_parts(shapely.remove_repeated_points(floor))
        lines, part = shapely.get_rings(parts, return_index=True)
        is_outer = np.diff(part, prepend=-1) != 0
        keeps_left = shapely.is_ccw(lines) == is_outer
        return cls.of_lines(np.where(keeps_left, lines, shapely.reverse(lines)))

    def only(self, kept: NDArray[Any]) -> "Rings":
        return Rings(self.points[kept], self.ring[kept])

    def following(self) -> Indices:
        """The index of the point after each."""
        after = np.arange(1, len(self.ring) + 1)
        after[np.diff(self.ring, append=-1) != 0] = np.flatnonzero(np.diff(self.ring, prepend=-1))
        return after

    def areas(self) -> NDArray[np.float64]:
        """Of each ring; a hole's is negative."""
        points = self.points - self.points[self.ring.searchsorted(self.ring)]
        return np.bincount(self.ring, cross(points, points[self.following()])) / 2


def check_outline_size(points: int) -> None:
    if points > MAX_OUTLINE:
        raise ValueError(
            f"the floor is too ragged for a mesh: its outline has {points:,} points, and the "
            f"limit is {MAX_OUTLINE:,}; remove the map's noise, crop it, or plan on the grid"
        )
