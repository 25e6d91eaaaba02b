"""Read a networkx graph through its methods, so that networkx need not be installed."""

import math
import re
from typing import Any

import numpy as np

EARTH_RADIUS = 6_371_009.0  # m
TIMING = ("travel_time", "speed_kph", "speed")
# EPSG keeps 4001 to 4999 for degrees, though it has run out and put a few projections there.
IN_DEGREES = re.compile(r"longlat|latlon|crs84|^wgs ?84$|^geog|(^|epsg:+)(4\d{3}|6318|6668|7844)\b")


def read_networkx(source: Any, weight: str | None) -> dict[str, Any]:
    """The arguments of `Graph`. An undirected edge becomes two."""
    index = {node: number for number, node in enumerate(source.nodes)}
    positions = np.array([_position(*each) for each in source.nodes(data=True)]).reshape(-1, 2)
    crs = source.graph.get("crs")
    geographic = getattr(crs, "is_geographic", IN_DEGREES.search(str(crs).lower()))
    if geographic and len(positions) and np.abs(positions).max() <= 360:
        middle = positions.mean(axis=0)
        shrink = math.cos(math.radians(middle[1]))
        positions = np.radians(positions - middle) * (EARTH_RADIUS * shrink, EARTH_RADIUS)

    directed = source if source.is_directed() else source.to_directed(as_view=True)
    with_keys = {"keys": True} if source.is_multigraph() else {}
    points = positions.tolist()
    timed = any(data.get(name) is not None for *_, data in source.edges.data() for name in TIMING)
    edges, ids, lengths, costs, tags = [], [], [], [], []
    for *ends, data in directed.edges(data=True, **with_keys):
        tail, head = index[ends[0]], index[ends[1]]
        edges.append((tail, head))
        ids.append(data.get("id", tuple(ends)))
        try:
            lengths.append(_number(data, "length", math.dist(points[tail], points[head])))
            speed, seconds, cost = _timing(data, weight, timed)
            tags.append((speed, 100.0, seconds, cost, 0.0))
            given = [each for each in (cost, seconds) if not math.isnan(each)]
            costs.append(given[0] if given else lengths[-1] / (speed if speed < math.inf else 1))
        except ValueError as error:
            raise ValueError(f"edge {ids[-1]}: {error}") from None
    return {
        "positions": positions,
        "edges": edges,
        "costs": costs,
        "tags": tags,
        "lengths": lengths,
        "node_ids": index,
        "edge_ids": ids,
    }


def _position(node: Any, data: dict[str, Any]) -> tuple[float, float]:
    try:
        pos = data["pos"] if "pos" in data else (data["x"], data["y"])
        # Graphviz writes "27,18!", and a GraphML file holds "(27, 18)".
        x, y = (re.findall(r'[^][()",;!\s]+', pos) if isinstance(pos, str) else pos)[:2]
        return float(x), float(y)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"node {node} needs a position: numbers in x and y, or in pos") from None


def _number(data: dict[str, Any], name: str, default: float | None = None) -> float:
    if (value := data.get(name, default)) is None:
        raise ValueError(f"it has no attribute {name!r}")
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one number, not {value!r:.40}") from None


def _timing(data: dict[str, Any], weight: str | None, timed: bool) -> tuple[float, float, float]:
    """An edge's speed, seconds or cost: the one that counts. The others are infinite or NaN."""
    given = [
        name for name in ("travel_time", "cost", "weight", *TIMING) if data.get(name) is not None
    ]
    if not (name := weight or next(iter(given), None)):
        if timed:
            raise ValueError("it has no travel_time or speed, though other edges have")
        return math.inf, math.nan, math.nan
    value = _number(data, name)
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not nan")
    if name == "travel_time":
        return math.inf, value, math.nan
    if weight or name not in TIMING:
        return math.inf, math.nan, value
    if not value > 0:
        raise ValueError(f"its speed must be above 0, not {value}")
    return value / (3.6 if name == "speed_kph" else 1), math.nan, math.nan
