"""Lanes together with costs, cars, obstacles and threads."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from astar_planner import (
    Graph,
    Grid,
    MovedGoalsWarning,
    Planner,
    PlanningError,
    Settings,
    load_graph,
)
from harness import reference
from harness.rooms import room
from support.lanes import hall, ring, trespass
from support.outlines import box

pytestmark = pytest.mark.filterwarnings("ignore:the robot does not fit lane")
LOOP = [(2, 2), (18, 2), (18, 12), (2, 12)]


def aisles(width):
    """The ring of `support.lanes`, with shelves that leave its middle aisle so wide."""
    return hall((3.5, 3.5, 16.5, 7 - width / 2), (3.5, 7 + width / 2, 16.5, 10.5))


def planner_on(grid, graph, **settings):
    planner = Planner(grid, Settings(max_planning_time=0, **settings))
    planner.set_lanes(graph)
    return planner


@pytest.mark.parametrize(("width", "aside"), [(3, 0.0), (3, 0.95), (3, 1.1), (5, 2.2)])
def test_no_trip_ends_in_a_closed_aisle(width, aside):
    planner = planner_on(aisles(width), ring(), closed_lanes=[14, 15])
    start, inside, elsewhere = (2, 9), (12, 7 + aside), (16, 2)
    with pytest.raises(PlanningError, match=r"closed: lanes 14, 15") as caught:
        planner.plan(start, inside)
    assert caught.value.reason == "no_path"
    assert planner.cost_matrix([start], [inside]).item() == math.inf
    assert planner.cost_field(inside)[180, 40] == math.inf
    assert planner.plan_to_nearest(start, [inside, elsewhere]).goal_index == 1
    assert len(planner.blocked_segments([start, (2, 7 + aside), inside])) > 0
    assert planner.plan(inside, (18, 10)).lanes == (16,)


def test_a_goal_by_a_closed_lane_is_served_by_the_open_one_in_its_aisle():
    nodes = [(2, 6.4), (18, 6.4), (18, 7.6), (2, 7.6)]
    graph = Graph(nodes, [(0, 1), (1, 2), (2, 3), (3, 0)])
    plan = planner_on(aisles(3), graph, closed_lanes=[2]).plan((3, 6.4), (12, 7.9))
    assert plan.lanes == (0,) and trespass(graph, [2], plan.poses) < 0.5


def test_a_robot_leaves_through_several_closed_lanes():
    graph = Graph([(2, 2), (7, 2), (12, 2), *LOOP[1:]], [(n, (n + 1) % 6) for n in range(6)])
    planner = planner_on(hall(), graph, closed_lanes=[0, 1, 2])
    assert planner.plan((4, 2), (18, 8)).lanes == (0, 1, 2, 3)
    assert planner.cost_matrix([(2, 8)], [(18, 8), (9, 2)]).tolist() == [[math.inf] * 2]


@pytest.mark.parametrize("reverses", [False, True])
def test_a_car_never_drives_against_a_lane_to_face_its_goal(reverses):
    grid = hall((3, 3, 17, 11), (0, 0, 20, 1))
    graph = Graph(LOOP, [(0, 1), (1, 2), (2, 3), (3, 0)])
    car = {
        "footprint": box(0.8, 0.5, 0.2),
        "minimum_turning_radius": 1.0,
        "allow_reverse": reverses,
    }
    planner = planner_on(grid, graph, **car)
    forward = planner.plan((4, 2, 0), (8, 2, 0))
    assert forward.cost == pytest.approx(forward.length, 0.02)
    try:
        plan = planner.plan((4, 2, 0), (8, 2, math.pi))
    except PlanningError as error:
        assert error.reason == "no_path"
    else:
        assert trespass(graph, [], plan.poses) < 0.55 and plan.cost > 0.95 * plan.length


@pytest.mark.parametrize("yaw", [math.pi, 2.0, -2.5])
def test_a_robot_that_turns_on_the_spot_may_face_any_way_at_either_end(yaw):
    planner = planner_on(hall(), ring(), footprint=box(1.2, 0.7, 0.2))
    plan = planner.plan((5, 2.3, yaw), (14, 2.2, yaw))
    assert plan.lanes == (10,) and trespass(ring(), [], plan.poses) < 0.55


def test_a_robot_beside_a_box_keeps_its_own_lane():
    nodes = [(2, 6.4), (18, 6.4), (18, 7.6), (2, 7.6)]
    planner = planner_on(aisles(3), Graph(nodes, [(0, 1), (1, 2), (2, 3), (3, 0)]))
    planner.set_marks(
        [(x, y) for x in np.arange(9.7, 10.3, 0.04) for y in np.arange(5.5, 6.85, 0.04)]
    )
    plan = planner.plan((6, 6.4, 0), (16, 6.4, 0))
    assert plan.poses[:, 1].max() > 7.05
    for pose in plan.poses[::4]:
        again = planner.plan(pose, (16, 6.4, 0))
        assert again.length < 17.5 - pose[0]
        assert planner.cost_matrix([pose], [(16, 6.4)]).item() == pytest.approx(again.cost, 3e-4)


@pytest.mark.parametrize("angle", [0.2, 0.4, 0.6, 1.1, -0.4])
def test_the_stretch_to_a_slanting_lane_does_not_go_back_along_it(angle):
    along = np.exp(1j * angle)
    ends, places = (
        10 + 7j + np.array([-6, 6]) * along,
        10 + 7j + np.array([-3 + 3j, 4 - 3j]) * along,
    )
    graph = Graph(ends.view(float).reshape(2, 2), [(0, 1)])
    for mirrored in (places, 10 + 7j + np.conj((places - 10 - 7j) / along) * along):
        plan = planner_on(hall(), graph).plan(*mirrored.view(float).reshape(2, 2))
        assert trespass(graph, [], plan.poses) < 0.5


@pytest.mark.parametrize(
    ("speed", "top", "factor"), [(0.2, 1, 5), (1, 1, 1), (5, 1, 1), (0.2, 0.2, 1), (1, 2, 2)]
)
def test_a_cost_is_metres_at_the_top_speed(speed, top, factor):
    planner = planner_on(hall(), ring(speeds=speed), max_speed=top)
    plan = planner.plan((4, 2), (6, 12))
    assert plan.cost == pytest.approx(36 * factor, 0.01)
    assert planner.path_cost(plan.poses) == planner.price(plan) == pytest.approx(plan.cost, 0.04)


def short_or_round(tmp_path, short, detour):
    """A lane of 16 m, and a way round of 28 m."""
    nodes = [(2, 2), (18, 2), (2, 8), (18, 8)]
    edges = [(0, 1, short), (0, 2, detour), (2, 3, detour), (3, 1, detour)]
    features = [
        {"properties": {"id": n}, "geometry": {"type": "Point", "coordinates": xy}}
        for n, xy in enumerate(nodes)
    ] + [
        {"properties": {"id": n, "startid": a, "endid": b, **more}}
        for n, (a, b, more) in enumerate(edges)
    ]
    (tmp_path / "lanes.geojson").write_text(json.dumps({"features": features}))
    return planner_on(hall(), load_graph(tmp_path / "lanes.geojson"), max_speed=2.0)


@pytest.mark.parametrize(
    ("short", "detour", "cost"),
    [
        ({}, {"speed_limit": 30}, 16),
        ({"speed_limit": 80}, {}, 20),
        ({"speed_limit": 50}, {}, 28),
        ({"speed_limit": 0, "abs_speed_limit": -1}, {}, 16),
        ({"abs_speed_limit": 1.6, "speed_limit": 90}, {}, 20),
        ({"abs_time_taken": 11}, {}, 22),
        ({"penalty": 5}, {}, 21),
        ({"penalty": 500}, {"abs_speed_limit": 9}, 28),
        ({"cost": 25, "penalty": 1}, {}, 26),
    ],
)
def test_each_tag_counts_in_the_one_unit(tmp_path, short, detour, cost):
    plan = short_or_round(tmp_path, short, detour).plan((2, 2), (18, 2))
    assert plan.cost == pytest.approx(cost, 0.01)
    assert len(plan.lanes) == (3 if cost == 28 else 1)


def test_a_layer_of_cost_counts_on_a_lane_as_on_the_floor(tmp_path):
    planner = short_or_round(tmp_path, {}, {})
    planner.set_costs("wet", Grid(np.full((2, 4), 50), 1.0, (8, 1, 0)))
    plan = planner.plan((2, 2), (18, 2))
    assert plan.cost == pytest.approx(16 + 4, 0.01) == planner.price(plan)
    assert planner.plan((2, 2), (10, 2)).cost == pytest.approx(8 + 2, 0.01)
    planner.set_costs("wet", Grid(np.full((2, 12), 100), 1.0, (4, 1, 0)))
    assert planner.plan((2, 2), (18, 2)).lanes == (1, 2, 3)


@pytest.mark.parametrize("robot", [{}, {"footprint": box(0.6, 0.4)}])
@pytest.mark.parametrize("partial", [False, True])
def test_only_the_pair_that_meets_a_limit_is_nan(robot, partial):
    settings = Settings(max_iterations=800, allow_partial=partial, **robot)
    planner = Planner(hall((6, 0, 6.2, 12)), settings)
    near, far, outside = planner.cost_matrix([(2, 2)], [(2.5, 2), (10, 2), (-1, 0)])[0]
    assert near == pytest.approx(0.5, 0.1) and math.isnan(far) and outside == math.inf


@pytest.mark.parametrize("robot", [{"robot_radius": 0.4}, {"footprint": box(1.2, 0.8)}])
def test_a_matrix_names_the_goals_at_which_the_robot_does_not_fit(robot):
    planner, goals = Planner(hall((9, 0, 10, 5)), Settings(**robot)), [(5, 5, 0), (8.7, 3, 1.57)]
    with pytest.warns(MovedGoalsWarning, match="goal 1 by 0.1") as caught:
        planner.cost_matrix([(2, 2, 0)], goals)
    assert caught[0].message.offsets == {1: planner.plan((2, 2, 0), goals[1]).goal_offset}


def test_threads_may_share_a_planner():
    grid = room((3, 0, 3.2, 4), (6, 2, 6.2, 6))
    planner = Planner(grid, Settings(max_planning_time=0))
    trips = np.random.default_rng(0).uniform((0.5, 0.5, 7, 0.5), (2.5, 5.5, 9.5, 5.5), (200, 4))
    alone = [planner.plan(trip[:2], trip[2:]).cost for trip in trips]

    def work(index):
        if index % 20 == 0:
            planner.configure(replace(planner.settings, tolerance=0.3 + index / 1000))
            planner.prepare()
        return planner.plan(trips[index, :2], trips[index, 2:])

    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(work, range(len(trips))))
    assert [plan.cost for plan in plans] == pytest.approx(alone, 2e-4)
    walls = reference.Walls(grid)
    assert min(walls.clearance(plan.poses) for plan in plans[::5]) >= 0.22 - 1e-9


@pytest.mark.parametrize("x", [10.0, 10.15, 10.3, 10.6])
def test_the_stretch_past_a_pillar_does_not_swing_back_along_the_lane(x):
    pillars = (10.55, 5, 11.5, 7), (8.6, 3.5, 9.7, 4)
    planner = planner_on(
        hall(*pillars),
        Graph([(2, 2), (18, 2)], [(0, 1)]),
        inflation_radius=2.0,
        cost_travel_multiplier=8,
    )
    plan = planner.plan((x, 9), (17, 2))
    assert planner.price(plan) < math.inf
    assert planner.cost_matrix([(x, 9)], [(17, 2)]).item() == pytest.approx(plan.cost, 3e-4)


def test_a_robot_does_not_back_up_a_one_way_lane_to_one_that_it_faces():
    nodes = [(2, 7), (6, 7), (18, 7), (18, 12), (2, 12)]
    graph = Graph(nodes, [(1, 0), (1, 2), (2, 3), (3, 4), (4, 0)])
    assert planner_on(hall(), graph).plan((6.7, 7.1, 3.0), (2, 7)).lanes == (1, 2, 3, 4)
