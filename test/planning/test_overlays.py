"""Keepout zones, scan marks, waypoints, goals off the map, and checks of existing paths."""

import itertools
import math

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from harness import reference
from support.scenes import text_grid


def open_floor(**settings):
    return Planner(Grid(np.zeros((200, 200)), 0.05), Settings(**settings))


def square_zone(x, y, side):
    return Grid([[100]], side, (x, y, 0))


def test_a_keepout_zone_is_inflated_like_a_wall():
    planner, zone = open_floor(robot_radius=0.3), square_zone(4.5, 4.5, 1.0)
    planner.set_keepout(zone)
    walled = np.zeros((200, 200))
    walled[90:110, 90:110] = 100
    np.testing.assert_array_equal(
        planner.costmap, Planner(Grid(walled, 0.05), planner.settings).costmap
    )
    planner.set_keepout(None)
    assert not planner.costmap[6:-6, 6:-6].any()


@pytest.mark.parametrize("seed", range(15))
def test_a_turned_mask_of_any_resolution_is_kept_clear_of(seed):
    rng = np.random.default_rng(seed)
    side = rng.choice([0.013, 0.05, 0.31])
    count = round(1.5 / side)
    mask = Grid(100 * (rng.random((count, count)) < 0.3), side, (5, 4.3, rng.uniform(0.3, 1.3)))
    planner = open_floor(cost_travel_multiplier=0)
    planner.set_keepout(mask)
    poses = planner.plan((1, 5), (9, 5.4)).poses
    assert 0.22 <= reference.Walls(mask).clearance(poses) < 0.4


def test_a_robot_leaves_a_zone_from_any_depth_by_the_nearest_side():
    planner = open_floor()
    planner.set_keepout(square_zone(1, 1, 8))
    plan = planner.plan((4, 5), (9.6, 5))
    assert plan.poses[plan.way_out, :2] == pytest.approx((0.775, 5), abs=0.03)
    assert len(planner.blocked_segments(plan.poses)) == 0


def test_a_way_out_of_a_zone_goes_round_a_wall():
    data = np.zeros((200, 200))
    data[60:140, 60] = 100
    planner = Planner(Grid(data, 0.05))
    planner.set_keepout(square_zone(1, 1, 8))
    plan = planner.plan((3.5, 5), (0.3, 0.3))
    assert reference.Walls(planner.grid).clearance(plan.poses) >= 0.22


@pytest.mark.parametrize("barrier", ["none", "unknown", "zone"])
def test_a_way_out_enters_no_zone_and_no_unknown_cell_beyond_the_robot(barrier):
    data = np.zeros((20, 40))
    data[7:13, :10] = 100
    data[8:12, 1:10] = 0  # a dead end too narrow for the robot, open to the right
    data[8:12, 9] = -1 if barrier == "unknown" else 0
    planner = Planner(Grid(data, 0.1), Settings(robot_radius=0.22, tolerance=1))
    planner.set_keepout(square_zone(0.9, 0.8, 0.4) if barrier == "zone" else None)
    if barrier == "none":
        assert planner.plan((0.5, 1.0), (3, 1)).way_out > 0
    else:
        with pytest.raises(PlanningError, match="no way out"):
            planner.plan((0.5, 1.0), (3, 1))


def test_marks_block_a_path_and_outlast_a_map_of_another_size():
    planner = open_floor()
    straight = planner.plan((1, 5), (9, 5))
    planner.set_marks([(5.01, 5.01), (-3, 2), (math.nan, 1)])
    blocked = straight.poses[planner.blocked_segments(straight.poses), 0]
    assert blocked.min() == pytest.approx(4.75, abs=0.05)
    assert blocked.max() == pytest.approx(5.25, abs=0.05)
    planner.update(Grid(np.zeros((300, 300)), 0.05, (-1, -2, 0)))
    detour = planner.plan((1, 5), (9, 5))
    assert np.hypot(*(detour.poses[:, :2] - 5.01).T).min() > 0.22
    assert planner.path_cost(detour.poses) < planner.path_cost(straight.poses)


def test_segments_are_judged_between_their_poses_and_off_the_map():
    planner = Planner(text_grid("...../..#../....."), Settings(robot_radius=0.4))
    poses = [(0.5, 0.5), (4.5, 0.5), (0.5, 2.5), (0.5, 2.5), (-0.1, 2.5), (math.nan, 0)]
    assert planner.blocked_segments(poses).tolist() == [1, 3, 4]
    assert planner.blocked_segments([(2.5, 0.7)]).tolist() == [0]
    assert planner.blocked_segments([(2.5, 0.55)]).tolist() == []


def test_an_opening_through_a_wall_is_no_way_out():
    data = np.zeros((40, 40))
    data[:, 20] = 100
    planner = Planner(Grid(data, 0.05))
    away = [(0.9, 1), (0.8, 1), (0.7, 1), (0.6, 1)]
    assert planner.blocked_segments(away).tolist() == []
    assert planner.blocked_segments(away, way_out=0).tolist() == [0, 1]
    assert planner.blocked_segments([(0.9, 1), (1.3, 1), (1.4, 1)]).tolist() == [0]


def test_waypoints_chain_from_where_each_leg_ended():
    planner = Planner(
        text_grid("...../...../..#../...../....."), Settings(robot_radius=0, tolerance=1.5)
    )
    goals = [(2.4, 2.5), (4.5, 4.5), (4.5, 4.5), (0.5, 4.5, 1.0)]
    plan = planner.plan_through((0.5, 0.5), goals)
    steps = reference.step_lengths(plan.poses)
    assert steps.min() > 0
    assert steps.max() < 1.5
    assert plan.length == pytest.approx(steps.sum())
    assert plan.poses[-1].tolist() == [0.5, 4.5, 1.0]
    assert [4.5, 4.5] in plan.poses[:, :2].tolist()
    assert all(0 < abs(a - b).max() <= 1 for a, b in itertools.pairwise(plan.cells))


def test_a_failure_names_its_leg():
    planner = Planner(text_grid("..#.."))
    with pytest.raises(PlanningError, match="leg 2 of 3") as failure:
        planner.plan_through((0.5, 0.5), [(1.5, 0.5), (4.5, 0.5), (0.5, 0.5)])
    assert (failure.value.reason, failure.value.leg) == ("no_path", 1)


def test_a_goal_off_the_map_is_approached_as_near_as_can_be_reached():
    planner = Planner(text_grid("....#./....#./....#."), Settings(robot_radius=0))
    plan = planner.plan_toward((0.5, 0.5), (20, 2.4, 1.0))
    assert plan.partial
    assert plan.poses[-1, :2].tolist() == [3.5, 2.5]
    assert not planner.plan_toward((0.5, 0.5), (2, 2)).partial


def test_a_robot_walled_in_within_a_zone_is_told_so():
    data = np.zeros((400, 400))
    data[180:220, 180:220] = 100
    data[182:218, 182:218] = 0
    planner = Planner(Grid(data, 0.05))
    planner.set_keepout(square_zone(1, 1, 18))
    with pytest.raises(PlanningError, match="walls close every way out"):
        planner.plan((10, 10), (0.3, 0.3))


@pytest.mark.parametrize("pose", [(math.nan, 5), (5, math.inf), (1000, 5), (-0.1, 5)])
def test_a_path_that_leaves_the_map_costs_infinity(pose):
    planner = open_floor()
    assert planner.path_cost([(1, 5), (9, 5)]) == pytest.approx(8)
    assert planner.path_cost([(1, 5), pose, (9, 5)]) == planner.path_cost([pose]) == math.inf
