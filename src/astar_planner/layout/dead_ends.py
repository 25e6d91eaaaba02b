"""Tidy the ways that lead nowhere: drop those that add nothing, and stop the others in time."""

import numpy as np

from astar_planner.base.geometry import ComplexPoints, densely, project
from astar_planner.layout.network import Network
from astar_planner.layout.room import MARGIN, STRIDE, Room

SHORTEST = 1.5  # m, where a dead end passes a gap that only just holds the robot
LAST_LEG = 2.0  # m; a dead end does not bend for less
OPENNESS = 2.5  # m more for each metre to spare there: on open floor, a spur would do as well


def tidy_dead_ends(network: Network, room: Room) -> list[int]:
    """Gives the nodes that have changed."""
    changed = []
    ways = [_way_from(network, node) for node, near in network.neighbours.items() if len(near) == 1]
    for way in sorted(ways, key=lambda way: np.abs(np.diff(network.at(way))).sum()):
        if any(node not in network.places for node in way):
            continue
        tip, before = network.at(way[:2])
        is_hook = len(way) > 2 and abs(tip - before) < LAST_LEG
        is_parked_on = (project(room.stations, tip, before - tip)[1] < room.beside_parked).any()
        if (is_hook or is_parked_on) and len(network.neighbours[way[1]]) > 1:
            network.remove(way[0])
            changed.append(way[1])
        elif len(network.neighbours[way[-1]]) > 2:
            places = densely(network.at(way), STRIDE)[0]
            if len(places) * STRIDE < SHORTEST + OPENNESS * room.spare(places).min():
                for node in way[:-1]:
                    network.remove(node)
                changed.append(way[-1])
    return changed


def trim_dead_ends(network: Network, room: Room) -> None:
    """End each where it still has its usual room, not against the far wall."""
    for node, near in network.neighbours.items():
        if len(near) == 1:
            places: ComplexPoints = densely(network.at([node, *near]), STRIDE)[0]
            spare = room.spare(places)[: len(places) // 2]
            wanted = min(np.median(spare), 2 * (room.offset + MARGIN))
            network.places[node] = complex(places[(spare >= wanted).argmax()])


def _way_from(network: Network, tip: int) -> list[int]:
    """As far as the first junction, or the other tip."""
    way = [tip, network.beyond(tip)]
    while len(network.neighbours[way[-1]]) == 2:
        way.append(network.beyond(way[-1], way[-2]))
    return way
