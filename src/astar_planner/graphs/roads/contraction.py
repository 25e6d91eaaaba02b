"""The shape of a contraction hierarchy, which does not depend on any cost.

Nodes are ranked by nested dissection. Contracting them from the lowest up joins each one's higher
neighbours to each other; the links, old and new, are arcs. A node's lowest higher neighbour is its
parent, and all its other higher neighbours are among its ancestors.
"""

from typing import NamedTuple

import numpy as np

from astar_planner.base.jit import kernel
from astar_planner.graphs.graph import Graph, Indices
from astar_planner.graphs.grouping import grouped

MAX_ARCS = 100_000_000
MAX_TRIANGLES = 10_000_000_000


class UpwardArcs(NamedTuple):
    """Nodes go by rank here, and `len(ranks)` stands for the parent of a root."""

    ranks: Indices  # by node index
    parents: Indices
    first: Indices  # each node's first arc; they are sorted by `lower`, then by `higher`
    lower: Indices
    higher: Indices


def contracted(graph: Graph) -> UpwardArcs:
    count = len(graph.positions)
    tails, heads = graph.edges[graph.edges[:, 0] != graph.edges[:, 1]].T
    ranks = _dissection_ranks(tails, heads, count)
    tails, heads = ranks[tails], ranks[heads]
    first_link, links = grouped(np.minimum(tails, heads), count)
    parents, first = np.full(count, count, np.int32), np.zeros(count + 1, np.int32)
    higher, fits = _contract(first_link, np.maximum(tails, heads)[links], parents, first)
    if not fits:
        raise ValueError(
            f"the graph is too densely linked to prepare: its hierarchy would pass {MAX_ARCS:,} "
            f"arcs or {MAX_TRIANGLES:,} triangles; route on it unprepared"
        )
    lower = np.repeat(np.arange(count, dtype=np.int32), np.diff(first))
    by_higher = grouped(higher, count)[1]
    return UpwardArcs(
        ranks, parents, first, lower, higher[by_higher[grouped(lower[by_higher], count)[1]]]
    )


def _dissection_ranks(tails: Indices, heads: Indices, count: int) -> Indices:
    try:
        import pymetis
    except ImportError:
        message = "Router.prepare() needs pymetis: pip install 'astar_planner[roads]'"
        raise ImportError(message) from None
    if not len(tails):
        return np.arange(count, dtype=np.int32)
    # METIS wants each link once in each direction, in the order of its first node.
    links = np.sort(np.append(tails, heads).astype(np.int64) << 32 | np.append(heads, tails))
    links = links[np.diff(links, prepend=-1) > 0]
    first, kind = links.searchsorted(np.arange(count + 1) << 32), pymetis.zero_copy_dtype()
    adjacency = pymetis.CSRAdjacency(first.astype(kind), (links & 0xFFFFFFFF).astype(kind))
    return np.array(pymetis.nested_dissection(adjacency)[1], np.int32)


@kernel
def _contract(
    first_link: Indices, links: Indices, parents: Indices, first: Indices
) -> tuple[Indices, bool]:
    """A node's higher neighbours are its own and its children's. Fills `parents` and `first`."""
    count = len(parents)
    child, sibling = np.full(count + 1, -1, np.int32), np.empty(count, np.int32)
    listed_by = np.full(count, -1, np.int32)
    higher, arcs, triangles = np.empty(2 * len(links) + count, np.int32), 0, 0
    for node in range(count):
        if arcs + count > len(higher):
            higher = np.concatenate((higher, higher))
        listed_by[node] = node
        offered, next_child = links[first_link[node] : first_link[node + 1]], child[node]
        while True:
            for neighbour in offered:
                if listed_by[neighbour] != node:
                    listed_by[neighbour], higher[arcs], arcs = node, neighbour, arcs + 1
                    parents[node] = min(parents[node], neighbour)
            if next_child < 0:
                break
            offered = higher[first[next_child] : first[next_child + 1]]
            next_child = sibling[next_child]
        first[node + 1] = arcs
        sibling[node], child[parents[node]] = child[parents[node]], node
        triangles += (arcs - first[node]) ** 2 // 2
        if arcs > MAX_ARCS or triangles > MAX_TRIANGLES:
            return higher, False
    return higher[:arcs], True
