"""A customisable contraction hierarchy (Dibbelt, Strasser and Wagner): its costs and its routes.

An arc is two ways: way `2 * arc` leads up and the next leads down. Every least-cost route has
a form that only climbs and then only descends, so a query looks at its two ends' ancestors alone.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel, lean_kernel, unsigned
from astar_planner.graphs.graph import Floats, Graph, Indices
from astar_planner.graphs.grouping import grouped
from astar_planner.graphs.roads.contraction import UpwardArcs, contracted

UP, DOWN = 0, 1


class Metric(NamedTuple):
    costs: Floats  # [way]
    halves: Indices  # [way]: the two ways that it stands for, or ~edge and its head; and KNOWN_AT


class Sources(NamedTuple):
    """Where the costs of a node's arcs come from: the graph's edges, and arcs from below."""

    first_edge: Indices
    edges: Indices  # (M, 4), by their lower end: edge, its higher end, UP or DOWN, and its head
    first_below: Indices
    below: Indices


class Scratch(NamedTuple):
    costs: Floats  # [UP from the start or DOWN to the goal, node]; infinite between queries
    lists: Indices  # rows named below
    # The ways that routes have taken, written out, since the next routes share most of them. An
    # entry is (~way, count) and then that many (edge, head). `known[0]` is where they end, and
    # whether a route may loop.
    known: Indices


ARRIVALS, STACK, NODES, EDGES, SEEN_AT = 0, 2, 3, 4, 5  # arrivals take a row for each side
KNOWN_AT = 2
KNOWN_PER_NODE = 16


class Hierarchy:
    def __init__(self, graph: Graph, costs: Floats) -> None:
        self._arcs = contracted(graph)
        count, ways = len(graph.positions), 2 * len(self._arcs.higher)
        tails, heads = self._arcs.ranks[graph.edges].T
        self._lower_ends = np.where(tails == heads, count, np.minimum(tails, heads))  # no loops
        first_edge, order = grouped(self._lower_ends, count + 1)
        columns = np.arange(len(tails)), np.maximum(tails, heads), tails > heads, graph.edges[:, 1]
        edges = np.column_stack([column[order].astype(np.int32) for column in columns])
        self._sources = Sources(first_edge, edges, *grouped(self._arcs.higher, count))
        self._metric = Metric(np.empty(ways), np.zeros((ways, 3), np.int32))
        self._scratch = Scratch(
            np.full((2, count), np.inf),
            np.zeros((6, 3 * count + 1), np.int32),
            np.ones((KNOWN_PER_NODE * count + 2, 2), np.int32),
        )
        # A flat tuple of arrays is the quickest argument for numba to take in.
        self._query = *self._arcs, *self._metric, *self._scratch, graph.lengths
        self._nodes, self._edges = self._scratch.lists[NODES], self._scratch.lists[EDGES]
        self._customise(costs, np.ones(count + 1, np.bool_))
        # On a town's roads, finding the arguments' types would take a tenth of a query.
        self._route = cast(Any, _route).compile(tuple(map(typeof, (0, 0, *self._query))))

    def customise(self, costs: Floats, changed: NDArray[Any]) -> None:
        """Take new costs. Only the ancestors of the `changed` edges are redone."""
        stale = np.zeros(len(self._arcs.ranks) + 1, np.bool_)
        stale[self._lower_ends[changed]] = True
        self._customise(costs, stale)

    def _customise(self, costs: Floats, stale: NDArray[np.bool_]) -> None:
        _customise(
            self._arcs, self._sources, self._metric, costs, stale, self._scratch.lists[STACK]
        )
        # Rounding can let a loop into a route, but only one that costs next to nothing.
        highest = costs.max(initial=0, where=costs < math.inf)
        may_loop = costs.min(initial=math.inf) <= highest * len(stale) * 1e-13
        self._scratch.known[0] = 1, may_loop

    def route(self, start: int, goal: int) -> tuple[Indices, Indices, float, float]:
        """Nodes, edges, cost and length."""
        count, cost, length = self._route(start, goal, *self._query)
        return self._nodes[: count + 1].copy(), self._edges[:count].copy(), cost, length

    def cost_matrix(self, starts: Indices, goals: Indices) -> Floats:
        ranks, matrix = self._arcs.ranks, np.empty((len(starts), len(goals)))
        _fill_matrix(self._arcs, self._metric.costs, ranks[starts], ranks[goals], matrix)
        return matrix


@helper
def _offer(metric: Metric, way: int, cost: float, half: int, other_half: int) -> None:
    if cost < metric.costs[unsigned(way)]:
        metric.costs[unsigned(way)] = cost
        metric.halves[unsigned(way), 0], metric.halves[unsigned(way), 1] = half, other_half


@lean_kernel
def _customise(
    arcs: UpwardArcs,
    sources: Sources,
    metric: Metric,
    edge_costs: Floats,
    stale: NDArray[np.bool_],
    way_to: Indices,
) -> None:
    """Give each way the least cost of an edge, or of two ways through a lower node."""
    _, parents, first, lower, higher = arcs
    first_edge, edges, first_below, below = sources
    costs = metric.costs
    for node in range(len(parents)):
        if not stale[node]:
            continue
        stale[unsigned(parents[node])] = True
        for arc in range(first[node], first[node + 1]):
            way_to[unsigned(higher[unsigned(arc)])] = 2 * arc
            costs[unsigned(2 * arc + UP)] = costs[unsigned(2 * arc + DOWN)] = math.inf
        for index in range(first_edge[node], first_edge[node + 1]):
            row = unsigned(index)
            edge, way = edges[row, 0], way_to[unsigned(edges[row, 1])] + edges[row, 2]
            _offer(metric, way, edge_costs[unsigned(edge)], ~edge, edges[row, 3])
        for index in range(first_below[node], first_below[node + 1]):
            arc = below[unsigned(index)]
            up, down = 2 * arc + UP, 2 * arc + DOWN
            cost_up, cost_down = costs[unsigned(up)], costs[unsigned(down)]
            for onward in range(arc + 1, first[unsigned(lower[unsigned(arc)] + 1)]):
                way = way_to[unsigned(higher[unsigned(onward)])]
                out, back = 2 * onward + UP, 2 * onward + DOWN
                _offer(metric, way + UP, cost_down + costs[unsigned(out)], down, out)
                _offer(metric, way + DOWN, costs[unsigned(back)] + cost_up, back, up)


@lean_kernel
def _route(
    start: int,
    goal: int,
    ranks: Indices,
    parents: Indices,
    first: Indices,
    lower: Indices,
    higher: Indices,
    way_costs: Floats,
    halves: Indices,
    costs: Floats,
    lists: Indices,
    known: Indices,
    lengths: Floats,
) -> tuple[int, float, float]:
    """Leave the route in `lists`. Returns its number of edges, its cost and its length."""
    source, target = ranks[start], ranks[goal]
    costs[UP, source] = costs[DOWN, target] = 0.0
    best, summit, forward, backward = math.inf, source, source, target
    while min(forward, backward) < len(parents):
        node = min(forward, backward)
        here = unsigned(node)
        if costs[UP, here] + costs[DOWN, here] < best:
            best, summit = costs[UP, here] + costs[DOWN, here], node
        for side in (UP, DOWN):
            cost, costs[side, here] = costs[side, here], math.inf
            if cost < best:
                for arc in range(first[here], first[unsigned(node + 1)]):
                    onward, way = unsigned(higher[unsigned(arc)]), 2 * arc + side
                    offered = cost + way_costs[unsigned(way)]
                    if offered < costs[side, onward]:
                        costs[side, onward], lists[ARRIVALS + side, onward] = offered, way
        forward = parents[here] if forward == node else forward
        backward = parents[here] if backward == node else backward
    if best == math.inf:
        return 0, best, 0.0
    count = _unpack(halves, lists, known, start, _stack_ways(lower, lists, source, summit, target))
    length = 0.0
    for index in range(count):
        length += lengths[unsigned(lists[EDGES, index])]
    return count, best, length


@helper
def _stack_ways(lower: Indices, lists: Indices, source: int, summit: int, target: int) -> int:
    """Stack the ways that meet at `summit`, with the route's first on top. Returns how many."""
    size = 0
    for side, end in ((DOWN, target), (UP, source)):
        node = summit
        while node != end:
            lists[STACK, size] = lists[ARRIVALS + side, node]
            node, size = lower[lists[STACK, size] >> 1], size + 1
        for index in range(size // 2 if side == DOWN else 0):
            other = size - 1 - index
            lists[STACK, index], lists[STACK, other] = lists[STACK, other], lists[STACK, index]
    return size


@helper
def _unpack(halves: Indices, lists: Indices, known: Indices, start: int, ways: int) -> int:
    """Turn the stacked ways into nodes and edges. Returns the number of edges."""
    lists[NODES, 0], lists[SEEN_AT, start], count = start, 0, 0
    for place in range(ways - 1, -1, -1):
        way = lists[STACK, unsigned(place)]
        entry = halves[unsigned(way), KNOWN_AT]
        if not (0 < entry < known[0, 0] and known[unsigned(entry), 0] == ~way):
            entry = _learn(halves, lists, known, place)
        steps = known[entry + 1 : entry + 1 + known[unsigned(entry), 1]]
        if not known[0, 1]:
            for step in range(len(steps)):
                lists[EDGES, unsigned(count + step)] = steps[step, 0]
                lists[NODES, unsigned(count + step + 1)] = steps[step, 1]
            count += len(steps)
            continue
        for step in range(len(steps)):
            node = steps[step, 1]
            earlier = lists[SEEN_AT, unsigned(node)]
            if lists[NODES, unsigned(earlier)] == node and earlier <= count:
                count = earlier
            else:
                lists[EDGES, unsigned(count)], count = steps[step, 0], count + 1
                lists[NODES, unsigned(count)], lists[SEEN_AT, unsigned(node)] = node, count
    return count


@helper
def _learn(halves: Indices, lists: Indices, known: Indices, place: int) -> int:
    """Write out the way on top of the stack, and return its entry. A full table starts afresh."""
    whole, nodes = lists[STACK, unsigned(place)], lists.shape[1] // 3
    entry = known[0, 0] if known[0, 0] + 2 * nodes < len(known) else 1
    size, end = place + 1, entry + 1
    while size > place:
        size -= 1
        way = unsigned(lists[STACK, unsigned(size)])
        while halves[way, 0] >= 0:
            lists[STACK, unsigned(size)], size = halves[way, 1], size + 1
            way = unsigned(halves[way, 0])
        if end == len(known):
            raise ValueError("the route loops over too many edges that cost nothing")
        known[unsigned(end), 0], known[unsigned(end), 1] = ~halves[way, 0], halves[way, 1]
        end += 1
    known[entry, 0], known[entry, 1], known[0, 0] = ~whole, end - entry - 1, end
    halves[unsigned(whole), KNOWN_AT] = entry
    return entry


@kernel
def _fill_matrix(
    arcs: UpwardArcs, way_costs: Floats, starts: Indices, goals: Indices, matrix: Floats
) -> None:
    """Climb from each start, then descend through the ancestors of all the goals at once."""
    _, parents, first, _, higher = arcs
    count = len(parents)
    above_a_goal = np.zeros(count, np.bool_)
    for node in goals:
        while node < count and not above_a_goal[node]:
            above_a_goal[node], node = True, parents[node]
    descent = np.flatnonzero(above_a_goal)[::-1]
    costs = np.full(count, math.inf)
    for row in range(len(starts)):
        node = starts[row]
        costs[node] = 0.0
        while node < count:
            for arc in range(first[node], first[node + 1]):
                onward = unsigned(higher[arc])
                costs[onward] = min(costs[onward], costs[node] + way_costs[2 * arc + UP])
            costs[node], node = costs[node] if above_a_goal[node] else math.inf, parents[node]
        for node in descent:
            cost = costs[node]
            for arc in range(first[node], first[node + 1]):
                cost = min(cost, costs[unsigned(higher[arc])] + way_costs[2 * arc + DOWN])
            costs[node] = cost
        for column in range(len(goals)):
            matrix[row, column] = costs[goals[column]]
        for node in descent:
            costs[node] = math.inf
