"""Find what is wrong with a site for one robot, before it drives there."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import (
    as_complex,
    as_points,
    corners,
    densely,
    poses_at,
    signed_distances,
)
from astar_planner.errors import PlanningError
from astar_planner.graphs.graph import Graph
from astar_planner.maps.clearance import clearance
from astar_planner.maps.inflation import LETHAL
from astar_planner.maps.obstacles import Obstacles
from astar_planner.maps.zones import zones_of
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.path_check import obstructed_segments
from astar_planner.planning.planner import Planner

DOES_NOT_FIT, UNREACHABLE = "does_not_fit", "unreachable"  # of a station
TOO_NARROW, LEADS_NOWHERE, NO_WAY_IN = "too_narrow", "leads_nowhere", "no_way_in"  # of a lane

YAWS = np.linspace(-math.pi, math.pi, 72, endpoint=False)  # tried at a station that has none
GATE = 0.5  # m; a node this near a free zone leads into it
MOST_EXPLAINED = 20  # stations, each of which takes a plan


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str | int  # a station's name, or a lane's id
    x: float
    y: float
    text: str
    short_by: float | None = None  # m of room that the robot lacks there


def check_site(
    planner: Planner, progress: Callable[[float], None] = lambda share: None
) -> list[Finding]:
    """The planner must have lanes. The stations come first, and then the lanes."""
    (lanes,) = planner.layers.of_kind(Lanes)
    fit = _Fit(Obstacles(planner.layers))
    stations = lanes.graph.stations
    unfit = {name: found for name, pose in stations.items() if (found := fit.station(name, pose))}
    reachable = _unreachable(planner, [name for name in stations if name not in unfit], progress)
    return [*unfit.values(), *reachable, *fit.lanes(lanes), *_loose_ends(planner, lanes)]


class _Fit:
    """Whether the robot fits is the planner's own judgement. This adds where, and by how much."""

    def __init__(self, world: Obstacles) -> None:
        self._world, self._grid, self._settings = world, world.layers.grid, world.layers.settings

    def station(self, name: str, pose: tuple[float, ...]) -> Finding | None:
        place, settings = complex(*pose[:2]), self._settings
        yaws = pose[2:] or (YAWS if settings.footprint else YAWS[:1])
        poses = poses_at(np.full(len(yaws), place), yaws)
        if any(not len(obstructed_segments(self._world, each[None], 0)) for each in poses):
            return None
        where = f"station {name!r} at {_named(place)}"
        if not self._grid.contains(*self._grid.point_in_cells(*pose[:2])):
            return Finding(
                DOES_NOT_FIT, name, place.real, place.imag, f"{where} is outside the map"
            )
        short_by = min(self._lack(place, place, yaw) for yaw in yaws)
        text = f"{where} does not fit: {self._fault(short_by, place)}"
        return Finding(DOES_NOT_FIT, name, place.real, place.imag, text, short_by)

    def lanes(self, lanes: Lanes) -> Iterator[Finding]:
        for lane, ends in zip(lanes.ids.tolist(), lanes.ends, strict=True):
            yaw = float(np.angle(ends[1] - ends[0]))
            if not len(obstructed_segments(self._world, poses_at(ends, yaw), 0)):
                continue
            places = densely(np.sort(ends), self._grid.resolution)[0]  # alike for both directions
            blocked = obstructed_segments(self._world, poses_at(places, yaw), 0)
            blocked = blocked if len(blocked) else np.zeros(1, int)
            lacks = np.array([self._lack(places[i], places[i + 1], yaw) for i in blocked])
            worst = blocked[lacks > lacks.max() - 1e-6]
            place = complex(places[worst[len(worst) // 2] :][:2].mean())
            length = len(blocked) * abs(places[1] - places[0])
            fault = self._fault(lacks.max(), place)
            text = f"lane {lane} is too narrow for {length:.2f} m: at {_named(place)} {fault}"
            yield Finding(TOO_NARROW, lane, place.real, place.imag, text, float(lacks.max()))

    def _lack(self, a: complex, b: complex, yaw: float) -> float:
        """How far an obstacle reaches into the robot, as it goes from a to b."""
        settings = self._settings
        if not settings.footprint:
            return settings.padding - self._room(a, b, settings.padding)
        outline = a + corners(settings.footprint) * np.exp(1j * yaw)
        reach = int(settings.outer_radius / self._grid.resolution) + 2
        column, row = self._grid.to_cells((a.real, a.imag)).astype(int)
        cells = np.mgrid[column - reach : column + reach + 1, row - reach : row + reach + 1]
        cells = cells.reshape(2, -1).T
        solid = ~self._grid.holds(cells)
        solid[~solid] = self._world.cost[tuple(cells[~solid, ::-1].T)] >= LETHAL
        tips = (cells[solid, None] + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])).reshape(-1, 2)
        distances = signed_distances(outline, as_complex(self._grid.to_world(tips)))
        return max(settings.padding - float(distances.min(initial=math.inf)), 0.0)

    def _room(self, a: complex, b: complex, reach: float) -> float:
        ends = (ax, ay), (bx, by) = self._grid.to_cells(as_points(np.array([a, b]))).tolist()
        to_edge = min(self._world.edge_distance(end) for end in ends)
        room = clearance(self._world.cost, ax, ay, bx, by, reach / self._grid.resolution)
        return max(min(room, to_edge), 0.0) * self._grid.resolution

    def _fault(self, short_by: float, place: complex) -> str:
        if not self._room(place, place, self._grid.resolution):
            return "it is in an obstacle, a keepout zone or unknown ground"
        return f"the robot lacks {in_centimetres(short_by)}"


def in_centimetres(short_by: float) -> str:
    """Rounded up, so that moving by that much is enough."""
    return f"{math.ceil(round(100 * short_by, 6)) / 100:.2f} m"


def _unreachable(
    planner: Planner, names: list[str], progress: Callable[[float], None]
) -> Iterator[Finding]:
    """The stations outside the largest group of which each can reach each."""
    if len(names) < 2:
        return
    places = [planner.station(name) for name in names]
    joined = np.isfinite(planner.cost_matrix(places, places, tolerance=0, progress=progress))
    np.fill_diagonal(joined, True)
    group = np.ones(len(names), np.bool_)
    while (failures := (~(joined & joined.T))[:, group].sum(axis=1) * group).any():
        group[len(names) - 1 - failures[::-1].argmax()] = False
    for count, station in enumerate(np.flatnonzero(~group)):
        no_way_in, no_way_out = group & ~joined[:, station], group & ~joined[station]
        if not (no_way_in | no_way_out).any():
            continue
        name, place = names[station], places[station]
        other = names[(no_way_in if no_way_in.any() else no_way_out).argmax()]
        trip = (other, name) if no_way_in.any() else (name, other)
        fault = "cannot be reached from" if no_way_in.any() else "has no way to"
        why = _why(planner, *trip) if count < MOST_EXPLAINED else ""
        text = f"station {name!r} at {_named(complex(*place[:2]))} {fault} {other!r}{why}"
        yield Finding(UNREACHABLE, name, place[0], place[1], text)


def _why(planner: Planner, start: str, goal: str) -> str:
    try:
        planner.plan(start, goal, tolerance=0)
    except PlanningError as error:
        return f": {error}"
    return ": the search met a limit"


def _loose_ends(planner: Planner, lanes: Lanes) -> Iterator[Finding]:
    """The lanes outside the largest group of nodes of which each can reach each, as drawn."""
    graph = lanes.graph
    onward = _onward(planner, graph)
    back: list[list[int]] = [[] for _ in onward]
    for tail, heads in enumerate(onward):
        for head in heads:
            back[head].append(tail)
    seed = _in_largest_group(onward, back)
    reached, returns = _reached(onward, seed), _reached(back, seed)
    for lane, (tail, head) in zip(lanes.ids.tolist(), graph.edges.tolist(), strict=True):
        if not returns[head]:
            place = complex(*graph.positions[head])
            text = f"lane {lane} leads nowhere: no lanes lead back from its end at {_named(place)}"
            yield Finding(LEADS_NOWHERE, lane, place.real, place.imag, text)
        elif not reached[tail]:
            place = complex(*graph.positions[tail])
            text = f"lane {lane} has no way in: no lanes lead to its start at {_named(place)}"
            yield Finding(NO_WAY_IN, lane, place.real, place.imag, text)


def _onward(planner: Planner, graph: Graph) -> list[list[int]]:
    """For each node, those that a lane leads to, or a free zone."""
    onward: list[list[int]] = [[] for _ in graph.positions]
    for tail, head in graph.edges.tolist():
        onward[tail].append(head)
    places = as_complex(graph.positions)
    for zone in (zone for zone in zones_of(planner.layers) if zone.free):
        gates = np.flatnonzero(signed_distances(zone.rings[0], places) <= GATE).tolist()
        for gate, other in zip(gates, gates[1:] + gates[:1], strict=True):
            onward[gate].append(other)
    return onward


def _in_largest_group(onward: list[list[int]], back: list[list[int]]) -> int:
    """Kosaraju's algorithm: go back from each node, in the order in which going on left them."""
    left, seen = [], [False] * len(onward)
    for seed in range(len(onward)):
        stack = [(seed, False)]
        while stack:
            node, is_done = stack.pop()
            if is_done:
                left.append(node)
            elif not seen[node]:
                seen[node] = True
                stack += [(node, True), *((head, False) for head in onward[node])]
    taken = np.zeros(len(onward), np.bool_)
    return max(reversed(left), key=lambda seed: _spread(back, seed, taken))


def _reached(onward: list[list[int]], seed: int) -> NDArray[np.bool_]:
    reached = np.zeros(len(onward), np.bool_)
    _spread(onward, seed, reached)
    return reached


def _spread(onward: list[list[int]], seed: int, taken: NDArray[np.bool_]) -> int:
    """Take all that a seed leads to, and count what was not yet taken."""
    stack, count = [seed], 0
    while stack:
        if not taken[node := stack.pop()]:
            taken[node], count = True, count + 1
            stack += onward[node]
    return count


def _named(place: complex) -> str:
    return f"({place.real:.2f}, {place.imag:.2f})"
