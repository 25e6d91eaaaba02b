"""Graphs from Nav2's GeoJSON and from networkx."""

import json
import math
from pathlib import Path

import pytest

from astar_planner import Graph, Router, load_graph

PUBLIC = Path(__file__).parents[3] / "shared/graphs"


def node(name, x, y, **more):
    return {
        "properties": {"id": name, **more},
        "geometry": {"type": "Point", "coordinates": [x, y]},
    }


def edge(name, start, end, **more):
    properties = {"id": name, "startid": start, "endid": end, **more}
    return {"properties": properties, "geometry": {"type": "MultiLineString"}}


def saved(folder, *features, encoding="utf-8"):
    document = {"features": [*features, node(70, 0, 0), node(5, 6, 8)]}
    file = folder / "lanes.geojson"
    file.write_bytes(json.dumps(document, indent=1).replace("\n", "\r\n").encode(encoding))
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_qgis_on_windows_keeps_its_ids(tmp_path, encoding):
    empty_fields = {"cost": None, "overridable": None, "metadata": None}
    others = {"properties": None, "geometry": None}, {"geometry": {"type": "Polygon"}}
    file = saved(tmp_path, edge(9.0, 70.0, 5, **empty_fields), *others, encoding=encoding)
    graph = load_graph(file)
    assert graph.edge_ids.tolist() == [9]
    assert Router(graph).route(70, 5).nodes.tolist() == [70, 5]


@pytest.mark.parametrize(
    ("properties", "cost"),
    [
        ({}, 10),
        ({"metadata": {"speed_limit": 0.5}}, 20),
        ({"metadata": {"speed_limit": 0}}, 10),
        ({"metadata": {"abs_speed_limit": -1}}, 10),
        ({"metadata": {"abs_speed_limit": 2, "speed_limit": 0.5}}, 5),
        ({"metadata": {"abs_time_taken": 7, "abs_speed_limit": 2}}, 7),
        ({"cost": 3}, 3),
        ({"cost": 0}, 10),
        ({"cost": 3, "overridable": True}, 10),
        ({"cost": 3, "metadata": {"speed_limit": 0.5}}, 20),
        ({"cost": 3, "overridable": False, "metadata": {"speed_limit": 0.5}}, 3),
    ],
)
def test_what_an_edge_costs(tmp_path, properties, cost):
    assert load_graph(saved(tmp_path, edge(1, 70, 5, **properties))).costs.tolist() == [cost]


@pytest.mark.parametrize(
    ("features", "text"),
    [
        ([edge(1, 70, 6)], r"feature 1 \(edge 1\): endid is 6"),
        ([edge(1, 70, None)], "edge 1.*no endid"),
        ([edge("a", 70, 5)], "feature 1: id must be a whole number"),
        ([edge(1, 70, 5, cost=-1)], "edge 1.*cost"),
        ([edge(1, 70, 5, cost=math.nan)], "edge 1.*cost"),
        ([edge(1, 70, 5, overridable=False)], "edge 1.*needs a cost"),
        ([edge(1, 70, 5, metadata={"speed_limit": "fast"})], "edge 1.*speed_limit"),
        ([node(5, 1, 1)], r"feature 3 \(node 5\).*same id"),
        ([node(1, math.inf, 1)], "node 1.*coordinates"),
        ([node(1, 0, 0, frame="map"), node(2, 0, 0, frame="odom")], "node 2.*'odom'"),
        ([{"properties": {"id": 4}, "geometry": None}], "node 4.*coordinates"),
        ([edge(1, 70, 5, penalty=1, metadata={"penalty": 2})], "penalty is given twice"),
        ([edge(1, 70, 5, metadata="fast")], "metadata is text, but not JSON"),
        ([3], "feature 1: it must be an object"),
        ([], "needs points and lines"),
    ],
)
def test_a_bad_feature_is_named_in_one_line(tmp_path, features, text):
    with pytest.raises(ValueError, match=rf"^\S+lanes.geojson: .*{text}.*$"):
        load_graph(saved(tmp_path, *features))


@pytest.mark.parametrize("content", [b"", b'{"features": [', b"[]", b"\xff\xd8\xff", b"[" * 10**5])
def test_a_file_that_is_no_geojson_is_named(tmp_path, content):
    (tmp_path / "broken.json").write_bytes(content)
    with pytest.raises(ValueError, match=r"broken\.json: not .*JSON"):
        load_graph(tmp_path / "broken.json")


def test_repeated_edge_ids_load_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"lanes\.geojson.*repeated.*being 1"):
        assert len(load_graph(saved(tmp_path, edge(1, 70, 5), edge(1, 5, 70))).edges) == 2


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="Nav2's graphs are not in ../shared")
@pytest.mark.filterwarnings("ignore:.*edge ids are repeated")
def test_nav2s_own_graphs_load():
    graphs = {file.stem: load_graph(file) for file in PUBLIC.glob("*.geojson")}
    assert len(graphs["depot_graph"].edges) == 78
    assert (~graphs["warehouse_graph"].two_way).sum() == 36
    assert graphs["sample_graph"].costs[0] == 10


def test_an_undirected_networkx_graph_leads_both_ways():
    networkx = pytest.importorskip("networkx")
    source = networkx.grid_2d_graph(3, 3)
    with pytest.raises(ValueError, match="needs a position"):
        Graph.from_networkx(source)
    networkx.set_node_attributes(source, {name: name for name in source}, "pos")
    source.edges[(0, 0), (1, 0)]["weight"] = 9
    route = Router(Graph.from_networkx(source)).route((1, 0), (0, 0))
    assert route.nodes.tolist() == [(1, 0), (1, 1), (0, 1), (0, 0)]
    with pytest.raises(ValueError, match="no attribute 'toll'"):
        Graph.from_networkx(source, weight="toll")


def test_a_graph_as_osmnx_makes_it_is_in_metres_and_seconds():
    source = pytest.importorskip("networkx").MultiDiGraph(crs="epsg:4326")
    source.add_node(10**10, x=7.0, y=60.0)
    source.add_node(3, x=7.002, y=60.0)
    source.add_edge(10**10, 3, length=120.0, speed_kph=18.0)
    source.add_edge(10**10, 3, length=150.0, speed_kph=54.0)
    graph = Graph.from_networkx(source)
    route = Router(graph).route(10**10, 3)
    assert math.dist(*graph.positions) == pytest.approx(111.2, abs=0.1)
    assert (route.cost, route.length) == pytest.approx((10, 150))
    assert graph.edge_ids[route.edges[0]] == (10**10, 3, 1)


@pytest.mark.parametrize(
    "flattened",
    [
        {"abs_speed_limit": 0.5, "speed_limit": None},
        {"metadata_abs_speed_limit": 0.5, "metadata": None},
        {"metadata.abs_speed_limit": 0.5},
        {"metadata": '{ "abs_speed_limit": 0.5 }'},
    ],
)
def test_metadata_as_qgis_flattens_it(tmp_path, flattened):
    bare = {**edge(2, 5, 70, **flattened), "geometry": None}
    graph = load_graph(saved(tmp_path, edge(1, 70, 5, **flattened), bare))
    assert graph.costs.tolist() == [20, 20]


def road(*edges, crs=None, places=((0, 0), (100, 0))):
    source = pytest.importorskip("networkx").MultiDiGraph(crs=crs)
    source.add_nodes_from((number, {"pos": pos}) for number, pos in enumerate(places))
    source.add_edges_from((0, 1, attributes) for attributes in edges)
    return Graph.from_networkx(source)


@pytest.mark.parametrize("pos", ["27,18", "27,18!", '"27.0,1.8e1"', "(27, 18)", "[27 18  0]"])
def test_a_position_may_be_text(pos):
    assert road(places=[pos]).positions.tolist() == [[27, 18]]


@pytest.mark.parametrize(
    ("crs", "metres"),
    [
        *((crs, 111.2) for crs in ("EPSG:4269", 4258, {"init": "epsg:4326"}, "+proj=longlat")),
        *((crs, 0.002) for crs in ("EPSG:32633", "+proj=utm +datum=WGS84", None)),
    ],
)
def test_degrees_of_any_datum_become_metres(crs, metres):
    graph = road(crs=crs, places=[(7, 60), (7.002, 60)])
    assert math.dist(*graph.positions) == pytest.approx(metres, rel=1e-3)


def test_times_are_never_mixed_with_lengths():
    assert road({"travel_time": 4}, {"speed_kph": 36}).costs.tolist() == [4, 10]
    for other in ({"travel_time": 4}, {"speed_kph": 36}):
        with pytest.raises(ValueError, match=r"edge \(0, 1, 1\): it has no travel_time or speed"):
            road(other, {"length": 100})
    with pytest.raises(ValueError, match=r"speed_kph must be one number, not \[30, 50\]"):
        road({"speed_kph": [30, 50]})
