"""Starts and goals in places where no cell's centre serves."""

import numpy as np
import pytest

from astar_planner import Grid, Planner, Settings
from harness import reference
from support.scenes import text_grid

WALL = text_grid("/".join(["...#."] * 5))


@pytest.mark.parametrize("smooth", [True, False])
def test_a_dock_that_holds_the_robot_but_no_centre_is_left_and_entered(smooth):
    data = np.zeros((60, 60))
    data[:20, :25] = data[:20, 35:] = 100
    planner = Planner(Grid(data, 0.05), Settings(robot_radius=0.23, smooth=smooth))
    for trip in [((1.5, 0.7), (1.5, 2.5)), ((1.5, 2.5), (1.5, 0.7))]:
        poses = planner.plan(*trip).poses
        np.testing.assert_array_equal(poses[[0, -1], :2], trip)
        assert reference.clearance(planner.grid, poses) >= 0.23
        assert reference.step_lengths(poses).max() < 1.5 * 0.05


@pytest.mark.parametrize("x", [2.79, 3.27])
def test_with_no_cell_to_spare_a_goal_moves_no_further_than_it_must(x):
    plan = Planner(WALL).plan((0.5, 0.5), (x, 2.0))
    assert plan.poses[-1, :2] == pytest.approx((2.78, 2.0), abs=0.003)


def test_a_way_out_is_measured_to_where_the_robot_is_clear():
    plan = Planner(WALL, Settings(robot_radius=0.6)).plan((2.9, 2.5), (0.5, 0.5))
    assert plan.poses[plan.way_out, :2].tolist() == [1.5, 2.5]


def test_a_way_out_that_is_clear_midway_passes_the_planners_own_check():
    grid = text_grid(".###./#...#/.#..#/....#/#..#./...../....#")
    planner = Planner(
        grid, Settings(robot_radius=0.75, inflation_radius=0, tolerance=3, allow_unknown=True)
    )
    plan = planner.plan((2, 3), (2, 5.9))
    assert len(planner.blocked_segments(plan.poses, plan.way_out)) == 0
    assert len(planner.blocked_segments(plan.poses)) == 0


def test_a_way_out_does_not_use_up_the_iterations_of_a_partial_route():
    data = np.zeros((60, 60))
    data[30, 10:50] = data[25, 10:50] = 100
    settings = Settings(allow_partial=True, max_iterations=50, tolerance=1.5)
    plan = Planner(Grid(data, 0.05), settings).plan((1.5, 1.4), (2.8, 2.8))
    assert plan.partial
    assert plan.way_out > 0


def test_a_centre_exactly_at_the_radius_is_a_goal_at_a_utm_origin():
    data = np.zeros((40, 40))
    data[:, 20] = 100
    grid = Grid(data, 0.05, (5e5, 5e6, 0.7))
    planner = Planner(grid, Settings(robot_radius=0.225, tolerance=0))
    for row in range(4, 36):
        assert planner.plan(*reference.centres(grid, [(4, 4), (15, row)])).goal_offset == 0


def test_a_path_bends_at_the_obstacle_and_not_on_the_open_floor_beyond_it():
    data = np.zeros((400, 300))
    data[:350, 200:210] = 100
    planner = Planner(Grid(data, 0.05))
    for trip in [((12, 18.5), (5, 1)), ((5, 1), (12, 18.5))]:
        poses = planner.plan(*trip).poses
        far_from_the_wall = poses[(poses[:, 1] < 12) & (poses[:, 1] > 1.1)]
        assert np.ptp(far_from_the_wall[:, 2]) < 0.01
