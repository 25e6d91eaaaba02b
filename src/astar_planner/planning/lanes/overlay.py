"""Lanes as a layer of the map, and which parts of a path use one that is closed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex
from astar_planner.graphs.graph import Graph
from astar_planner.maps.layers import Layers, Overlay
from astar_planner.settings import Settings

BESIDE = 0.05  # m; lanes no further apart than this lie on each other
BARB = 0.45  # m
MOST_NAMED = 40
MOST_PIECES = 100_000


@dataclass(frozen=True, eq=False)
class Lanes(Overlay):
    """A graph in the map's frame. `closed_lanes` holds its edges' ids."""

    graph: Graph
    name = "lanes"

    def __post_init__(self) -> None:
        if not isinstance(self.graph, Graph):
            raise ValueError(f"lanes must be a Graph, not {type(self.graph).__name__}")

    @cached_property
    def ids(self) -> NDArray[Any]:
        """The edges' ids if those are whole numbers, else their indices."""
        ids = self.graph.edge_ids
        return np.arange(len(ids)) if ids.dtype == object else ids

    @cached_property
    def ends(self) -> ComplexPoints:
        """`(M, 2)`: each lane's tail and head."""
        return as_complex(self.graph.positions)[self.graph.edges]

    def check(self, settings: Settings) -> None:
        if settings.closed_lanes and (unknown := set(settings.closed_lanes) - set(self.ids)):
            raise ValueError(f"closed_lanes holds {min(unknown)}, but no lane has that id")

    def closed(self, settings: Settings) -> NDArray[np.bool_]:
        return np.isin(self.ids, settings.closed_lanes) | np.isinf(self.graph.costs)

    def arrows(self) -> ComplexPoints:
        """`(M, 3, 2)` lines to draw: each lane, and the two barbs of an arrowhead on it."""
        tails, heads = self.ends.T
        tips = tails + 0.7 * (heads - tails)
        back = np.minimum(BARB, self.graph.spans / 5) * np.exp(1j * np.angle(tails - heads))
        barbs = [(tips, tips + back * np.exp(side * 0.5j)) for side in (1, -1)]
        return np.ascontiguousarray(np.transpose([(tails, heads), *barbs], (2, 0, 1)))

    def margins(self, settings: Settings) -> NDArray[np.float64]:
        """How far from a lane's end, in metres, a robot is well inside it."""
        return np.minimum(max(settings.lane_deviation, BESIDE), self.graph.spans / 4)


def with_lanes(layers: Layers, graph: Graph | None) -> Layers:
    return layers.without(Lanes.name) if graph is None else layers.with_overlay(Lanes(graph))


def named(ids: NDArray[Any]) -> str:
    names = ", ".join(map(str, ids[:MOST_NAMED].tolist()))
    more = f" and {len(ids) - MOST_NAMED:,} more" if len(ids) > MOST_NAMED else ""
    return f"lane{'s' * (len(ids) > 1)} {names}{more}"


def beside(places: Any, tails: Any, heads: Any) -> tuple[Any, Any]:
    """How far along a segment each place is, and how far from it. The arguments broadcast."""
    lengths = np.abs(heads - tails)
    turned = (places - tails) * np.exp(-1j * np.angle(heads - tails))
    along = np.clip(turned.real, 0, lengths)
    return along, np.abs(turned - along)


def densely(path: ComplexPoints, spacing: float) -> tuple[ComplexPoints, NDArray[np.intp]]:
    """Points about `spacing` apart along a path, and the segment that each but the last opens."""
    steps = np.diff(path)
    counts = np.clip(np.rint(np.abs(steps) / spacing), 1, MOST_PIECES).astype(np.intp)
    segments = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(segments)) - (counts.cumsum() - counts)[segments]) / counts[segments]
    return np.append(path[segments] + shares * steps[segments], path[-1]), segments


def closed_stretches(layers: Layers, poses: Points) -> dict[int, NDArray[np.intp]]:
    """For each closed lane that a path drives half of, or ends well inside, its segments there.

    A robot that is inside one already may drive out: onward, or by the nearer end if it is two-way.
    """
    found, settings = {}, layers.settings
    for lanes in layers.of_kind(Lanes):
        closed, reach = lanes.closed(settings), max(settings.lane_deviation, BESIDE)
        if not closed.any() or len(poses) < 2:
            continue
        corners = layers.grid.to_world([(0, 0), layers.grid.data.shape[::-1]]) @ (1, 1j)
        places = as_complex(poses)
        if not (np.abs(places - corners.mean()) <= abs(np.diff(corners))).all():
            continue  # far off the map, which is fault enough
        (path, segments), margins = densely(places, 2 * BESIDE), lanes.margins(settings)
        middle = path.mean()
        nearby = beside(middle, *lanes.ends.T)[1] <= np.abs(path - middle).max() + reach
        for lane in np.flatnonzero(closed & nearby & (margins > 0)):
            length, margin = lanes.graph.spans[lane], margins[lane]
            along, away = beside(path, *lanes.ends[lane])
            near = away <= reach
            inside = along[0] > (length / 2 - margin if lanes.graph.two_way[lane] else margin / 4)
            if inside and not (near.all() and along[-1] < length - margin):
                near &= ~np.logical_and.accumulate(near)
            onward = np.flatnonzero(near[1:] & (np.diff(along) > np.abs(np.diff(path)) / 2))
            on = onward[~_on_other_lanes(lanes.ends[nearby & ~closed], path, onward, away)]
            driven, ends_here = np.diff(along)[on].sum(), len(segments) - 1 in on[-1:]
            if driven > length / 2 or (ends_here and driven > 2 * margin):
                found[int(lane)] = np.unique(segments[on])
    return found


def _on_other_lanes(
    ends: ComplexPoints, path: ComplexPoints, steps: NDArray[np.intp], away: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which of a path's `steps` head along one of these lanes, no further from it than `away`."""
    if not len(steps):
        return np.zeros(0, np.bool_)
    points, middle = path[steps, None], path[steps].mean()
    within = np.abs(points - middle).max() + away[steps].max() + BESIDE
    tails, heads = ends[beside(middle, *ends.T)[1] <= within].T
    as_near = beside(points, tails, heads)[1] <= away[steps, None] + BESIDE / 5
    turns = np.angle((path[steps + 1, None] - points) * np.conj(heads - tails))
    return (as_near & (np.abs(turns) < np.pi / 3)).any(axis=1)
