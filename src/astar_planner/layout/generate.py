"""Generate a site's lanes from its map, step by step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from astar_planner.base.geometry import ComplexPoints, as_complex, as_points
from astar_planner.errors import PlanningError, Reason
from astar_planner.layout.dead_ends import tidy_dead_ends, trim_dead_ends
from astar_planner.layout.free_trips import FreeTrips
from astar_planner.layout.room import Room
from astar_planner.layout.shortcuts import Shortcuts, lengths_between
from astar_planner.layout.skeleton import skeleton
from astar_planner.layout.spurs import add_spur
from astar_planner.layout.straighten import Straightener
from astar_planner.layout.widen import Layout, widened
from astar_planner.maps.layers import Layers
from astar_planner.mesh.navmesh import NavMesh
from astar_planner.mesh.rings import Rings

MAX_STATIONS = 1000
# Trips on the lanes against free ones: shortcuts aim at the first, and must reach the second.
GOOD_STRETCH, WORST_STRETCH = 1.18, 1.19
HASTES = (4, 8, 16, 32, 64, 128, 256, 512, 1024)
LINK_HASTE = 25  # times more for a new link, as that is better than bending a straight one
PARALLEL = np.radians(3)


class Generated(NamedTuple):
    layout: Layout  # in the map's frame
    stretch: float  # the length of all trips between stations, over that of free ones


def generate_lanes(
    layers: Layers, stations: Mapping[str, Sequence[float]], gap: float, keep_left: bool
) -> Generated:
    """Raises a PlanningError if the robot does not fit at a station, or cannot reach it."""
    if len(stations) > MAX_STATIONS:
        raise ValueError(f"there are {len(stations):,} stations, and the limit is {MAX_STATIONS:,}")
    mesh = NavMesh.from_layers(layers)
    places = np.array([complex(*place[:2]) for place in stations.values()], complex)
    floor = _floor_to_serve(mesh, stations)
    axis, order = _main_walls(Rings.of_floor(floor), layers.grid.x_axis)
    room = Room(layers, axis, gap, places)

    floor = shapely.transform(floor, lambda xy: as_points(room.from_map(as_complex(xy))))
    ways = Straightener(skeleton(floor, room), room, order)
    network = ways.network
    ways.straighten(network.places)
    trim_dead_ends(network, room)
    while changed := tidy_dead_ends(network, room):
        ways.straighten(changed)
    ways.straighten(network.places)
    trim_dead_ends(network, room)
    ways.straighten([node for place in room.stations for node in add_spur(ways, mesh, place)])
    if not network.links():
        raise PlanningError(Reason.NO_PATH, "the floor on which the robot fits is too small")

    stretch = 1.0
    if len(set(places)) > 1:
        layout, stretch = _shortened(ways, FreeTrips(layers, mesh, room))
    else:
        layout = widened(network, room)
    lanes = layout.lanes[:, ::-1] if keep_left else layout.lanes
    return Generated(Layout(_on_map(layout, room, places), lanes, layout.stations), stretch)


def _floor_to_serve(mesh: NavMesh, stations: Mapping[str, Sequence[float]]) -> Any:
    """The part of the mesh that holds the stations, or else the largest."""
    parts = mesh.parts()
    if not len(parts):
        raise PlanningError(Reason.NO_PATH, "the robot fits nowhere on this map")
    if not stations:
        return parts[shapely.area(parts).argmax()]
    points = shapely.points([place[:2] for place in stations.values()])
    own = shapely.STRtree(parts).query_nearest(points, all_matches=False)[1]
    floor = parts[np.bincount(own).argmax()]
    middle, faults = floor.representative_point().coords[0], []
    for name, place in stations.items():
        try:
            mesh.route(middle, place, tolerance=0)
        except PlanningError as error:
            cause = {
                Reason.NO_PATH: "cannot be reached from the others",
                Reason.GOAL_OUTSIDE_MAP: "is outside the map",
            }.get(error.reason, f"has no room for a radius of {mesh.radius:g} m")
            faults.append(f"the station {name!r} at ({place[0]:.2f}, {place[1]:.2f}) {cause}")
    if faults:
        raise PlanningError(Reason.NO_PATH, "; ".join(faults))
    return floor


def _main_walls(outline: Rings, x_axis: complex) -> tuple[complex, float]:
    """Their direction, and from 0 to 1 how much of the outline runs along or across it."""
    steps = (outline.points[outline.following()] - outline.points) / x_axis
    lengths, angles = np.abs(steps), 4 * np.angle(steps)  # so that four directions are one
    angle = np.angle((lengths**2 * np.exp(1j * angles)).sum())
    for reach in (5, 2, 1):
        along = np.cos(angles - angle) > np.cos(4 * reach * PARALLEL)
        angle = np.angle((lengths**2 * np.exp(1j * angles))[along].sum())
    share = lengths[np.cos(angles - angle) > np.cos(8 * PARALLEL)].sum() / lengths.sum()
    turn = angle / 4 if abs(angle / 4) > PARALLEL / 10 else 0.0
    return complex(x_axis * np.exp(1j * turn)), float(np.clip(5 * (share - 0.2), 0, 1))


def _shortened(ways: Straightener, free: FreeTrips) -> tuple[Layout, float]:
    """Care more and more for the trips' length and less for plainness, until it is enough."""
    shortcuts, hastes = Shortcuts(ways, free), iter(HASTES)
    while True:
        layout = widened(ways.network, ways.room)
        starts = [layout.stations[start] for start in free.starts]
        total = lengths_between(layout.places, layout.lanes, starts, layout.stations).sum()
        if total <= WORST_STRETCH * free.total:
            break
        enough = GOOD_STRETCH * free.total - (total - shortcuts.total)  # pairs add a little
        if haste := next(hastes, 0.0):
            ways.haste = haste
            shortcuts.add_links(enough, LINK_HASTE * haste)
            if shortcuts.total > enough:
                ways.straighten(ways.busy_nodes())
                shortcuts.measure()
        elif not shortcuts.add_way():
            break
    return layout, float(total / free.total)


def _on_map(layout: Layout, room: Room, stations: ComplexPoints) -> ComplexPoints:
    """In whole millimetres, wherever that keeps the lanes clear."""
    exact = room.to_map(layout.places)
    exact[layout.stations] = stations
    places = exact.round(3)
    places[layout.stations] = stations
    while True:
        nodes = layout.lanes[~room.is_clear(*room.from_map(places)[layout.lanes].T)]
        if (places[nodes] == exact[nodes]).all():
            return places
        places[nodes] = exact[nodes]
