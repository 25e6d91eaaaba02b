"""What a site adds to its map: a file of lanes, and the names of its layers of cost."""

import os
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.geojson import load_graph
from astar_planner.maps.layers import Layers, Marks, Overlay
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.path_check import PathChecker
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
    settings: SiteSettings = SiteSettings()

    @property
    def cost_layers(self) -> tuple[str, ...]:
        return self.settings.cost_layers

    @classmethod
    def load(cls, settings: SiteSettings, planning: Settings, in_use: "Site | None") -> "Site":
        """Raises ValueError. The file is read again only if it has changed.

        If the file that is `in_use` has gone bad, its lanes stay: other settings must still change.
        """
        if not settings.lanes_file:
            return cls(settings=settings)
        path = os.path.expanduser(settings.lanes_file)
        try:
            lanes, doubts = _read(path, os.stat(path).st_mtime_ns)
            lanes.check(planning)
        except (OSError, ValueError) as error:
            if not (in_use and in_use.lanes and in_use.settings.lanes_file == settings.lanes_file):
                raise ValueError(f"lanes_file: {error}") from None
            lanes, doubts = in_use.lanes, f"lanes_file: {error}; its last good lanes stay in use"
            lanes.check(planning)
        return cls(lanes, doubts, settings)

    def laid_among(self, overlays: tuple[Overlay, ...]) -> tuple[Overlay, ...]:
        """`overlays`, with this site's in place of any other's."""
        others = tuple(each for each in overlays if not isinstance(each, Lanes))
        return (*others, self.lanes) if self.lanes else others

    def require_frame(self, frame: str) -> None:
        """Raises `no_transform` unless it suits a map in that frame."""
        if self.lanes and self.lanes.graph.frame not in ("", frame):
            frames = f"the frame '{self.lanes.graph.frame}', but the map is in '{frame}'"
            raise PlanningError(Reason.NO_TRANSFORM, f"the nodes of lanes_file are in {frames}")

    def warning(self, layers: Layers) -> str:
        """The doubts about its files, and the lanes that the robot does not fit."""
        if self.lanes is None:
            return ""
        bare = PathChecker(layers.without_kind(Lanes, Marks))
        unfit = misfit(self.lanes, partial(bare.blocked_segments, way_out=0))
        return "; ".join(filter(None, (self.doubts, unfit)))


def have_same_rules(one: Layers, other: Layers) -> bool:
    """Whether a path that was planned on one can be judged on the other by its price alone."""
    if one.of_kind(Lanes) != other.of_kind(Lanes):
        return False
    return one.settings == other.settings or (
        replace(one.settings, closed_lanes=()) == replace(other.settings, closed_lanes=())
    )


@lru_cache(maxsize=4)
def _read(path: str, _version: int) -> tuple[Lanes, str]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lanes = Lanes(load_graph(path), Path(path).read_bytes())
    return lanes, "; ".join(str(each.message) for each in caught)
