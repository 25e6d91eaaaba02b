"""Paths turn in wide curves, through waypoints too, and keep their promises in doing so."""

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from benchmarks.generated_maps import generate
from harness import reference
from support.scenes import Scene


def sharpest_turn(poses):
    return np.degrees(np.abs(reference.turns(poses)).max())


def assert_keeps_its_promises(planner, plan, walls=None):
    grid, settings = planner.grid, planner.settings
    on_floor = plan.poses[plan.way_out :]
    slack = 1e-6 * grid.resolution
    assert (walls or reference.Walls(grid)).clearance(on_floor) >= settings.robot_radius - slack
    assert reference.edge_distances(grid, settings, on_floor).min() >= settings.robot_radius - slack
    steps = reference.step_lengths(plan.poses)
    assert ((steps > 0) & (steps < 1.6 * grid.resolution)).all()
    assert plan.length == pytest.approx(steps.sum())


def travel_cost(planner, plan):
    return reference.cost_integral(
        planner.grid, planner.costmap, plan.poses[1:-1], planner.settings
    )


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.1])
def test_a_u_turn_swings_out_to_be_wider_than_the_wall_that_it_rounds(resolution):
    cells = round(1 / resolution)
    data = np.zeros((16 * cells, 10 * cells))
    data[: 12 * cells, 5 * cells] = 100
    planner = Planner(Grid(data, resolution))
    plan = planner.plan((4.2, 2), (5.9, 2))
    assert reference.tightest_radius(plan.poses) > 0.7  # as wide as 2 % more cost allows
    assert plan.poses[:, 0].min() < 4.2
    assert travel_cost(planner, plan) <= 1.02 * plan.cost
    assert_keeps_its_promises(planner, plan)


@pytest.mark.parametrize("kind", ["office", "maze"])
def test_paths_on_a_floor_plan_have_no_kinks(kind):
    planner = Planner(generate(kind, 500, 400))
    floor = reference.cells_where(planner.costmap < reference.BLOCKED)
    trips = reference.centres(planner.grid, np.random.default_rng(0).choice(floor, (20, 2)))
    paths = [planner.plan(*trip).poses for trip in trips]
    assert sum(sharpest_turn(poses) > 10 for poses in paths) <= 1
    assert np.median([reference.tightest_radius(poses) for poses in paths]) > 0.6  # narrow doors


def test_a_tight_place_leaves_the_rest_of_the_path_smooth():
    data = np.zeros((200, 300))
    data[:, 40:60] = 100
    data[20, 40:50] = data[20:30, 49] = data[29, 49:60] = 0  # a crooked passage, one cell wide
    data[:150, 180] = 100
    planner = Planner(Grid(data, 0.05), Settings(robot_radius=0.025))
    plan = planner.plan((1, 1), (13, 1))
    assert sharpest_turn(plan.poses[plan.poses[:, 0] > 5]) < 4
    assert_keeps_its_promises(planner, plan)


@pytest.mark.parametrize("yaw", [(), (0.5,)])
def test_a_path_curves_through_its_waypoints_exactly(yaw):
    planner = Planner(Grid(np.zeros((400, 400)), 0.05, (0.3, -0.7, 0.1)))
    goals = [(3.1, 12.3), (12.3, 12.1), (12.3, 12.1), (14.7, 3.3, *yaw)]
    plan = planner.plan_through((3, 3), goals)
    assert all(list(goal[:2]) in plan.poses[:, :2].tolist() for goal in goals)
    assert reference.tightest_radius(plan.poses) > 1
    assert plan.poses[-1, 2] == (*yaw, plan.poses[-2, 2])[0]
    assert travel_cost(planner, plan) <= 1.02 * plan.cost
    assert_keeps_its_promises(planner, plan)


def test_there_and_back_is_no_loop_and_unsmoothed_legs_stay_as_they_are():
    grid = Grid(np.zeros((200, 200)), 0.05)
    assert Planner(grid).plan_through((2, 5), [(8, 5), (2, 5)]).length == pytest.approx(12)
    plan = Planner(grid, Settings(smooth=False)).plan_through(
        (2.025, 2.025), [(2.025, 8.025), (8.025, 8.025)]
    )
    assert sharpest_turn(plan.poses) == pytest.approx(90)


def test_routes_through_waypoints_on_random_maps_keep_the_promises():
    routes = 0
    for seed in range(150):
        scene = Scene(seed, smooth=True)
        stops = [scene.anywhere() for _ in range(4)]
        try:
            plan = scene.planner.plan_through(stops[0], stops[1:])
        except PlanningError:
            continue
        routes += 1
        assert_keeps_its_promises(scene.planner, plan, scene.walls)
        assert len(scene.planner.blocked_segments(plan.poses, plan.way_out)) == 0
        legs, start = [], stops[0]
        for stop in stops[1:]:
            legs.append(scene.planner.plan(start, stop))
            start = legs[-1].poses[-1, :2]
            assert start.tolist() in plan.poses[:, :2].tolist()
        # Each leg has two lines of its own that join its ends to its route.
        apart = sum(scene.planner.path_cost(leg.poses) for leg in legs)
        opening = scene.planner.path_cost(plan.poses[: plan.way_out + 2])
        allowed = max(1.02 * plan.cost + opening, apart) + scene.planner.path_cost(plan.poses[-2:])
        assert scene.planner.path_cost(plan.poses) <= allowed + opening
    assert routes > 50
