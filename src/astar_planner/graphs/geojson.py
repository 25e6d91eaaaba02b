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

import numpy as np

from astar_planner.graphs.graph import EdgeTags, Graph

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

    edges, costs, tags = [], [], []
    for culprit, _, properties in lines:
        with _blamed(culprit):
            tail, head = (_node(nodes, properties, key) for key in ("startid", "endid"))
            edges.append((tail, head))
            tags.append(_tags(properties))
            costs.append(_own_cost(tags[-1], math.dist(positions[tail], positions[head])))
    ids = [name for _, name, _ in lines]
    return Graph(
        positions,
        edges,
        costs=costs,
        node_ids=nodes,
        edge_ids=ids,
        frame=frame,
        tags=EdgeTags(*np.transpose(tags)),
    )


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


def _tags(properties: Json) -> tuple[float, ...]:
    """In the order of `EdgeTags`. As in Nav2, a 0 means not set."""
    metadata = _object(properties, "metadata")
    cost, overridable = _amount(properties, "cost"), properties.get("overridable")
    seconds, penalty = _amount(metadata, "abs_time_taken"), _amount(metadata, "penalty")
    speed, percent = speed_limits(metadata)
    if overridable not in (True, False, None):
        raise ValueError(f"overridable must be true or false, not {overridable!r:.40}")
    if overridable is not None and not overridable:
        if not cost:
            raise ValueError("it is not overridable, so it needs a cost above 0")
        penalty = 0.0
    elif overridable or seconds or min(speed, percent) < math.inf:
        cost = 0.0
    return speed, percent, seconds or math.nan, cost or math.nan, penalty


def speed_limits(metadata: Json) -> tuple[float, float]:
    """In m/s, and in percent of the top speed. One of 0 or less is no limit, and so infinite."""
    speed, percent = (
        _amount(metadata, key, signed=True) for key in ("abs_speed_limit", "speed_limit")
    )
    return speed if speed > 0 else math.inf, percent if percent > 0 else math.inf


def _own_cost(tags: tuple[float, ...], length: float) -> float:
    """For a `Router`, which knows no robot: the time scorer's tags, then the distance scorer's."""
    speed, percent, seconds, cost, _ = tags
    costs = cost, seconds, length / speed, length / percent
    return next((each for each in costs if each > 0), length)


def _object(parent: Json, key: str) -> Json:
    """QGIS writes null for every field that a feature lacks."""
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{key} must be an object, not {value!r:.40}")
    return value or {}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def _amount(parent: Json, key: str, signed: bool = False) -> float:
    value = parent.get(key)
    if value is not None and not (_is_number(value) and (signed or value >= 0)):
        raise ValueError(
            f"{key} must be a finite number{'' if signed else ', 0 or more'}, not {value!r:.40}"
        )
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
