"""Lanes laid on a costmap: the cells that each crosses, and whether the robot can get through."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex, project, runs_from
from astar_planner.graphs.graph import Graph
from astar_planner.graphs.router import Router
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Grid, cells_at
from astar_planner.maps.inflation import INSCRIBED
from astar_planner.planning.budget import Budget
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.components import Components
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.lanes.free_areas import FreeAreas
from astar_planner.planning.lanes.overlay import Lanes

MAX_SAMPLES = 10_000_000
SNAP = 0.3  # m; this near a junction, a one-way lane may be joined or left at the junction itself
LEAST_REACH = 0.75  # cells; the centres of the cells that a lane crosses are no further from it
DEARER = 1.001  # a crossing that only ties with a lane is not taken

Mask = NDArray[np.bool_]


class LaneSamples:
    """Points about a cell apart along the part of each lane that is on the map, ends included."""

    def __init__(self, lanes: Lanes, costmap: Costmap) -> None:
        grid, max_speed = costmap.layers.grid, costmap.layers.settings.max_speed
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
        self.costs, self.delays = (
            graph.lane_costs(max_speed),
            max_speed / graph.lane_speeds(max_speed).clip(1e-9) - 1,
        )
        # The router's edges are the lanes, and after them the crossings of free areas.
        self.areas = FreeAreas(costmap, self.nodes)
        self.router_costs = np.append(self.costs, np.full(len(self.areas.crossings), np.inf))
        routes = np.concatenate([graph.edges, self.areas.crossings])
        self.router = Router(Graph(graph.positions, routes, costs=self.router_costs))
        if len(points):  # compile now, off every plan's clock
            self.router.route(0, 0)

    def places(self, samples: Integers) -> ComplexPoints:
        """In metres."""
        tails, heads = self.lanes.ends[self.edges[samples]].T
        return tails + self.shares[samples] * (heads - tails)

    def at(self, cells: Integers) -> tuple[Integers, Integers]:
        """The samples in some lane cells, cell by cell, and where each cell's begin among them."""
        first = self.sorted_cells.searchsorted(cells)
        counts = self.sorted_cells.searchsorted(cells, "right") - first
        return self.by_cell[runs_from(first, counts)], counts.cumsum() - counts


class LaneNetwork:
    """The lanes as the costmap and the settings are now. Make a new one when either changes.

    An obstacle divides a lane into parts unless there is a way past it within `lane_deviation`.
    """

    def __init__(self, samples: LaneSamples, floor: Floor) -> None:
        costmap, self._floor = floor.costmap, floor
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
        # No open lane leads to the tails of these, so only a robot that is leaving gets there.
        self._inner = ~np.isin(self.graph.edges[:, 0], self.graph.edges[~self.closed])

        self._costmap = costmap
        self._tolls = np.zeros(len(samples.cells))  # what the floor adds, from each lane's tail
        self._costs = samples.costs.copy()
        if costmap.has_surcharges and len(samples.cells):
            self._add_tolls()

    @cached_property
    def binds(self) -> bool:
        """Whether any path could break the rule."""
        return bool(self.closed.any() or not self.graph.two_way.all())

    def as_drawn(self) -> "LaneNetwork":
        """The same lanes with none closed, and no obstacle on any."""
        drawn = copy.copy(self)
        drawn.closed = drawn.obstructed = np.zeros_like(self.closed)
        drawn._parts, drawn._end_parts = np.zeros_like(self._parts), np.zeros_like(self._end_parts)
        return drawn

    def obstacle_on(self, edge: int) -> complex:
        """Where a lane is shut, in metres; its middle if only the robot's outline is blocked."""
        samples = slice(*self.samples.first[edge : edge + 2])
        parts, shares = self._parts[samples], self.samples.shares[samples]
        blocked = parts == NONE
        reached = shares[~blocked & (parts == self._end_parts[edge, 0])].max(initial=-1)
        beyond = blocked & (shares > reached)  # the obstacles that the robot can pass
        shares = shares[beyond if beyond.any() else blocked]
        tail, head = self.samples.lanes.ends[edge]
        return tail + (head - tail) * (shares[0] if len(shares) else 0.5)

    def router(self, also_shut: Mask) -> Router:
        costs = np.where(
            (self.closed & ~self._inner) | self.obstructed | also_shut, np.inf, self._costs
        )
        costs = np.append(costs, self._crossing_costs)
        changed = np.flatnonzero(costs != self.samples.router_costs)
        self.samples.router.set_costs(changed, costs[changed])
        self.samples.router_costs = costs
        return self.samples.router

    @cached_property
    def _crossing_costs(self) -> Floats:
        """Over the floor, between the nodes of open lanes."""
        areas, floor = self.samples.areas, self._floor
        costs = np.full(len(areas.crossings), np.inf)
        usable = self.is_open(areas.node_cells[areas.crossings].ravel()).reshape(-1, 2).all(axis=1)
        for node in np.unique(areas.crossings[usable, 0]):
            rows = np.flatnonzero(usable & (areas.crossings[:, 0] == node))
            budget = Budget(replace(self.settings, max_iterations=0, max_planning_time=0))
            source, targets = areas.node_cells[node], areas.node_cells[areas.crossings[rows, 1]]
            costs[rows] = floor.dijkstra.to_all(source, targets, budget) * DEARER
        return costs

    @cached_property
    def cells(self) -> Integers:
        """Every passable cell of a lane, in order."""
        return self.cells_of(np.ones_like(self.closed))

    @cached_property
    def open_cells(self) -> Integers:
        return self.cells_of(~self.closed)

    def cells_of(self, edges: Mask) -> Integers:
        wanted = edges[self.samples.edges] & (self._parts != NONE)
        cells = self.samples.sorted_cells[wanted[self.samples.by_cell]]
        return cells[np.diff(cells, prepend=NONE) != 0]

    def is_open(self, cells: Integers) -> Mask:
        return self.open_cells.searchsorted(cells) < self.open_cells.searchsorted(cells, "right")

    def may_leave_by(self, cells: Integers, costs: Floats) -> Mask:
        """Whether starts that reach these lane cells at these costs join the lanes there.

        On a closed lane only one does that is well inside it, and could not turn back.
        """
        joins = self.is_open(cells)
        near = np.flatnonzero(~joins & (costs <= self.settings.lane_deviation))
        if len(near):
            samples, begins = self.samples.at(cells[near])
            edges = self.samples.edges[samples]
            inside = self.samples.shares[samples] * self.graph.spans[edges] > SNAP
            one_way = (inside | self._inner[edges]) & ~self.graph.two_way[edges]
            joins[near] = np.logical_and.reduceat(one_way, begins)
        return joins

    def advances(self, cells: Integers, ways: ComplexPoints) -> Floats:
        """`[cell, way]`: how far each way goes along the best lane through its cell."""
        samples, begins = self.samples.at(cells)
        edges, counts = self.samples.edges[samples], np.diff(begins, append=len(samples))
        directions = np.exp(-1j * np.angle(np.diff(self.samples.lanes.ends[edges])[:, 0]))
        most = np.full(ways.shape, -np.inf)
        for rank in range(counts.max()):
            rows = np.flatnonzero(counts > rank)
            along = (ways[rows] * directions[begins[rows] + rank, None]).real
            along = np.where(self.closed[edges[begins[rows] + rank], None], -abs(along), along)
            most[rows] = np.maximum(most[rows], along)
        return most

    def paces(self, edges: Integers, places: ComplexPoints) -> Floats:
        """What a metre of each lane costs at a place by it, which is in cells."""
        paces = self.samples.costs[edges] / self.graph.spans[edges]
        if not self._costmap.has_surcharges:
            return paces
        cells = places.imag.astype(np.int64) * self._cost.shape[1] + places.real.astype(np.int64)
        return paces + self._costmap.surcharges(cells, self.samples.delays[edges])

    def links(self, samples: Integers, onward: bool, shut: Mask) -> tuple[Integers, Floats]:
        """`(K, 2)` nodes and costs: on from each sample, or else up to it. `shut` is by sample.

        The first is along its lane, and the second is a junction within SNAP the other way.
        """
        edges, shares = self.samples.edges[samples], self.samples.shares[samples]
        ends, share = ([1, 0], 1 - shares) if onward else ([0, 1], shares)
        along = self._from_tail(samples)
        along = self._drivable_costs[edges] - along if onward else along
        along = np.where(share == 0, 0, np.where(shut, np.inf, along))
        gap = (1 - share) * self.graph.spans[edges]
        snaps = (gap == 0) | ((gap <= SNAP) & ~self.graph.two_way[edges])
        costs = np.column_stack([along, np.where(snaps, gap, np.inf)])
        costs[self._end_parts[edges][:, ends] != self._parts[samples, None]] = np.inf
        return self.graph.edges[edges][:, ends].astype(np.int64), costs

    def within_lanes(
        self, joins: Integers, exits: Integers, shut: Mask
    ) -> tuple[Integers, Integers, Floats]:
        """Where a join and an exit are on one open lane, in order: their indices, and the cost."""
        edges, parts = self.samples.edges, self._parts
        rows, columns = np.nonzero(edges[joins, None] == edges[exits])
        first, last = joins[rows], exits[columns]
        usable = (
            (first <= last) & (parts[first] == parts[last]) & ~(self.closed | shut)[edges[first]]
        )
        return (
            rows[usable],
            columns[usable],
            (self._from_tail(last) - self._from_tail(first))[usable],
        )

    @cached_property
    def _drivable_costs(self) -> Floats:
        """A lane of infinite cost can still be driven out of."""
        return np.where(np.isinf(self._costs), self.graph.spans, self._costs)

    def _from_tail(self, samples: Integers) -> Floats:
        edges = self.samples.edges[samples]
        costs = self.samples.costs[edges]
        costs = np.where(np.isinf(costs), self.graph.spans[edges], costs)
        return self.samples.shares[samples] * costs + self._tolls[samples]

    def _add_tolls(self) -> None:
        """Layers of cost count on a lane. Inflation does not, as its author chose its place."""
        samples, edges = self.samples, self.samples.edges
        paces = self._costmap.surcharges(samples.cells, samples.delays[edges])
        steps = np.diff(samples.shares) * self.graph.spans[edges[1:]] * (np.diff(edges) == 0)
        tolls = np.append(0, steps * (paces[1:] + paces[:-1]) / 2)
        self._costs += np.bincount(edges, tolls, len(self._costs))
        self._tolls = (total := tolls.cumsum()) - total[samples.first[edges]]

    def _divide(self, edge: int) -> None:
        """Label the floor beside a lane. A blocked node counts as the floor nearest to it."""
        ends = self.samples.nodes[self.graph.edges[edge]]
        cells = cells_beside(ends[0], ends[1], self.reach, self._cost.shape)
        cells = cells[self._cost.ravel()[cells] < INSCRIBED]
        on_lane = slice(*self.samples.first[edge : edge + 2])
        if not len(cells):
            self._parts[on_lane] = self._end_parts[edge] = NONE
            return
        parts = Components.of_cells(cells, self._cost.shape)
        self._parts[on_lane] = labels = parts.labels_at(self.samples.cells[on_lane])
        for side, label in enumerate(labels[[0, -1]]):
            if label == NONE:
                distances = np.abs(
                    (cells_at(cells, self._cost.shape[1]) + 0.5) @ (1, 1j) - ends[side]
                )
                nearest = parts.labels_at(cells[[distances.argmin()]])[0]
                label = nearest if distances.min() <= self.reach else NONE
            self._end_parts[edge, side] = label


def _shares_on(grid: Grid, tails: Points, heads: Points) -> tuple[Floats, Floats]:
    """How far along each segment, from 0 to 1, it enters the grid and leaves it again."""
    spans = np.where(heads == tails, 1e-12, heads - tails)
    borders = np.array([-tails, (grid.width, grid.height) - tails]) / spans
    return borders.min(axis=0).max(axis=1).clip(0, 1), borders.max(axis=0).min(axis=1).clip(0, 1)


def cells_beside(tail: complex, head: complex, reach: float, shape: tuple[int, ...]) -> Integers:
    """Those within `reach` of a segment, in order. The work follows their number."""
    low, high = sorted((tail.imag, head.imag))
    rows = np.arange(max(int(low - reach), 0), min(int(high + reach) + 1, shape[0]))
    step = head - tail
    shares = (rows[:, None] + 0.5 + np.array([-reach, reach]) - tail.imag) / (step.imag or 1e-9)
    across = tail.real + step.real * shares.clip(0, 1)
    firsts = (across.min(axis=1) - reach).clip(0, shape[1]).astype(np.int64)
    counts = (across.max(axis=1) + reach + 1).clip(0, shape[1]).astype(np.int64) - firsts
    rows, columns = rows.repeat(counts), runs_from(firsts, counts)
    near = project(columns + 0.5 + 1j * (rows + 0.5), tail, step)[1] <= reach
    return rows[near] * shape[1] + columns[near]
