"""Load zones from GeoJSON polygons. Points and lines in the same file are left to the lanes."""

import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from astar_planner.base import geojson
from astar_planner.base.geojson import Json, blamed
from astar_planner.base.geometry import ComplexPoints, first_crossing, signed_distances
from astar_planner.maps.zones import Zone, Zones
from astar_planner.settings import near_miss

MAX_ZONES, MAX_CORNERS = 10_000, 10_000  # in a file; in a polygon
TAGS = ("keepout", "abs_speed_limit", "speed_limit", "free")
POLYGONS = ("Polygon", "MultiPolygon")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def load_zones(path: str | os.PathLike[str]) -> Zones:
    """Raises ValueError, naming the file and the zone, or OSError if it cannot be opened."""
    file = Path(os.path.expanduser(path))
    zones: list[Zone] = []
    frames, names = set[str](), Counter[str]()
    with blamed(str(file)):
        for number, feature in enumerate(geojson.features_in(file), 1):
            with blamed(f"feature {number}"):
                properties, geometry = geojson.parts_of(feature)
            if _is_meant_as_zone(properties, geometry):
                key = properties.get("id", feature.get("id"))
                name = properties["metadata"].get("name")
                label = f"feature {number}" if key is None else f"zone {key}"
                with blamed(label if name is None else f"{label} ({name!s:.40})"):
                    names[name := str(name or "")] += 1
                    if name and names[name] > 1:
                        raise ValueError("an earlier zone has the same name")
                    zones += _zones(name or label, properties["metadata"], geometry)
                frames.add(str(properties.get("frame", "")).lstrip("/"))
            if len(zones) > MAX_ZONES:
                raise ValueError(f"it has more polygons than the limit of {MAX_ZONES:,}")
        if len(frames := frames - {""}) > 1:
            raise ValueError(f"its zones are in several frames: {', '.join(sorted(frames))}")
    return Zones(tuple(zones), "".join(frames))


def _is_meant_as_zone(properties: Json, geometry: Json) -> bool:
    """To skip a zone that was drawn as a line, say, would let the robot in."""
    metadata, kind = properties["metadata"], geometry.get("type")
    if "startid" in properties or kind == "Point":  # lanes and their nodes may have speeds
        return kind in POLYGONS or bool(_truth(metadata.get("keepout")))
    return kind in POLYGONS or any(_truth(metadata.get(tag, False)) is not False for tag in TAGS)


def _zones(name: str, metadata: Json, geometry: Json) -> list[Zone]:
    if (kind := geometry.get("type")) not in POLYGONS:
        raise ValueError(f"its geometry must be a Polygon or a MultiPolygon, not {kind!s:.40}")
    for key in metadata:
        if key not in TAGS and (tag := _tag_meant(key)) and tag not in metadata:
            raise ValueError(f"{key} is no tag: write {tag}")
    if not metadata.keys() & set(TAGS):
        given = f", but only {', '.join(metadata):.80}" if metadata else ""
        raise ValueError(f"its metadata has no {', '.join(TAGS[:-1])} or {TAGS[-1]}{given}")
    keepout, free = _flag(metadata, "keepout"), _flag(metadata, "free")
    polygons: Any = geometry.get("coordinates")
    polygons = [polygons] if kind == "Polygon" else polygons
    is_list = isinstance(polygons, list) and polygons
    if not is_list or not all(isinstance(each, list) and each for each in polygons):
        raise ValueError("its coordinates must be lists of rings")
    speed, percent = geojson.speed_limits(metadata)
    return [Zone(name, _rings(each), keepout, speed, percent, free) for each in polygons]


def _tag_meant(key: str) -> str:
    """The tag that `key` is a slip for, whatever its case and separators; else empty text."""
    letters, tags = _letters(key), {_letters(tag): tag for tag in TAGS}
    swapped = [each for each in tags if each[0] == letters[:1] and sorted(each) == sorted(letters)]
    return tags.get(swapped[0] if swapped else near_miss(letters, tags), "")


def _letters(key: str) -> str:
    return "".join(filter(str.isalpha, key.lower()))


def _truth(value: Any) -> bool | None:
    """A GIS may save a flag as a number, or as text."""
    return TRUTHS.get(str(value).strip().lower().removesuffix(".0"))


def _flag(metadata: Json, key: str) -> bool:
    value = metadata.get(key, False)
    if (flag := _truth(value)) is None:
        raise ValueError(f"{key} must be true or false, not {value!r:.40}")
    return flag


def _rings(polygon: list[Any]) -> tuple[ComplexPoints, ...]:
    rings = tuple(map(_ring, polygon))
    if (count := sum(map(len, rings))) > MAX_CORNERS:
        raise ValueError(f"it has {count:,} corners, and the limit is {MAX_CORNERS:,}")
    if (place := first_crossing(rings)) is not None:
        raise ValueError(f"it crosses itself at ({place.real:.2f}, {place.imag:.2f})")
    for hole in rings[1:]:
        if signed_distances(rings[0], hole).max() > 1e-9:
            raise ValueError("a hole lies outside it; make that a polygon of its own")
    return rings


def _ring(points: Any) -> ComplexPoints:
    if not isinstance(points, list):
        raise ValueError(f"a ring must be a list of points, not {points!r:.40}")
    ring = np.array([complex(*geojson.position(point)) for point in points], np.complex128)
    ring = ring[ring != np.roll(ring, 1)]  # GeoJSON repeats the first point at the end
    if len(ring) < 3 or not math.fsum(np.abs(((ring - ring[0]) / (ring[1] - ring[0])).imag)) > 1e-9:
        raise ValueError("it has no area: a ring needs three corners that are not in line")
    return ring
