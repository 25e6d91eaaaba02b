"""The middle lines of a site's ways: an undirected graph that is easy to edit."""

from collections.abc import Iterable
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, cross

Link = tuple[int, int]
Arms = dict[int, float]  # a node's neighbours, each with the share of all trips that use that link


class Network:
    """Nodes are numbered as they come, and everything is visited in a fixed order."""

    def __init__(self) -> None:
        self.places: dict[int, complex] = {}
        self.neighbours: dict[int, Arms] = {}
        self.stations: list[int] = []  # these nodes never move
        self._numbers = count()

    def copy(self) -> "Network":
        other = Network()
        other.places, other.stations = dict(self.places), list(self.stations)
        other.neighbours = {node: dict(others) for node, others in self.neighbours.items()}
        other._numbers = count(max(self.places, default=0) + 1)
        return other

    def add(self, place: complex) -> int:
        node = next(self._numbers)
        self.places[node], self.neighbours[node] = complex(place), {}
        return node

    def remove(self, node: int) -> None:
        for other in self.neighbours.pop(node):
            del self.neighbours[other][node]
        del self.places[node]

    def join(self, *nodes: int, traffic: float = 0.0) -> None:
        """Link each to the next."""
        for one, other in pairwise(nodes):
            if one != other:
                self.neighbours[one][other] = self.neighbours[other][one] = traffic

    def split(self, one: int, other: int, *places: complex) -> list[int]:
        """Lead a link through new nodes."""
        traffic = self.neighbours[one].pop(other)
        del self.neighbours[other][one]
        nodes = [self.add(place) for place in places]
        self.join(one, *nodes, other, traffic=traffic)
        return nodes

    def beyond(self, node: int, before: int | None = None) -> int:
        """The neighbour of a tip, or the other one of a bend."""
        return next(other for other in self.neighbours[node] if other != before)

    def links(self) -> list[Link]:
        return [(a, b) for a, others in self.neighbours.items() for b in others if a < b]

    def at(self, nodes: Iterable[int]) -> ComplexPoints:
        return np.array([self.places[node] for node in nodes], complex)

    def ends(self, links: list[Link]) -> ComplexPoints:
        """`(2, M)` tails and heads."""
        return self.at(node for link in links for node in link).reshape(-1, 2).T


def crossings(a: complex, b: complex, ends: ComplexPoints) -> NDArray[np.float64]:
    """How far from `a` to `b` each link is crossed, from 0 to 1; NaN if it is not."""
    tails, steps = ends[0] - a, ends[1] - ends[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.array([cross(tails, steps), cross(tails, b - a)]) / cross(b - a, steps)
    return np.where((np.abs(shares - 0.5) < 0.5 - 1e-9).all(axis=0), shares[0], np.nan)
