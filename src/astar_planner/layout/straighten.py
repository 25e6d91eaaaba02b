"""Make a network plain: few nodes, and long links along the walls, in the middle of the aisles.

It is a local search. Each change is made only if it lowers one cost, which is in metres of lane.
"""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from astar_planner.base.geometry import ComplexPoints, dot, project
from astar_planner.layout.link_costs import ALIGNED, SHORT, Weights, link_costs, node_costs
from astar_planner.layout.network import Arms, Network
from astar_planner.layout.room import Floats, Room, flattened

NODE = 1.2  # what each node costs
LEAST_GAIN = 0.02
TRIES = 6  # of the best places for a change
MOST_VISITS = 40  # a node

STEPS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5])  # m
SHIFTS = np.r_[STEPS, -STEPS]
CUTS = np.array([1.0, 1.5, 2.0, 3.0, 5.0])  # m
BETWEEN = np.linspace(0, 1, 7)
NUDGES = (STEPS[1::2, None] * np.exp(0.25j * np.pi * np.arange(8))).ravel()


class Straightener:
    """`order`, from 0 to 1, is how much the building keeps to two directions."""

    def __init__(self, network: Network, room: Room, order: float) -> None:
        self.network, self.room, self._order = network, room, order
        self.haste = 0.0  # what each metre of the mean trip between stations costs
        self._tried: set[int] = set()

    def costs(
        self, tails: ArrayLike, heads: ArrayLike, is_spur: Any = False, traffic: Any = 0.0
    ) -> Floats:
        """Of having these links, and of driving their share of the trips on them."""
        shape, links = flattened(tails, heads, is_spur, traffic)
        return link_costs(self._weights, *links).reshape(shape)

    def straighten(self, nodes: Iterable[int]) -> None:
        """Visit these nodes, and again those around any that changes."""
        network, queue = self.network, deque(dict.fromkeys(nodes))
        waiting, left = set(queue), MOST_VISITS * len(queue)
        while queue and (left := left - 1) > 0:
            waiting.remove(node := queue.popleft())
            if not network.neighbours.get(node) or node in network.stations:
                continue
            around = list(network.neighbours[node])
            changes = self._absorb, self._drop, self._move, self._merge, self._slide, self._bend
            for change in changes:
                if changed := change(node):
                    near = [other for each in changed for other in network.neighbours[each]]
                    queue += [
                        n for n in dict.fromkeys([*changed, *near, *around]) if n not in waiting
                    ]
                    waiting.update(changed, near, around)
                    break

    def busy_nodes(self) -> list[int]:
        return [node for node, arms in self.network.neighbours.items() if any(arms.values())]

    def _cost_at(self, places: ArrayLike, arms: Arms) -> Floats:
        """Of a node with these arms, at each of some places."""
        is_spur = np.array([other in self.network.stations for other in arms])
        ends, traffic = self.network.at(arms), np.array([*arms.values()], float)
        costs = node_costs(
            self._weights, np.array(places, complex, ndmin=1), ends, is_spur, traffic
        )
        return costs.reshape(np.shape(places))

    @property
    def _weights(self) -> Weights:
        return Weights(self.room.floor, self._order, float(self.haste))

    def _was_tried(self, change: Hashable, nodes: list[int]) -> bool:
        """Whether a change of these nodes was tried before, with their links just as they are now.

        Most visits follow a change nearby that has not touched them.
        """
        places, neighbours = self.network.places, self.network.neighbours
        links = frozenset(
            (a, b, places[a], places[b], traffic)
            for a in nodes
            for b, traffic in neighbours[a].items()
        )
        count = len(self._tried)
        self._tried.add(hash((change, self.haste, links)))
        return len(self._tried) == count

    def _best(
        self, costs: Floats, to_beat: float, nodes: list[int], places: ComplexPoints
    ) -> ComplexPoints | None:
        """The cheapest row of places for these nodes that takes no link across an obstacle."""
        network = self.network
        for row in costs.argsort(kind="stable")[:TRIES]:
            if not costs[row] < to_beat:
                break
            links = [(node, other) for node in nodes for other in network.neighbours[node]]
            moved = dict(zip(nodes, np.broadcast_to(places[row], len(nodes)), strict=True))
            ends = [[moved.get(node, network.places[node]) for node in link] for link in links]
            if self.room.can_sweep(network.ends(links), np.transpose(ends)):
                return places[row]
        return None

    def _absorb(self, node: int) -> list[int]:
        """A node that has come to lie on a station hands its links to that."""
        network = self.network
        for station in network.neighbours[node].keys() & network.stations:
            if network.places[station] == network.places[node]:
                for other, traffic in network.neighbours[node].items():
                    network.join(station, other, traffic=traffic)
                network.remove(node)
                return [station]
        return []

    def _drop(self, node: int) -> list[int]:
        """Leave out a bend."""
        network, arms = self.network, self.network.neighbours[node]
        if len(arms) != 2 or min(arms) in network.neighbours[max(arms)]:
            return []
        if self._was_tried("drop", [node]):
            return []
        far, near = sorted(arms, key=lambda other: other in network.stations)
        direct = self._cost_at(network.at([far]), {near: arms[near]})
        now = self._cost_at(network.places[node], arms) + NODE
        if self._best(direct, float(now), [node], network.at([far])) is None:
            return []
        network.remove(node)
        network.join(far, near, traffic=arms[near])
        return [far, near]

    def _move(self, node: int) -> list[int]:
        if self._was_tried("move", [node]):
            return []
        network, others = self.network, self.network.neighbours[node]
        here, ends = network.places[node], network.at(others)
        places = np.r_[here, here + NUDGES, _in_line_with(np.r_[here, ends])]
        if len(others) == 1:  # a dead end may swing, but not shrink
            places = places[places != ends[0]]
            places = ends[0] + (places - ends[0]) * (abs(here - ends[0]) / abs(places - ends[0]))
        elif len(others) > 2:
            places = np.r_[places, _between_pairs(here, ends)]
        costs = self._cost_at(places, others)
        if (best := self._best(costs, costs[0] - LEAST_GAIN, [node], places)) is None:
            return []
        network.places[node] = complex(best)
        return [node]

    def _merge(self, node: int) -> list[int]:
        """Make one node of two that are linked."""
        network, near = self.network, self.network.neighbours
        for other in near[node]:
            a, b = network.places[node], network.places[other]
            is_tip = min(len(near[node]), len(near[other])) == 1
            if is_tip or other in network.stations or abs(b - a) > 4 * SHORT:
                continue
            rest = {
                n: near[node].get(n, 0) + near[other].get(n, 0) for n in near[node] | near[other]
            }
            del rest[node], rest[other]
            if len(rest) < len(near[node]) + len(near[other]) - 2 and abs(b - a) > SHORT:
                continue  # that would undo a shortcut
            if self._was_tried("merge", [node, other]):
                continue
            places = np.r_[(a + b) / 2, _in_line_with(np.r_[a, b, network.at(rest)])]
            costs = self._cost_at(places, rest)
            now = self._cost_at(a, near[node]) + self._cost_at(b, near[other])
            now -= self._cost_at(a, {other: near[node][other]})
            if (best := self._best(costs, float(now) + NODE, [node, other], places)) is not None:
                network.remove(other)
                network.places[node] = complex(best)
                for each, traffic in rest.items():
                    network.join(node, each, traffic=traffic)
                return [node]
        return []

    def _slide(self, node: int) -> list[int]:
        """Move a whole straight line sideways, or bring two that nearly continue into one."""
        network, here = self.network, self.network.places[node]
        for side in (1, 1j):
            own = self._line_through(node, side)
            if len(own) > 1 and self._shift(own, side, SHIFTS):
                return own
            for other in network.neighbours[node]:
                step = (network.places[other] - here) / side
                if ALIGNED < abs(step.real) < abs(step.imag):
                    both = own + self._line_through(other, side)
                    if self._shift(both, side, np.r_[step.real * BETWEEN, SHIFTS[2::3]]):
                        return both
        return []

    def _shift(self, line: list[int], side: complex, shifts: Floats) -> bool:
        """Put these nodes on one line, at the best of some shifts from the first."""
        network = self.network
        level = dot(network.places[line[0]], side)
        if not set(network.stations).isdisjoint(line):
            return False
        if self._was_tried((side, round(level, 4), len(shifts)), line):
            return False
        links = [(a, b) for a in line for b in network.neighbours[a] if b not in line or a < b]
        is_own = np.array([b in line for _, b in links])
        is_spur = np.array([b in network.stations for _, b in links])
        tails, heads = network.ends(links)
        to_others = dot(heads, side)[~is_own] - level
        levels = level + np.r_[shifts, to_others[np.abs(to_others) < 2 * SHORT]][:, None]

        def moved(places: ComplexPoints) -> ComplexPoints:
            """As they are, and then at each level."""
            return np.vstack([places, places + (levels - dot(places, side)) * side])

        tails, heads = moved(tails), np.where(is_own, moved(heads), heads)
        steps = (heads - tails) / side
        # The side ways grow and shrink, but that must not pull the line off the middle.
        is_side_way = ~is_spur & (np.abs(steps[0].real) > 2 * np.abs(steps[0].imag))
        rates = np.minimum(self.costs(tails[0], heads[0]) / np.abs(steps[0]).clip(ALIGNED), 1.5)
        traffic = [network.neighbours[a][b] for a, b in links]
        costs = self.costs(tails, heads, is_spur, traffic) - is_side_way * rates * np.abs(steps)
        costs[is_side_way & (steps.real * steps[0].real <= 0)] = np.inf
        totals = costs.sum(axis=1)
        best = self._best(totals, totals[0] - LEAST_GAIN, line, moved(network.at(line)))
        if best is not None:
            network.places.update(zip(line, best.tolist(), strict=True))
        return best is not None

    def _line_through(self, node: int, side: complex) -> list[int]:
        places, line = self.network.places, [node]
        for each in line:
            line += [
                other
                for other in self.network.neighbours[each]
                if other not in line and abs(dot(places[other] - places[node], side)) <= ALIGNED
            ]
        return line

    def _bend(self, node: int) -> list[int]:
        return self._dodge(node) or self._chamfer(node)

    def _chamfer(self, node: int) -> list[int]:
        """Cut across a busy corner."""
        network, arms = self.network, self.network.neighbours[node]
        if len(arms) != 2 or not self.haste * (traffic := min(arms.values())):
            return []
        here, ends = network.places[node], network.at(arms)
        lengths = np.abs(ends - here)
        cuts = CUTS[lengths.min() - SHORT > CUTS, None]
        first, last = (here + cuts * (ends - here) / lengths).T
        corner = self.room.prices(here, [first, last], self.haste * traffic).sum(axis=0)
        gains = corner - self.costs(first, last, False, traffic)
        for best in (-gains).argsort(kind="stable")[: np.count_nonzero(gains > NODE)]:
            if self.room.can_sweep(np.c_[[first[best], here]], np.c_[[first[best], last[best]]]):
                network.places[node] = complex(first[best])
                return [node, *network.split(node, [*arms][1], last[best])]
        return []

    def _dodge(self, node: int) -> list[int]:
        """Lead a link round a parked robot, and back into line."""
        network, room = self.network, self.room
        for other in network.neighbours[node]:
            a, b = network.places[node], network.places[other]
            shares, away = project(room.stations, a, b - a)
            for station in np.flatnonzero(
                (away < room.beside_parked) & (shares > 0) & (shares < 1)
            ):
                along, foot = (b - a) / abs(b - a), a + shares[station] * (b - a)
                aside = room.beside_parked + np.r_[0.01, STEPS[2:5]]
                apex = room.stations[station] + 1j * along * np.r_[aside, -aside]
                reach = 4 * room.beside_parked
                first = foot - along * reach if abs(foot - a) > reach + SHORT else a
                last = foot + along * reach if abs(foot - b) > reach + SHORT else b
                prices = room.prices(first, apex) + room.prices(apex, last)
                if prices.min() + 3 * NODE < room.prices(first, last):
                    bends = [
                        each for each in (first, apex[prices.argmin()], last) if each not in (a, b)
                    ]
                    return network.split(node, other, *bends)
        return []


def _in_line_with(places: ComplexPoints) -> ComplexPoints:
    """Each place that has the x of one, and the y of one."""
    return (places.real[:, None] + 1j * places.imag).ravel()


def _between_pairs(place: complex, ends: ComplexPoints) -> ComplexPoints:
    """The nearest point of the line between each two ends."""
    one, other = np.triu_indices(len(ends), 1)
    steps = ends[other] - ends[one]
    return ends[one] + project(place, ends[one], steps)[0] * steps
