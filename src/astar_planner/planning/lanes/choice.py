"""Where a trip joins the lanes, which it follows, and where it leaves them.

Plans, matrices and fields all ask here, so they agree. Cells go by flat index.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.maps.grid import cells_at
from astar_planner.planning.budget import Budget
from astar_planner.planning.grid.dijkstra import NONE, Floats, GridDijkstra, Integers
from astar_planner.planning.lanes.network import LaneNetwork, Mask

# A trip goes directly if it costs at most this factor of its two stretches. Exact ties are common
# on a grid, and must not be decided by a search's rounding.
TIE = 1.0003


class Connector(NamedTuple):
    """The first or last stretch: between a trip's end and the lanes."""

    cell: int  # on a lane, or NONE if none can be reached
    cost: float


class LaneRoute(NamedTuple):
    corners: ComplexPoints  # metres: where it joins, each node, and where it leaves
    edges: Integers  # the lane between each corner and the next
    cost: float

    def without_stubs(self, shortest: float) -> "LaneRoute":
        """Less the legs that are too short to have a direction worth following."""
        kept = [0]
        for index, corner in enumerate(self.corners):
            if abs(corner - self.corners[kept[-1]]) >= shortest:
                kept.append(index)
        return LaneRoute(self.corners[kept], self.edges[np.array(kept[1:], int) - 1], self.cost)


def goes_directly(direct: Floats | float, stretches: Floats | float) -> Mask:
    return np.less_equal(direct, stretches * TIE)


class LaneChoice:
    def __init__(self, network: LaneNetwork, dijkstra: GridDijkstra) -> None:
        self.network, self.dijkstra, self._samples = network, dijkstra, network.samples
        self._graph = network.graph
        self.shut = np.zeros(len(self._graph.edges), np.bool_)  # for this trip, beyond the closed

    def stretch(self, cell: int, leaving: bool, budget: Budget) -> Connector:
        """To the cheapest open lane, unless the cell is well inside a closed one."""
        for cells in (self.network.cells, self.network.open_cells):
            index, cost = self.dijkstra.cheapest(cell, cells, budget)
            if index == NONE or self._counts(cells[[index]], np.array([cost]), leaving)[0]:
                break
        return Connector(NONE if index == NONE else int(cells[index]), cost)

    def apart(self, starts: Integers, goals: Integers) -> Floats:
        """`[start, goal]` straight lines, which no trip undercuts."""
        grid = self._samples.grid
        offsets = cells_at(starts, grid.width)[:, None] - cells_at(goals, grid.width)
        return np.hypot(offsets[..., 0], offsets[..., 1]) * grid.resolution

    def route(self, join: int, leave: int) -> LaneRoute | None:
        """The quickest open way between two lane cells."""
        joins, exits = self._samples.at(np.array([join]))[0], self._samples.at(np.array([leave]))[0]
        via_nodes, within, firsts, lasts = self._ways(joins, exits)
        if min(via_nodes.min(), within.min()) == math.inf:
            return None
        if within.min() <= via_nodes.min():
            row, column = np.unravel_index(within.argmin(), within.shape)
            corners = self._places(np.array([joins[row], exits[column]]))
            return LaneRoute(corners, self._samples.edges[joins[[row]]], within.min())
        row, snaps_in, column, snaps_out = np.unravel_index(via_nodes.argmin(), via_nodes.shape)
        route = self.network.router(self.shut).route(
            firsts[row, snaps_in], lasts[column, snaps_out]
        )
        ends = np.array([joins[row], exits[column]])
        (first, last), (first_edge, last_edge) = self._places(ends), self._samples.edges[ends]
        corners = np.r_[first, self._graph.positions[route.nodes] @ (1, 1j), last]
        edges = np.r_[first_edge, route.edges, last_edge]
        corners, edges = (each[snaps_in : len(each) - snaps_out] for each in (corners, edges))
        return LaneRoute(corners, edges, via_nodes.min())

    def matrix(
        self,
        starts: Integers,
        goals: Integers,
        on_grid: Callable[[Integers, Integers], Floats],
        new_budget: Callable[[], Budget],
    ) -> Floats:
        """`[start, goal]`, for the pairs that the grid joins."""
        (joins, to_join), (exits, from_exit) = (
            map(
                np.array, zip(*(self.stretch(c, leaving, new_budget()) for c in cells), strict=True)
            )
            for cells, leaving in ((starts, True), (goals, False))
        )
        stretches = to_join[:, None] + from_exit
        costs = stretches + self._between(joins, exits)
        short = goes_directly(self.apart(starts, goals), stretches)
        block = np.ix_(short.any(axis=1), short.any(axis=0))
        direct = on_grid(starts[block[0].ravel()], goals[block[1].ravel()])
        costs[block] = np.where(goes_directly(direct, stretches[block]), direct, costs[block])
        return costs

    def field(self, goals: Integers, direct: Floats, new_budget: Callable[[], Budget]) -> Floats:
        """Each cell's cost, given the `direct` ones to `goals`, each in a component of its own."""
        owners = self.dijkstra.owners(goals) if len(goals) > 1 else np.zeros(len(direct), np.int32)
        cells = self.network.cells
        joins, to_join = self._nearest_of(cells, new_budget())
        if len(self.network.open_cells) < len(cells):
            on_lane = np.flatnonzero(joins != NONE)
            others = on_lane[~self._counts(joins[on_lane], to_join[on_lane], leaving=True)]
            open_joins, to_open = self._nearest_of(self.network.open_cells, new_budget())
            joins[others], to_join[others] = open_joins[others], to_open[others]
        costs = direct.copy()
        for index, goal in enumerate(goals):
            leave, from_exit = self.stretch(goal, False, new_budget())
            far = np.flatnonzero((owners == index) & ~goes_directly(direct, to_join + from_exit))
            if len(far):
                on_lanes = self._between(cells, np.array([leave]))[:, 0]
                costs[far] = to_join[far] + on_lanes[cells.searchsorted(joins[far])] + from_exit
        return costs

    def _nearest_of(self, cells: Integers, budget: Budget) -> tuple[Integers, Floats]:
        """`stretch` for every cell of the map at once."""
        if not len(cells):
            size = self._samples.grid.data.size
            return np.full(size, NONE), np.full(size, math.inf)
        costs = self.dijkstra.field(cells, budget)
        return np.append(cells, NONE)[self.dijkstra.owners(cells)], costs

    def _counts(self, cells: Integers, costs: Floats, leaving: bool) -> Mask:
        """Whether ends that reach these lane cells at these costs must make do with them."""
        counts = self._is_open(cells)
        near = np.flatnonzero(~counts & (costs <= self.network.settings.lane_deviation))
        if len(near):
            samples, begins = self._samples.at(cells[near])
            counts[near] = np.logical_and.reduceat(
                self.network.well_inside(samples, leaving), begins
            )
        return counts

    def _is_open(self, cells: Integers) -> Mask:
        known = self.network.open_cells
        return known.searchsorted(cells) < known.searchsorted(cells, "right")

    def _between(self, join_cells: Integers, exit_cells: Integers) -> Floats:
        """`[join, exit]` least costs along the lanes; infinity for NONE."""
        costs = np.full((len(join_cells), len(exit_cells)), math.inf)
        rows, columns = join_cells != NONE, exit_cells != NONE
        if rows.any() and columns.any():
            joins, row_begins = self._samples.at(join_cells[rows])
            exits, column_begins = self._samples.at(exit_cells[columns])
            via_nodes, within, _, _ = self._ways(joins, exits)
            by_sample = np.minimum(via_nodes.min(axis=(1, 3)), within)
            by_row = np.minimum.reduceat(by_sample, row_begins)
            costs[np.ix_(rows, columns)] = np.minimum.reduceat(by_row, column_begins, axis=1)
        return costs

    def _ways(self, joins: Integers, exits: Integers) -> tuple[Floats, Floats, Integers, Integers]:
        """Costs by `[join, link, exit, link]`, those within one lane, and the links' nodes."""
        network, edges = self.network, self._samples.edges
        shut = network.closed | self.shut
        must_drive_out = ~self._is_open(self._samples.cells[joins]) & ~self.shut[edges[joins]]
        firsts, onward = network.links(joins, True, shut[edges[joins]] & ~must_drive_out)
        lasts, inward = network.links(exits, False, shut[edges[exits]])
        (sources, rows), (targets, columns) = (
            np.unique(nodes.ravel(), return_inverse=True) for nodes in (firsts, lasts)
        )
        between = network.router(self.shut).cost_matrix(sources.tolist(), targets.tolist())
        via_nodes = onward.reshape(-1, 1) + between[np.ix_(rows, columns)] + inward.ravel()
        within = network.within_lanes(joins, exits, shut)
        return via_nodes.reshape(len(joins), 2, len(exits), 2), within, firsts, lasts

    def _places(self, samples: Integers) -> ComplexPoints:
        tails, heads = self._samples.lanes.ends[self._samples.edges[samples]].T
        return tails + self._samples.shares[samples] * (heads - tails)
