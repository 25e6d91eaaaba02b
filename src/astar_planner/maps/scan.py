"""Obstacles that a lidar sees and the map lacks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from astar_planner.jit import kernel
from astar_planner.maps.grid import MAX_SIDE, Grid, Points

Floats = NDArray[np.float64]

# An error in the robot's heading moves a return by this share of its range: about one degree.
HEADING_ERROR = 0.02
# A mark that expires and is then seen again lasts this many times longer, so that a robot does
# not shuttle for ever between a detour and the closed door that it has forgotten.
RELAPSE_FACTOR = 4.0
REMEMBERED_LIFETIMES = 5.0  # the age at which an expired mark is forgotten altogether


@dataclass(frozen=True, eq=False)
class Scan:
    """A LaserScan, in metres and radians. `stamp` is in ROS seconds."""

    frame: str
    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Floats

    def __post_init__(self) -> None:
        if not len(self.ranges):
            raise ValueError("ranges is empty")
        if not math.isfinite(self.angle_min):
            raise ValueError(f"angle_min must be finite, not {self.angle_min}")
        if not 0 < abs(self.angle_increment) < math.inf:
            raise ValueError(
                f"angle_increment must be finite and not zero, but is {self.angle_increment}"
            )
        if not 0 <= self.range_min < self.range_max:
            raise ValueError(
                f"range_min and range_max must be in order, not {self.range_min:g} "
                f"and {self.range_max:g}"
            )

    def free_lengths(self) -> Floats:
        """How far each beam found nothing. As in REP 117, +inf is no return; NaN says nothing."""
        measured = (self.ranges >= self.range_min) & (self.ranges <= self.range_max)
        unmeasured = np.where(self.ranges == math.inf, self.range_max, 0.0)
        return np.where(measured, self.ranges, unmeasured)


class Sweep:
    """A scan laid on the map. `placement`, `(2, 3)`, takes the sensor's (x, y, 1) to the map."""

    def __init__(self, scan: Scan, placement: Floats) -> None:
        self._scan = scan
        self._axes, self._position = placement[:, :2], placement[:, 2]
        if abs(np.linalg.det(self._axes)) < 0.5:
            raise ValueError(f"frame '{scan.frame}' is tilted by more than 60 degrees")
        self._free = scan.free_lengths()

    @property
    def blind(self) -> bool:
        return not self._free.any()

    def returns(self, grid: Grid, threshold: int, max_range: float, wall_margin: float) -> Points:
        """`(N, 2)` returns on the map that no cell at or above `threshold` explains."""
        scan, free = self._scan, self._free
        (beams,) = np.nonzero((free > 0) & (free < scan.range_max) & (free <= max_range))
        ranges, angles = free[beams], scan.angle_min + scan.angle_increment * beams
        local = np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles)])
        points = local @ self._axes.T + self._position
        margins = (wall_margin + HEADING_ERROR * ranges) / grid.resolution
        return points[_unexplained(grid.data, threshold, grid.to_cells(points), margins)]

    def sees_past(self, points: Points, cell_size: float) -> NDArray[np.bool_]:
        """Whether a beam passes through the cell of each point and ends beyond it."""
        scan = self._scan
        x, y = np.linalg.inv(self._axes) @ (points - self._position).T
        distance, step = np.hypot(x, y), abs(scan.angle_increment)
        turned = (np.arctan2(y, x) - scan.angle_min) * math.copysign(1, scan.angle_increment)
        turned = (turned + step / 2) % math.tau - step / 2
        beam = np.rint(turned / step).clip(0, len(self._free) - 1).astype(np.intp)
        aside = distance * np.abs(turned - beam * step)
        return (aside <= cell_size * math.sqrt(0.5)) & (self._free[beam] > distance + cell_size)


class Marks:
    """Scanned obstacles, one to a cell, in metres in the map's frame."""

    def __init__(self) -> None:
        self._points: Points = np.empty((0, 2))
        self._ages: Floats = np.empty(0)  # in lifetimes since last seen; from 1 on, expired
        self._lifetimes: Floats = np.empty(0)  # in multiples of the usual one

    @property
    def points(self) -> Points:
        """`(K, 2)`: the marks that have not expired."""
        return self._points[self._ages < 1]

    def age(self, lifetimes: float) -> None:
        """Let some time pass, given as a share of the usual lifetime."""
        alive = self._ages < 1
        self._ages += lifetimes / self._lifetimes
        self._lifetimes[alive & (self._ages >= 1)] *= RELAPSE_FACTOR
        self._keep(self._ages < REMEMBERED_LIFETIMES)

    def clear(self, sweep: Sweep, cell_size: float) -> None:
        self._keep(~sweep.sees_past(self._points, cell_size))

    def add(self, points: Points, grid: Grid) -> None:
        """Mark `points`. Each takes the place, and the lifetime, of an older mark in its cell."""
        self._points = np.concatenate([points, self._points])
        self._ages = np.concatenate([np.zeros(len(points)), self._ages])
        self._lifetimes = np.concatenate([np.ones(len(points)), self._lifetimes])
        column, row = np.floor(grid.to_cells(self._points)).T
        cells = row * (MAX_SIDE + 1) + column
        _, newest, cell_index = np.unique(cells, return_index=True, return_inverse=True)
        np.maximum.at(self._lifetimes, newest[cell_index], self._lifetimes.copy())
        self._keep(newest)

    def _keep(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> None:
        self._points = self._points[which]
        self._ages = self._ages[which]
        self._lifetimes = self._lifetimes[which]


def warm_up_scans() -> None:
    """Compile or load this file's kernel now."""
    scan = Scan("", 0.0, 0.0, 1.0, 0.0, 1.0, np.zeros(1))
    Sweep(scan, np.eye(2, 3)).returns(Grid([[0]], 1.0), 100, 1.0, 0.0)


@kernel
def _unexplained(
    data: NDArray[np.int8], threshold: int, points: Points, margins: Floats
) -> NDArray[np.bool_]:
    """Whether each point, in cells, is on the grid and over its margin from occupied squares."""
    height, width = data.shape
    result = np.empty(len(points), np.bool_)
    for index in range(len(points)):
        x, y, margin = points[index, 0], points[index, 1], margins[index]
        unexplained = 0 <= x < width and 0 <= y < height
        row = int(max(y - margin, 0.0))
        while unexplained and row <= min(y + margin, height - 1.0):
            above = max(row - y, y - row - 1, 0.0)
            half_width = math.sqrt(max(margin * margin - above * above, 0.0))
            first, last = int(max(x - half_width, 0.0)), int(min(x + half_width, width - 1.0))
            for column in range(first, last + 1):
                if data[row, column] >= threshold:
                    unexplained = False
            row += 1
        result[index] = unexplained
    return result
