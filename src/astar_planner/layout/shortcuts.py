"""Add links to a network until the trips between its stations are short enough."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, as_points, dot, path_length, project
from astar_planner.graphs.graph import Graph
from astar_planner.graphs.router import Router
from astar_planner.layout.free_trips import FreeTrips
from astar_planner.layout.link_costs import SHORT
from astar_planner.layout.network import Link, Network, crossings
from astar_planner.layout.room import Floats, Room
from astar_planner.layout.straighten import NODE, Straightener

WAY_STEP = 0.2  # m between the places at which a free path is looked at
WORST_TRIPS, MOST_ENDS, BEST_LINKS = 6, 60, 15  # that are looked at for each shortcut
SPACING = 1.5  # m between the places on a link where a shortcut may begin
NEAR_THE_WAY = 5.0  # m from a trip's shortest way, for such a place
SHARPEST = np.cos(np.radians(35))  # between a shortcut and a link that it meets
LEAST_SAVING, MOST_FAILURES = 0.001, 3  # of all trips' length; and how often a look may save less


def lengths_between(
    places: ComplexPoints, edges: NDArray[np.int64], starts: list[int], goals: list[int]
) -> Floats:
    return Router(Graph(as_points(places), edges)).cost_matrix(starts, goals)


def _trips_along(
    places: ComplexPoints, edges: NDArray[np.int64], distances: Floats, goals: list[int]
) -> Floats:
    """How many of the trips from one start use each edge. `distances` are from that start."""
    tails, heads = edges.T
    order = (distances[tails] + np.abs(places[heads] - places[tails])).argsort(kind="stable")
    arriving = order[np.unique(heads[order], return_index=True)[1]].tolist()  # by node
    ending, trips = np.bincount(goals, minlength=len(places)).tolist(), np.zeros(len(edges))
    for node in (-distances).argsort(kind="stable")[:-1].tolist():
        if ending[node]:
            trips[arriving[node]] = ending[node]
            ending[tails[arriving[node]]] += ending[node]
    return trips


class _Shortcut(NamedTuple):
    first: int  # among the `_Ends`
    last: int
    corners: tuple[complex, ...] = ()


class Shortcuts:
    def __init__(self, ways: Straightener, free: FreeTrips) -> None:
        self._ways, self._free, self._network, self._starts = ways, free, ways.network, free.starts
        self._linked = np.zeros(free.shortest.shape, np.bool_)  # these have their own way
        self.measure()

    @property
    def total(self) -> float:
        return float(self._trips.sum())

    def add_links(self, short_enough: float, haste: float) -> None:
        """Add the best straight link again and again, while one saves more than it costs."""
        hopeless, failures = np.zeros(self._free.shortest.shape, np.bool_), 0
        while self.total > short_enough and failures < MOST_FAILURES:
            if not len(worst := self._worst(hopeless)[:WORST_TRIPS]):
                return
            ends = _Ends(self._network, self._numbers, self._to_nodes)
            found = dict.fromkeys(each for trip in worst for each in self._shortcuts(ends, *trip))
            scores = {each: self._score(ends, each) for each in found}
            before = self.total
            if haste * max(scores.values(), default=0) > 1:
                first, last, corners = max(scores, key=scores.__getitem__)
                first, last = ends.nodes(first, last)
                nodes = self._lay(first, *map(self._network.add, corners), last)
                self.measure()
                self._ways.straighten(nodes)
                self.measure()
            if self.total > (1 - LEAST_SAVING) * before:
                hopeless[tuple(worst.T)] = True
                failures += 1

    def add_way(self) -> bool:
        """Give the worst trip its free way, from station to station."""
        network = self._network
        for start, goal in self._worst(self._linked)[:1]:
            self._linked[start, goal] = True
            first, last = network.stations[self._starts[start]], network.stations[goal]
            corners = self._ways.room.corners_of(self._free.way(self._starts[start], goal))
            self._lay(first, *map(network.add, corners), last)
            self.measure()
            return True
        return False

    def measure(self) -> None:
        """Route every trip on the network as it is now, and note each link's traffic."""
        network = self._network
        self._numbers = numbers = {node: number for number, node in enumerate(network.places)}
        links = np.array([(numbers[a], numbers[b]) for a, b in network.links()]).reshape(-1, 2)
        places, edges = network.at(numbers), np.vstack([links, links[:, ::-1]])
        stations = [numbers[node] for node in network.stations]
        self._to_nodes = lengths_between(places, edges, stations, [*numbers.values()])
        self._trips = self._to_nodes[self._starts][:, stations]
        trips = sum(_trips_along(places, edges, self._to_nodes[s], stations) for s in self._starts)
        shares = np.reshape(trips, (2, -1)).sum(axis=0) / self._trips.size
        for link, share in zip(network.links(), shares.tolist(), strict=True):
            network.join(*link, traffic=share)

    def _worst(self, excepted: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Rows and columns of the trips that go out of their way, by the most metres first."""
        excess = np.where(excepted, 0, self._trips - 1.1 * self._free.shortest)
        order = (-excess).argsort(axis=None, kind="stable")[: np.count_nonzero(excess > 1e-6)]
        return np.column_stack(np.unravel_index(order[: 10 * WORST_TRIPS], excess.shape))

    def _shortcuts(self, ends: "_Ends", row: int, goal: int) -> Iterator[_Shortcut]:
        way = self._free.way(self._starts[row], goal)
        yield from islice(self._straight(ends, row, goal, way), BEST_LINKS)
        yield from self._along(ends, way)

    def _straight(
        self, ends: "_Ends", row: int, goal: int, way: ComplexPoints
    ) -> Iterator[_Shortcut]:
        """The clear links that would shorten this trip, the best first."""
        before, after = ends.from_station(self._starts[row]), ends.from_station(goal)
        length, away = self._trips[row, goal], np.abs(ends.places[:, None] - way[::10]).min(axis=1)
        near = np.flatnonzero((away < NEAR_THE_WAY) | (before + after < length + 1e-6))
        near = near[:: len(near) // MOST_ENDS + 1]
        spans = np.abs(ends.places[near, None] - ends.places[near])
        savings = length - (before[near, None] + spans + after[near])
        one, other = np.nonzero((savings > 0.01 * length) & (spans > SHORT / 2))
        pairs = np.column_stack([near[one], near[other]])
        worth = savings[one, other] / (self._ways.costs(*ends.places[pairs].T) + 2 * NODE)
        best = pairs[(-worth).argsort(kind="stable")[: np.count_nonzero(worth)]]
        for pair in best[: 5 * BEST_LINKS].tolist():
            if ends.can_link(*pair):
                yield _Shortcut(min(pair), max(pair))

    def _along(self, ends: "_Ends", way: ComplexPoints) -> Iterator[_Shortcut]:
        """The stretches of a free path that leave the network, as through a gap that it lacks."""
        room, (tails, heads) = self._ways.room, ends.of_links
        way = way[:: max(int(len(way) * WAY_STEP / max(path_length(way), WAY_STEP)), 1)]
        is_apart = project(way[:, None], tails, heads - tails)[1].min(axis=1) > 2 * room.offset
        changes = np.flatnonzero(np.diff(is_apart, prepend=False, append=False))
        for begin, end in changes.reshape(-1, 2) if len(ends.places) else ():
            stretch = way[max(begin - 1, 0) : end + 1]
            first, last = (ends.nearest(room, stretch[side]) for side in (0, -1))
            line = np.r_[ends.places[first], stretch, ends.places[last]]
            if not ends.share_link(first, last):
                yield _Shortcut(first, last, tuple(room.corners_of(line)))

    def _score(self, ends: "_Ends", shortcut: _Shortcut) -> float:
        """What it saves of the mean trip, over what it costs."""
        first, last, corners = shortcut
        line = np.r_[ends.places[first], corners, ends.places[last]]
        to_a, to_b = ends.to_stations(first), ends.to_stations(last)
        through = np.minimum(to_a[self._starts, None] + to_b, to_b[self._starts, None] + to_a)
        saving = (self._trips - through - path_length(line)).clip(0).mean()
        crossed = sum(np.isfinite(crossings(*leg, ends.of_links)).sum() for leg in pairwise(line))
        nodes = len(line) + 2 * (crossed + ends.is_new[[first, last]].sum())
        return float(saving / (self._ways.costs(line[:-1], line[1:]).sum() + NODE * nodes))

    def _lay(self, *nodes: int) -> list[int]:
        """Link each node to the next, with a junction wherever that crosses another link."""
        network, laid = self._network, [nodes[0]]
        for first, last in pairwise(nodes):
            links, (a, b) = network.links(), network.at([first, last])
            shares = crossings(a, b, network.ends(links))
            met = shares.argsort()[: np.isfinite(shares).sum()]
            junctions = [network.split(*links[k], a + shares[k] * (b - a))[0] for k in met]
            network.join(first, *junctions, last)
            laid += [*junctions, last]
        return laid


class _Ends:
    """Where a shortcut may begin: at each node but a station, and here and there on each link."""

    def __init__(self, network: Network, numbers: dict[int, int], to_nodes: Floats) -> None:
        self._network, self._to_nodes, links = network, to_nodes, network.links()
        self.of_links = tails, heads = network.ends(links)
        pieces = (np.abs(heads - tails) // SPACING).astype(int).clip(1)
        self._links: list[Link] = [(n, n) for n in network.places if n not in network.stations]
        shares = [0.0] * len(self._links)
        for link, count in zip(links, pieces.tolist(), strict=True):
            self._links += [link] * (count - 1)
            shares += [step / count for step in range(1, count)]
        tails, heads = network.ends(self._links)
        self.places, self.is_new = tails + np.array(shares) * (heads - tails), tails != heads
        self._numbers = np.array([(numbers[a], numbers[b]) for a, b in self._links], int)
        self._numbers = self._numbers.reshape(-1, 2)
        self._along = np.abs(self.places[:, None] - np.column_stack([tails, heads]))
        self._nodes = network.at(network.places)

    def from_station(self, station: int) -> Floats:
        return (self._to_nodes[station, self._numbers] + self._along).min(axis=1)

    def to_stations(self, end: int) -> Floats:
        return (self._to_nodes[:, self._numbers[end]] + self._along[end]).min(axis=1)

    def nearest(self, room: Room, place: complex) -> int:
        """The end that is cheapest to reach in a straight line."""
        near = np.abs(self.places - place).argsort(kind="stable")[:8]
        return int(near[room.prices(place, self.places[near]).argmin()])

    def share_link(self, one: int, other: int) -> bool:
        return self._links[one] == self._links[other]

    def can_link(self, one: int, other: int) -> bool:
        """Whether a link would meet the others at clear angles, and keep away from their nodes."""
        a, b = self.places[[one, other]]
        for end, here, step in ((one, a, b - a), (other, b, a - b)):
            link = self._links[end]
            arms = self._network.at(link if self.is_new[end] else self._network.neighbours[link[0]])
            if (dot(arms - here, step) > SHARPEST * np.abs(arms - here) * abs(step)).any():
                return False
        crossed = np.diff(self.of_links[:, np.isfinite(crossings(a, b, self.of_links))], axis=0)
        if (np.abs(dot(crossed, b - a)) > SHARPEST * np.abs(crossed) * abs(b - a)).any():
            return False
        shares, away = project(self._nodes, a, b - a)
        return not ((away < SHORT / 2) & (np.abs(shares - 0.5) < 0.5 - 1e-9)).any()

    def nodes(self, *ends: int) -> list[int]:
        """Make nodes of ends that lie on different links."""
        return [
            self._network.split(*self._links[end], self.places[end])[0]
            if self.is_new[end]
            else self._links[end][0]
            for end in ends
        ]
