"""Least-cost routes on a graph, with or without preparation."""

import math
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.graph import Floats, Graph, Indices, are_costs
from astar_planner.graphs.roads.hierarchy import Hierarchy
from astar_planner.graphs.search import NO_ESTIMATES, GraphSearch

MAX_MATRIX = 25_000_000  # entries


@dataclass(eq=False, slots=True)
class Route:
    nodes: NDArray[Any]  # ids, from the start to the goal
    edges: Indices  # indices into the graph's edges
    cost: float
    length: float  # m


class Router:
    """Nodes go by their ids, and edges by their indices. Calls from several threads take turns."""

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise ValueError(f"a Router takes a Graph, not {type(graph).__name__}")
        self.graph = graph
        self._costs = graph.costs.copy()
        self._search: GraphSearch | None = None  # made on first use, for the costs of that time
        self._hierarchy: Hierarchy | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> tuple[Graph, Floats, bool]:
        """A copy starts anew, because a lock and compiled code cannot be copied."""
        with self._lock:
            return self.graph, self._costs.copy(), self._hierarchy is not None

    def __setstate__(self, state: tuple[Graph, Floats, bool]) -> None:
        self.graph, self._costs, prepared = state
        self._search, self._hierarchy, self._lock = None, None, threading.Lock()
        if prepared:
            self.prepare()

    def route(self, start: Hashable, goal: Hashable, heuristic: ArrayLike | None = None) -> Route:
        """The cheapest route, or a PlanningError.

        `heuristic` holds, by node index, a cost to the goal that is never too high. It replaces
        the straight line, and a prepared router has no use for it.
        """
        graph = self.graph
        first, last = graph.index_of(start), graph.index_of(goal)
        estimates = NO_ESTIMATES if heuristic is None else self._estimates(heuristic)
        with self._lock:
            if self._hierarchy:
                nodes, edges, cost, length = self._hierarchy.route(first, last)
            else:
                cost, edges = self._unprepared().route(first, last, estimates)
                nodes = np.append(np.int32(first), graph.edges[edges, 1])
                length = float(graph.lengths[edges].sum())
        if cost == math.inf:
            message = f"no open route leads from node {start} to node {goal}"
            raise PlanningError(Reason.NO_PATH, message)
        return Route(nodes if graph.ids_are_indices else graph.node_ids[nodes], edges, cost, length)

    def cost_matrix(self, starts: Sequence[Hashable], goals: Sequence[Hashable]) -> Floats:
        """`(S, G)` least costs, with infinity where there is no route."""
        check_matrix_size(len(starts), len(goals))
        rows = np.array([self.graph.index_of(each) for each in starts], np.int32)
        columns = np.array([self.graph.index_of(each) for each in goals], np.int32)
        with self._lock:
            return (self._hierarchy or self._unprepared()).cost_matrix(rows, columns)

    def prepare(self) -> None:
        """Build a contraction hierarchy. Routes are then far quicker, and cost the same."""
        with self._lock:
            self._hierarchy = self._hierarchy or Hierarchy(self.graph, self._costs)
            self._search = None

    def set_costs(self, edges: ArrayLike, costs: ArrayLike) -> None:
        """Give these edges new costs, one each or one for all. Infinity closes an edge.

        A bad value raises a ValueError, and changes nothing.
        """
        indices, count = np.atleast_1d(edges), len(self._costs)
        if not indices.size:
            return
        if indices.ndim > 1 or indices.dtype.kind not in "iu":
            raise ValueError(f"edges must be a list of indices, not {edges!r:.60}")
        if (unknown := (indices < 0) | (indices >= count)).any():
            raise ValueError(f"there is no edge {indices[unknown][0]}: the graph has {count:,}")
        values = np.asarray(costs, np.float64).ravel()
        if len(values) not in (1, len(indices)):
            raise ValueError(f"{len(values):,} costs were given for {len(indices):,} edges")
        if not (valid := are_costs(values)).all():
            bad = valid.argmin()
            raise ValueError(f"edge {indices[bad]}: its cost must be 0 or more, not {values[bad]}")
        with self._lock:
            self._costs[indices], self._search = values, None
            if self._hierarchy:
                self._hierarchy.customise(self._costs, indices)

    def _unprepared(self) -> GraphSearch:
        self._search = self._search or GraphSearch(self.graph, self._costs)
        return self._search

    def _estimates(self, heuristic: ArrayLike) -> Floats:
        try:
            estimates = np.array(heuristic, np.float64)
        except (TypeError, ValueError):
            estimates = NO_ESTIMATES
        if estimates.shape != self.graph.node_ids.shape or not (estimates >= 0).all():
            message = f"the heuristic must be {len(self.graph.node_ids):,} costs of 0 or more"
            raise PlanningError(Reason.INVALID_INPUT, message)
        return estimates


def check_matrix_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_MATRIX:
        message = f"a matrix of {rows:,} x {columns:,} passes the limit of {MAX_MATRIX:,} costs"
        raise PlanningError(Reason.INVALID_INPUT, message)
