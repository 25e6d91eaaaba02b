"""A path as traffic sees it: a row of steps, each the floor that the robot sweeps."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import Points, as_complex, wrapped
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers, inscribed_radius
from astar_planner.settings import Settings
from astar_planner.traffic.floor import STEP, Floors, Steps, covered
from astar_planner.traffic.messages import NARROW, WIDE

BAY = 5  # steps; a shorter widening is no place to pass


class Route(NamedTuple):
    """Its first step is the robot at the start, and its last the robot at the end."""

    steps: Floors
    ends: Steps  # the index of the pose at which each step ends


def route_along(poses: Points, settings: Settings, margin: float) -> Route:
    """One pose makes the route of a robot that stands."""
    floors = covered(settings, poses) + margin
    if len(poses) == 1:
        return Route(floors, np.zeros(1, np.int64))
    moved = np.abs(np.diff(floors, axis=0)).max(axis=1).cumsum()
    ends = np.flatnonzero(np.diff(moved // STEP, prepend=0)[:-1]) + 1
    ends = np.array([0, *ends, len(poses) - 1, len(poses) - 1])
    # A corner that turns swings out beyond the line between its two places.
    turns = wrapped(np.diff(poses[:, 2]))
    swing = (settings.outer_radius - settings.padding) * (1 - np.cos(turns / 2))
    segments = np.maximum(floors[:-1], floors[1:]) + swing[:, None]
    swept = np.maximum.reduceat(segments, ends[:-2])
    return Route(np.vstack([floors[0], swept, floors[-1]]), ends)


def widths_at(poses: Points, layers: Layers, margin: float) -> str:
    """NARROW for each pose at which the map leaves no room for a second such robot to pass."""
    grid, needed = layers.grid, 4 * (inscribed_radius(layers.settings) + margin)
    offsets = np.arange(0.0, needed, grid.resolution)
    sideways = 1j * np.exp(1j * poses[:, 2])[:, None, None] * np.array([offsets, -offsets])
    probes = as_complex(poses)[:, None, None] + sideways
    cells = grid.to_cells(probes[..., None].view(np.float64)).astype(int)
    values = grid.data[
        cells[..., 1].clip(0, grid.height - 1), cells[..., 0].clip(0, grid.width - 1)
    ]
    solid = values >= layers.settings.occupied_threshold
    if not layers.settings.allow_unknown:
        solid |= values < 0
    room = (~np.logical_or.accumulate(solid, axis=2)).sum(axis=(1, 2))
    narrow = np.convolve(room < len(offsets), np.ones(BAY))[BAY // 2 :][: len(poses)] > 0
    return "".join(np.where(narrow, NARROW, WIDE))


@lru_cache(maxsize=1)
def describe_map(frame: str, grid: Grid) -> str:
    """The same words for the same map, and for no other."""
    x, y, yaw = grid.origin
    place = f"{grid.width} x {grid.height} cells of {grid.resolution:g} m at ({x:.2f}, {y:.2f})"
    turned = f", turned {yaw:.3f} rad" if yaw else ""
    return f"'{frame}', {place}{turned}, checksum {zlib.crc32(grid.data.data):08x}"
