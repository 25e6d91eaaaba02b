"""Load the GeoJSON of Nav2's route server: points are nodes, and lines are one-way edges."""

import math
import os
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from astar_planner.base.geojson import (
    Json,
    amount,
    blamed,
    features_in,
    is_number,
    parts_of,
    position,
    speed_limits,
)
from astar_planner.graphs.graph import EdgeTags, Graph, as_typed

LINES = ("LineString", "MultiLineString")


def load_graph(path: str | os.PathLike[str]) -> Graph:
    """Read a route graph. As in Nav2, an edge runs straight from `startid` to `endid`.

    Raises ValueError, in one line that names the file and the feature, for content that is wrong
    or past a limit, and OSError for a file that cannot be opened.
    """
    file = Path(os.path.expanduser(path))
    with blamed(str(file)):
        graph = _graph_of(features_in(file))
    # Nav2 loads such files, and ships one.
    if repeated := [name for name, uses in Counter(graph.edge_ids.tolist()).items() if uses > 1]:
        warnings.warn(
            f"{file}: {len(repeated):,} edge ids are repeated, the first being {repeated[0]}; "
            "closing such an id closes every edge that has it",
            stacklevel=2,
        )
    return graph


def _graph_of(features: list[Any]) -> Graph:
    frame = ""
    nodes: dict[int, int] = {}
    positions: list[list[float]] = []
    stations: dict[str, tuple[float, ...]] = {}
    lines = []
    for number, feature in enumerate(features, 1):
        with blamed(f"feature {number}"):
            properties, geometry = parts_of(feature)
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
        with blamed(f"feature {number} (node {name})"):
            if name in nodes:
                raise ValueError("an earlier node has the same id")
            own_frame = str(properties.get("frame") or frame).lstrip("/")
            if own_frame != (frame := frame or own_frame):
                raise ValueError(f"its frame is {own_frame!r}, but the graph's is {frame!r}")
            nodes[name] = len(positions)
            positions.append(position(geometry.get("coordinates")))
            if station := as_typed(str(properties["metadata"].get("name", ""))):
                if station in stations:
                    raise ValueError(f"an earlier node is named {station!r} too")
                has_yaw = "yaw" in properties["metadata"]
                yaw = [_yaw(properties["metadata"])] if has_yaw else []
                stations[station] = (*map(float, positions[-1]), *yaw)
    if not nodes or not lines:
        raise ValueError(f"it needs points and lines, but has {len(nodes)} and {len(lines)}")

    edges, costs, tags = [], [], []
    for culprit, _, properties in lines:
        with blamed(culprit):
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
        stations=stations,
        tags=EdgeTags(*np.transpose(tags)),
    )


def _tags(properties: Json) -> tuple[float, ...]:
    """In the order of `EdgeTags`. As in Nav2, a 0 means not set."""
    metadata = properties["metadata"]
    cost, overridable = amount(properties, "cost"), properties.get("overridable")
    seconds, penalty = amount(metadata, "abs_time_taken"), amount(metadata, "penalty")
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


def _own_cost(tags: tuple[float, ...], length: float) -> float:
    """For a `Router`, which knows no robot: the time scorer's tags, then the distance scorer's."""
    speed, percent, seconds, cost, _ = tags
    costs = cost, seconds, length / speed, length / percent
    return next((each for each in costs if each > 0), length)


def _yaw(metadata: Json) -> float:
    if abs(yaw := amount(metadata, "yaw", signed=True)) > 6.3:
        raise ValueError(f"yaw is in radians, so {yaw:g} is more than a whole turn")
    return yaw


def _id(properties: Json, key: str) -> int:
    value: Any = properties.get(key)
    if value is None:
        raise ValueError(f"it has no {key} among its properties")
    if not is_number(value) or value != int(value):
        raise ValueError(f"{key} must be a whole number, not {value!r:.40}")
    return int(value)


def _node(nodes: dict[int, int], properties: Json, key: str) -> int:
    name = _id(properties, key)
    if name not in nodes:
        raise ValueError(f"{key} is {name}, but no node has that id")
    return nodes[name]
