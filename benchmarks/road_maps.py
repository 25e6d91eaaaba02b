"""Road networks for the benchmark: OpenStreetMap extracts, and generated ones of any size."""

import gzip
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from astar_planner import Graph

KMH = {"motorway": 110, "trunk": 90, "primary": 70, "secondary": 60, "tertiary": 50}
METRES_PER_DEGREE = 111_195
STRIDE = 8  # every eighth street is a larger road, and every eighth of those larger again


def read_osm(file):
    """Every way that is tagged as a highway, with its direction and a speed for its class."""
    with gzip.open(file) as stream:
        root = ElementTree.parse(stream).getroot()
    nodes = root.findall("node")
    index = {node.get("id"): number for number, node in enumerate(nodes)}
    degrees = np.array([(float(node.get("lon")), float(node.get("lat"))) for node in nodes])
    edges, speeds = [], []
    for way in root.iter("way"):
        tags = {tag.get("k"): tag.get("v") for tag in way.iter("tag")}
        if "highway" in tags:
            stops = [index[nd.get("ref")] for nd in way.iter("nd") if nd.get("ref") in index]
            pairs = list(pairwise(stops)) if tags.get("oneway") != "-1" else []
            pairs += list(pairwise(stops[::-1])) if tags.get("oneway") != "yes" else []
            edges += pairs
            speeds += [KMH.get(tags["highway"], 30) / 3.6] * len(pairs)
    scale = METRES_PER_DEGREE * np.array([np.cos(np.radians(degrees[:, 1].mean())), 1])
    return _largest_part((degrees - degrees.mean(axis=0)) * scale, np.array(edges), speeds)


def generated_roads(nodes, seed=0):
    """About this many nodes: a bent lattice with gaps, one-way streets and three road classes.

    Each street has a bend in its middle, as real data has nodes between its junctions.
    """
    rng = np.random.default_rng(seed)
    side = round((nodes / 2.3) ** 0.5)
    rows, columns = np.divmod(np.arange(side * side), side)
    junctions = (np.column_stack([columns, rows]) + rng.uniform(-0.3, 0.3, (side**2, 2))) * 100
    east, north = np.flatnonzero(columns < side - 1), np.flatnonzero(rows < side - 1)
    tails, heads = np.append(east, north), np.append(east + 1, north + side)
    line = np.append(rows[east], columns[north])
    level = (line % STRIDE == 0).astype(int) + (line % STRIDE**2 == 0)
    kept = (level > 0) | (rng.random(len(line)) < 0.62)
    tails, heads, level = tails[kept], heads[kept], level[kept]
    bends = (junctions[tails] + junctions[heads]) / 2 + rng.uniform(-10, 10, (len(tails), 2))
    middles = side**2 + np.arange(len(tails))
    halves = np.column_stack([np.append(tails, middles), np.append(middles, heads)])
    two_way = np.tile((level > 0) | (rng.random(len(level)) < 0.9), 2)
    speeds = np.tile(np.array([30, 60, 110])[level] / 3.6, 2)
    return _largest_part(
        np.concatenate([junctions, bends]),
        np.concatenate([halves, halves[two_way, ::-1]]),
        np.append(speeds, speeds[two_way]),
    )


def _largest_part(positions, edges, speeds):
    """The largest part in which every node reaches every other, in whole milliseconds.

    RoutingKit takes only integers, and scipy no parallel edges, so all get the same graph.
    """
    links = csr_matrix((np.ones(len(edges)), tuple(edges.T)), (len(positions),) * 2)
    labels = connected_components(links, connection="strong")[1]
    inside = labels == np.bincount(labels).argmax()
    kept = np.sort(np.unique(edges[:, 0] * len(positions) + edges[:, 1], return_index=True)[1])
    kept = kept[inside[edges[kept]].all(axis=1)]
    positions, edges = positions[inside], (np.cumsum(inside) - 1)[edges[kept]]
    seconds = Graph(positions, edges, np.asarray(speeds)[kept]).costs
    return Graph(positions, edges, costs=np.floor(1000 * seconds) + 1)
