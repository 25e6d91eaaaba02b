"""Turn a network into lanes: a pair of one-way lanes where there is room, else one for both ways.

The lanes keep right. Where pairs meet, their corners form a small roundabout, so that a robot may
leave by any way. Where a lane turns out not to be clear, its pair closes up earlier.
"""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, dot
from astar_planner.layout.network import Link, Network
from astar_planner.layout.room import STRIDE, Room

SHORTEST_PAIR = 9.0  # in lanes' offsets, as are the next two
TAPER = 2.0  # along which a pair closes up
ROUNDABOUT = 2.0  # the radius that one takes up
TURN_SPACING = 12.0  # m between places to turn back, along a pair
STRAIGHT, SHARP = math.radians(30), math.radians(110)  # turns


class Layout(NamedTuple):
    places: ComplexPoints
    lanes: NDArray[np.int64]  # (M, 2) from and to
    stations: list[int]


def widened(network: Network, room: Room) -> Layout:
    network = network.copy()
    pairs = _split_by_width(network, room)
    while True:
        _drop_short_pairs(network, pairs, SHORTEST_PAIR * room.offset)
        builder = _Builder(network, pairs, room.offset)
        if not (at_fault := builder.at_fault(room)):
            return builder.layout()
        for node, arm in at_fault:
            _close_up(network, pairs, node, arm, ROUNDABOUT * room.offset)


def _close_up(network: Network, pairs: set[Link], node: int, arm: int, length: float) -> None:
    """Make a pair single for that far from one of its ends."""
    if _link(node, arm) in pairs:
        pairs.remove(_link(node, arm))
        here, there = network.places[node], network.places[arm]
        if abs(there - here) > 3 * length:
            (end,) = network.split(node, arm, here + (there - here) * length / abs(there - here))
            pairs.add(_link(end, arm))


def _link(a: int, b: int) -> Link:
    return (a, b) if a < b else (b, a)


def _split_by_width(network: Network, room: Room) -> set[Link]:
    """Cut each link where it narrows or widens, and now and then. Gives the wide pieces."""
    pairs = set()
    for a, b in network.links():
        tail, head = network.places[a], network.places[b]
        length = abs(head - tail)
        along = np.linspace(0, length, int(length / STRIDE) + 2)
        wide = room.holds_pair(tail + (head - tail) * along / max(length, 1e-9))
        cuts, is_pair = [0.0], []
        changes = np.flatnonzero(np.diff(wide, prepend=False, append=False))
        for begin, end in zip(along[changes[::2]], along[changes[1::2] - 1], strict=True):
            whole = begin == 0 and end == length
            begin = begin and max(begin, ROUNDABOUT * room.offset)
            end = end if end == length else min(end, length - ROUNDABOUT * room.offset)
            if not whole and end - begin < (TAPER + ROUNDABOUT) * room.offset:
                continue
            if begin > 0:
                cuts.append(begin)
                is_pair.append(False)
            pieces = int((end - begin) / TURN_SPACING) + 1
            cuts += np.linspace(begin, end, pieces + 1)[1:].tolist()
            is_pair += [True] * pieces
        if cuts[-1] < length or not is_pair:
            cuts.append(length)
            is_pair.append(False)
        places = [tail + (head - tail) * cut / length for cut in cuts[1:-1]]
        pieces_of_link = pairwise([a, *network.split(a, b, *places), b])
        pairs |= {
            _link(*piece) for piece, pair in zip(pieces_of_link, is_pair, strict=True) if pair
        }
    return pairs


def _drop_short_pairs(network: Network, pairs: set[Link], shortest: float) -> None:
    """A passing place that is too short to pass in is a single lane."""
    seen: set[Link] = set()
    for first in sorted(pairs):
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for link in group:
            beside = {_link(node, other) for node in link for other in network.neighbours[node]}
            group += (new := (beside & pairs) - seen)
            seen |= new
        if np.abs(np.diff(network.ends(group), axis=0)).sum() < shortest:
            pairs.difference_update(group)


class _Builder:
    """Lays the lanes round each node, and then along each link."""

    def __init__(self, network: Network, pairs: set[Link], offset: float) -> None:
        self._network, self._pairs, self._offset = network, pairs, offset
        self._places: list[complex] = []
        self._lanes: dict[Link, Link | None] = {}  # to the pair's end that is to blame
        self._exits: dict[Link, int] = {}  # by a node and its neighbour: where the lane leaves
        self._entries: dict[Link, int] = {}  # and where the lane from that neighbour arrives
        self._turning: set[int] = set()  # bends at which a robot may turn back
        self._blame: dict[int, Link | None] = {}
        for node in network.places:
            self._lay_junction(node)
        self._along: dict[Link, complex] = {}
        for a, b in network.links():
            blame = self._blame[a] or self._blame[b]
            if (a, b) in pairs:
                blame = max((a, b), (b, a), key=self._set_back)
            for tail, head in ((a, b), (b, a)):
                lane = self._exits[tail, head], self._entries[head, tail]
                self._lanes[lane] = blame
                self._along[lane] = network.places[head] - network.places[tail]

    def layout(self) -> Layout:
        network = self._network
        stations = [self._exits[node, network.beyond(node)] for node in network.stations]
        return Layout(np.array(self._places), np.array(list(self._lanes)), stations)

    def at_fault(self, room: Room) -> list[Link]:
        """The ends of pairs with a lane that is not clear, or that its junctions use up."""
        tails, heads = np.array(self._places)[np.array(list(self._lanes))].T
        along = np.array([self._along.get(lane, 0) for lane in self._lanes], complex)
        good = room.is_clear(tails, heads) & (dot(heads - tails, along) >= STRIDE * np.abs(along))
        blames = zip(self._lanes.values(), good, strict=True)
        return sorted({blame for blame, is_good in blames if blame and not is_good})

    def _set_back(self, end: Link) -> float:
        """How far from a node the lanes of one of its links begin."""
        here = self._network.places[end[0]]
        return max(abs(self._places[each[end]] - here) for each in (self._exits, self._entries))

    def _add(self, place: complex) -> int:
        self._places.append(place)
        return len(self._places) - 1

    def _join(self, node: int, *points: int) -> None:
        for lane in pairwise(points):
            if lane[0] != lane[1]:
                self._lanes[lane] = self._blame[node]

    def _lay_junction(self, node: int) -> None:
        here, places = self._network.places[node], self._network.places
        arms = sorted(self._network.neighbours[node], key=lambda n: cmath.phase(places[n] - here))
        wide = [arm for arm in arms if _link(node, arm) in self._pairs]
        shortest = min(wide, key=lambda arm: abs(places[arm] - here), default=None)
        self._blame[node] = None if shortest is None else (node, shortest)
        if len(wide) > 1:
            self._lay_roundabout(node, arms, wide)
        elif len(arms) == 1 and wide:
            self._join(node, *self._open_mouth(node, wide[0], 0.0))
        else:
            hub = self._add(here)
            for arm in arms:
                self._exits[node, arm] = self._entries[node, arm] = hub
            for arm in wide:
                entry, exit_ = self._open_mouth(node, arm, TAPER * self._offset)
                self._join(node, entry, hub, exit_)

    def _open_mouth(self, node: int, arm: int, distance: float) -> tuple[int, int]:
        """Begin both lanes of a pair that far from its node. Gives the entry and the exit."""
        middle = self._network.places[node] + self._heading(node, arm) * distance
        left = 1j * self._heading(node, arm) * self._offset
        self._entries[node, arm] = self._add(middle + left)
        self._exits[node, arm] = self._add(middle - left)
        return self._entries[node, arm], self._exits[node, arm]

    def _lay_roundabout(self, node: int, arms: list[int], wide: list[int]) -> None:
        """Between each pair and the next anticlockwise lies a corner, where robots turn right."""
        here, offset = self._network.places[node], self._offset
        for one, other in zip(wide, wide[1:] + wide[:1], strict=True):
            a, b = self._heading(node, one), self._heading(node, other)
            angle = cmath.phase(b / a) % math.tau
            singles = (arms + arms)[arms.index(one) + 1 :]
            singles = singles[: singles.index(other)]
            middle = a * cmath.exp(0.5j * angle)
            if angle > math.pi + SHARP:  # round the outside of a hairpin
                points = [here + 1j * a * offset, here + middle * offset, here - 1j * b * offset]
            elif len(wide) > 2 and abs(angle - math.pi) < STRAIGHT:  # the head of a T
                mitre = [here + middle * offset / math.sin(angle / 2)] if singles else []
                points = [here + a * (1 + 1j) * offset, *mitre, here + b * (1 - 1j) * offset]
            else:
                points = [here + middle * offset / max(math.sin(angle / 2), 1e-3)]
            corner = [self._add(point) for point in points]
            self._entries[node, one], self._exits[node, other] = corner[0], corner[-1]
            self._join(node, *corner)
            for single in singles:
                self._lay_side_way(node, single, corner[len(corner) // 2])
        if len(arms) > 2 or self._needs_turning_place(node):
            self._turning.add(node)
            for arm in wide:
                self._join(node, self._exits[node, arm], self._entries[node, arm])

    def _lay_side_way(self, node: int, arm: int, corner: int) -> None:
        """A single lane leaves a corner, and gets back on its own line at once."""
        here, heading = self._network.places[node], self._heading(node, arm)
        start = (self._places[corner] - here) / heading
        distance = max(start.real, 0) + TAPER * abs(start.imag)
        length = abs(self._network.places[arm] - here)
        end = corner
        if abs(start.imag) > self._offset / 2 and distance < length / 2:
            end = self._add(here + heading * distance)
            self._join(node, corner, end, corner)
        self._exits[node, arm] = self._entries[node, arm] = end

    def _needs_turning_place(self, bend: int) -> bool:
        """Whether no other lies near, on either side."""
        places, near = self._network.places, self._network.neighbours
        for node in near[bend]:
            before, distance = bend, abs(places[node] - places[bend])
            while distance < TURN_SPACING / 2 and node != bend:
                is_pair = all(_link(node, other) in self._pairs for other in near[node])
                if node in self._turning or len(near[node]) != 2 or not is_pair:
                    return False
                before, node = node, self._network.beyond(node, before)
                distance += abs(places[node] - places[before])
        return True

    def _heading(self, node: int, arm: int) -> complex:
        step = self._network.places[arm] - self._network.places[node]
        return step / abs(step)
