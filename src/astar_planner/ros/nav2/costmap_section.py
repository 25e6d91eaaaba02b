"""Reads the section `global_costmap`: the robot's size, the map, the layers and the filters."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from astar_planner.maps.grid import MAX_CELLS, MAX_SIDE
from astar_planner.ros.nav2.keys import PARTS
from astar_planner.ros.nav2.source_section import read_sources
from astar_planner.ros.nav2.table import Section, plugin_class
from astar_planner.settings import Settings

DEFAULT_LAYERS = {
    "static_layer": "StaticLayer",
    "obstacle_layer": "ObstacleLayer",
    "inflation_layer": "InflationLayer",
}
SOURCES_OF = {
    "ObstacleLayer": "A source",
    "VoxelLayer": "A source",
    "SpatioTemporalVoxelLayer": "A SpatioTemporalVoxelLayer's source",
}
# Nav2's launch files replace these words. Where nothing has, a filter holds if it is served.
PLACEHOLDERS = ("KEEPOUT_ZONE_ENABLED", "SPEED_ZONE_ENABLED")
UNKNOWN_PLUGIN = "so paths could cross what it holds. Give its sensors to an ObstacleLayer"
ROLL = 0.1  # of a rolling window's longer side: how far the robot goes before it is moved


class Window(NamedTuple):
    """The floor of a costmap that has no StaticLayer, in metres. With no origin, it rolls."""

    frame: str
    width: float
    height: float
    resolution: float
    origin: tuple[float, float] | None

    @property
    def margin(self) -> float:
        """On each side, so that it always holds Nav2's own window, which is centred."""
        return 0.0 if self.origin else ROLL * max(self.width, self.height)

    @property
    def shape(self) -> tuple[int, int]:
        sides = (side + 2 * self.margin for side in (self.height, self.width))
        rows, columns = (math.ceil(side / self.resolution - 1e-6) for side in sides)
        return rows, columns


class Filter(NamedTuple):
    kind: str
    options: dict[str, Any]  # by Nav2's keys


@dataclass
class CostmapSetup:
    """What the section asks for besides parameters. Two are equal if they need the same topics."""

    stamped_footprint: bool
    map_values: dict[int, int]  # what a value of the map stands for, where that is another
    map_topic: str = ""
    disabled_map_topic: str = ""  # of a StaticLayer that is not enabled
    window: Window | None = None
    filters: dict[str, Filter] = field(default_factory=dict)
    enabled: dict[str, bool] = field(default_factory=dict, compare=False)  # of each filter
    obstacle_layers: dict[str, list[str]] = field(default_factory=dict, compare=False)


def read_costmap(costmap: Section) -> CostmapSetup:
    table = costmap.table
    setup = CostmapSetup(costmap["subscribe_to_stamped_footprint"], _map_values(costmap))
    _read_size(costmap)
    costmap.take("robot_base_frame")
    costmap.take("trinary_costmap")
    if (threshold := costmap["lethal_cost_threshold"]) is not None:
        costmap.take("lethal_cost_threshold", "occupied_threshold", int(min(threshold, 100)))
    elif not costmap["trinary_costmap"]:  # lower values are then costs, and no soft wall is lost
        table.defaults["occupied_threshold"] = 100

    inflations: list[Section] = []
    for name in costmap["plugins"] + costmap["filters"]:
        _read_layer(costmap, name, setup, inflations)
    _read_inflation(inflations)
    sources = [name for names in setup.obstacle_layers.values() for name in names]
    # With no list of layers, Nav2 has no sensor, and this planner listens to `scan` if it is there.
    if sources or costmap.gives("plugins"):
        table.taken["observation_sources"] = " ".join(sources)
    if not costmap["track_unknown_space"]:
        table.taken.pop("allow_unknown", None)  # no cell is unknown, so no planner's key matters
        target = table.taken if costmap.gives("track_unknown_space") else table.defaults
        target.update(allow_unknown=True, unknown_cost=0)
    elif any(each["inflate_around_unknown"] for each in inflations if each["enabled"]):
        table.taken["allow_unknown"] = False
    else:
        table.defaults["unknown_cost"] = Settings.unknown_cost
    if not setup.map_topic and not table.ignores("no_static_layer"):
        _read_empty_floor(costmap, setup)
    return setup


def _read_empty_floor(costmap: Section, setup: CostmapSetup) -> None:
    """A disabled StaticLayer still gives a costmap that does not roll the size of its map."""
    if not costmap.table.parameters["allow_unknown"]:
        raise ValueError(
            "global_costmap has no StaticLayer, so all of its floor is unknown, and sensors do not "
            "make it known here: set allow_unknown to true, or track_unknown_space to false"
        )
    if setup.disabled_map_topic and not costmap["rolling_window"]:
        setup.map_topic = setup.disabled_map_topic
        setup.map_values = dict.fromkeys(range(-1, 101), 0)
    else:
        setup.window = _window(costmap)


def _read_size(costmap: Section) -> None:
    table = costmap.table
    if "robot_radius" in table.overrides:
        table.taken["footprint"] = ""
        return
    costmap.take("footprint_padding")
    costmap.take("footprint")
    if costmap["footprint"].replace(" ", "") not in ("", "[]"):
        return
    costmap.take("robot_radius")
    if not costmap.gives("robot_radius") and "footprint" not in table.overrides:
        table.warnings.append(
            "global_costmap gives neither robot_radius nor footprint, so the robot's size is a "
            "guess. Is the section under this node's namespace?"
        )


def _map_values(costmap: Section) -> dict[int, int]:
    """Nav2 reads the map's bytes as unsigned, so its -1 is 255, and above any threshold."""
    values = {}
    if (inscribed := costmap["inscribed_obstacle_cost_value"]) is not None:
        values[int(inscribed)] = 100
    if (unknown := int(costmap["unknown_cost_value"])) not in (255, -1):
        values |= {unknown: -1, -1: 100}
    return values


def _read_layer(parent: Section, name: str, setup: CostmapSetup, inflations: list[Section]) -> None:
    layer = parent.within(name, "Any layer or filter")
    if layer.table.ignores(name):
        layer.note("plugin", "left out, as ignored_layers says")
        return
    kind = plugin_class(layer["plugin"]) or DEFAULT_LAYERS.get(name, "")
    is_known = kind in PARTS and kind.endswith(("Layer", "Filter"))
    refusal = PARTS[kind].refused if is_known else UNKNOWN_PLUGIN
    if kind == "StaticLayer" and setup.map_topic:
        kind, refusal = (
            "second StaticLayer",
            "so paths could cross what it holds. Make it a KeepoutFilter",
        )
    layer = layer if refusal else parent.within(name, kind)
    enabled = layer.raw("enabled") in PLACEHOLDERS or layer["enabled"]
    if refusal and enabled:
        raise ValueError(
            f"global_costmap's {name} is {f'a {kind}' if kind else 'of no known type'}, which this "
            f"planner cannot provide, {refusal}, or move it to the local costmap. To go on without "
            f"it, set ignored_layers: [{name}] in the section astar_planner"
        )
    if layer.follows("filter_info_topic") and (enabled or layer["filter_info_topic"]):
        setup.filters[name], setup.enabled[name] = _filter(layer, kind), enabled
    elif layer.follows("inflation_radius"):
        inflations.append(layer)
    elif kind == "StaticLayer":
        topic = layer["map_topic"] or parent.root["map_topic"] or "map"
        if enabled:
            setup.map_topic = topic
        else:
            setup.disabled_map_topic = topic
    elif not enabled:
        return
    elif kind in SOURCES_OF:
        taken = [name for names in setup.obstacle_layers.values() for name in names]
        setup.obstacle_layers[name] = read_sources(layer, name, SOURCES_OF[kind], taken)
    elif kind == "PluginContainerLayer":
        for inner in layer["plugins"]:
            _read_layer(layer, inner, setup, inflations)


def _filter(layer: Section, kind: str) -> Filter:
    if not layer["filter_info_topic"]:
        raise ValueError(f"{layer.path('filter_info_topic')} must name a topic")
    options = {key: layer[key] for key in ("filter_info_topic", *PARTS[kind].followed)}
    if layer.raw("enabled") in PLACEHOLDERS:
        layer.note("enabled", "holds if it is served")
        options["optional"] = True
    return Filter(kind, options)


def _read_inflation(layers: list[Section]) -> None:
    """With no such layer this planner's own stays, since it only keeps paths from the walls."""

    def reach(layer: Section) -> float:
        return layer["inflation_radius"] if layer["enabled"] else 0.0

    for layer in layers:
        if reach(layer) and layer[key := "custom_inscribed_radius"] >= 0:
            raise ValueError(
                f"{layer.path(key)} is set, but paths keep the robot's true size from the walls: "
                "remove it, and give any more room as footprint_padding"
            )
    if layers:
        widest = max(layers, key=reach)
        widest.take("inflation_radius", value=reach(widest))
        widest.take("cost_scaling_factor")


def _window(costmap: Section) -> Window:
    for key in ("width", "height", "resolution"):
        if not 0 < costmap[key] < math.inf:
            raise ValueError(f"{costmap.path(key)} must be above 0, not {costmap[key]}")
    origin = None if costmap["rolling_window"] else (costmap["origin_x"], costmap["origin_y"])
    frame = costmap["global_frame"].lstrip("/")
    window = Window(frame, costmap["width"], costmap["height"], costmap["resolution"], origin)
    if max(window.shape) > MAX_SIDE or math.prod(window.shape) > MAX_CELLS:
        raise ValueError(
            f"{costmap.path('width')} and height come to over {MAX_SIDE:,} cells a side or "
            f"{MAX_CELLS:,} in all: make them smaller, or resolution larger"
        )
    return window
