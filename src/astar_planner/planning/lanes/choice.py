"""Which lanes a trip follows between two cells on them. Cells go by flat index."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import ComplexPoints
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.lanes.network import LaneNetwork
from astar_planner.planning.lanes.overlay import named
from astar_planner.planning.lanes.stretches import Stretch

BLOCK = 1 << 16  # pairs of cells whose costs are worked out at once, which bounds the memory
SHORTEST_LEG = 1.5  # cells; a shorter one has no direction worth following


class LaneRoute(NamedTuple):
    corners: ComplexPoints  # metres: where it joins, each node, and where it leaves
    edges: Integers  # the lane between each corner and the next; past the last, a free crossing
    cost: float


class Links(NamedTuple):
    """`[sample, link]`, as `LaneNetwork.links` gives them."""

    nodes: Integers
    ranks: Integers  # of those nodes in a matrix between nodes
    costs: Floats


class LaneChoice:
    def __init__(self, network: LaneNetwork) -> None:
        self._network, self._samples, self._graph = network, network.samples, network.graph
        self.shut = np.zeros(len(self._graph.edges), np.bool_)  # for this trip, beyond the closed

    def best_route(
        self, firsts: list[Stretch], lasts: list[Stretch]
    ) -> tuple[Stretch, LaneRoute, Stretch] | None:
        row, column = (
            divmod(int(self.costs(firsts, lasts).argmin()), len(lasts))
            if len(firsts + lasts) > 2
            else (0, 0)
        )
        first, last = firsts[row], lasts[column]
        return (
            (first, route, last) if last.allowed and (route := self._route(first, last)) else None
        )

    def costs(self, firsts: Sequence[Stretch], lasts: Sequence[Stretch]) -> Floats:
        """`[first, last]`, the two stretches included."""
        joins, exits = (np.array([each.cell for each in side]) for side in (firsts, lasts))
        costs = self.between(joins, exits) + np.array([[each.cost] for each in firsts])
        return costs + [each.cost if each.allowed else math.inf for each in lasts]

    def between(self, join_cells: Integers, exit_cells: Integers) -> Floats:
        """`[join, exit]` least costs along the lanes; infinity for NONE."""
        costs = np.full((len(join_cells), len(exit_cells)), math.inf)
        rows, columns = np.flatnonzero(join_cells != NONE), np.flatnonzero(exit_cells != NONE)
        if not (len(rows) and len(columns)):
            return costs
        joins, row_begins = self._samples.at(join_cells[rows])
        exits, column_begins = self._samples.at(exit_cells[columns])
        (_, sources, onward), (_, targets, inward), by_node = self._links(joins, exits)
        step, row_ends = max(BLOCK // len(columns), 1), np.append(row_begins[1:], len(joins))
        for first in range(0, len(rows), step):
            begins = row_begins[first : first + step]
            part = slice(begins[0], row_ends[first : first + step][-1])
            to_nodes = (onward[part, :, None] + by_node[sources[part]]).min(axis=1)
            to_nodes = np.minimum.reduceat(to_nodes, begins - begins[0])
            to_exits = (to_nodes[:, targets] + inward).min(axis=2)
            on_one, ending, along = self._network.within_lanes(joins[part], exits, self.shut)
            row = (begins - begins[0]).searchsorted(on_one, "right") - 1
            np.minimum.at(to_exits, (row, ending), along)
            block = np.ix_(rows[first : first + step], columns)
            costs[block] = np.minimum.reduceat(to_exits, column_begins, axis=1)
        return costs

    def why_not(self, first: Stretch, last: Stretch) -> tuple[str, complex | None]:
        """What shuts the route that would be best if nothing did, and where any obstacle is."""
        network, ids = self._network, self._samples.lanes.ids
        if not last.allowed:
            own = self._samples.edges[self._samples.at(np.array([last.cell]))[0]]
            closed = np.unique(own[network.closed[own]])
            names = named(ids[closed]) if len(closed) else "the lane that leads there"
            return f"the goal's place is closed: {names}", None
        route = LaneChoice(network.as_drawn())._route(first, last)
        if route is None:
            return "the lanes do not connect in that direction", None
        edges = np.unique(route.edges[route.edges < len(ids)])
        closed, blocked = (
            edges[network.closed[edges]],
            edges[(network.obstructed | self.shut)[edges]],
        )
        causes = [f"closed: {named(ids[closed])}"] if len(closed) else []
        place = network.obstacle_on(blocked[0]) if len(blocked) else None
        if place is not None:
            causes.append(
                f"the robot cannot pass within lane_deviation, {network.settings.lane_deviation:g} "
                f"m, on {named(ids[blocked])}, near ({place.real:.2f}, {place.imag:.2f})"
            )
        return "; ".join(causes), place

    def _route(self, first: Stretch, last: Stretch) -> LaneRoute | None:
        """The cheapest open way between two lane cells."""
        if NONE in (first.cell, last.cell):
            return None
        joins, exits = (self._samples.at(np.array([each.cell]))[0] for each in (first, last))
        (firsts, sources, onward), (lasts, targets, inward), by_node = self._links(joins, exits)
        via_nodes = onward[..., None, None] + by_node[sources][..., targets] + inward
        rows, columns, within = self._network.within_lanes(joins, exits, self.shut)
        if (cost := min(via_nodes.min(), within.min(initial=math.inf))) == math.inf:
            return None
        if cost in within:
            ends = np.array([joins[rows[within.argmin()]], exits[columns[within.argmin()]]])
            return self._tidied(self._samples.places(ends), self._samples.edges[ends[:1]], cost)
        row, snaps_in, column, snaps_out = np.unravel_index(via_nodes.argmin(), via_nodes.shape)
        route = self._network.router(self.shut).route(
            firsts[row, snaps_in], lasts[column, snaps_out]
        )
        ends = np.array([joins[row], exits[column]])
        (join, leave), (first_edge, last_edge) = (
            self._samples.places(ends),
            self._samples.edges[ends],
        )
        corners = np.r_[join, self._graph.positions[route.nodes] @ (1, 1j), leave]
        edges = np.r_[first_edge, route.edges, last_edge]
        corners, edges = (each[snaps_in : len(each) - snaps_out] for each in (corners, edges))
        return self._tidied(corners, edges, cost)

    def _tidied(self, corners: ComplexPoints, edges: Integers, cost: float) -> LaneRoute:
        kept = [0]
        for index, corner in enumerate(corners):
            if abs(corner - corners[kept[-1]]) >= SHORTEST_LEG * self._samples.grid.resolution:
                kept.append(index)
        return LaneRoute(corners[kept], edges[np.array(kept[1:], int) - 1], cost)

    def _links(self, joins: Integers, exits: Integers) -> tuple[Links, Links, Floats]:
        """How some samples lead to nodes, how nodes lead to others, and the costs between those."""
        network, edges = self._network, self._samples.edges
        shut = network.closed | self.shut
        must_drive_out = ~network.is_open(self._samples.cells[joins]) & ~self.shut[edges[joins]]
        firsts, onward = network.links(joins, True, shut[edges[joins]] & ~must_drive_out)
        lasts, inward = network.links(exits, False, shut[edges[exits]])
        sources, targets = np.unique(firsts), np.unique(lasts)
        by_node = network.router(self.shut).cost_matrix(sources.tolist(), targets.tolist())
        return (
            Links(firsts, sources.searchsorted(firsts), onward),
            Links(lasts, targets.searchsorted(lasts), inward),
            by_node,
        )
