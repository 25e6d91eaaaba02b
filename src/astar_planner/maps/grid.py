"""The occupancy grid, and the one conversion between metres and cells."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Points

Point = tuple[float, float]
Cell = tuple[int, int]  # column, row
Cells = NDArray[np.int64]  # (M, 2) column, row

MAX_SIDE = 32_767
MAX_CELLS = 256_000_000
MIN_RESOLUTION, MAX_RESOLUTION = 1e-6, 1e6  # m
MAX_ORIGIN = 1e9  # m
SLIVER = 1e-6  # cells; a thinner overlap is rounding, as where two shapes share a border
# Poses come back from metres, which at a UTM origin are rounded to about a nanometre.
POSE_SLACK = 1e-5  # cells
FINEST = 1e10  # places are rounded to this many parts of a cell


def check_size(width: int, height: int) -> None:
    """Refuse a grid that is empty or past the limits. Call it before allocating."""
    if width < 1 or height < 1:
        raise ValueError(f"the grid is empty: {width} x {height} cells")
    if max(width, height) > MAX_SIDE or width * height > MAX_CELLS:
        raise ValueError(
            f"the grid is too large: {width} x {height} cells, where the limits are "
            f"{MAX_SIDE:,} a side and {MAX_CELLS:,} in all; crop it or use a coarser resolution"
        )


def cells_at(indices: NDArray[np.int64], width: int) -> Cells:
    """Column and row of each flat index."""
    return np.column_stack(np.divmod(indices, width)[::-1])


@dataclass(frozen=True, eq=False, init=False)
class Grid:
    """An immutable OccupancyGrid.

    `data[row, column]` is -1 for unknown, or 0 (free) to 100 (occupied); true is 100. `resolution`
    is a cell's side in metres. `origin` is x, y and yaw of the outer corner of row 0, column 0.
    """

    data: NDArray[np.int8]
    resolution: float
    origin: tuple[float, float, float]
    has_unknown: bool = field(init=False, repr=False)
    highest: int = field(init=False, repr=False)  # the greatest value in `data`

    def __init__(
        self, data: ArrayLike, resolution: float, origin: ArrayLike = (0.0, 0.0, 0.0)
    ) -> None:
        object.__setattr__(self, "resolution", _checked_resolution(resolution))
        object.__setattr__(self, "origin", _checked_origin(origin))
        values, lowest, highest = _checked_data(data)
        object.__setattr__(self, "data", values)
        object.__setattr__(self, "has_unknown", lowest < 0)
        object.__setattr__(self, "highest", highest)

    def __reduce__(self) -> tuple[type["Grid"], tuple[object, ...]]:
        return Grid, (self.data, self.resolution, self.origin)  # so a copy is read-only too

    @cached_property
    def width(self) -> int:
        return int(self.data.shape[1])

    @cached_property
    def height(self) -> int:
        return int(self.data.shape[0])

    def same_geometry(self, other: "Grid") -> bool:
        """Whether the cells of both grids lie in the same places."""
        return (
            self.data.shape == other.data.shape
            and self.resolution == other.resolution
            and self.origin == other.origin
        )

    def to_cells(self, xy: ArrayLike) -> Points:
        """Turn `(..., 2)` metres into column and row. Cell (i, j) spans [i, i+1) x [j, j+1)."""
        # Rounding puts 0.15 m / 0.05 m in cell 3, not at 2.9999999999999996.
        turned = self._along_axes(_as_complex(xy)).view(np.float64)
        return np.asarray(np.rint(turned / self.resolution * FINEST) / FINEST)

    def point_in_cells(self, x: float, y: float) -> Point:
        """`to_cells` for one finite point, which is much quicker without numpy."""
        turned, size = self._along_axes(complex(x, y)), self.resolution
        column, row = turned.real / size * FINEST, turned.imag / size * FINEST
        return round(column) / FINEST, round(row) / FINEST

    def to_world(self, column_row: ArrayLike) -> Points:
        """Turn `(..., 2)` column and row into metres. Add 0.5 for a cell's centre."""
        return (_as_complex(column_row) * (self.x_axis * self.resolution) + self.corner).view(
            np.float64
        )

    def centres(self, indices: Any) -> Any:
        """The x + iy, in metres, of the cells with these flat indices."""
        rows, columns = np.divmod(indices, self.width)
        return (columns + 0.5 + 1j * (rows + 0.5)) * (self.x_axis * self.resolution) + self.corner

    def pulled_in(self, poses: Points) -> tuple[Points, NDArray[np.bool_]]:
        """Poses in cells, pulled onto the grid for the kernels' sake, and which were on it."""
        if poses.ndim != 2 or poses.shape[1] not in (2, 3):
            raise ValueError(f"poses must be (N, 2) or (N, 3) numbers, not {poses.shape}")
        with np.errstate(invalid="ignore", over="ignore"):
            points = self.to_cells(poses[:, :2])
        inside = (points >= 0) & (points <= (self.width - 1e-9, self.height - 1e-9))
        if inside.all():  # as most paths are
            return points, inside[:, 0]
        pulled = np.fmax(points, 0)  # unlike clip, fmax and fmin also replace NaN
        for axis, size in enumerate((self.width, self.height)):
            np.fmin(pulled[:, axis], size - 1e-9, out=pulled[:, axis])
        return pulled, np.maximum(*np.abs(points - pulled).T) < POSE_SLACK

    def holds(self, column_row: Points) -> NDArray[np.bool_]:
        """Which of the `(N, 2)` columns and rows lie on the grid."""
        return np.asarray(self.contains(*column_row.T))

    def contains(self, column: Any, row: Any) -> Any:
        """Whether a column and row lie on the grid. They may be numbers, or arrays."""
        return (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)

    @cached_property
    def corner(self) -> complex:
        """The origin's x + iy."""
        return complex(*self.origin[:2])

    @cached_property
    def x_axis(self) -> complex:
        """The direction of the rows, with length 1."""
        return complex(math.cos(self.origin[2]), math.sin(self.origin[2]))

    def _along_axes(self, points: Any) -> Any:
        return (points - self.corner) * self.x_axis.conjugate()


def _as_complex(points: ArrayLike) -> NDArray[np.complex128]:
    """View x, y as x + iy, so that a rotation is one multiplication."""
    return np.ascontiguousarray(points, dtype=np.float64).view(np.complex128)


def _checked_resolution(value: float) -> float:
    try:
        resolution = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"resolution must be a number, not {value!r}") from None
    if not MIN_RESOLUTION <= resolution <= MAX_RESOLUTION:
        raise ValueError(
            f"resolution must be positive, from {MIN_RESOLUTION:g} to {MAX_RESOLUTION:g} m, "
            f"not {resolution:g}"
        )
    # A message carries 0.05 as the float32 0.05000000074505806. Recover the decimal that was
    # meant, so that a topic and a file agree on every cell's border.
    narrowed = np.float32(resolution)
    return float(str(narrowed)) if float(narrowed) == resolution else resolution


def _checked_origin(origin: ArrayLike) -> tuple[float, float, float]:
    try:
        x, y, yaw = map(float, np.asarray(origin))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"origin must be three numbers, x, y and yaw, not {origin!r}") from None
    if not all(abs(value) <= MAX_ORIGIN for value in (x, y, yaw)):
        raise ValueError(f"origin must be finite and within {MAX_ORIGIN:g}, not {(x, y, yaw)}")
    return x, y, yaw


def _checked_data(data: ArrayLike) -> tuple[NDArray[np.int8], int, int]:
    """A read-only copy, and its lowest and highest value."""
    values = np.asarray(data)
    if values.ndim != 2:
        raise ValueError(f"data must have rows and columns, not the shape {values.shape}")
    check_size(values.shape[1], values.shape[0])
    if values.dtype.kind == "b":
        values = values * np.int8(100)
    if values.dtype.kind not in "iuf":
        raise ValueError(f"data must hold numbers from -1 to 100, not values of {values.dtype}")
    lowest, highest = values.min(), values.max()
    if not (lowest >= -1 and highest <= 100):
        raise ValueError(f"data must be -1 (unknown) or 0 to 100, but spans {lowest} to {highest}")
    copy = values.astype(np.int8, order="C")
    if values.dtype.kind == "f" and (copy != values).any():
        raise ValueError("data must hold whole numbers; scale probabilities to 0 to 100")
    copy.flags.writeable = False
    return copy, int(lowest), int(highest)
