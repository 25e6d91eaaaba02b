"""Zones: polygons that keep the robot out, slow it down, or free it from the lanes."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import (
    ComplexPoints,
    Points,
    as_complex,
    as_points,
    runs_from,
    signed_distances,
)
from astar_planner.maps.grid import SLIVER, Grid
from astar_planner.maps.inflation import MAX_COST, Costs
from astar_planner.maps.layers import Layers, Overlay
from astar_planner.maps.windows import Window
from astar_planner.settings import MAX_MULTIPLIER, Settings

STRETCH = 64  # points of a path that one box stands for


class Zone(NamedTuple):
    """A polygon in the map's frame. Its first ring is the outline, and any others are holes."""

    name: str
    rings: tuple[ComplexPoints, ...]
    keepout: bool = False
    speed: float = math.inf  # m/s at most
    percent: float = math.inf  # of the robot's top speed, at most
    free: bool = False

    @property
    def kind(self) -> str:
        """What it is drawn as."""
        return "keepout" if self.keepout else "free" if self.free else "slow"

    def allows(self, max_speed: float) -> float:
        return min(self.speed, max_speed * self.percent / 100, max_speed)

    def holds(self, places: ComplexPoints) -> NDArray[np.bool_]:
        outline, *holes = self.rings
        inside = (places.real >= outline.real.min()) & (places.real <= outline.real.max())
        inside &= (places.imag >= outline.imag.min()) & (places.imag <= outline.imag.max())
        if inside.any():
            inside[inside] = signed_distances(outline, places[inside]) <= 0
            for hole in holes:
                inside[inside] = signed_distances(hole, places[inside]) >= 0
        return inside


@dataclass(frozen=True, eq=False)
class Zones(Overlay):
    """`frame` is the one that their file names, if any."""

    zones: tuple[Zone, ...]
    frame: str = ""
    source: bytes = b""  # the file as it was read, for a record of a failure
    name = "zones"

    def near(self, path: ComplexPoints) -> list[Zone]:
        """All that hold a point of the path, and few others."""
        points, firsts = as_points(path), np.arange(0, len(path), STRETCH)
        lows, highs = np.fmin.reduceat(points, firsts), np.fmax.reduceat(points, firsts)
        meets = (self._boxes[:, :1] <= highs) & (self._boxes[:, 1:] >= lows)
        return [self.zones[i] for i in np.flatnonzero((meets[..., 0] & meets[..., 1]).any(axis=1))]

    @cached_property
    def _boxes(self) -> Points:
        """`[zone, lowest or highest, axis]`"""
        outlines = (as_points(zone.rings[0]) for zone in self.zones)
        return np.reshape([(each.min(axis=0), each.max(axis=0)) for each in outlines], (-1, 2, 2))


def zones_of(layers: Layers) -> Iterable[Zone]:
    return (zone for zones in layers.of_kind(Zones) for zone in zones.zones)


def painted(layers: Layers, value_of: Callable[[Zone], int]) -> NDArray[Any] | None:
    """For each cell, the highest value of a zone that overlaps it; None if every value is 0."""
    cells = None
    for zone in zones_of(layers):
        if value := value_of(zone):
            cells = np.zeros(layers.grid.data.shape, np.uint8) if cells is None else cells
            window, covered = _overlapped(zone, layers.grid)
            np.maximum(cells[window], covered * np.uint8(value), out=cells[window])
    return cells


def weighted(layers: Layers) -> Settings:
    """The settings, with a `cost_travel_multiplier` that leaves room in a byte for slow zones.

    A metre costs 1 + multiplier * byte / 252. The slowest zone gets a whole number, so is exact.
    """
    settings, slowest = layers.settings, max(_delays(layers), default=0.0)
    steps = slowest and int(MAX_COST * slowest / (slowest + settings.cost_travel_multiplier))
    if not steps:
        return settings
    return replace(settings, cost_travel_multiplier=min(slowest * MAX_COST / steps, MAX_MULTIPLIER))


def slow_costs(layers: Layers) -> Costs | None:
    """What the speed limits add to each cell's byte, by the `weighted` multiplier."""
    top, unit = layers.settings.max_speed, weighted(layers).cost_travel_multiplier / MAX_COST
    if not unit:
        return None
    return painted(layers, lambda zone: min(round((top / zone.allows(top) - 1) / unit), MAX_COST))


def _delays(layers: Layers) -> Iterable[float]:
    top = layers.settings.max_speed
    return (top / zone.allows(top) - 1 for zone in zones_of(layers))


def _overlapped(zone: Zone, grid: Grid) -> tuple[Window, NDArray[np.bool_]]:
    """The cells whose centres are inside, and those that an edge passes through."""
    rings = [as_complex(grid.to_cells(ring.view(np.float64).reshape(-1, 2))) for ring in zone.rings]
    tails, heads = np.concatenate(rings), np.concatenate([np.roll(ring, -1) for ring in rings])
    (left, right), (low, high) = (
        np.clip([values.min(), values.max() + 1], 0, size).astype(int).tolist()
        for values, size in ((tails.real, grid.width), (tails.imag, grid.height))
    )
    tails, steps, width = tails - complex(left, low), heads - tails, right - left
    bottoms, tops = np.sort([tails.imag, (tails + steps).imag], axis=0)
    firsts = np.floor(bottoms + SLIVER).clip(0, high - low).astype(np.int64)
    counts = (np.ceil(tops - SLIVER).clip(0, high - low).astype(np.int64) - firsts).clip(0)
    edges, rows = np.arange(len(counts)).repeat(counts), runs_from(firsts, counts)

    def x_at(y: NDArray[Any]) -> NDArray[Any]:
        rises = np.where(steps.imag[edges], steps.imag[edges], 1e-12)
        return tails.real[edges] + steps.real[edges] * ((y - tails.imag[edges]) / rises).clip(0, 1)

    def columns(x: NDArray[Any]) -> NDArray[np.int64]:
        return x.clip(0, width).astype(np.int64)

    crossings = np.zeros((high - low, width + 1), np.bool_)
    crosses = (bottoms[edges] <= rows + 0.5) & (rows + 0.5 < tops[edges])
    np.logical_xor.at(crossings, (rows, columns(np.ceil(x_at(rows + 0.5) - 0.5))), crosses)
    covered = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    lefts, rights = np.sort([x_at(rows), x_at(rows + 1)], axis=0)
    begins = columns(np.floor(lefts + SLIVER))
    lengths = (columns(np.ceil(rights - SLIVER)) - begins).clip(0)
    covered[rows.repeat(lengths), runs_from(begins, lengths)] = True
    return Window(slice(low, high), slice(left, right)), covered
