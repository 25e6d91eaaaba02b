"""Reads the `planner_server` and `global_costmap` sections of a Nav2 parameter file."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from astar_planner.ros.nav2.table import Section, Table
from astar_planner.sensing.settings import ANY_HEIGHT

DEFAULT_PLUGINS = {
    "static_layer": "StaticLayer",
    "obstacle_layer": "ObstacleLayer",
    "inflation_layer": "InflationLayer",
}
SOURCE_SETTINGS = (
    "data_type",
    "sensor_frame",
    "obstacle_max_range",
    "marking",
    "clearing",
)
# Nav2's own defaults, where a file leaves the value out.
FOOTPRINT_PADDING = 0.01  # m
HYBRID_TURNING_RADIUS, LATTICE_TURNING_RADIUS = 0.4, 0.5  # m


@dataclass
class Nav2Setup:
    """The planner's `parameters`, and what else the sections ask of it."""

    table: Table
    parameters: dict[str, Any] = field(default_factory=dict)
    tolerances: dict[str, float | None] = field(default_factory=dict)  # by planner id
    obstacle_layers: dict[str, list[str]] = field(default_factory=dict)  # and their sources
    map_topic: str = ""
    stamped_footprint: bool = False
    keepout_info_topic: str = ""
    keepout_is_optional: bool = False
    speed_filters: list[tuple[str, str]] = field(default_factory=list)  # info and limit topics


def read_sections(
    server: Mapping[str, Any],
    costmap: Mapping[str, Any],
    overrides: Mapping[str, Any],
    own_names: Collection[str] = (),
    shared: Mapping[str, Any] = {},
) -> Nav2Setup:
    """Each argument holds one node's parameters, by dotted name. `overrides` are astar_planner's.

    Any of this planner's `own_names` may also stand in the `planner_server` section. What is
    `shared` by all nodes, under `/**`, yields to each section's own. Raises a ValueError, which
    says how to go on, where leaving something out would be unsafe.
    """
    overrides = {
        name: value
        for name, value in overrides.items()
        if value != shared.get(name) or name == "ignored_layers"
    }
    table = Table(overrides)
    setup = Nav2Setup(table, table.parameters)
    server_section = table.section("planner_server", server)
    costmap_section = table.section("global_costmap", costmap)
    _read_planners(server_section, setup)
    _read_costmap(costmap_section, setup)
    _read_size(costmap_section, table)
    server_section.use("bond_heartbeat_period", "followed")
    # Humble's files give each node the clock by itself.
    if server.get("use_sim_time") or costmap.get("use_sim_time"):
        overrides = {**overrides, "use_sim_time": True}
    for name in own_names:
        if server.get(name) != shared.get(name):
            server_section.take(name)
    setup.parameters = {**shared, **setup.parameters, **overrides}
    if "tolerance" in overrides or server.get("tolerance") != shared.get("tolerance"):
        setup.tolerances = dict.fromkeys(setup.tolerances)
    return setup


def _read_planners(server: Section, setup: Nav2Setup) -> None:
    """One planner answers for every id, so where they differ the strictest holds."""
    ids = server.names("planner_plugins", ["GridBased"], "each is answered by this planner")
    if "planner_id" in setup.table.overrides:
        ids = [*ids, setup.table.overrides["planner_id"]]
    if not ids:
        raise ValueError("planner_server's planner_plugins is empty: name one, such as GridBased")
    planners = [server.within(name) for name in ids]
    setup.parameters.update(planner_id=ids[0], allow_unknown=True)
    for name, planner in zip(ids, planners, strict=True):
        setup.tolerances[name] = planner.number("tolerance", "tolerance, for this id")
    for planner in reversed(planners):
        for name in ("tolerance", "cost_travel_multiplier", "max_planning_time"):
            planner.take(name)
    setup.parameters.setdefault("tolerance", 0.5)
    for planner in planners:
        if planner.get("allow_unknown", True) is not True:
            planner.take("allow_unknown")
        else:
            planner.use("allow_unknown", "allow_unknown, unless another id forbids it")

    if steerings := [limits for planner in planners if (limits := _steering(planner))]:
        radii, reverses = zip(*steerings, strict=True)
        setup.parameters.update(minimum_turning_radius=max(radii), allow_reverse=all(reverses))


def _steering(planner: Section) -> tuple[float, bool] | None:
    """The turning radius and whether it may reverse, if the plugin plans headings."""
    kind = _kind(planner.use("plugin", "replaced by this planner", ""))
    if kind == "SmacPlannerHybrid":
        radius = planner.number("minimum_turning_radius", "minimum_turning_radius")
        model = planner.use("motion_model_for_search", "allow_reverse", "DUBIN")
        return HYBRID_TURNING_RADIUS if radius is None else radius, model == "REEDS_SHEPP"
    if kind != "SmacPlannerLattice" or "minimum_turning_radius" in planner.table.overrides:
        return None
    reverse = planner.use("allow_reverse_expansion", "allow_reverse", False) is True
    file = planner.use("lattice_filepath", "minimum_turning_radius, if it is a car's")
    if not file:
        return LATTICE_TURNING_RADIUS, reverse
    try:
        lattice = json.loads(Path(file).read_bytes())["lattice_metadata"]
        is_car = lattice["motion_model"] == "ackermann"
        return float(lattice["turning_radius"]) if is_car else 0.0, reverse
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{planner.path('lattice_filepath')} gives no turning radius ({error!r}): mend it, or "
            "set minimum_turning_radius in the section astar_planner"
        ) from None


def _read_size(costmap: Section, table: Table) -> None:
    if "robot_radius" in table.overrides:
        return
    padding = costmap.number("footprint_padding", "footprint_padding")
    table.parameters["footprint_padding"] = FOOTPRINT_PADDING if padding is None else padding
    table.parameters["footprint"] = ""
    if str(costmap.take("footprint") or "").replace(" ", "") not in ("", "[]"):
        return
    if costmap.take("robot_radius") is None and "footprint" not in table.overrides:
        table.warnings.append(
            "global_costmap gives neither robot_radius nor footprint, so the robot's size is a "
            "guess. Is the section under this node's namespace?"
        )


def _read_costmap(costmap: Section, setup: Nav2Setup) -> None:
    costmap.take("robot_base_frame")
    costmap.take("trinary_costmap")
    setup.stamped_footprint = costmap.use("subscribe_to_stamped_footprint", "followed") is True
    costmap.take("lethal_cost_threshold", "occupied_threshold")
    costmap.use("global_frame", "paths are in the map's own frame")
    if costmap.use("track_unknown_space", "if false, unknown cells are free floor") is False:
        setup.parameters.update(allow_unknown=True, unknown_cost=0)

    # With no list of layers, Nav2 has no sensor, and this planner listens to `scan` if it is there.
    listed = costmap.get("plugins") is not None
    layers = costmap.names("plugins", list(DEFAULT_PLUGINS), "read below")
    for name in layers + costmap.names("filters", [], "read below"):
        _read_layer(name, costmap, setup)
    sources = [name for names in setup.obstacle_layers.values() for name in names]
    if sources or listed:
        setup.parameters["observation_sources"] = " ".join(sources)
    if not setup.map_topic and not setup.table.ignores("no_static_layer"):
        raise ValueError(
            "global_costmap has no StaticLayer, and this planner needs a map. Add that layer; or "
            "publish a map on `map`, and list no_static_layer in astar_planner's ignored_layers"
        )


def _read_layer(name: str, costmap: Section, setup: Nav2Setup) -> None:
    layer = costmap.within(name)
    if setup.table.ignores(name):
        layer.use("plugin", "left out, as ignored_layers says")
        return
    if layer.use("enabled", "followed") is False:
        return
    kind = _kind(layer.use("plugin", "provided", DEFAULT_PLUGINS.get(name, "")))
    if kind == "StaticLayer" and not setup.map_topic:
        topics = [each.use("map_topic", "the map's topic") for each in (costmap, layer)]
        setup.map_topic = topics[1] or topics[0] or "map"
    elif kind in ("ObstacleLayer", "VoxelLayer"):
        _read_sources(name, layer, setup)
    elif kind.endswith("InflationLayer"):
        layer.take("inflation_radius")
        layer.take("cost_scaling_factor")
    elif kind == "KeepoutFilter" and not setup.keepout_info_topic:
        setup.keepout_info_topic = _info_topic(layer)
        unset = layer.get("enabled") == "KEEPOUT_ZONE_ENABLED"
        setup.keepout_is_optional = layer.use("optional", "followed", unset) is True
    elif kind == "SpeedFilter":
        limits = layer.use("speed_limit_topic", "published", "speed_limit")
        setup.speed_filters.append((_info_topic(layer), limits))
    elif kind == "PluginContainerLayer":
        for inner in layer.names("plugins", [], "read below"):
            _read_layer(inner, layer, setup)
    elif kind == "DenoiseLayer":
        layer.use("plugin", "left out: lone returns count as obstacles")
    else:
        second = "a second " if kind in ("StaticLayer", "KeepoutFilter") else ""
        raise ValueError(
            f"global_costmap's {name} is {second}{kind or 'of no known type'}, which this planner "
            "cannot provide, so paths could cross what it holds. Give its sensors to an "
            "ObstacleLayer, or move it to the local costmap. To go on without it, set "
            f"ignored_layers: [{name}] in the section astar_planner"
        )


def _read_sources(layer_name: str, layer: Section, setup: Nav2Setup) -> None:
    taken = [name for names in setup.obstacle_layers.values() for name in names]
    names = setup.obstacle_layers.setdefault(layer_name, [])
    for given in str(layer.use("observation_sources", "observation_sources", "")).split():
        source, name = layer.within(given), f"{layer_name}_{given}" if given in taken else given
        names.append(name)
        if source.take("topic", f"{name}.topic") is None:
            setup.parameters[f"{name}.topic"] = given
        for setting in SOURCE_SETTINGS:
            source.take(setting, f"{name}.{setting}")
        for end, strictest, open_end in (("min", max, -ANY_HEIGHT), ("max", min, ANY_HEIGHT)):
            key, setting = f"{end}_obstacle_height", f"{name}.{end}_global_height"
            heights = [each.number(key, setting) for each in (layer, source)]
            if f"{name}.{key}" not in setup.table.overrides and heights != [None, None]:
                setup.parameters[setting] = strictest(z for z in heights if z is not None)
                setup.parameters[f"{name}.{key}"] = open_end


def _info_topic(layer: Section) -> str:
    topic = layer.use("filter_info_topic", "followed to its mask")
    if not topic or not isinstance(topic, str):
        raise ValueError(f"{layer.path('filter_info_topic')} must name a topic")
    return topic


def _kind(plugin: object) -> str:
    """A plugin's class. Humble writes `package/Class`, and later releases `package::Class`."""
    return re.split("::|/", str(plugin))[-1]
