"""A hall with lanes, and judgements of paths along them that share no code with the planner."""

import json

import numpy as np

from astar_planner import Graph
from harness.rooms import room

#  3 <-------- 2
#  |           ^      The ring is one-way, anticlockwise. Lanes 14 and 15 are the two directions
#  4 <=======> 5      of the aisle across it.
#  v           |
#  0 --------> 1
NODES = [(2, 2), (18, 2), (18, 12), (2, 12), (2, 7), (18, 7)]
EDGES = {
    10: (0, 1),
    11: (1, 5),
    12: (2, 3),
    13: (3, 4),
    14: (4, 5),
    15: (5, 4),
    16: (5, 2),
    17: (4, 0),
}


def hall(*blocks):
    return room(*blocks, size=(20.0, 14.0))


def ring(**more):
    return Graph(NODES, list(EDGES.values()), edge_ids=EDGES, **more)


def save_ring(file, frame="map"):
    features = [
        {"properties": {"id": n, "frame": frame}, "geometry": {"type": "Point", "coordinates": xy}}
        for n, xy in enumerate(NODES)
    ] + [
        {"properties": {"id": n, "startid": a, "endid": b}, "geometry": {"type": "LineString"}}
        for n, (a, b) in EDGES.items()
    ]
    file.write_text(json.dumps({"features": features}))
    return file


def distances(graph, points):
    """`[point, edge]`."""
    tails, heads = graph.positions[graph.edges].transpose(1, 0, 2)
    offsets, spans = np.asarray(points)[:, None, :2] - tails, heads - tails
    shares = ((offsets * spans).sum(axis=2) / (spans**2).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * spans, axis=2)


def metres_against(graph, points):
    """The furthest that a track runs backwards along a one-way lane that is its nearest."""
    points = np.asarray(points)[:, :2]
    nearest, steps = distances(graph, points[:-1]).argmin(axis=1), np.diff(points, axis=0)
    pairs = set(map(tuple, graph.edges.tolist()))
    worst = 0.0
    for edge, (tail, head) in enumerate(graph.edges.tolist()):
        if (head, tail) not in pairs:
            span = graph.positions[head] - graph.positions[tail]
            along = steps[nearest == edge] @ span / np.linalg.norm(span)
            worst = max(worst, -along[along < 0].sum())
    return worst


def sharpest_kink(poses):
    """In degrees, between neighbouring steps."""
    steps = np.diff(poses[:, 0] + 1j * poses[:, 1])
    return np.abs(np.angle(steps[1:] / steps[:-1], deg=True)).max()


def trespass(graph, closed, poses):
    """The longest advance along a closed lane or against a one-way one, with no better lane nearer.

    A path may leave the closed lanes that it starts on, and pass an obstacle within a metre of a
    lane that it heads along.
    """
    points = np.asarray(poses)[:, :2]
    tails, heads = graph.positions[graph.edges].transpose(1, 0, 2)
    lengths = np.linalg.norm(heads - tails, axis=1)
    directions = (heads - tails) / lengths[:, None]
    along = ((points[:, None] - tails) * directions).sum(axis=2).clip(0, lengths)
    shut = np.isin(graph.edge_ids, closed)
    worst = owed = 0.0
    leaving = True
    steps = zip(
        distances(graph, points), np.diff(along, axis=0), np.diff(points, axis=0), strict=False
    )
    for gaps, advances, step in steps:
        nearest = gaps < gaps.min() + 0.02
        own = ~shut & (gaps < 1.02) & (advances > 0.5 * np.linalg.norm(step))
        leaving &= shut[nearest].all() and not own.any()
        if not leaving:
            owed += np.where(shut, abs(advances), -advances)[nearest | own].min()
            owed, worst = max(owed, 0), max(worst, owed)
    return worst
