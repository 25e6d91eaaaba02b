"""Which passable cells are connected, found over runs of cells along the rows.

A diagonal step needs both cells beside it, so 4 and 8 neighbours connect the same cells.
"""

import weakref
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.jit import helper, kernel
from astar_planner.maps.grid import Cell, Cells, Point
from astar_planner.maps.inflation import INSCRIBED, Costs
from astar_planner.maps.layers import Layers

Indices = NDArray[np.int32]


class Components:
    """Run i covers the flat indices `runs[i, 0]` up to `runs[i, 1]`, and has `labels[i]`."""

    def __init__(self, cost: Costs, blocked: int = INSCRIBED) -> None:
        self.shape, self._width = cost.shape, cost.shape[1]
        self.runs = _find_runs(cost, np.uint8(blocked)).reshape(-1, 2)
        self.labels = label_groups(len(self.runs), touching_runs(self.runs, self._width))

    @classmethod
    def of_cells(cls, cells: NDArray[np.int64], shape: tuple[int, ...]) -> "Components":
        """Those of a few cells of a large grid, given by ascending flat index."""
        self, width = cls.__new__(cls), shape[1]
        firsts = np.flatnonzero((np.diff(cells, prepend=-2) != 1) | (cells % width == 0))
        self.shape, self._width = shape, width
        self.runs = np.column_stack(
            [cells[firsts], np.roll(cells, 1)[np.roll(firsts, -1)] + 1]
        ).astype(np.int32)
        self.labels = label_groups(len(self.runs), touching_runs(self.runs, width))
        return self

    @property
    def area(self) -> int:
        """The number of passable cells."""
        return int((self.runs[:, 1] - self.runs[:, 0]).sum())

    @cached_property
    def _bounds(self) -> memoryview:
        return self.runs.ravel().data

    def label(self, cell: Cell) -> int:
        """The component of a passable column and row."""
        passed = bisect_right(self._bounds, cell[1] * self._width + cell[0])
        return int(self.labels.item(passed // 2))

    def erase(self, label: int, cells: NDArray[np.bool_]) -> None:
        """Clear a component from a mask of the same shape."""
        bounds = self.runs[self.labels == label].ravel()
        lengths = np.diff(bounds, prepend=0, append=cells.size)
        cells &= (np.arange(len(lengths)) % 2 == 0).repeat(lengths).reshape(cells.shape)

    def nearest_in_runs(self, label: int, point: Point) -> Cells:
        """Column and row of the cell nearest to `point` in each run of a component."""
        first, end = self.runs[self.labels == label].T
        rows, columns = np.divmod(first, self._width)
        nearest = np.clip(np.floor(point[0]), columns, columns + end - first - 1)
        return np.column_stack([nearest, rows]).astype(np.int64)

    def members(self, label: ArrayLike, cells: Cells) -> Cells:
        """Those of some passable cells that are in a component, or in any of several."""
        labels = self.labels_of(cells)
        return cells[np.isin(labels, label) if np.ndim(label) else labels == label]

    def labels_of(self, cells: Cells) -> Indices:
        return self.labels_at(cells[:, 1] * self._width + cells[:, 0])

    def labels_at(self, indices: NDArray[np.int64]) -> Indices:
        """The component of each flat index, or -1 where the cell is blocked."""
        passed = self.runs.ravel().searchsorted(indices.astype(np.int32), "right")
        labels = np.full(len(indices), -1, np.int32)
        labels[passed % 2 == 1] = self.labels[passed[passed % 2 == 1] // 2]
        return labels


class Connections:
    """A costmap's components, labelled when they are first needed."""

    def __init__(self, cost: Costs, earlier: "Connections | None" = None) -> None:
        self._cost = cost
        self._remembered: dict[str, tuple[object, Components]] = (
            earlier._remembered if earlier else {}
        )

    @cached_property
    def for_robot(self) -> Components:
        return Components(self._cost)

    def remembered(self, name: str, layers: Layers, label: Callable[[], Components]) -> Components:
        """The components of other layers, which `label` gives unless they are known by `name`."""
        key = layers.settings, *map(weakref.ref, (layers.grid, *layers.overlays))
        if name not in self._remembered or self._remembered[name][0] != key:
            self._remembered[name] = key, label()
        return self._remembered[name][1]


@helper
def _mark_edges(costs: Costs, blocked: np.uint8, edges: NDArray[np.uint8]) -> int:
    """Set `edges[i]` where a run begins or ends just before cell i, and count them."""
    width = len(costs)
    edges[0], edges[width] = costs[0] < blocked, costs[width - 1] < blocked
    count = np.uint16(edges[0] + edges[width])
    for column in range(width - 1):
        edge = (costs[column] < blocked) != (costs[column + 1] < blocked)
        edges[column + 1] = edge
        count = np.uint16(count + edge)
    return int(count)


@kernel
def _find_runs(cost: Costs, blocked: np.uint8) -> Indices:
    height, width = cost.shape
    words = np.zeros(width // 8 + 1, np.uint64)  # edges are rare: skip eight cells at a time
    edges = words.view(np.uint8)
    total = 0
    for row in range(height):
        total += _mark_edges(cost[row], blocked, edges)
    bounds = np.empty(total + 1, np.int32)
    found = 0
    for row in range(height):
        _mark_edges(cost[row], blocked, edges)
        for word in range(len(words)):
            if words[word]:
                for column in range(8 * word, 8 * word + 8):
                    bounds[found] = row * width + column
                    found += edges[column]
    return bounds[:total]


@helper
def _root(parents: Indices, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def touching_runs(runs: Indices, width: int) -> Indices:
    """Each pair of runs that share a column in neighbouring rows."""
    pairs, count = np.empty((2 * len(runs), 2), np.int32), 0
    earlier = 0
    for run in range(len(runs)):
        first, end = runs[run, 0] - width, runs[run, 1] - width  # the cells in the row before
        while runs[earlier, 1] <= first:
            earlier += 1
        touching = earlier
        while runs[touching, 0] < end:
            pairs[count, 0], pairs[count, 1], count = run, touching, count + 1
            touching += 1
    return pairs[:count]


def label_groups(count: int, pairs: Indices) -> Indices:
    """A label for each of `count` runs, the same within a pair, counted from 0 as they appear."""
    labels = np.arange(count, dtype=np.int32)
    _union_find(pairs, labels)
    return labels


@kernel
def _union_find(pairs: Indices, parents: Indices) -> None:
    for pair in range(len(pairs)):
        one, other = _root(parents, pairs[pair, 0]), _root(parents, pairs[pair, 1])
        parents[max(one, other)] = min(one, other)
    count = 0
    for run in range(len(parents)):  # a parent comes before its child, so it has its label already
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]
