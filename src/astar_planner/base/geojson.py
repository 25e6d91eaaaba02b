"""What lanes and zones share of GeoJSON, as Nav2 writes it and as QGIS saves it."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MAX_BYTES = 256_000_000
# Nav2's own properties. Any other is metadata that QGIS has flattened.
PROPERTIES = {"id", "frame", "startid", "endid", "cost", "overridable", "operations", "metadata"}

Json = dict[str, Any]


@contextmanager
def blamed(culprit: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{culprit}: {error}") from None


def features_in(file: Path) -> list[Any]:
    with file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from None
    features = document.get("features") if isinstance(document, dict) else None
    if not isinstance(features, list):
        raise ValueError("not a GeoJSON FeatureCollection: it has no list of features")
    return features


def parts_of(feature: Any) -> tuple[Json, Json]:
    """Its properties, with `metadata` gathered from wherever QGIS put it, and its geometry."""
    if not isinstance(feature, dict):
        raise ValueError("it must be an object")
    given = _object(feature, "properties")
    properties = {key: value for key, value in given.items() if value not in (None, "")}
    if isinstance(properties.get("metadata"), str):
        with blamed("metadata is text, but not JSON"):
            properties["metadata"] = json.loads(properties["metadata"])
    metadata = {k: v for k, v in _object(properties, "metadata").items() if v is not None}
    for key, value in properties.items():
        tag = key.removeprefix("metadata.").removeprefix("metadata_")
        if key not in PROPERTIES and metadata.setdefault(tag, value) != value:
            raise ValueError(f"{tag} is given twice: {metadata[tag]!r:.40} and {value!r:.40}")
    return {**properties, "metadata": metadata}, _object(feature, "geometry")


def speed_limits(metadata: Json) -> tuple[float, float]:
    """In m/s, and in percent of the top speed. One of 0 or less is no limit, and so infinite."""
    speed, percent = (
        amount(metadata, key, signed=True) for key in ("abs_speed_limit", "speed_limit")
    )
    return speed if speed > 0 else math.inf, percent if percent > 0 else math.inf


def amount(parent: Json, key: str, signed: bool = False) -> float:
    value = parent.get(key)
    if value is not None and not (is_number(value) and (signed or value >= 0)):
        raise ValueError(
            f"{key} must be a finite number{'' if signed else ', 0 or more'}, not {value!r:.40}"
        )
    return float(value or 0)


def position(point: Any) -> list[float]:
    if not isinstance(point, list) or len(point) < 2 or not all(map(is_number, point[:2])):
        raise ValueError(f"coordinates must be finite x and y, not {point!r:.40}")
    return point[:2]


def _object(parent: Json, key: str) -> Json:
    """QGIS writes null for every field that a feature lacks."""
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{key} must be an object, not {value!r:.40}")
    return value or {}


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63
