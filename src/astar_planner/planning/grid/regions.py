"""A coarse picture of the floor, on which to place landmarks before any table is made.

A region is a connected part of one tile, so no wall is too thin to show. Distances count regions.
"""

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import kernel
from astar_planner.planning.grid.components import Components, Indices, label_groups, touching_runs
from astar_planner.planning.grid.fast_sweeping import tile_of
from astar_planner.planning.grid.tables import Integers

TILE = 16  # cells on a side

Floats = NDArray[np.float64]


class Regions:
    def __init__(self, components: Components) -> None:
        width = components.shape[1]
        runs, side_by_side = _cut_at_tiles(components.runs, width)
        stacked, tiles = touching_runs(runs, width), tile_of(runs[:, 0], width, TILE)
        together = tiles[stacked[:, 0]] == tiles[stacked[:, 1]]
        regions = label_groups(len(runs), stacked.compress(together, axis=0))

        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(regions), prepend=-1))
        self._cells = runs[firsts].sum(axis=1, dtype=np.int64) // 2  # one in each region
        self._components = components.labels_at(self._cells)

        one, other = regions[np.concatenate([stacked[~together], side_by_side])].T.astype(np.int64)
        edges = np.sort(one << 32 | other)
        one, other = np.divmod(edges[np.diff(edges, prepend=-1) > 0], 1 << 32)
        edges = np.sort(np.append(one << 32 | other, other << 32 | one))
        self._first_edge = edges.searchsorted(np.arange(len(firsts) + 1) << 32)
        self._neighbours = edges & 0xFFFFFFFF

    def far_apart(self, count: int) -> tuple[list[Integers], int]:
        """For each table, a cell in every component; and about how many cells the longest way has.

        A landmark helps the trips that head toward or away from it, so the rim is the best place:
        each is far from the nearest landmark before it, and far from all of them.
        """
        merit = self._distances(self._best_in_each(np.zeros(len(self._cells))))
        nearest, total = np.full(len(merit), np.inf), np.zeros(len(merit))
        landmarks, longest = [], 0.0
        for _ in range(count):
            chosen = self._best_in_each(merit)
            distances = self._distances(chosen)
            landmarks.append(self._cells[chosen])
            nearest, total = np.minimum(nearest, distances), total + distances
            merit, longest = nearest * total * total * total, max(longest, distances.max())
        return landmarks, int(longest + 1) * TILE

    def _best_in_each(self, merit: Floats) -> Integers:
        best = np.full(self._components.max() + 1, -1)
        _find_best(self._components, merit, best)
        return best

    def _distances(self, sources: Integers) -> Floats:
        distances, order = np.full(len(self._cells), -1.0), np.empty(len(self._cells), np.int64)
        distances[sources], order[: len(sources)] = 0, sources
        _breadth_first(self._first_edge, self._neighbours, len(sources), distances, order)
        return distances


@kernel
def _cut_at_tiles(runs: Indices, width: int) -> tuple[Indices, Indices]:
    """The runs in parts that each lie in one tile, and the pairs of parts that were one run."""
    most = 0
    for run in range(len(runs)):
        most += (runs[run, 1] - runs[run, 0]) // TILE + 2
    parts, joined = np.empty((most, 2), np.int32), np.empty((most, 2), np.int32)
    count = cuts = 0
    for run in range(len(runs)):
        first, end = np.int64(runs[run, 0]), runs[run, 1]
        border = first - first % width % TILE + TILE
        while border < end:
            parts[count, 0], parts[count, 1] = first, border
            joined[cuts, 0], joined[cuts, 1] = count, count + 1
            first, border, count, cuts = border, border + TILE, count + 1, cuts + 1
        parts[count, 0], parts[count, 1], count = first, end, count + 1
    return parts[:count], joined[:cuts]


@kernel
def _find_best(groups: Indices, merit: Floats, best: Integers) -> None:
    for region in range(len(groups)):
        if best[groups[region]] < 0 or merit[region] > merit[best[groups[region]]]:
            best[groups[region]] = region


@kernel
def _breadth_first(
    first_edge: Integers, neighbours: Integers, count: int, distances: Floats, order: Integers
) -> None:
    """Go on from the first `count` of `order` to every region whose distance is negative."""
    for index in range(len(order)):
        region = order[index]
        for edge in range(first_edge[region], first_edge[region + 1]):
            if distances[neighbours[edge]] < 0:
                distances[neighbours[edge]] = distances[region] + 1
                order[count], count = neighbours[edge], count + 1
