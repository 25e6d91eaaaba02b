"""Bring a start or a goal that is off the mesh onto it, by the rules of `Planner.plan`."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import project
from astar_planner.errors import PlanningError, Reason
from astar_planner.mesh.ground import FLOOR, OBSTACLES, UNMAPPED, WALL, ZONE, Ground
from astar_planner.mesh.polygons import NEXT, NONE, POLYGON, TAIL, Mesh, polygon_at, walls_near

MOST_TRIES = 256  # of the nearest places on the mesh
ROUNDING = 1e-8  # m; a place this near the mesh is on it
HAIR = 1e-5  # of the ground's grain: a line may end on a wall, so it is judged this far in
RAGGED = 0.05  # of the grain: what a robot may lose in passing a corner, and still be moving away
NAMES = {WALL: "a wall", UNMAPPED: "unknown cells", ZONE: "a keepout zone"}


class End(NamedTuple):
    """A route runs straight between `place` and `on_mesh`, which lies in `polygon`."""

    place: complex
    on_mesh: complex
    polygon: int
    is_way_out: bool = False


class Ends:
    """Places are in the map's frame. The mesh's own points count from `origin`."""

    def __init__(self, mesh: Mesh, origin: complex, ground: Ground, radius: float) -> None:
        self._mesh, self._origin, self._ground, self._radius = mesh, origin, ground, radius
        self._hair = HAIR * ground.grain

    def find(self, start: complex, goal: complex, tolerance: float) -> tuple[End, End]:
        """Two ends in one part of the mesh, or a PlanningError."""
        for reason, name, place in (
            (Reason.START_OUTSIDE_MAP, "start", start),
            (Reason.GOAL_OUTSIDE_MAP, "goal", goal),
        ):
            if not self._ground.holds(place):
                message = f"the {name} {_named(place)} is outside the map: check its frame"
                raise PlanningError(reason, message)
        starts = self._joins(start, tolerance) or self._ways_out(start, tolerance)
        if not starts:
            advice = "check the robot's localisation, move it, or raise tolerance"
            message = f"the start {self._plight(start)}, and has no way out: {advice}"
            raise PlanningError(Reason.START_BLOCKED, message)
        joins = self._joins(goal, tolerance)
        goals = joins or self._moved(goal, tolerance)
        for part, first in starts.items():
            if part in goals:
                return first, goals[part]
        if joins:
            trip = f"{_named(start)} and {_named(goal)}"
            message = f"no route joins {trip} for a radius of {self._radius:g} m"
            raise PlanningError(Reason.NO_PATH, message)
        raise PlanningError(
            Reason.GOAL_BLOCKED,
            f"the goal {self._plight(goal)}, and the robot can reach no place within the "
            f"tolerance of {tolerance:g} m: move the goal, or raise tolerance",
        )

    def _joins(self, place: complex, tolerance: float) -> dict[int, End]:
        """For each part of the mesh, the shortest clear line from a place where the robot fits."""
        polygon = polygon_at(self._mesh, place - self._origin)
        if polygon != NONE:
            return {self._mesh.part[polygon]: End(place, place, polygon)}
        joins = dict(self._outwards(place, ROUNDING))
        if not joins and self._is_clear(place, place):
            reach = 3 * self._ground.grain + self._radius + tolerance
            for part, end in self._outwards(place, reach):
                if part not in joins and self._is_clear(place, end.on_mesh):
                    joins[part] = end
        return joins

    def _ways_out(self, start: complex, tolerance: float) -> dict[int, End]:
        """Straight lines for a parked robot. It may leave its zone or unknown ground.

        The nearest may give up a cell of the room that it has. The others pass floor by, so they
        give up none, lest the robot squeeze through a gap.
        """
        ground, kind = self._ground, self._ground.kind_at(start)
        ways: dict[int, End] = {}
        if kind == WALL or self._is_clear(start, start):
            return ways
        room = ground.room(start, start, self._radius + ground.grain, (WALL,))
        reach = math.inf if kind == ZONE else self._radius + tolerance + ground.grain
        for part, end in self._outwards(start, reach):
            kept = min(room, self._radius) - ground.grain * (RAGGED if ways else 1)
            if part in ways or not self._sees(start, end.on_mesh, but=(kind,)):
                continue
            if kept <= 0 or ground.room(start, end.on_mesh, room, (WALL,)) >= kept:
                ways[part] = end._replace(is_way_out=True)
        return ways

    def _moved(self, goal: complex, tolerance: float) -> dict[int, End]:
        """The nearest places in sight of a goal. One that is inside an obstacle sees out of it."""
        kind, places = self._ground.kind_at(goal), {}
        through = OBSTACLES if kind in (WALL, UNMAPPED) else (kind,)
        for part, end in self._outwards(goal, tolerance + self._ground.grain):
            if part in places or not self._sees(goal, end.on_mesh, but=through):
                continue
            place = end.on_mesh
            if abs(place - goal) > tolerance:  # the robot may fit a little beyond the mesh
                place = goal + (place - goal) * (tolerance / abs(place - goal))
            if place == end.on_mesh or self._is_clear(place, end.on_mesh):
                places[part] = end._replace(place=place)
        return places

    def _outwards(self, place: complex, reach: float) -> Iterator[tuple[int, End]]:
        """The nearest point of each wall of the mesh within `reach`, nearest first."""
        mesh = self._mesh
        walls = walls_near(mesh, place - self._origin, reach)
        tails = mesh.points[walls[:, TAIL]] + self._origin
        steps = mesh.points[mesh.edges[walls[:, NEXT], TAIL]] + self._origin - tails
        shares, distances = project(place, tails, steps)
        near = np.flatnonzero(distances <= reach)
        for wall in islice(near[distances[near].argsort(kind="stable")], MOST_TRIES):
            polygon, point = int(walls[wall, POLYGON]), tails[wall] + shares[wall] * steps[wall]
            yield mesh.part[polygon], End(place, complex(point), polygon)

    def _is_clear(self, a: complex, b: complex) -> bool:
        needed = max(self._radius - self._hair / 100, self._hair / 100)
        return self._ground.room(a, b, 2 * needed, OBSTACLES) >= needed

    def _sees(self, a: complex, b: complex, but: tuple[int, ...]) -> bool:
        barriers = tuple(kind for kind in OBSTACLES if kind not in but)
        inward = (b - a) * min(self._hair / abs(b - a), 0.5) if a != b else 0
        return self._ground.room(a + inward, b - inward, self._hair, barriers) > 0

    def _plight(self, place: complex) -> str:
        kind = self._ground.kind_at(place)
        if kind != FLOOR:
            return f"{_named(place)} is in {NAMES[kind]}"
        if self._is_clear(place, place):
            return f"{_named(place)} is in a gap too tight for the mesh"
        return f"{_named(place)} is too near an obstacle for a radius of {self._radius:g} m"


def _named(place: complex) -> str:
    return f"({place.real:.2f}, {place.imag:.2f})"
