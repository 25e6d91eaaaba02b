"""Generated lanes, read back from their file and judged by the harness and by real plans."""

import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from astar_planner import Grid, Planner, PlanningError, Settings, load_graph, load_map
from astar_planner.layout.generate import generate_lanes
from astar_planner.layout.geojson import as_geojson
from astar_planner.layout.network import Network
from astar_planner.layout.room import Room
from astar_planner.layout.straighten import Straightener
from astar_planner.maps.layers import Layers
from benchmarks.generated_maps import generate
from benchmarks.workload import make_case
from harness import reference

SAMPLE = Path(__file__).with_name("office_lanes_v1.geojson")
OFFICE = Path(__file__).parents[2] / "src/astar_planner/demo/data/office.yaml"
SEEDS = range(int(os.environ.get("LANE_SEEDS", 4)))

pytestmark = pytest.mark.slow


@pytest.fixture
def lanes_for(tmp_path):
    def lanes_for(grid, stations, keep_left=False, **settings):
        layout, _ = generate_lanes(Layers(grid, Settings(**settings)), stations, 0.3, keep_left)
        (file := tmp_path / "lanes.geojson").write_text(as_geojson(layout, stations))
        return load_graph(file)

    return lanes_for


def aisle(width, length=30.0, origin=(0, 0, 0)):
    """With its floor from y = 0.1 to 0.1 + width."""
    data = np.full((round(width / 0.05) + 4, round(length / 0.05)), 100, np.int8)
    data[2:-2, 2:-2] = 0
    return Grid(data, 0.05, origin)


def lengths_on(graph):
    matrix = csr_matrix((graph.spans.clip(1e-6), graph.edges.T), (len(graph.positions),) * 2)
    assert connected_components(matrix, connection="strong")[0] == 1
    nodes = [np.hypot(*(graph.positions - p[:2]).T).argmin() for p in graph.stations.values()]
    return dijkstra(matrix, indices=nodes)[:, nodes]


def assert_clear(grid, graph, radius):
    walls = reference.Walls(grid)
    assert min(map(walls.clearance, graph.positions[graph.edges])) >= radius - 1e-6


def crossing(graph, x):
    """The y and the direction of each lane that passes x."""
    a, b = graph.positions[graph.edges].transpose(1, 0, 2)
    passes = (a[:, 0] - x) * (b[:, 0] - x) < 0
    return sorted(zip(a[passes, 1].tolist(), np.sign(b - a)[passes, 0].tolist(), strict=True))


@pytest.mark.parametrize("keep_left", [False, True])
def test_a_wide_aisle_gets_a_straight_pair_that_keeps_to_its_side(lanes_for, keep_left):
    graph = lanes_for(aisle(3.0), {}, keep_left)
    (low, low_way), (high, high_way) = crossing(graph, 14.123)
    assert (low_way, high_way) == ((-1, 1) if keep_left else (1, -1))
    assert high - low == pytest.approx(2 * 0.22 + 0.3, abs=0.002)
    assert (low + high) / 2 == pytest.approx(1.6, abs=0.1)
    assert all(crossing(graph, x) == crossing(graph, 14.123) for x in (4.321, 9.876, 25.432))
    assert lengths_on(graph).size == 0  # and every node reaches every other


@pytest.mark.parametrize(("width", "radius"), [(1.1, 0.22), (2.0, 0.5)])
def test_an_aisle_in_which_two_cannot_pass_gets_one_lane(lanes_for, width, radius):
    graph = lanes_for(aisle(width), {}, robot_radius=radius)
    assert graph.two_way.all()
    assert graph.positions[:, 1] == pytest.approx(0.1 + width / 2, abs=0.05)
    assert np.ptp(graph.positions[:, 1]) == 0 and np.ptp(graph.positions[:, 0]) > 24


def test_an_aisle_that_is_turned_on_the_map_is_straight_too(lanes_for):
    rows, columns = np.indices((400, 500))
    across = (columns - 250 + 1j * (rows - 200)) * np.exp(-0.5j)
    grid = Grid(100 * ((abs(across.imag) > 11) | (abs(across.real) > 240)), 0.05)
    assert len(lanes_for(grid, {}).positions) == 2


def test_a_parked_robot_blocks_no_lane_but_its_own_spur(lanes_for):
    stations = {"a": (2, 0.5), "b": (12, 3.7, 1.5), "in the way": (20, 2.1), "c": (28, 0.5)}
    graph = lanes_for(aisle(4.0), stations)
    assert graph.stations == stations
    for place in stations.values():
        a, b = (graph.positions[graph.edges] - place[:2]).transpose(1, 0, 2)
        is_spur = ~a.any(axis=1) | ~b.any(axis=1)
        assert is_spur.sum() == 2
        assert reference.segment_to_square(a, b, 0)[~is_spur].min() >= 2 * 0.22


@pytest.mark.parametrize("seed", SEEDS)
def test_lanes_are_clear_join_all_stations_and_are_not_much_longer(lanes_for, seed):
    kind = ["office", "warehouse", "clutter", "maze"][seed % 4]
    grid = generate(kind, 500, 400, seed=seed)
    grid = Grid(grid.data, grid.resolution, (-3, 7, 0.4 * (seed % 3)))
    places = make_case(kind, grid, 2 + seed % 7, seed).ends[:, 1].tolist()
    graph = lanes_for(grid, {f"s{n}": place for n, place in enumerate(places)})
    assert_clear(grid, graph, 0.22)

    planner, trips = Planner(grid), list(itertools.permutations(places, 2))
    free = sum(planner.plan(*trip).length for trip in trips)
    assert lengths_on(graph).sum() <= 1.2 * free
    planner.set_lanes(graph)
    assert sum(planner.plan(*trip).length for trip in trips) <= 1.2 * free


@pytest.mark.parametrize(
    "stations",
    [
        {},
        {"a": (1, 1)},
        {"a": (1, 1), "b": (1, 1, 3.0)},
        {"a": (1, 1), "b": (1.5, 1)},
        {"a": (0.22, 0.22), "b": (5.78, 3), "c": (3, 3)},  # two only just fit
    ],
)
def test_a_bare_room_gets_lanes_wherever_its_stations_are(lanes_for, stations):
    graph = lanes_for(Grid(np.zeros((120, 120), np.int8), 0.05), stations)
    assert graph.stations == stations and np.isfinite(lengths_on(graph)).all()
    assert graph.positions.min() >= 0.22 and graph.positions.max() <= 5.78


def test_stations_that_cannot_be_served_are_all_named(lanes_for):
    data = aisle(3.0).data.copy()
    data[:, 500] = 100
    stations = {"a": (2, 1), "b": (9, 1), "shut in": (28, 1), "tight": (5, 0.2), "far": (-5, 1)}
    with pytest.raises(PlanningError) as error:
        lanes_for(Grid(data, 0.05), stations)
    assert str(error.value).split("; ") == [
        "the station 'shut in' at (28.00, 1.00) cannot be reached from the others",
        "the station 'tight' at (5.00, 0.20) has no room for a radius of 0.22 m",
        "the station 'far' at (-5.00, 1.00) is outside the map",
    ]


def test_a_file_of_format_1_still_opens_and_carries_plans():
    assert json.loads(SAMPLE.read_text())["format_version"] == 1
    planner = Planner(load_map(OFFICE))
    planner.set_lanes(load_graph(SAMPLE))
    plan = planner.plan("dock", "store")
    assert plan.lanes and plan.poses[-1] == pytest.approx((17.2, -3.5, 3.14))


def test_a_junction_that_lies_on_a_station_becomes_that_station():
    network, place = Network(), 10 + 1.6j
    room = Room(Layers(aisle(3.0), Settings()), 1, 0.3, np.array([place]))
    west, junction, east, station = map(network.add, (place - 8, place, place + 8, place))
    network.join(west, junction, east)
    network.join(junction, station)
    network.stations.append(station)
    Straightener(network, room, 1.0).straighten([junction])
    assert junction not in network.places and len(network.neighbours[station]) == 2
