"""The ways through a floor: the chordal axis of its mesh, less what nobody would drive.

The outline is cut into short edges and triangulated. Each triangle is a step of a way, which
passes through the middle of each chord between two triangles.
"""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from astar_planner.layout.network import Network
from astar_planner.layout.room import COARSE, MARGIN, Room
from astar_planner.mesh.polygons import NEXT, NONE, POLYGON, TAIL, TWIN, triangulated
from astar_planner.mesh.rings import Rings

# All are metres of the floor on which the robot's centre may be.
SPACING = 0.3  # along the outline
HALL = 4.5  # a way runs round the floor that is this far from every wall, not across it
CLUTTER, CLUTTER_GAP = 2.0, 2.0  # no way parts a thing this small from another this near
LEAST_DEAD_END, LEAST_WIDTH = 1.5, 0.6  # for a way that leads nowhere else
SMALL_SITE = 30.0  # m²; here nothing is clutter, or no ways would be left
MAX_OUTLINE = 100_000.0


def skeleton(floor: Any, room: Room) -> Network:
    """`floor` is one shapely polygon, in the building's frame."""
    if floor.length > MAX_OUTLINE:
        raise ValueError(
            f"the site is too large for lanes: its walls are {floor.length / 1000:,.0f} km long, "
            f"and the limit is {MAX_OUTLINE / 1000:.0f} km; crop the map, or remove its noise"
        )
    halls = shapely.get_parts(floor.buffer(-HALL, join_style="mitre").simplify(HALL / 10))
    network = _Steps(_without(floor, halls[shapely.area(halls) > HALL**2]), room).network()
    if not network.links():  # one bare room gets a way round its middle
        depth = floor.area / floor.length
        network = _Steps(_without(floor, floor.buffer(-depth, join_style="mitre")), room).network()
    return network


def _without(floor: Any, holes: Any) -> Any:
    return floor.difference(shapely.union_all(holes))


class _Steps:
    """The triangles, and for each the chords to its neighbours."""

    def __init__(self, floor: Any, room: Room) -> None:
        self._room, rings = room, Rings.of_floor(shapely.segmentize(floor, SPACING))
        edges = triangulated(rings)
        tails, heads = edges[:, TAIL], edges[edges[:, NEXT], TAIL]
        a, b = rings.points[tails], rings.points[heads]
        lengths = np.where(edges[:, TWIN] == NONE, 0, np.abs(b - a))
        self._places = ((a + b) / 2).reshape(-1, 3).mean(axis=1).tolist()
        self._radii = (lengths.reshape(-1, 3).max(axis=1) / 2).tolist()

        chords = np.flatnonzero(edges[:, TWIN] > np.arange(len(edges)))
        chords = chords[lengths[chords].argsort(kind="stable")]
        sides = rings.ring[tails[chords]], rings.ring[heads[chords]]
        chords = np.delete(chords, list(self._needless(rings, *sides, lengths[chords], floor.area)))
        self._chords: list[dict[int, complex]] = [{} for _ in self._places]
        pairs = edges[chords, POLYGON].tolist(), edges[edges[chords, TWIN], POLYGON].tolist()
        for one, other, middle in zip(*pairs, ((a + b) / 2)[chords].tolist(), strict=True):
            self._chords[one][other] = self._chords[other][one] = middle

    def _needless(
        self, rings: Rings, left: Any, right: Any, gaps: Any, area: float
    ) -> Iterator[int]:
        """Shut the narrowest gaps among clutter, as long as there is another way round."""
        begins = np.flatnonzero(np.diff(rings.ring, prepend=-1))
        x, y = rings.points.real, rings.points.imag
        boxes = np.maximum.reduceat(np.column_stack([x, y, -x, -y]), begins)
        group, small = list(range(len(boxes))), CLUTTER + 2 * self._room.radius
        small *= area > SMALL_SITE

        def root(ring: int) -> int:
            while group[ring] != ring:
                group[ring] = ring = group[group[ring]]
            return ring

        for chord in np.flatnonzero((left != right) & (gaps < CLUTTER_GAP)).tolist():
            one, other = root(left[chord]), root(right[chord])
            if one == other:
                continue
            sizes = (boxes[[one, other], :2] + boxes[[one, other], 2:]).max(axis=1)
            if gaps[chord] < MARGIN or sizes.min() < small:
                group[one], boxes[other] = other, np.maximum(boxes[one], boxes[other])
                yield chord

    def network(self) -> Network:
        self._prune()
        self._room.keep_near(np.array(self._middle_line(), complex))
        network, chords = Network(), self._chords
        alive = [step for step, others in enumerate(chords) if others]
        knots = [step for step in alive if len(chords[step]) != 2] or alive[:1]
        nodes = {step: network.add(self._places[step]) for step in knots}
        done = set()
        for knot in knots:
            for step in chords[knot]:
                before, points = knot, [self._places[knot], chords[knot][step]]
                if (knot, step) in done:
                    continue
                while step not in nodes:
                    before, step = step, next(each for each in chords[step] if each != before)
                    points.append(chords[before][step])
                done.add((step, before))
                corners = self._room.corners_of(np.array([*points, self._places[step]]))
                network.join(nodes[knot], *map(network.add, corners), nodes[step])
        return network

    def _middle_line(self) -> list[complex]:
        """Places close together on all the ways."""
        return [
            place + (middle - place) * share / shares
            for place, chords in zip(self._places, self._chords, strict=True)
            for middle in chords.values()
            for shares in [int(abs(middle - place) / COARSE) + 1]
            for share in range(shares)
        ]

    def _prune(self) -> None:
        """Peel dead ends from their tips inward, then put back those that lead somewhere."""
        chords, places, radii = self._chords, self._places, self._radii
        left = [len(each) for each in chords]
        depth = [0.0] * len(chords)  # to the farthest tip
        worth = [-1.0] * len(chords)  # to the farthest place that is no mere corner, if any
        best_child = [NONE] * len(chords)
        peeled: dict[int, int] = {}  # to its parent
        tips = [(0.0, step) for step, count in enumerate(left) if count == 1]
        while tips:
            step = heapq.heappop(tips)[1]
            if left[step] != 1:
                continue
            if 2 * radii[step] >= LEAST_WIDTH and depth[step] > 1.5 * radii[step] + SPACING:
                worth[step] = max(worth[step], 0.0)
            parent = peeled[step] = next(each for each in chords[step] if each not in peeled)
            length = abs(places[step] - places[parent])
            depth[parent] = max(depth[parent], depth[step] + length)
            if worth[step] >= 0 and worth[step] + length > worth[parent]:
                worth[parent], best_child[parent] = worth[step] + length, step
            left[parent] -= 1
            if left[parent] == 1:
                heapq.heappush(tips, (depth[parent], parent))

        for step, parent in reversed(peeled.items()):
            if step not in chords[parent]:
                continue
            goes_on = best_child[parent] == step and (parent in peeled or not left[parent])
            if not (goes_on or worth[step] > radii[parent] + LEAST_DEAD_END):
                self._cut_off(step, parent)

    def _cut_off(self, step: int, parent: int) -> None:
        del self._chords[parent][step]
        stack = [(step, parent)]
        while stack:
            step, parent = stack.pop()
            stack += [(child, step) for child in self._chords[step] if child != parent]
            self._chords[step] = {}
