"""Rectangles of cells, and which of them a change touches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import kernel

TILE = 64  # cells; changes are tracked in squares of this side


class Window(NamedTuple):
    """A rectangle of cells. It indexes an array directly: `cost[window]`."""

    rows: slice
    columns: slice

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "Window":
        return cls(slice(0, shape[0]), slice(0, shape[1]))

    @classmethod
    def at(cls, point: tuple[float, float]) -> "Window":
        """The one cell that holds a column and row on the grid."""
        column, row = int(point[0]), int(point[1])
        return cls(slice(row, row + 1), slice(column, column + 1))

    @classmethod
    def around(cls, point: tuple[float, float], reach: float, shape: tuple[int, ...]) -> "Window":
        """The cells within `reach` of a column and row on the grid, and a few more."""
        return cls.at(point).grown(int(reach) + 1, shape)

    @property
    def corner(self) -> tuple[int, int]:
        """Column and row of the first cell."""
        return self.columns.start, self.rows.start

    @property
    def area(self) -> int:
        return int((self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start))

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Window":
        """This window with `margin` more cells on each side, cut to a grid's shape."""
        return Window(
            slice(max(self.rows.start - margin, 0), min(self.rows.stop + margin, shape[0])),
            slice(max(self.columns.start - margin, 0), min(self.columns.stop + margin, shape[1])),
        )

    def within(self, outer: "Window") -> "Window":
        """The same cells, counted from the corner of a window that holds them."""
        column, row = outer.corner
        return Window(
            slice(self.rows.start - row, self.rows.stop - row),
            slice(self.columns.start - column, self.columns.stop - column),
        )


def windows_over(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> list[Window]:
    """A few windows that cover the given cells. They may overhang the grid."""
    tiles = set(zip((rows // TILE).tolist(), (columns // TILE).tolist(), strict=True))
    windows: list[Window] = []
    for row, column in sorted(tiles):
        first = windows.pop().columns.start if (row, column - 1) in tiles else column * TILE
        windows.append(
            Window(slice(row * TILE, (row + 1) * TILE), slice(first, (column + 1) * TILE))
        )
    return windows


def windows_that_differ(old: NDArray[np.int8], new: NDArray[np.int8]) -> list[Window]:
    """A few windows that cover every difference between two grids of one shape."""
    differs = np.zeros((old.shape[0] // TILE + 1, old.shape[1]), np.int8)
    _accumulate_differences(old, new, differs)
    by_tile = np.bitwise_or.reduceat(differs, np.arange(0, old.shape[1], TILE), axis=1)
    rows, columns = by_tile.nonzero()
    return windows_over(rows * TILE, columns * TILE)


@kernel
def _accumulate_differences(
    old: NDArray[np.int8], new: NDArray[np.int8], differs: NDArray[np.int8]
) -> None:
    for row in range(old.shape[0]):
        band = differs[row // TILE]
        for column in range(old.shape[1]):
            band[column] |= old[row, column] ^ new[row, column]
