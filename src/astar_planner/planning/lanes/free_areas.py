"""Where free zones meet the lanes. Cells go by flat index.

A trip may join the lanes at any gate of the area that it starts in, and leave them at any gate of
the one that it ends in. On its way it may cross an area between any two of the nodes there.
"""

from itertools import permutations

import numpy as np

from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.dijkstra import NONE, Integers

BORDER = 0.5  # m; a lane that is drawn to end this near an area leads into it
MAX_CROSSINGS = 100_000


class FreeAreas:
    """Free zones that touch are one area."""

    def __init__(self, costmap: Costmap, nodes: np.ndarray) -> None:
        """`nodes` are the graph's, in cells."""
        grid, free = costmap.layers.grid, costmap.free
        self._areas = None if free is None else Components((free == 0) * np.uint8(INSCRIBED))
        self.node_cells = _cells_of(grid, nodes)
        self.of_nodes = self.at(self.node_cells)
        for around in np.exp(0.25j * np.pi * np.arange(8 if self._areas else 0)):
            beside = self.at(_cells_of(grid, nodes + around * (BORDER / grid.resolution)))
            self.of_nodes = np.where(self.of_nodes == NONE, beside, self.of_nodes)
        groups = [
            np.flatnonzero(self.of_nodes == area) for area in set(self.of_nodes.tolist()) - {NONE}
        ]
        if (count := sum(len(nodes) ** 2 for nodes in groups)) > MAX_CROSSINGS:
            raise ValueError(
                f"the free zones hold {count:,} pairs of the lanes' nodes, and the limit is "
                f"{MAX_CROSSINGS:,}: delete the lanes inside them"
            )
        pairs = [pair for nodes in groups for pair in permutations(nodes.tolist(), 2)]
        self.crossings: Integers = np.array(pairs, np.int64).reshape(-1, 2)

    def at(self, cells: Integers) -> Integers:
        """The area of each, or NONE."""
        if self._areas is None:
            return np.full(len(cells), NONE)
        return self._areas.labels_at(cells).astype(np.int64)

    def gates(self, area: int, cells: Integers, edges: Integers) -> Integers:
        """An area's nodes, and where lanes, given sample by sample, cross its border."""
        inside = self.at(cells) == area
        crosses = np.flatnonzero((inside[:-1] != inside[1:]) & (edges[:-1] == edges[1:]))
        return np.union1d(
            cells[crosses + inside[crosses + 1]], self.node_cells[self.of_nodes == area]
        )


def _cells_of(grid: Grid, places: np.ndarray) -> Integers:
    cells = places.imag.round(7).astype(np.int64) * grid.width + places.real.round(7).astype(
        np.int64
    )
    return np.where(grid.contains(places.real, places.imag), cells, NONE)
