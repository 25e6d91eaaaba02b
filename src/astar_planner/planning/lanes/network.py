"""Lanes laid on a costmap: the cells that each crosses, and whether the robot can get through."""

import copy
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex
from astar_planner.graphs.graph import Graph
from astar_planner.graphs.router import Router
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED
from astar_planner.maps.layers import Layers
from astar_planner.maps.windows import Window
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.lanes.overlay import Lanes, beside

MAX_SAMPLES = 10_000_000
SNAP = 0.3  # m; this near a junction, a one-way lane may be joined or left at the junction itself
LEAST_REACH = 0.75  # cells; the centres of the cells that a lane crosses are no further from it

Mask = NDArray[np.bool_]


class LaneSamples:
    """Points about a cell apart along the part of each lane that is on the map, ends included."""

    def __init__(self, lanes: Lanes, grid: Grid) -> None:
        self.lanes, self.grid, graph = lanes, grid, lanes.graph
        points = grid.to_cells(graph.positions)
        self.nodes, self.ends_on_map = as_complex(points), grid.holds(points)[graph.edges]
        tails, heads = points[graph.edges].transpose(1, 0, 2)
        enters, leaves = _shares_on(grid, tails, heads)
        steps = np.maximum(np.ceil(np.abs(heads - tails).max(axis=1) * (leaves - enters)), 1)
        counts = np.where(enters < leaves, steps + 1, 0).astype(np.int64)
        if counts.sum() > MAX_SAMPLES:
            raise ValueError(
                f"the lanes cross {counts.sum():,} cells in all, and the limit is {MAX_SAMPLES:,}"
            )
        self.first = np.append(0, counts.cumsum())
        self.edges = edges = np.repeat(np.arange(len(counts)), counts)
        along = (np.arange(len(edges)) - self.first[edges]) / steps[edges]
        self.shares: Floats = (1 - along) * enters[edges] + along * leaves[edges]
        # Rounded, so that the two directions of a lane cross the same cells.
        points = (tails[edges] + self.shares[:, None] * (heads - tails)[edges]).round(7)
        cells = np.clip(points.astype(np.int64), 0, (grid.width - 1, grid.height - 1))
        self.cells: Integers = cells @ (1, grid.width)
        self.by_cell = self.cells.argsort(kind="stable")
        self.sorted_cells = self.cells[self.by_cell]
        self.router = Router(Graph(graph.positions, graph.edges, costs=graph.costs))
        self.router_costs = graph.costs
        if len(points):  # compile now, off every plan's clock
            self.router.route(0, 0)

    @classmethod
    def of(cls, layers: Layers, known: "LaneSamples | None" = None) -> "LaneSamples | None":
        """Those of the lanes among some layers. `known` ones are kept if they still hold."""
        for lanes in layers.of_kind(Lanes):
            holds = known and known.lanes is lanes and known.grid.same_geometry(layers.grid)
            return known if holds else cls(lanes, layers.grid)
        return None

    def at(self, cells: Integers) -> tuple[Integers, Integers]:
        """The samples in some lane cells, cell by cell, and where each cell's begin among them."""
        first = self.sorted_cells.searchsorted(cells)
        counts = self.sorted_cells.searchsorted(cells, "right") - first
        begins = counts.cumsum() - counts
        return self.by_cell[np.repeat(first - begins, counts) + np.arange(counts.sum())], begins


class LaneNetwork:
    """The lanes as the costmap and the settings are now. Make a new one when either changes.

    An obstacle divides a lane into parts unless there is a way past it within `lane_deviation`.
    """

    def __init__(self, samples: LaneSamples, costmap: Costmap) -> None:
        self.samples, self.graph, self._cost = samples, samples.lanes.graph, costmap.cost
        self.settings = costmap.layers.settings
        self.closed = samples.lanes.closed(self.settings)
        self.reach = max(self.settings.lane_deviation / samples.grid.resolution, LEAST_REACH)
        self._parts = np.zeros(len(samples.cells), np.int32)
        self._end_parts = np.zeros(self.graph.edges.shape, np.int32)
        for edge in np.unique(samples.edges[self._cost.ravel()[samples.cells] >= INSCRIBED]):
            self._divide(edge)
        self._end_parts[~samples.ends_on_map] = NONE
        tail_parts, head_parts = self._end_parts.T
        self.obstructed: Mask = (tail_parts != head_parts) | (tail_parts == NONE)

    def as_drawn(self) -> "LaneNetwork":
        """The same lanes with none closed, and no obstacle on any."""
        drawn = copy.copy(self)
        drawn.closed = drawn.obstructed = np.zeros_like(self.closed)
        drawn._parts, drawn._end_parts = np.zeros_like(self._parts), np.zeros_like(self._end_parts)
        return drawn

    def obstacle_on(self, edge: int) -> complex:
        """Where a lane is first blocked, in metres; its middle if only the robot's outline is."""
        samples = slice(*self.samples.first[edge : edge + 2])
        shares = self.samples.shares[samples][
            self._cost.ravel()[self.samples.cells[samples]] >= INSCRIBED
        ]
        tail, head = self.samples.lanes.ends[edge]
        return tail + (head - tail) * (shares[0] if len(shares) else 0.5)

    def router(self, also_shut: Mask) -> Router:
        costs = np.where(self.closed | self.obstructed | also_shut, np.inf, self.graph.costs)
        changed = np.flatnonzero(costs != self.samples.router_costs)
        self.samples.router.set_costs(changed, costs[changed])
        self.samples.router_costs = costs
        return self.samples.router

    @cached_property
    def cells(self) -> Integers:
        """Every passable cell of a lane, in order."""
        return self._passable_cells(np.ones(len(self._parts), np.bool_))

    @cached_property
    def open_cells(self) -> Integers:
        """Those of open lanes, and of junctions."""
        edges, shares = self.samples.edges, self.samples.shares
        return self._passable_cells(~self.closed[edges] | (shares == 0) | (shares == 1))

    def well_inside(self, samples: Integers, leaving: bool) -> Mask:
        """Which samples are far from their lane's ends. To leave by, it must be one-way too."""
        edges, shares = self.samples.edges[samples], self.samples.shares[samples]
        margins = self.samples.lanes.margins(self.settings)[edges]
        from_tail, from_head = np.array([shares, 1 - shares]) * self.graph.spans[edges]
        if leaving:
            return (from_tail > margins / 2) & ~self.graph.two_way[edges]
        return (from_tail > margins) & (from_head > margins)

    def links(self, samples: Integers, onward: bool, shut: Mask) -> tuple[Integers, Floats]:
        """`(K, 2)` nodes and costs: on from each sample, or else up to it. `shut` is by sample.

        The first is along its lane, and the second is a junction within SNAP the other way.
        """
        edges, shares = self.samples.edges[samples], self.samples.shares[samples]
        ends, share = ([1, 0], 1 - shares) if onward else ([0, 1], shares)
        along = np.where(share == 0, 0, np.where(shut, np.inf, self._cost_of(edges, share)))
        gap = (1 - share) * self.graph.spans[edges]
        snaps = (gap == 0) | ((gap <= SNAP) & ~self.graph.two_way[edges])
        costs = np.column_stack([along, np.where(snaps, gap, np.inf)])
        costs[self._end_parts[edges][:, ends] != self._parts[samples, None]] = np.inf
        return self.graph.edges[edges][:, ends].astype(np.int64), costs

    def within_lanes(self, joins: Integers, exits: Integers, shut: Mask) -> Floats:
        """`[join, exit]`: the cost where both are on one lane, in order. `shut` is by edge."""
        edges, shares, parts = self.samples.edges, self.samples.shares, self._parts
        costs = np.full((len(joins), len(exits)), np.inf)
        rows, columns = np.nonzero(edges[joins, None] == edges[exits])
        first, last = joins[rows], exits[columns]
        usable = (first <= last) & (parts[first] == parts[last]) & ~shut[edges[first]]
        along = self._cost_of(edges[first], shares[last] - shares[first])
        costs[rows, columns] = np.where(usable, along, np.inf)
        return costs

    def _cost_of(self, edges: Integers, shares: Floats) -> Floats:
        """A lane of infinite cost can still be driven out of."""
        costs = self.graph.costs[edges]
        return shares * np.where(np.isinf(costs), self.graph.spans[edges], costs)

    def _passable_cells(self, wanted: Mask) -> Integers:
        cells = self.samples.sorted_cells[(wanted & (self._parts != NONE))[self.samples.by_cell]]
        return cells[np.diff(cells, prepend=NONE) != 0]

    def _divide(self, edge: int) -> None:
        """Label the floor beside a lane. A blocked node counts as the floor nearest to it."""
        ends, width = self.samples.nodes[self.graph.edges[edge]], self._cost.shape[1]
        window = window_round(ends, self.reach, self._cost.shape)
        centres = centres_in(window)
        floor = near_line(centres, ends, self.reach) & (self._cost[window] < INSCRIBED)
        on_lane = slice(*self.samples.first[edge : edge + 2])
        if not floor.any():
            self._parts[on_lane] = self._end_parts[edge] = NONE
            return
        parts = Components(np.where(floor, 0, INSCRIBED).astype(np.uint8))
        cells = np.column_stack(np.divmod(self.samples.cells[on_lane], width)[::-1])
        self._parts[on_lane] = labels = parts.labels_of(cells - window.corner)
        for side, label in enumerate(labels[[0, -1]]):
            if label == NONE:
                distances = np.where(floor, np.abs(centres - ends[side]), np.inf)
                nearest = parts.labels_at(np.array([distances.argmin()]))[0]
                label = nearest if distances.min() <= self.reach else NONE
            self._end_parts[edge, side] = label


def _shares_on(grid: Grid, tails: Points, heads: Points) -> tuple[Floats, Floats]:
    """How far along each segment, from 0 to 1, it enters the grid and leaves it again."""
    spans = np.where(heads == tails, 1e-12, heads - tails)
    borders = np.array([-tails, (grid.width, grid.height) - tails]) / spans
    return borders.min(axis=0).max(axis=1).clip(0, 1), borders.max(axis=0).min(axis=1).clip(0, 1)


def window_round(places: ComplexPoints, margin: float, shape: tuple[int, ...]) -> Window:
    """The cells within `margin` of the box round some places, which are in cells."""
    rows = slice(int(places.imag.min()), int(places.imag.max()) + 1)
    columns = slice(int(places.real.min()), int(places.real.max()) + 1)
    return Window(rows, columns).grown(int(margin) + 1, shape)


def centres_in(window: Window) -> ComplexPoints:
    return np.r_[window.columns] + 0.5 + 1j * (np.r_[window.rows][:, None] + 0.5)


def near_line(places: ComplexPoints, corners: ComplexPoints, reach: float) -> Mask:
    near = np.zeros(places.shape, np.bool_)
    for tail, head in pairwise(corners):
        near |= beside(places, tail, head)[1] <= reach
    return near
