"""What a site adds to its map: a file of lanes, and layers of cost that arrive as grids."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from astar_planner.errors import PlanningError
from astar_planner.graphs.geojson import load_graph
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import ExtraCost, Keepout, Layers, Overlay
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.sensing.notice import Notice
from astar_planner.settings import Checked, Settings, list_setting, setting

COSTS = "costs/"  # begins the name of each layer of cost, so that no other can clash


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


class GridFeeds:
    """The newest of each grid that lies over the map. One thread posts, and another lays them."""

    def __init__(self) -> None:
        self._newest: dict[str, tuple[str, Overlay] | None] = {}  # by name, with its frame
        self._laid: dict[str, tuple[str, Overlay] | None] = {}
        self._frame = ""
        self.unplaced = ""  # why a keepout mask is not on the map

    def post(self, name: str, newest: tuple[str, Overlay] | None) -> None:
        self._newest = {**self._newest, name: newest}

    def has(self, name: str) -> bool:
        return self._laid.get(name) is not None

    def laid_on(
        self, layers: Layers, frame: str, site: Site, place: Callable[[str, Grid], Grid]
    ) -> tuple[Layers, list[Notice]]:
        """`layers` with the masks and the site's costs. It is the same object if nothing is new."""
        if frame != self._frame:  # a map in another frame comes with no overlays
            self._frame, self._laid = frame, {}
        notices, self.unplaced = [], ""
        for name, newest in self._newest.items():
            is_mask = not name.startswith(COSTS)
            wanted = newest if is_mask or name.removeprefix(COSTS) in site.cost_layers else None
            if wanted is self._laid.get(name):
                continue
            try:
                layers = (
                    layers.with_overlay(_on_map(*wanted, place)) if wanted else layers.without(name)
                )
                self._laid[name] = wanted
            except (PlanningError, ValueError) as error:
                what = "the keepout mask" if is_mask else f"the cost layer {name[len(COSTS) :]}"
                text = f"{what} cannot be laid on the map: {error}"
                self.unplaced = text if is_mask else self.unplaced
                notices.append(Notice(f"{name} frame", text, recurring=True))
        return layers, notices


def _on_map(frame: str, overlay: Overlay, place: Callable[[str, Grid], Grid]) -> Overlay:
    if isinstance(overlay, Keepout):
        return replace(overlay, mask=place(frame, overlay.mask))
    assert isinstance(overlay, ExtraCost)
    return replace(overlay, grid=place(frame, overlay.grid))
