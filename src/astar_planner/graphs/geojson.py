"""Load the GeoJSON of Nav2's route server: points are nodes, and lines are one-way edges."""

import json
import math
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from astar_planner.graphs.graph import Graph

MAX_BYTES = 256_000_000
LINES = ("LineString", "MultiLineString")
# Nav2's own properties. Any other is metadata that QGIS has flattened.
PROPERTIES = {"id", "frame", "startid", "endid", "cost", "overridable", "operations", "metadata"}

Json = dict[str, Any]


def load_graph(path: str | os.PathLike[str]) -> Graph:
    """Read a route graph. As in Nav2, an edge runs straight from `startid` to `endid`.

    Raises ValueError, in one line that names the file and the feature, for content that is wrong
    or past a limit, and OSError for a file that cannot be opened.
    """
    file = Path(os.path.expanduser(path))
    with _blamed(str(file)):
        graph = _graph_of(_features_in(file))
    # Nav2 loads such files, and ships one.
    if repeated := [name for name, uses in Counter(graph.edge_ids.tolist()).items() if uses > 1]:
        warnings.warn(
            f"{file}: {len(repeated):,} edge ids are repeated, the first being {repeated[0]}; "
            "closing such an id closes every edge that has it",
            stacklevel=2,
        )
    return graph


@contextmanager
def _blamed(culprit: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{culprit}: {error}") from None


def _features_in(file: Path) -> list[Any]:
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


def _graph_of(features: list[Any]) -> Graph:
    frame = ""
    nodes: dict[int, int] = {}
    positions: list[list[float]] = []
    lines = []
    for number, feature in enumerate(features, 1):
        with _blamed(f"feature {number}"):
            if not isinstance(feature, dict):
                raise ValueError("it must be an object")
            properties, geometry = properties_of(feature), _object(feature, "geometry")
            # An edge needs no geometry, as its ends are named.
            is_edge = geometry.get("type") in LINES or (not geometry and "startid" in properties)
            if not (
                is_edge or geometry.get("type") == "Point" or (not geometry and "id" in properties)
            ):
                continue
            name = _id(properties, "id")
        if is_edge:
            lines.append((f"feature {number} (edge {name})", name, properties))
            continue
        with _blamed(f"feature {number} (node {name})"):
            if name in nodes:
                raise ValueError("an earlier node has the same id")
            own_frame = str(properties.get("frame") or frame).lstrip("/")
            if own_frame != (frame := frame or own_frame):
                raise ValueError(f"its frame is {own_frame!r}, but the graph's is {frame!r}")
            nodes[name] = len(positions)
            positions.append(_position(geometry))
    if not nodes or not lines:
        raise ValueError(f"it needs points and lines, but has {len(nodes)} and {len(lines)}")

    edges, costs = [], []
    for culprit, _, properties in lines:
        with _blamed(culprit):
            tail, head = (_node(nodes, properties, key) for key in ("startid", "endid"))
            edges.append((tail, head))
            costs.append(_cost(properties, math.dist(positions[tail], positions[head])))
    ids = [name for _, name, _ in lines]
    return Graph(positions, edges, costs=costs, node_ids=nodes, edge_ids=ids, frame=frame)


def properties_of(feature: Json) -> Json:
    """Those that are not null, with the `metadata` gathered from wherever QGIS has put it."""
    given = _object(feature, "properties")
    properties = {key: value for key, value in given.items() if value not in (None, "")}
    if isinstance(properties.get("metadata"), str):
        with _blamed("metadata is text, but not JSON"):
            properties["metadata"] = json.loads(properties["metadata"])
    metadata = {k: v for k, v in _object(properties, "metadata").items() if v is not None}
    for key, value in properties.items():
        tag = key.removeprefix("metadata.").removeprefix("metadata_")
        if key not in PROPERTIES and metadata.setdefault(tag, value) != value:
            raise ValueError(f"{tag} is given twice: {metadata[tag]!r:.40} and {value!r:.40}")
    return {**properties, "metadata": metadata}


def _cost(properties: Json, length: float) -> float:
    """The time scorer's tags come before the distance scorer's. Their 0 means not set."""
    metadata = _object(properties, "metadata")
    cost, overridable = _amount(properties, "cost"), properties.get("overridable")
    time, speed, share = (
        _amount(metadata, key) for key in ("abs_time_taken", "abs_speed_limit", "speed_limit")
    )
    if overridable not in (True, False, None):
        raise ValueError(f"overridable must be true or false, not {overridable!r:.40}")
    if overridable is None:
        overridable = not cost or bool(time or speed or share)
    if not overridable:
        if not cost:
            raise ValueError("it is not overridable, so it needs a cost above 0")
        return cost
    if metadata.get("speed_limit") == 0 and not (time or speed):
        return math.inf  # as the distance scorer's division gives
    return time or length / (speed or share or 1.0)


def _object(parent: Json, key: str) -> Json:
    """QGIS writes null for every field that a feature lacks."""
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{key} must be an object, not {value!r:.40}")
    return value or {}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def _amount(parent: Json, key: str) -> float:
    value = parent.get(key)
    if value is not None and not (_is_number(value) and value >= 0):
        raise ValueError(f"{key} must be a finite number, 0 or more, not {value!r:.40}")
    return float(value or 0)


def _id(properties: Json, key: str) -> int:
    value: Any = properties.get(key)
    if value is None:
        raise ValueError(f"it has no {key} among its properties")
    if not _is_number(value) or value != int(value):
        raise ValueError(f"{key} must be a whole number, not {value!r:.40}")
    return int(value)


def _node(nodes: dict[int, int], properties: Json, key: str) -> int:
    name = _id(properties, key)
    if name not in nodes:
        raise ValueError(f"{key} is {name}, but no node has that id")
    return nodes[name]


def _position(geometry: Json) -> list[float]:
    point = geometry.get("coordinates")
    if not isinstance(point, list) or len(point) < 2 or not all(map(_is_number, point[:2])):
        raise ValueError(f"coordinates must be finite x and y, not {point!r:.40}")
    return point[:2]
