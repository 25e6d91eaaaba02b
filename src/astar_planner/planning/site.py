"""What a site adds to its map: files of lanes and zones, and the names of its layers of cost."""

import os
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.graphs.geojson import load_graph
from astar_planner.maps.layers import Layers, Marks, Overlay
from astar_planner.maps.zone_files import load_zones
from astar_planner.maps.zones import Zones
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.overlay import Lanes, station
from astar_planner.planning.path_check import PathChecker
from astar_planner.settings import Checked, Settings, list_setting, setting


@dataclass(frozen=True)
class SiteSettings(Checked):
    lanes_file: str = setting("", "A route graph in Nav2's GeoJSON. Every plan keeps to its lanes.")
    zones_file: str = setting("", "A GeoJSON file of keepout, speed and free zones.")
    cost_layers: tuple[str, ...] = list_setting(
        str, "OccupancyGrid topics that add costs from 0 to 100."
    )


class Site(NamedTuple):
    lanes: Lanes | None = None
    zones: Zones | None = None
    doubts: str = ""  # about their files
    settings: SiteSettings = SiteSettings()

    @property
    def cost_layers(self) -> tuple[str, ...]:
        return self.settings.cost_layers

    @classmethod
    def load(cls, settings: SiteSettings, planning: Settings, in_use: "Site | None") -> "Site":
        """Raises ValueError. A file is read again only if it has changed.

        If a file that is `in_use` has gone bad, what it held stays, so other settings can change.
        """
        found: dict[str, Any] = {}
        doubts = []
        for kind in ("lanes", "zones"):
            if not (path := getattr(settings, name := f"{kind}_file")):
                continue
            try:
                file = os.path.expanduser(path)
                found[kind], doubt = _read(kind, file, os.stat(file).st_mtime_ns)
                found[kind].check(planning)
            except (OSError, ValueError) as error:
                if not (in_use and getattr(in_use.settings, name) == path):
                    raise ValueError(f"{name}: {error}") from None
                found[kind], doubt = (
                    getattr(in_use, kind),
                    f"{name}: {error}; its last good {kind} stay in use",
                )
                found[kind].check(planning)
            doubts.append(doubt)
        return cls(**found, doubts="; ".join(filter(None, doubts)), settings=settings)

    def laid_among(self, overlays: tuple[Overlay, ...]) -> tuple[Overlay, ...]:
        """`overlays`, with this site's in place of any other's."""
        others = (each for each in overlays if not isinstance(each, Lanes | Zones))
        return (*others, *filter(None, (self.lanes, self.zones)))

    def require_frame(self, frame: str) -> None:
        """Raises `no_transform` unless it suits a map in that frame."""
        for what, own in (
            ("the nodes of lanes_file", self.lanes.graph.frame if self.lanes else ""),
            ("the polygons of zones_file", self.zones.frame if self.zones else ""),
        ):
            if own not in ("", frame):
                frames = f"the frame '{own}', but the map is in '{frame}'"
                raise PlanningError(Reason.NO_TRANSFORM, f"{what} are in {frames}")

    def station(self, name: str) -> Pose:
        """One with no yaw faces along a lane that leads to it. Raises `invalid_input`."""
        x, y, *yaw = station(self.lanes, "goal", name)
        assert self.lanes
        tail, head = self.lanes.ends[np.abs(self.lanes.ends[:, 1] - complex(x, y)).argmin()]
        return x, y, yaw[0] if yaw else float(np.angle(head - tail))

    def warning(self, layers: Layers) -> str:
        """The doubts about its files, and the lanes that the robot does not fit."""
        if self.lanes is None:
            return self.doubts
        bare = PathChecker(layers.without_kind(Lanes, Marks))
        unfit = misfit(self.lanes, partial(bare.blocked_segments, way_out=0))
        return "; ".join(filter(None, (self.doubts, unfit)))


def have_same_rules(one: Layers, other: Layers) -> bool:
    """Whether a path that was planned on one can be judged on the other by its price alone."""
    if any(one.of_kind(kind) != other.of_kind(kind) for kind in (Lanes, Zones)):
        return False
    return one.settings == other.settings or (
        replace(one.settings, closed_lanes=()) == replace(other.settings, closed_lanes=())
    )


@lru_cache(maxsize=4)
def _read(kind: str, path: str, _version: int) -> tuple[Overlay, str]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        source = Path(path).read_bytes
        overlay = (
            Lanes(load_graph(path), source())
            if kind == "lanes"
            else replace(load_zones(path), source=source())
        )
    return overlay, "; ".join(str(each.message) for each in caught)
