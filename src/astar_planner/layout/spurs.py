"""Join each station to a network by a short way of its own."""

import numpy as np

from astar_planner.base.geometry import as_complex, cross, project
from astar_planner.errors import PlanningError
from astar_planner.layout.link_costs import SHORT
from astar_planner.layout.room import BLOCKED
from astar_planner.layout.straighten import NODE, Straightener
from astar_planner.mesh.navmesh import NavMesh

NEAREST = 16  # links that are tried
ON_THE_WAY = 0.01  # m; a station this near a link becomes a node of it


def add_spur(ways: Straightener, mesh: NavMesh, place: complex) -> list[int]:
    """Add a station, which the mesh must join to the network. Gives the new nodes."""
    network = ways.network
    known = set(network.places)
    node = _on_a_link(ways, place)
    if node is None:
        node = network.add(place)
        if known and not _join_straight(ways, node):
            _join_round_corners(ways, mesh, node, sorted(known))
    network.stations.append(node)
    return [each for each in network.places if each not in known]


def way_between(ways: Straightener, mesh: NavMesh, a: complex, b: complex) -> list[complex]:
    """The corners of the shortest way, less its ends."""
    start, goal = ways.room.to_map([a, b])
    points = mesh.route((start.real, start.imag), (goal.real, goal.imag), tolerance=0).points
    return ways.room.from_map(as_complex(points)[1:-1]).tolist()


def _on_a_link(ways: Straightener, place: complex) -> int | None:
    """Where there was no room for a lane to go round, the station lies on it."""
    network, links = ways.network, ways.network.links()
    ends = network.ends(links)
    for link in np.flatnonzero(project(place, ends[0], ends[1] - ends[0])[1] < ON_THE_WAY):
        for node in links[link]:
            if abs(network.places[node] - place) < ON_THE_WAY and node not in network.stations:
                if ways.room.is_clear(place, network.at(network.neighbours[node])).all():
                    network.places[node] = place
                    return node
                return None
        if ways.room.is_clear(place, ends[:, link]).all():
            return network.split(*links[link], place)[0]
    return None


def _join_straight(ways: Straightener, node: int) -> bool:
    """To a node, or to a link: squarely, or along the walls."""
    network, here = ways.network, ways.network.places[node]
    others = [each for each in network.places if each != node]
    links = [link for link in network.links() if node not in link] or [(others[0], others[0])]
    tails, heads = network.ends(links)
    nearest = project(here, tails, heads - tails)[1].argsort(kind="stable")[:NEAREST]
    tails, steps = tails[nearest], (heads - tails)[nearest]
    with np.errstate(divide="ignore", invalid="ignore"):
        along_walls = [cross(here - tails, side) / cross(steps, side) for side in (1, 1j)]
    at_ends = np.zeros(len(tails)), np.ones(len(tails))
    shares = np.nan_to_num([*at_ends, project(here, tails, steps)[0], *along_walls]).clip(0, 1)
    feet = tails + shares * steps
    from_end = np.minimum(shares, 1 - shares) * np.abs(steps)
    crowds = np.where(from_end > ON_THE_WAY, NODE / 4 + (SHORT / 2 - from_end).clip(0), 0)
    costs = ways.costs(here, feet, True) + np.abs(feet - here) + crowds
    costs += BLOCKED * np.isin(feet, network.at(network.stations))
    costs[(from_end <= ON_THE_WAY) & (from_end > 0)] = np.inf
    if costs.min() == np.inf:
        return False
    best = np.unravel_index(costs.argmin(), costs.shape)
    link = links[nearest[best[1]]]
    foot = network.split(*link, feet[best])[0] if from_end[best] else link[int(shares[best])]
    network.join(node, foot)
    return True


def _join_round_corners(ways: Straightener, mesh: NavMesh, node: int, known: list[int]) -> None:
    """Follow the shortest way to the nearest node, until a link is in sight."""
    network, here, routes = ways.network, ways.network.places[node], []
    for index in np.abs(network.at(known) - here).argsort(kind="stable")[:NEAREST]:
        there = network.places[known[index]]
        try:
            corners = way_between(ways, mesh, here, there)
        except PlanningError:
            continue  # another station, which lies between two parts of the floor
        routes.append((np.abs(np.diff([here, *corners, there])).sum(), known[index], corners))
    _, target, corners = min(routes, key=lambda route: route[:2])
    trail = [node]
    for corner in corners:
        trail.append(network.add(corner))
        if _join_straight(ways, trail[-1]):
            break
    else:
        trail.append(target)
    network.join(*trail)
