"""Read a networkx graph through its methods, so that networkx need not be installed."""

import math
from typing import Any

import numpy as np

EARTH_RADIUS = 6_371_009.0  # m
COST_NAMES = ("travel_time", "cost", "weight")


def read_networkx(source: Any, weight: str | None) -> dict[str, Any]:
    """The arguments of `Graph`. An undirected edge becomes two."""
    index = {node: number for number, node in enumerate(source.nodes)}
    positions = np.array([_position(*each) for each in source.nodes(data=True)]).reshape(-1, 2)
    if str(source.graph.get("crs")).lower().endswith("epsg:4326") and len(positions):
        middle = positions.mean(axis=0)
        shrink = math.cos(math.radians(middle[1]))
        positions = np.radians(positions - middle) * (EARTH_RADIUS * shrink, EARTH_RADIUS)

    directed = source if source.is_directed() else source.to_directed(as_view=True)
    with_keys = {"keys": True} if source.is_multigraph() else {}
    points = positions.tolist()
    edges, ids, lengths, costs = [], [], [], []
    for *ends, data in directed.edges(data=True, **with_keys):
        tail, head = index[ends[0]], index[ends[1]]
        edges.append((tail, head))
        ids.append(data.get("id", tuple(ends)))
        try:
            lengths.append(float(data.get("length", math.dist(points[tail], points[head]))))
            costs.append(float(data[weight]) if weight else _cost(data, lengths[-1]))
        except KeyError:
            raise ValueError(f"edge {ids[-1]} has no attribute {weight!r}") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"edge {ids[-1]}: {error}") from None
    return {
        "positions": positions,
        "edges": edges,
        "costs": costs,
        "lengths": lengths,
        "node_ids": index,
        "edge_ids": ids,
    }


def _position(node: Any, data: dict[str, Any]) -> tuple[float, float]:
    try:
        x, y = data["pos"][:2] if "pos" in data else (data["x"], data["y"])
        return float(x), float(y)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"node {node} needs a position: numbers in x and y, or in pos") from None


def _cost(data: dict[str, Any], length: float) -> float:
    for name in COST_NAMES:
        if name in data:
            return float(data[name])
    speed = float(data["speed_kph"]) / 3.6 if "speed_kph" in data else float(data.get("speed", 1))
    if not speed > 0:
        raise ValueError(f"its speed must be above 0, not {speed}")
    return length / speed
