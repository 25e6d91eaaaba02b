"""A* on a graph, from one end or from both. It needs no preparation.

Everything that comes in two rows has the search from the start in row 0, and the search back
from the goal in row 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.heap import Heap, clear, new_heap, pop, push
from astar_planner.base.jit import helper, kernel, lean_kernel, signed, unsigned
from astar_planner.graphs.graph import Floats, Graph, Indices
from astar_planner.graphs.grouping import grouped

NO_NODE = -1
JUNCTION = -1
NO_ESTIMATES: Floats = np.empty(0)
ROUNDING = 1 - 1e-9  # keeps the straight-line bound below every cost


class Adjacency(NamedTuple):
    """Each node's outgoing and incoming edges, side by side in slots."""

    first: Indices  # [side, node]: its first slot
    neighbours: Indices  # [side, slot]
    edges: Indices  # [side, slot]
    costs: Floats  # [side, slot]
    positions: Floats


class Labels(NamedTuple):
    """What the searches know of each node, and their queues."""

    costs: Floats  # [side, node]
    arrivals: Indices  # [side, node]: the edge that gave that cost
    queues: tuple[Heap, Heap]
    reached: Indices  # the nodes to forget before the next search
    counts: NDArray[np.int64]  # [side]: how many those are


class GraphSearch:
    def __init__(self, graph: Graph, costs: Floats) -> None:
        self._graph, count = graph, len(graph.positions)
        first, edges = map(np.stack, zip(*(grouped(e, count) for e in graph.edges.T), strict=True))
        neighbours = np.stack([graph.edges[edges[0], 1], graph.edges[edges[1], 0]])
        self._adjacency = Adjacency(first, neighbours, edges, costs[edges], graph.positions)
        shape = 2, count
        self._labels = Labels(
            costs=np.full(shape, np.inf),
            arrivals=np.empty(shape, np.int32),
            queues=(new_heap(count, indexed=True), new_heap(count, indexed=True)),
            reached=np.empty(shape, np.int32),
            counts=np.zeros(2, np.int64),
        )
        # The least cost of a metre is one over the top speed. At 0, this is Dijkstra's search.
        apart = graph.spans > 0
        pace = (costs[apart] / graph.spans[apart]).min(initial=np.inf)
        self._pace = float(pace) * ROUNDING if pace < np.inf else 0.0

    def route(self, start: int, goal: int, estimates: Floats) -> tuple[float, Indices]:
        """The least cost and its edges. A caller's estimates only guide a search from the start."""
        both_ends = not len(estimates)
        cost, meeting = _search(
            self._adjacency, self._labels, start, goal, 0, both_ends, self._pace, estimates
        )
        if cost == math.inf:
            return cost, np.empty(0, np.int32)
        return cost, _trace(self._graph.edges, self._labels.arrivals, start, meeting, goal)

    def cost_matrix(self, starts: Indices, goals: Indices) -> Floats:
        """One search for each start or for each goal, whichever are fewer."""
        side = int(len(goals) < len(starts))
        sources, targets = (goals, starts) if side else (starts, goals)
        matrix = np.empty((len(sources), len(targets)))
        for row, source in zip(matrix, sources.tolist(), strict=True):
            start, goal = (NO_NODE, source) if side else (source, NO_NODE)
            _search(self._adjacency, self._labels, start, goal, side, False, 0.0, NO_ESTIMATES)
            row[:] = self._labels.costs[side, targets]
        return matrix.T if side else matrix


@helper
def _distance(positions: Floats, node: int, other: int) -> float:
    dx = positions[unsigned(node), 0] - positions[unsigned(other), 0]
    dy = positions[unsigned(node), 1] - positions[unsigned(other), 1]
    return math.sqrt(dx * dx + dy * dy)


@helper
def _only_way_on(adjacency: Adjacency, side: int, before: int, node: int) -> int:
    """The one slot of `node` that does not lead back, or else JUNCTION."""
    slot, end = adjacency.first[side, node], adjacency.first[side, node + unsigned(1)]
    if end - slot == 2:
        if adjacency.neighbours[side, unsigned(slot)] == signed(before):
            return signed(slot + 1)
        if adjacency.neighbours[side, unsigned(slot + 1)] == signed(before):
            return signed(slot)
    return signed(slot) if end - slot == 1 else JUNCTION


@lean_kernel
def _search(
    adjacency: Adjacency,
    labels: Labels,
    start: int,
    goal: int,
    side: int,
    both_ends: bool,
    pace: float,
    estimates: Floats,
) -> tuple[float, int]:
    """The least cost, and a node on its route that both sides reached. Either end may be NO_NODE.

    From both ends, the heuristic is half the straight line to the far end less half that to the
    near one. The two sides then agree on every edge, and may stop when their keys add up.
    """
    first, neighbours, edges, edge_costs, positions = adjacency
    costs, arrivals, queues, reached, counts = labels
    ends = start, goal
    for each in range(2):
        for index in range(counts[each]):
            costs[each, unsigned(reached[each, index])] = math.inf
        clear(queues[each])
        counts[each], queues[each].keys[0] = 0, 0.0
        if ends[each] != NO_NODE:
            costs[each, ends[each]], reached[each, 0], counts[each] = 0.0, ends[each], 1
            key = pace / 2 * _distance(positions, start, goal) if both_ends else 0.0
            push(queues[each], ends[each], key)

    best, meeting = 0.0 if start == goal else math.inf, start
    while queues[side].size[0] and queues[0].keys[0] + queues[1].keys[0] < best:
        if both_ends:
            side = int(queues[1].size[0] < queues[0].size[0])
        queue = queues[side]
        node = unsigned(pop(queue))
        for first_slot in range(first[side, node], first[side, node + unsigned(1)]):
            # Most of a road's nodes are mere bends, and are passed without the queue.
            onward, slot, cost = node, signed(first_slot), costs[side, node]
            while slot >= 0:
                before, onward = onward, unsigned(neighbours[side, unsigned(slot)])
                cost += edge_costs[side, unsigned(slot)]
                if cost >= costs[side, onward]:
                    break
                if costs[side, onward] == math.inf:
                    reached[side, counts[side]] = onward
                    counts[side] += 1
                costs[side, onward], arrivals[side, onward] = cost, edges[side, unsigned(slot)]
                if cost + costs[1 - side, onward] < best:
                    best, meeting = cost + costs[1 - side, onward], signed(onward)
                slot = _only_way_on(adjacency, side, before, onward)
            if slot != JUNCTION:
                continue
            if len(estimates):
                cost += estimates[onward]
            elif pace:
                ahead = _distance(positions, onward, ends[1 - side])
                cost += pace / 2 * (ahead - _distance(positions, onward, ends[side]))
            push(queue, signed(onward), cost)
    return best, meeting


@kernel
def _trace(edges: Indices, arrivals: Indices, start: int, meeting: int, goal: int) -> Indices:
    route = np.empty(2 * arrivals.shape[1], np.int32)
    first = last = arrivals.shape[1]
    node = meeting
    while node != start:
        first -= 1
        route[first] = arrivals[0, node]
        node = edges[route[first], 0]
    node = meeting
    while node != goal:
        route[last] = arrivals[1, node]
        node = edges[route[last], 1]
        last += 1
    return route[first:last].copy()
