"""The way out for a robot whose padded outline already touches an obstacle. Units are cells.

It is one arc or line, perhaps after a turn on the spot. On the way, nothing solid comes deeper into
the outline than at the start, give or take a little, and an outline that only its padding put too
near touches nothing. The robot may leave a zone or unknown ground that it touches, but not enter.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from astar_planner.base.geometry import ComplexPoints, path_length, signed_distances
from astar_planner.maps.inflation import LETHAL, UNKNOWN
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.poses.arcs import Steering
from astar_planner.planning.poses.collision import Outline, Yaws, blocked_moves, touching
from astar_planner.planning.poses.shortcuts import ArcChain, poses_of

DEEPER = 0.5  # a robot that turns away from a wall swings its tail toward it
OUT = 0.5  # the room at which the way out is over
LONGEST_FROM_ZONE = 20.0  # m
RADII = (1, 2, 4, 8, 16)  # of the arcs that are tried, in robot sizes


class WayOutRules:
    """What a way out from one pose must avoid."""

    def __init__(self, world: LayeredMap, body: Outline, place: complex, yaw: float) -> None:
        self._world, self._body, self._place, self._yaw = world, body, place, yaw
        settings, cell = world.layers.settings, world.layers.grid.resolution
        self._extent = body.reach + body.padding
        near = self._window(0.0)
        self._leaves_zone = self._touches(near, world.kept_out(near), body.padding)
        self._leaves_unknown = self._touches(near, world.cost[near] == UNKNOWN, body.padding)
        self.longest = 2 * self._extent + 2 + settings.tolerance / cell
        self.longest += LONGEST_FROM_ZONE / cell * self._leaves_zone

    def ways_out(self, steering: Steering, budget: Budget) -> Iterator[ArcChain]:
        """Each way that keeps the rules, as far as its first pose with room."""
        roomy = self._body._replace(padding=self._body.padding + OUT)
        for spin, length, turn in self._manoeuvres(steering):
            budget.check()
            arcs = np.array([(0.0, spin), (length, turn)][not spin :])
            places, yaws = poses_of(self._place, self._yaw, arcs)
            stuck = touching(self._world.cost, roomy, places, yaws)
            spun = int(np.flatnonzero(places != self._place)[0]) - 1
            out = spun + 1 + int(stuck[spun + 1 :].argmin())
            if not stuck[out] and self.allows(places[: out + 1], yaws[: out + 1]):
                arcs[-1] *= (out - spun) / (len(places) - 1 - spun)
                yield ArcChain(self._place, self._yaw, arcs)

    def allows(self, places: ComplexPoints, yaws: Yaws, slack: float = 0.0) -> bool:
        """Whether these poses, from the parked one on, keep the rules."""
        length = path_length(places)
        on_map = self._world.layers.grid.holds(places.view(np.float64).reshape(-1, 2))
        if length > self.longest + slack or not on_map.all():
            return False
        if not touching(self._world.cost, self._body, places[:1], yaws[:1])[0]:
            return not blocked_moves(self._world.cost, self._body, places, yaws).any()
        window = self._window(length)
        solid = self._world.occupied(window)
        if not self._leaves_zone:
            solid |= self._world.kept_out(window)
        if not self._leaves_unknown:
            solid |= self._world.cost[window] == UNKNOWN
        places = places - complex(*window.corner)
        if not self._touches(window, solid, 0.0):
            bare = self._body._replace(padding=0.0, stays_on_map=False)
            if blocked_moves(solid * np.uint8(LETHAL), bare, places, yaws).any():
                return False

        rows, columns = solid.nonzero()
        centres = columns + 0.5 + 1j * (rows + 0.5)
        least = math.inf
        for index, (place, yaw) in enumerate(zip(places, yaws, strict=True)):
            near = centres[np.abs(centres - place) < self._extent + 1] - place
            gaps = signed_distances(self._body.corners, near * np.exp(-1j * yaw))
            gap = gaps.min(initial=self._body.padding + 0.5)
            if not index:
                least = gap - DEEPER - slack
            if gap < least or (np.abs(near) < 0.5).any():
                return False
        return True

    def _manoeuvres(self, steering: Steering) -> Iterator[tuple[float, float, float]]:
        """A turn on the spot, then an arc's length and turn."""
        lengths = (self.longest, -self.longest)[: 1 + steering.reverses]
        for length in lengths:
            yield 0.0, length, 0.0
            for radius, side in product(RADII, (1, -1)):
                turn = min(self.longest / (radius * steering.size), math.pi)
                yield 0.0, math.copysign(turn * radius * steering.size, length), side * turn
        if not steering.radius:
            for eighths in (1, -1, 2, -2, 3, -3, 4, -4):
                yield eighths * math.pi / 4, self.longest, 0.0

    def _window(self, travel: float) -> Window:
        point = self._place.real, self._place.imag
        return Window.around(point, travel + self._extent + 2, self._world.cost.shape)

    def _touches(self, window: Window, cells: np.ndarray, padding: float) -> bool:
        body = self._body._replace(padding=padding, stays_on_map=False)
        place = np.array([self._place - complex(*window.corner)])
        return bool(touching(cells * np.uint8(LETHAL), body, place, np.array([self._yaw]))[0])
