"""A directed graph whose edges cost travel time."""

import operator
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.networkx_source import read_networkx

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]

MAX_NODES, MAX_EDGES = 20_000_000, 50_000_000
FARTHEST = 1e12  # m
MAX_EDGE_COST = 1e100  # so that no sum of finite costs overflows


class EdgeTags(NamedTuple):
    """What a source says of its edges, for planning on them as lanes: a number, or one an edge."""

    speed: ArrayLike = np.inf  # m/s at most
    percent: ArrayLike = 100.0  # of the robot's top speed, at most
    seconds: ArrayLike = np.nan  # that it takes, whatever its speeds
    cost: ArrayLike = np.nan  # in place of all the above
    penalty: ArrayLike = 0.0  # on top


class Graph:
    """Immutable. `positions` is `(N, 2)` metres, and `edges` is `(M, 2)` pairs of node indices.

    An edge costs its length over its speed (1 m/s unless given), or what `costs` says; infinity
    closes it. `lengths` default to the straight lines, and both kinds of id to the indices.
    A bad value raises a ValueError that names its node or edge.
    """

    def __init__(
        self,
        positions: ArrayLike,
        edges: ArrayLike,
        speeds: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        lengths: ArrayLike | None = None,
        node_ids: Iterable[Hashable] | None = None,
        edge_ids: Iterable[Hashable] | None = None,
        frame: str = "",
        tags: EdgeTags | None = None,
        stations: Mapping[str, tuple[float, ...]] | None = None,
    ) -> None:
        # x, y and perhaps yaw, by name
        self.stations = {as_typed(name): place for name, place in (stations or {}).items()}
        self.frame = frame  # that the source names for the positions, if any
        points, pairs = _pairs("positions", positions, MAX_NODES), _pairs("edges", edges, MAX_EDGES)
        self.node_ids = _ids("node_ids", node_ids, len(points))
        self.edge_ids = _ids("edge_ids", edge_ids, len(pairs))
        self.ids_are_indices = np.array_equal(self.node_ids, np.arange(len(points)))
        if not self.ids_are_indices and len(self._indices) < len(points):
            ids = enumerate(self.node_ids.tolist())
            repeated = next(name for index, name in ids if self._indices[name] != index)
            raise ValueError(f"the node id {repeated!r} is used twice")

        self.positions: Floats = points.astype(np.float64, order="C")
        if not (placed := (np.abs(self.positions) < FARTHEST).all(axis=1)).all():
            name, value = self.node_ids[placed.argmin()], points[placed.argmin()].tolist()
            raise ValueError(f"node {name}: its position must be finite, not {value}")
        known = ((pairs >= 0) & (pairs < len(points)) & (pairs == pairs.round())).all(axis=1)
        self._require(known, f"its ends must be node indices below {len(points):,}", pairs)
        self.edges: Indices = pairs.astype(np.int32, order="C")

        self.spans: Floats = np.hypot(*np.diff(self.positions[self.edges], axis=1)[:, 0].T)
        self.lengths = self.spans if lengths is None else self._per_edge("lengths", lengths)
        measured = (self.lengths >= 0) & (self.lengths < FARTHEST)
        self._require(measured, "its length must be finite and 0 or more", self.lengths)
        speed = np.inf if speeds is None else self._per_edge("speeds", speeds)
        speeds = self._per_edge("speeds", 1.0 if speeds is None else speeds)
        self._require(speeds > 0, "its speed must be above 0", speeds)
        self.costs = self.lengths / speeds if costs is None else self._per_edge("costs", costs)
        self._require(are_costs(self.costs), "its cost must be 0 or more", self.costs)
        self._tags = tags or EdgeTags(speed, cost=np.nan if costs is None else self.costs)
        for array in (self.positions, self.edges, self.spans, self.lengths, self.costs):
            array.flags.writeable = False

    @classmethod
    def from_networkx(cls, source: Any, weight: str | None = None) -> "Graph":
        """Any networkx graph, OSMnx's included. `weight` names the attribute that holds costs."""
        arguments = read_networkx(source, weight)
        tags = EdgeTags(*np.reshape(arguments.pop("tags"), (-1, 5)).T)
        return cls(**arguments, tags=tags)

    def lane_speeds(self, max_speed: float) -> Floats:
        """The most that each edge allows a robot of this top speed, in m/s."""
        speed, percent, seconds, *_ = map(np.asarray, self._tags)
        with np.errstate(divide="ignore", invalid="ignore"):
            speed = np.fmin(speed, self.lengths / seconds)
        return np.minimum(speed, np.minimum(percent, 100) * (max_speed / 100))

    def lane_costs(self, max_speed: float) -> Floats:
        """Each edge's cost to a planner: metres of open floor at the robot's top speed."""
        _, _, seconds, cost, penalty = map(np.asarray, self._tags)
        with np.errstate(invalid="ignore"):
            seconds = np.where(
                np.isnan(seconds), self.lengths / self.lane_speeds(max_speed), seconds
            )
        return np.where(np.isnan(cost), seconds * max_speed, cost) + penalty

    def index_of(self, node: Any) -> int:
        """The index of the node with this id. Raises a PlanningError if there is none."""
        try:
            index = operator.index(node) if self.ids_are_indices else self._indices[node]
            if 0 <= index < len(self.positions):
                return index
        except (KeyError, TypeError):
            pass
        raise PlanningError(Reason.INVALID_INPUT, f"no node has the id {node!r}")

    @cached_property
    def two_way(self) -> NDArray[np.bool_]:
        """For each edge, whether another leads straight back."""
        tails, heads = self.edges.T.astype(np.int64)
        return np.isin(tails << 32 | heads, heads << 32 | tails)

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {name: index for index, name in enumerate(self.node_ids.tolist())}

    def _per_edge(self, name: str, values: ArrayLike) -> Floats:
        try:
            return np.broadcast_to(np.asarray(values, np.float64), len(self.edges)).copy()
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"{name} must be {len(self.edges):,} numbers, one an edge") from None

    def _require(self, holds: NDArray[np.bool_], rule: str, values: NDArray[Any]) -> None:
        if not holds.all():
            edge = holds.argmin()
            raise ValueError(f"edge {self.edge_ids[edge]}: {rule}, not {values[edge].tolist()}")


def are_costs(values: Floats) -> NDArray[np.bool_]:
    return (values >= 0) & ((values <= MAX_EDGE_COST) | (values == np.inf))


def _pairs(name: str, values: ArrayLike, most: int) -> NDArray[Any]:
    array = np.asarray(values)
    if not array.size:
        return np.empty((0, 2))
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be pairs of numbers, not {array.shape} of {array.dtype}")
    if len(array) > most:
        raise ValueError(f"the graph is too large: {len(array):,} {name}; the limit is {most:,}")
    return array


def _ids(name: str, given: Iterable[Hashable] | None, count: int) -> NDArray[Any]:
    """Integers where all of them are, else the objects themselves."""
    if given is None:
        return np.arange(count)
    ids: list[Any] = list(given)
    if len(ids) != count:
        raise ValueError(f"{name} must hold {count:,} ids, not {len(ids):,}")
    if all(isinstance(each, (int, np.integer)) and abs(int(each)) < 2**63 for each in ids):
        return np.array(ids, np.int64)
    objects = np.empty(count, object)  # filled one by one, or numpy would unpack tuples
    for index, each in enumerate(ids):
        objects[index] = each
    return objects


def as_typed(name: str) -> str:
    """A station's name with plain single spaces, as pasted text may hold no-break ones."""
    return " ".join(name.split())
