"""Zones keep out, slow down and lift the lanes; stations are goals."""

import json
import math
import pickle

import numpy as np
import pytest
import shapely

from astar_planner import Graph, Grid, Planner, PlanningError, Settings, load_graph
from astar_planner.planning.path_check import PathChecker
from support.lanes import hall, ring
from support.outlines import box
from support.zones import rectangle, save_site, zone, zones_in

pytestmark = pytest.mark.filterwarnings("ignore:the robot does not fit")
ROBOTS = [{}, {"footprint": box(0.8, 0.5)}]


def planner_with(zones, graph=None, grid=None, **settings):
    planner = Planner(grid or hall(), Settings(max_planning_time=0, **settings))
    planner.set_lanes(graph)
    planner.set_zones(zones)
    return planner


@pytest.mark.parametrize("seed", range(30))
def test_keepout_takes_just_the_cells_that_shapely_says_it_overlaps(seed, tmp_path):
    rng = np.random.default_rng(seed)
    grid = Grid(np.zeros((30, 40)), 0.25, (*rng.uniform(-1, 1, 2), rng.choice([0, 0.4])))
    discs = shapely.buffer(
        shapely.points(rng.uniform(-1, 9, (3, 2))), rng.uniform(0.05, 4, 3), quad_segs=2
    )
    shape = shapely.union(discs[0], discs[1]).difference(discs[2].buffer(-1))
    if seed % 5 == 0:  # along the cells' borders
        shape = shapely.Polygon(grid.to_world(rectangle(3, 4, 20, 9)))
    feature = {"properties": {"keepout": 1}, "geometry": json.loads(shapely.to_geojson(shape))}
    planner = planner_with(zones_in(tmp_path, feature), grid=grid, robot_radius=0)
    corners = np.argwhere(grid.data == 0)[:, None, ::-1] + np.array(rectangle(0, 0, 1, 1))
    shared = shapely.area(shapely.intersection(shapely.polygons(grid.to_world(corners)), shape))
    blocked = planner.costmap.ravel() > 253
    assert blocked[shared > 1e-7].all() and not blocked[shared == 0].any()


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_keepout_zone_is_passed_named_and_left(robot, tmp_path):
    wall = rectangle(9, 0, 10, 11)
    planner = planner_with(zones_in(tmp_path, zone(wall, keepout=True)), **robot)
    path = shapely.LineString(planner.plan((2, 2, 0), (18, 2, 0)).poses[:, :2])
    assert path.distance(shapely.Polygon(wall)) >= 0.22 - 1e-6
    assert len(PathChecker(planner.layers).blocked_segments([(2, 2, 0), (18, 2, 0)]))
    assert planner.plan((9.3, 2, 3.1), (2, 2, 3.1)).way_out
    planner.set_zones(zones_in(tmp_path, zone(rectangle(9, 0, 10, 14), keepout=True)))
    with pytest.raises(PlanningError) as caught:
        planner.plan((2, 2, 0), (18, 2, 0))
    assert caught.value.blocker.name == "keepout"
    planner.set_zones(None)
    assert pickle.loads(pickle.dumps(planner)).plan((2, 2, 0), (18, 2, 0)).length < 16.1


@pytest.mark.parametrize("graph", [None, ring()], ids=["floor", "lanes"])
@pytest.mark.parametrize("multiplier", [0, 2])
@pytest.mark.parametrize(
    ("tags", "slowness"),
    [
        ({"abs_speed_limit": 0.4}, 5),
        ({"speed_limit": 50}, 2),
        ({"abs_speed_limit": 9}, 1),
        ({"speed_limit": 0}, 1),
    ],
)
def test_slow_floor_costs_its_time(graph, multiplier, tags, slowness, tmp_path):
    slower = zone(rectangle(0, 12, 1, 13), id=2, abs_speed_limit=0.3)
    zones = zones_in(tmp_path, zone(rectangle(8, 0, 12, 14), **tags), slower)
    planner = planner_with(zones, graph, max_speed=2.0, cost_travel_multiplier=multiplier)
    plan, cost = planner.plan((4, 2), (16, 2)), pytest.approx(8 + 4 * slowness, 0.01)
    planner.prepare()
    assert plan.cost == cost and planner.price(plan) == cost
    assert planner.plan((4, 2), (16, 2)).cost == cost
    assert planner.cost_matrix([(4, 2)], [(16, 2)]).item() == cost
    speeds = np.diff(plan.poses[:, 0]) / np.diff(plan.times)
    assert speeds[(plan.poses[1:, 0] > 8) & (plan.poses[:-1, 0] < 12)].max() <= 2 / slowness + 1e-6


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_slow_zone_is_gone_round_only_if_that_is_quicker(robot, tmp_path):
    zones = zones_in(tmp_path, zone(rectangle(8, 0, 12, 5), abs_speed_limit=0.2))
    planner = planner_with(zones, **robot)
    assert planner.plan((4, 2, 0), (16, 2, 0)).poses[:, 1].max() > 4.9
    planner.configure(Settings(max_speed=0.22, **robot))
    assert planner.plan((4, 2, 0), (16, 2, 0)).length < 12.1


def test_of_a_lanes_speed_and_a_zones_the_lower_counts(tmp_path):
    zones = zones_in(tmp_path, zone(rectangle(8, 0, 12, 14), abs_speed_limit=0.25))
    for speed, cost in ((0.5, 8 * 2 + 4 * 4), (0.2, 12 * 5)):
        assert planner_with(zones, ring(speeds=speed)).plan((4, 2), (16, 2)).cost == pytest.approx(
            cost, 0.01
        )


@pytest.mark.parametrize("robot", ROBOTS)
def test_lanes_do_not_bind_in_a_free_zone(robot, tmp_path):
    zones = zones_in(tmp_path, zone(rectangle(4, 0.5, 16, 5), free=True))
    planner = planner_with(zones, ring(), **robot)
    back = planner.plan((15, 2, 3.14), (5, 2, 3.14))
    assert back.length == pytest.approx(10, 0.01) and planner.price(back) == pytest.approx(
        back.cost, 0.02
    )
    inward = planner.plan((2, 5, -1.57), (14, 4.5, 0))
    assert inward.length < 15.5  # straight on from where the lane enters
    starts, goals = (
        [(15, 2, 3.14), (2, 5, -1.57), (6, 4, 0)],
        [(5, 2, 3.14), (14, 4.5, 0), (18, 9, 1.57)],
    )
    costs = [[planner.plan(start, goal).cost for goal in goals] for start in starts]
    np.testing.assert_allclose(planner.cost_matrix(starts, goals), costs, 3e-4)
    planner.set_zones(None)
    assert planner.price(back) == math.inf


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_free_zone_joins_the_lanes_that_end_at_it(robot, tmp_path):
    graph = Graph([(2, 2), (5.8, 2), (14, 10), (18, 10)], [(0, 1), (2, 3)])
    zones = zones_in(tmp_path, zone(rectangle(6, 1, 14, 13), free=True))
    planner = planner_with(zones, graph, hall((9, 5, 11, 7)), **robot)
    plan = planner.plan((3, 2, 0), (17, 10, 0))
    assert plan.lanes == (0, 1) and 17 < plan.length < 20
    assert planner.price(plan) == pytest.approx(plan.cost, 0.08)
    assert planner.plan((3, 2, 0), (14, 10, 0)).length < 17
    assert planner.cost_matrix([(3, 2, 0)], [(17, 10, 0)]).item() == pytest.approx(plan.cost, 3e-4)


def test_files_as_a_gis_saves_them_are_read(tmp_path):
    corners = [[x, y, 0.0] for x, y in rectangle(1, 1, 2, 2)]
    geometry = {"type": "MultiPolygon", "coordinates": [[corners], [rectangle(4, 4, 5, 5)[::-1]]]}
    flat = {"fid": 1, "id": None, "keepout": None, "free": "TRUE", "metadata.speed_limit": 40}
    zones = zones_in(tmp_path, {"properties": flat, "geometry": geometry}).zones
    assert [(each.free, each.keepout, each.allows(2.0)) for each in zones] == [
        (True, False, 0.8)
    ] * 2


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (
            [zone([[0, 0], [2, 2], [2, 0], [0, 2]], id=7, keepout=True)],
            r"zone 7: it crosses itself at \(1.00, 1.00",
        ),
        (
            [zone([[0, 0], [1, 1], [2, 2], [2, 0], [1, 1], [0, 2]], id=7, free=True)],
            "zone 7: it crosses itself",
        ),
        ([zone([[0, 0], [1, 1], [2, 2]], id=7, free=True)], "zone 7: it has no area"),
        (
            [zone(rectangle(0, 0, 1, 1), id=7, no_entry=True)],
            "zone 7: .* no keepout, .* but only no_entry",
        ),
        (
            [zone(rectangle(0, 0, 1, 1), id=7, keepout="maybe")],
            "zone 7: keepout must be true or false",
        ),
        (
            [zone(rectangle(0, 0, 1, 1), id=7, speed_limit="slow")],
            "zone 7: speed_limit must be a finite",
        ),
        (
            [zone(rectangle(0, 0, 1, 1), rectangle(2, 2, 3, 3), id=7, free=True)],
            "zone 7: a hole lies outside",
        ),
        (
            [zone(rectangle(0, 0, 1, 1), id=n, name="wet", free=True) for n in (6, 7)],
            r"zone 7 \(wet\): an earlier",
        ),
        (
            [zone(rectangle(0, 0, 1, 1), id=7, Keep_Out=True, speed_limit=50)],
            "zone 7: Keep_Out is no tag: write keepout",
        ),
        *(
            (
                [zone(rectangle(0, 0, 1, 1), id=7, free=True, **{slip: 1})],
                f"zone 7: {slip} .* {tag}",
            )
            for slip, tag in [
                ("keepot", "keepout"),
                ("keepuot", "keepout"),
                ("abs_speed_limt", "abs_speed_limit"),
            ]
        ),
        *(
            ([{**zone(id=7, **tags), "geometry": geometry}], f"zone 7: its {words}")
            for tags in ({"keepout": True}, {"abs_speed_limit": 0.3})
            for geometry, words in [
                ({"type": "LineString", "coordinates": rectangle(0, 0, 1, 1)}, "geometry must"),
                ({"type": "GeometryCollection", "geometries": []}, "geometry must"),
                ({"type": "MultiPolygon", "coordinates": []}, "coordinates must"),
                (None, "geometry must"),
            ]
        ),
    ],
)
def test_a_bad_zone_is_refused_by_its_id(features, words, tmp_path):
    with pytest.raises(ValueError, match=f"zones.geojson: {words}"):
        zones_in(tmp_path, *features)


def test_a_stations_name_is_a_place(tmp_path):
    file = save_site(tmp_path / "site.geojson", zone(rectangle(5, 5, 6, 6), keepout=True))
    planner = planner_with(None, load_graph(file))
    assert planner.plan("Bay 7", "dock").poses[-1].tolist() == [2, 2, 0.5]
    assert planner.plan_through((4, 2), ["Bay 7", "dock"]).lanes == (10, 11, 15, 17)
    assert planner.plan_to_nearest((4, 2), ["dock", "Bay 7"]).goal_index == 1
    assert planner.cost_matrix(["dock"], ["Bay 7"]).item() == pytest.approx(21, 0.01)
    with pytest.raises(PlanningError, match="not 'dokc': try 'dock'") as caught:
        planner.plan((4, 2), "dokc")
    assert caught.value.reason == "invalid_input"
    file.write_text(file.read_text().replace("Bay 7", "dock"))
    with pytest.raises(ValueError, match=r"\(node 5\): an earlier node is named 'dock'"):
        load_graph(file)


def test_a_pasted_name_can_be_typed_and_a_blank_one_is_no_station(tmp_path):
    file = save_site(tmp_path / "site.geojson")
    file.write_text(file.read_text().replace("Bay 7", "Bay\\u00a07").replace("dock", " "))
    planner = planner_with(None, graph := load_graph(file))
    assert list(graph.stations) == ["Bay 7"]
    assert planner.station("Bay 7") == planner.station("Bay\u00a07")


def test_lanes_with_the_zones_columns_are_no_zones(tmp_path):
    columns = {"id": 1, "keepout": False, "free": 0, "speed_limit": 50}
    node = {"properties": columns, "geometry": {"type": "Point"}}
    lane = {"properties": {**columns, "startid": 1}, "geometry": {"type": "LineString"}}
    assert zones_in(tmp_path, node, lane).zones == ()


def test_a_robot_leaves_for_a_free_zone_while_every_lane_is_closed(tmp_path):
    zones = zones_in(tmp_path, zone(rectangle(11, 9, 15, 13), free=True))
    planner = planner_with(zones, ring(), closed_lanes=list(range(10, 18)))
    plan = planner.plan((17, 12), (13, 10))
    assert plan.cost == pytest.approx(planner.cost_matrix([(17, 12)], [(13, 10)]).item(), rel=1e-3)
    assert not len(planner.blocked_segments(plan.poses))


def test_waypoints_may_be_any_collection_of_names(tmp_path):
    planner = planner_with(None, graph := load_graph(save_site(tmp_path / "site.geojson")))
    assert planner.plan_through("dock", graph.stations).cost == planner.plan("dock", "Bay 7").cost
    with pytest.raises(PlanningError, match="the goals must be a list"):
        planner.plan_through("dock", None)


@pytest.mark.parametrize("name", ["keepout", "marks"])
def test_what_shuts_a_lane_is_named_and_not_what_can_be_passed(name, tmp_path):
    zones = zones_in(tmp_path, zone(rectangle(12, 0, 12.1, 4), keepout=name == "keepout"))
    planner = planner_with(zones, ring())
    fence = [(12, y) for y in np.arange(0, 4, 0.05)] * (name == "marks")
    planner.set_marks([(6, 2), *fence])
    with pytest.raises(PlanningError, match="lane 10") as failure:
        planner.plan((3, 2), (16, 2))
    assert failure.value.blocker.name == name
    assert math.dist(failure.value.blocker[1:], (12, 2)) < 0.3


def test_an_obstacle_on_a_lane_is_passed_on_a_map_of_probabilities():
    data = np.ones((140, 200), np.int8)
    data[-1] = 100
    planner = planner_with(None, ring(), Grid(data, 0.1))
    planner.set_marks([(10, 2)])
    assert planner.plan((3, 2), (16, 2)).lanes == (10,)
