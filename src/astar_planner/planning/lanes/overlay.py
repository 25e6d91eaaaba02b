"""Lanes as a layer of the map."""

import difflib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, as_complex
from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.graph import Graph, as_typed
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Overlay
from astar_planner.settings import Settings

BARB = 0.45  # m
MOST_NAMED = 40


@dataclass(frozen=True, eq=False)
class Lanes(Overlay):
    """A graph in the map's frame. `closed_lanes` holds its edges' ids."""

    graph: Graph
    source: bytes = b""  # the file as it was read, for a record of a failure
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

    def in_cells(self, grid: Grid) -> ComplexPoints:
        """`ends`, as columns and rows."""
        return as_complex(grid.to_cells(self.graph.positions))[self.graph.edges]


def station(lanes: Lanes | None, role: str, name: str) -> tuple[float, ...]:
    """Where the station of that name is. Raises `invalid_input` if there is none."""
    stations = lanes.graph.stations if lanes else {}
    if (wanted := as_typed(name)) in stations:
        return stations[wanted]
    known = difflib.get_close_matches(wanted, stations) or sorted(stations)[:MOST_NAMED]
    advice = f"try {', '.join(map(repr, known))}" if known else "no lanes with stations are loaded"
    message = f"the {role} must be finite numbers or a station's name, not {name!r:.80}: {advice}"
    raise PlanningError(Reason.INVALID_INPUT, message)


def named(ids: NDArray[Any]) -> str:
    names = ", ".join(map(str, ids[:MOST_NAMED].tolist()))
    more = f" and {len(ids) - MOST_NAMED:,} more" if len(ids) > MOST_NAMED else ""
    return f"lane{'s' * (len(ids) > 1)} {names}{more}"
