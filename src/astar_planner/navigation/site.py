"""What a site adds to its map: a file of lanes, and layers of cost that arrive as grids."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from astar_planner.errors import PlanningError
from astar_planner.graphs.geojson import load_graph
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.sensing.notice import Notice
from astar_planner.settings import Checked, Settings, list_setting, setting


@dataclass(frozen=True)
class SiteSettings(Checked):
    lanes_file: str = setting(
        "", "A route graph in Nav2's GeoJSON, whose lanes every plan keeps to."
    )
    cost_layers: tuple[str, ...] = list_setting(
        str, "Topics, each an OccupancyGrid of extra cost from 0 to 100."
    )


class Site(NamedTuple):
    lanes: Lanes | None = None
    doubts: str = ""  # about their file
    cost_layers: tuple[str, ...] = ()

    @classmethod
    def load(cls, settings: SiteSettings, planning: Settings) -> "Site":
        """Raises ValueError. The file is read again only if it has changed."""
        if not settings.lanes_file:
            return cls(cost_layers=settings.cost_layers)
        path = os.path.expanduser(settings.lanes_file)
        try:
            lanes, doubts = _read(path, os.stat(path).st_mtime_ns)
        except (OSError, ValueError) as error:
            raise ValueError(f"lanes_file: {error}") from None
        lanes.check(planning)
        return cls(lanes, doubts, settings.cost_layers)


@lru_cache(maxsize=4)
def _read(path: str, _version: int) -> tuple[Lanes, str]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lanes = Lanes(load_graph(path))
    return lanes, "; ".join(str(each.message) for each in caught)


class CostFeeds:
    """The newest grid of each layer. One thread calls `post`, and another `laid_on`."""

    def __init__(self) -> None:
        self._newest: dict[str, tuple[str, Grid]] = {}  # with its frame
        self._laid: dict[str, tuple[str, Grid]] = {}
        self._frame = ""

    def post(self, name: str, frame: str, grid: Grid) -> None:
        self._newest[name] = frame, grid

    def laid_on(
        self, layers: Layers, frame: str, names: tuple[str, ...], place: Callable[[str, Grid], Grid]
    ) -> tuple[Layers, list[Notice]]:
        """`layers` with just these layers of cost. It is the same object if nothing is new."""
        if frame != self._frame:  # a map in another frame comes with no overlays
            self._frame, self._laid = frame, {}
        for name in self._laid.keys() - names:
            layers = layers.with_costs(name, None)
            del self._laid[name]
        notices = []
        for name in names:
            if (newest := self._newest.get(name)) and newest is not self._laid.get(name):
                try:
                    layers, self._laid[name] = layers.with_costs(name, place(*newest)), newest
                except (PlanningError, ValueError) as error:
                    text = f"the cost layer {name} cannot be laid on the map: {error}"
                    notices.append(Notice(f"{name} frame", text, recurring=True))
        return layers, notices
