"""Reads the sources of an obstacle layer."""

from collections.abc import Collection

from astar_planner.ros.nav2.table import Section
from astar_planner.sensing.settings import ANY_HEIGHT

MOST_VOXELS = 16
SAME_NAMES = (
    "data_type",
    "sensor_frame",
    "marking",
    "clearing",
    "obstacle_min_range",
    "raytrace_min_range",
    "raytrace_max_range",
)


def read_sources(layer: Section, layer_name: str, part: str, taken: Collection[str]) -> list[str]:
    """Gives their names here, which differ from the file's where another layer has `taken` them."""
    names, table = [], layer.table
    for given in dict.fromkeys(layer["observation_sources"].split()):
        source = layer.within(given, part)
        if source.follows("enabled") and not source["enabled"]:
            continue
        if not (source["marking"] or source["clearing"]):
            continue
        names.append(name := f"{layer_name}_{given}" if given in taken else given)
        table.origins["observation_sources"] = layer.path("observation_sources")
        source.take("topic", f"{name}.topic", source["topic"] or given)
        for key in SAME_NAMES:
            source.take(key, f"{name}.{key}")
        _read_reach(source, name)
        _read_heights(layer, source, name)
        source.take("expected_update_rate", f"{name}.timeout")
        is_expected = source["expected_update_rate"] or source["transport_type"] != "raw"
        table.defaults[f"{name}.optional"] = not is_expected
    return names


def _read_reach(source: Section, name: str) -> None:
    key = "obstacle_range" if source.follows("obstacle_range") else "obstacle_max_range"
    table = source.table
    if source.gives(key) or "obstacle_max_range" not in {**table.shared, **table.overrides}:
        source.take(key, f"{name}.obstacle_max_range")
    if source[key] == 0:  # which here would mean the shared range
        table.taken[f"{name}.marking"] = False


def _read_heights(layer: Section, source: Section, name: str) -> None:
    """The file's heights are in the global frame. Defaults count from the floor, wherever that
    is, so that they blind no sensor.
    """
    table = source.table
    for key, strictest, no_limit in (
        ("min_obstacle_height", max, -ANY_HEIGHT),
        ("max_obstacle_height", min, ANY_HEIGHT),
    ):
        if f"{name}.{key}" in table.overrides:
            source.note(key, f"{name}.{key}")
            continue
        # Each limit, and whether the file gives it. A layer's stands in for its source's.
        owners = [layer] if layer.follows(key) else []
        owners += [source] if source.gives(key) or not layer.gives(key) else []
        limits = [(each[key], each.gives(key)) for each in owners if each[key] is not None]
        if strictest is min and layer.follows("z_voxels") and source["data_type"] == "PointCloud2":
            limits.append(_top_of_voxels(layer))
        given = strictest([no_limit, *(z for z, is_given in limits if is_given)])
        default = strictest([no_limit, *(z for z, is_given in limits if not is_given)])
        table.taken[f"{name}.{key.replace('obstacle', 'global')}"] = given
        table.defaults[f"{name}.{key}"] = default
    low, high = (table.taken.get(f"{name}.{end}_global_height") for end in ("min", "max"))
    if low is not None and high is not None and low >= high:
        raise ValueError(
            f"{source.path('max_obstacle_height')} and its layer allow {high:g} m, which is not "
            f"above min_obstacle_height, {low:g} m, so the sensor would see nothing"
        )


def _top_of_voxels(layer: Section) -> tuple[float, bool]:
    """It holds for clouds alone: a lidar above it would be blind, and stop the robot."""
    keys = "origin_z", "z_resolution", "z_voxels"
    origin, step, count = (layer[key] for key in keys)
    return origin + step * min(count, MOST_VOXELS), any(map(layer.gives, keys))
