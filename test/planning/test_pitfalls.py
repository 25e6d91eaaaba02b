"""Faults that users have reported against other grid planners, each held to the right value."""

import math

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from harness import reference
from support.scenes import text_grid


def point_robot(grid, **settings):
    grid = text_grid(grid) if isinstance(grid, str) else grid
    return Planner(grid, Settings(**{"robot_radius": 0, "inflation_radius": 0} | settings))


def refusal(call, *ends, **options):
    with pytest.raises(PlanningError) as failure:
        call(*ends, **options)
    return failure.value


def test_a_robot_parked_by_a_thin_wall_goes_round_it():
    data = np.zeros((80, 80))
    data[:60, 40] = 100
    grid = Grid(data, 0.05)
    plan = Planner(grid).plan((1.9, 1.0), (2.5, 1.0))
    assert plan.poses[:, 1].max() >= 3.22
    assert reference.clearance(grid, plan.poses) == pytest.approx(0.1)
    assert reference.clearance(grid, plan.poses[plan.way_out :]) >= 0.22


def test_a_parked_robot_does_not_leave_between_the_corners_of_a_diagonal_wall():
    data = 100 * np.eye(40)
    data[np.eye(40, k=3, dtype=bool) | np.eye(40, k=4, dtype=bool)] = 100
    planner = Planner(Grid(data, 0.05), Settings(robot_radius=0.15))
    assert refusal(planner.plan, (1.025, 0.975), (0.3, 1.7)).reason == "start_blocked"


def test_unknown_cells_under_the_robot_do_not_hold_it():
    data = np.zeros((60, 60))
    data[27:33, 27:33] = -1  # the lidar's blind spot when SLAM starts
    assert Planner(Grid(data, 0.05)).plan((1.5, 1.5), (2.7, 1.5)).way_out > 0


def test_a_goal_on_an_obstacle_moves_to_the_reachable_side_and_says_so():
    planner = point_robot("...#.", tolerance=2)
    plan = planner.plan((0.5, 0.5), (3.9, 0.5))
    assert plan.poses[-1, 0] < 3
    assert plan.goal_offset == pytest.approx(3.9 - plan.poses[-1, 0])
    assert refusal(planner.plan, (0.5, 0.5), (3.9, 0.5), tolerance=0).reason == "goal_blocked"


def test_a_trip_within_one_cell_ends_on_the_goal_and_its_yaw():
    plan = point_robot(".").plan((0.2, 0.2), (0.7, 0.7, math.pi))
    assert plan.poses[0, :2].tolist() == [0.2, 0.2]
    assert plan.poses[-1].tolist() == [0.7, 0.7, math.pi]


def test_a_repeated_waypoint_repeats_no_pose():
    plan = point_robot(".....").plan_through((0.5, 0.5), [(2.5, 0.5), (2.5, 0.5), (4.5, 0.5)])
    assert reference.step_lengths(plan.poses).min() > 0
    assert plan.length == pytest.approx(4)


def test_the_ends_are_not_snapped_to_cells():
    plan = point_robot(Grid(np.zeros((5, 6)), 0.5)).plan((0.1, 0.1), (2.4, 1.9))
    assert plan.poses[[0, -1], :2].tolist() == [[0.1, 0.1], [2.4, 1.9]]


@pytest.mark.parametrize("smooth", [True, False])
def test_a_short_path_has_headings_and_the_goals_yaw(smooth):
    plan = point_robot("././.", smooth=smooth).plan((0.5, 0.5), (0.5, 2.5, -math.pi / 2))
    assert plan.poses[:, 2] == pytest.approx([math.pi / 2, math.pi / 2, -math.pi / 2])


def test_the_leg_after_a_blocked_waypoint_starts_where_the_last_one_ended():
    planner = point_robot("...../...../..#../...../.....", tolerance=1.5)
    goals = [(2.5, 2.5), (4.5, 4.5)]
    plan = planner.plan_through((0.5, 0.5), goals)
    assert plan.poses[-1, :2].tolist() == [4.5, 4.5]
    assert reference.step_lengths(plan.poses).max() < 1.6
    assert reference.clearance(planner.grid, plan.poses) > 0

    error = refusal(planner.plan_through, (0.5, 0.5), goals[::-1], tolerance=0)
    assert (error.reason, error.leg) == ("goal_blocked", 1)


@pytest.mark.parametrize("x", [-0.01, 3.0])
def test_a_goal_just_off_the_map_is_refused_until_the_map_grows(x):
    planner = point_robot("...")
    assert refusal(planner.plan, (1.5, 0.5), (x, 0.5)).reason == "goal_outside_map"
    planner.update(text_grid(".....", origin=(-1, 0, 0)))
    assert planner.plan((1.5, 0.5), (x, 0.5)).poses[-1, 0] == x


def test_a_sealed_goal_on_a_large_map_is_no_path_not_a_limit():
    data = np.zeros((2000, 2000), np.int8)
    data[990:1011, 990:1011] = 100
    data[991:1010, 991:1010] = 0
    planner = point_robot(Grid(data, 1.0), max_iterations=10, max_planning_time=0)
    assert refusal(planner.plan, (5, 5), (1000, 1000)).reason == "no_path"


def test_too_narrow_and_walled_off_read_differently():
    def explanation(wall):
        planner = point_robot("...../" * 4 + wall + "/....." * 4, robot_radius=0.8)
        error = refusal(planner.plan, (2.5, 1.5), (2.5, 7.5))
        assert error.reason == "no_path"
        return str(error)

    assert "robot_radius" in explanation("##.##")
    assert explanation("#####") != explanation("##.##")


def test_a_refusal_caused_by_unknown_cells_names_the_setting():
    for goal in [(4.5, 0.5), (2.5, 0.5)]:
        assert "allow_unknown" in str(refusal(point_robot("..?..").plan, (0.5, 0.5), goal))
        assert point_robot("..?..", allow_unknown=True).plan((0.5, 0.5), goal).goal_offset == 0


def test_no_path_slips_between_diagonal_obstacles():
    assert refusal(point_robot(".#/#.").plan, (0.5, 0.5), (1.5, 1.5)).reason == "no_path"
    assert refusal(point_robot(".#/#.").plan, (0.9, 0.9), (1.1, 1.1)).reason == "no_path"
    assert point_robot("../#.").plan((0.5, 0.5), (1.5, 1.5)).cost == pytest.approx(2)


def test_smoothing_does_not_clip_a_corner():
    planner = point_robot(".#./...")
    assert reference.clearance(planner.grid, planner.plan((0.5, 0.5), (2.5, 1.5)).poses) > 0


def test_open_floor_has_no_zigzags():
    planner = point_robot(Grid(np.zeros((30, 30)), 1.0))
    assert (planner.plan((0.5, 5.5), (20.5, 5.5)).cells[:, 1] == 5).all()
    plan = planner.plan((0.5, 0.5), (20.5, 7.5))
    assert plan.poses[:-1, 2] == pytest.approx(math.atan2(7, 20))


def corridor_with_a_corner():
    data = np.full((120, 120), 100)
    data[10:34, 10:110] = data[10:110, 86:110] = 0  # 1.2 m wide
    return Grid(data, 0.05), (1.2, 1.1), (4.9, 4.8)


@pytest.mark.parametrize("smooth", [True, False])
def test_the_path_keeps_to_the_middle_at_a_turn(smooth):
    grid, start, goal = corridor_with_a_corner()
    plan = Planner(grid, Settings(robot_radius=0.2, smooth=smooth)).plan(start, goal)
    assert reference.clearance(grid, plan.poses) > 0.45


def test_the_path_rounds_its_corners():
    grid, start, goal = corridor_with_a_corner()
    plan = Planner(grid, Settings(robot_radius=0.2)).plan(start, goal)
    dx, dy = np.diff(plan.poses[:, :2], axis=0).T
    assert abs(np.diff(np.arctan2(dy, dx))).max() < math.radians(20)


@pytest.mark.parametrize("resolution", [0.05, 0.03])
def test_every_cell_survives_a_round_trip_at_a_float32_resolution(resolution):
    grid = Grid(np.zeros((300, 400)), float(np.float32(resolution)), (-15.1, -25, 0))
    cells = reference.cells_where(grid.data == 0)
    for offset in (0.0, 0.5):
        assert (np.floor(grid.to_cells(grid.to_world(cells + offset))) == cells).all()
    assert np.allclose(grid.to_world(cells), cells * resolution + (-15.1, -25), atol=1e-9, rtol=0)


def test_a_turned_origin_turns_positions_and_headings():
    plan = point_robot(text_grid("...", origin=(0, 0, math.pi / 2))).plan((-0.5, 0.5), (-0.5, 2.5))
    assert plan.cells.tolist() == [[0, 0], [1, 0], [2, 0]]
    assert plan.poses[:, 2] == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("bad", [(math.nan, 0.5), (0.5, math.inf), (0.5, 0.5, math.nan), (0.5,)])
def test_a_goal_that_is_not_a_pose_is_invalid_input(bad):
    assert refusal(point_robot("..").plan, (1.5, 0.5), bad).reason == "invalid_input"


def test_a_wall_of_80_blocks_a_slam_map_and_is_terrain_on_a_costmap():
    grid, trip = Grid([[0, 30, 80, 30, 0]], 1.0), ((0.5, 0.5), (4.5, 0.5))
    assert refusal(point_robot(grid).plan, *trip).reason == "no_path"
    planner = point_robot(grid, occupied_threshold=99, trinary_costmap=False)
    assert planner.costmap.tolist() == [[0, 75, 201, 75, 0]]
    assert planner.plan(*trip).cost == pytest.approx(4 + 2 * (75 + 201 + 75) / 252)


def test_a_map_that_only_moves_its_origin_takes_its_walls_along():
    planner = point_robot("..#..")
    assert refusal(planner.plan, (1.5, 0.5), (3.5, 0.5)).reason == "no_path"
    planner.update(text_grid("..#..", origin=(-2, 0, 0)))
    assert planner.plan((1.5, 0.5), (2.5, 0.5)).length == pytest.approx(1)


def test_clearing_the_marks_never_clears_a_wall():
    planner = point_robot(".#.")
    for marks in ([(1.5, 0.5)], []):
        planner.set_marks(np.reshape(marks, (-1, 2)))
        assert refusal(planner.plan, (0.5, 0.5), (2.5, 0.5)).reason == "no_path"


def test_a_keepout_zone_has_a_margin_and_can_be_left_by_its_nearest_side():
    planner = Planner(Grid(np.zeros((160, 160)), 0.05), Settings(robot_radius=0.3))
    zone = Grid(np.full((15, 15), 100), 0.2, (2.5, 2.5, 0))  # deeper than radius plus tolerance
    planner.set_keepout(zone)
    assert reference.clearance(zone, planner.plan((1, 4), (7, 4)).poses) >= 0.3 - 1e-9

    plan = planner.plan((3.7, 4.0), (7, 4))
    assert plan.poses[plan.way_out, :2] == pytest.approx((2.2, 4.0), abs=0.08)
    assert reference.clearance(zone, plan.poses[plan.way_out :]) >= 0.3 - 1e-9
