"""Doors, bays, waypoints, limits and failures, for a long robot and a car."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from support.outlines import World, assert_drivable, box, floor_plan, gears, steps, turns

LONG = Settings(footprint=box(1.0, 0.6), max_planning_time=0)
CAR = replace(LONG, footprint=box(1.0, 0.6, 0.3), minimum_turning_radius=0.8, allow_reverse=True)
BOTH = pytest.mark.parametrize("settings", [LONG, CAR], ids=["long", "car"])
UP = math.pi / 2


def two_rooms(door):
    return floor_plan(10, 5, (4.9, 0, 5.1, 2.5 - door / 2), (4.9, 2.5 + door / 2, 5.1, 5))


def bend(width):
    """Two rooms, and a corridor between them with one right angle."""
    return floor_plan(
        10, 10, (4, 0, 10, 2), (4, 2 + width, 7, 10), (7 + width, 0, 10, 6), (0, 6, 5, 10)
    )


def drive(grid, settings, start, goal):
    plan = Planner(grid, settings).plan(start, goal)
    assert_drivable(plan, start, goal, settings, World(grid, settings))
    return plan


def failure(planner, start, goal, **options):
    with pytest.raises(PlanningError) as caught:
        planner.plan(start, goal, **options)
    return caught.value


@BOTH
def test_a_door_narrower_than_the_robot_is_long_is_taken_lengthwise(settings):
    poses = drive(two_rooms(0.8), settings, (2, 1, UP), (8, 4, UP)).poses
    assert abs(poses[np.abs(poses[:, 0] - 5).argmin(), 2]) < 0.25


def test_a_long_robot_stops_to_turn_only_at_the_ends():
    assert gears(drive(two_rooms(0.9), LONG, (2, 1, -2.5), (8, 4, 3)).poses) == [0, 1, 0]
    assert gears(drive(two_rooms(0.9), LONG, (2, 1, 0), (2, 1, 3)).poses) == [0]


def test_a_long_robot_leaves_a_corridor_to_turn_round():
    corridor = floor_plan(8, 3, (0, 0, 5, 1.05), (0, 1.95, 5, 3))
    assert drive(corridor, LONG, (3, 1.5, 0), (2, 1.5, math.pi)).poses[:, 0].max() > 5


@BOTH
def test_a_free_straight_trip_is_a_straight_line(settings):
    yaw = math.atan2(3, 16)
    for ends in [((2, 2, yaw), (18, 5, yaw)), ((2, 2), (18, 5))]:
        plan = drive(floor_plan(20, 8), settings, *ends)
        assert np.abs(turns(plan.poses)).sum() < 0.05
        assert plan.length == pytest.approx(math.hypot(3, 16), rel=1e-4)


@BOTH
def test_a_trip_to_where_the_robot_stands_is_one_pose(settings):
    for start, goal in [((2, 2, 1), (2, 2, 1)), ((2, 2, 1), (2, 2)), ((2, 2), (2, 2, 1))]:
        assert drive(two_rooms(1), settings, start, goal).poses.tolist() == [[2, 2, 1]]


def test_a_car_backs_into_a_bay_with_one_change_of_direction():
    bays = floor_plan(10, 5, (0, 0, 4.55, 1.5), (5.45, 0, 10, 1.5))
    assert gears(drive(bays, CAR, (1, 3, 0), (5, 0.45, UP)).poses) == [1, -1]


def test_a_car_parks_along_the_kerb():
    kerb = floor_plan(10, 4, (0, 0, 4, 0.8), (5.8, 0, 10, 0.8))
    assert len(gears(drive(kerb, CAR, (1, 2, 0), (4.55, 0.5, 0)).poses)) <= 4


def test_a_car_turns_round_rather_than_reverse_a_long_way():
    plan = drive(floor_plan(20, 6), CAR, (2, 3, math.pi), (18, 3, math.pi))
    assert -steps(plan.poses).real.clip(max=0).sum() < 4


@pytest.mark.parametrize("radius", [0.4, 0.8, 1.0])
@pytest.mark.parametrize("yaw", [(), (0,), (math.pi,), (UP,)])
@pytest.mark.parametrize("behind", [6, 9])
def test_a_car_turns_round_for_a_goal_far_behind_it(radius, yaw, behind):
    settings = replace(CAR, minimum_turning_radius=radius)
    plan = drive(floor_plan(20, 10), settings, (14, 5, 0), (14 - behind, 5, *yaw))
    assert -steps(plan.poses).real.clip(max=0).sum() < 2.5
    assert plan.cost == pytest.approx(Planner(floor_plan(20, 10), settings).path_cost(plan.poses))


def test_a_car_backs_a_short_way_or_where_it_cannot_turn():
    assert gears(drive(floor_plan(20, 10), CAR, (14, 5, 0), (12, 5, 0)).poses) == [-1]
    assert gears(drive(floor_plan(20, 1.1), CAR, (14, 0.55, 0), (8, 0.55, 0)).poses) == [-1]


@pytest.mark.parametrize("gap", [0.0005, 0.01, 0.05])
def test_a_robot_that_may_reverse_backs_off_a_wall_at_its_nose(gap):
    start = 4.4 - gap, 1.0, 0
    plan = drive(two_rooms(1), replace(LONG, allow_reverse=True), start, (2, 4, 0))
    assert gears(plan.poses)[0] == -1


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize(
    ("goal", "length", "offset"),
    [
        ((5.1, 3.02, 0), 0.1, 0.02),
        ((5.1, 3.02), 0.1, 0.02),
        ((5.5, 2.8, 0), 0.5, 0.2),
        ((5.0, 3.1, 0), 0.0, 0.1),
        ((5.05, 3.0, 0.1), 0.08, 0.03),
        ((5.5, 3.02, 0), 0.5, 0.0),
    ],
)
def test_a_car_stops_beside_a_goal_that_it_has_all_but_reached(goal, length, offset, reverses):
    settings = replace(CAR, tolerance=0.25, allow_reverse=reverses)
    plan = drive(floor_plan(10, 6), settings, (5, 3, 0), goal)
    assert (plan.length, plan.goal_offset) == pytest.approx((length, offset), abs=0.002)


@pytest.mark.parametrize(("aside", "tolerance"), [(0.02, 0.01), (0.4, 0.5)])
def test_a_car_manoeuvres_for_a_goal_further_aside(aside, tolerance):
    settings = replace(CAR, tolerance=tolerance)
    assert drive(floor_plan(10, 6), settings, (5, 3, 0), (5.1, 3 + aside, 0)).goal_offset == 0


def test_a_car_stops_beside_the_stand_in_of_a_blocked_goal():
    settings = replace(CAR, allow_reverse=False)
    plan = drive(floor_plan(10, 6), settings, (8.9, 3.06, 0), (9.4, 3, 0))
    assert plan.length < 0.3


def test_a_round_robot_may_have_a_turning_radius():
    settings = Settings(minimum_turning_radius=0.6, max_planning_time=0)
    assert gears(drive(two_rooms(0.7), settings, (2, 2.5, 3), (8, 2.5, 3)).poses) == [1]


@BOTH
def test_waypoints_are_passed_without_stopping_and_keep_a_yaw_that_they_have(settings):
    grid, stops = floor_plan(12, 12), [(9, 3), (9, 9), (5, 9, 3.0), (3, 5)]
    plan = Planner(grid, settings).plan_through((2, 2, 0), stops)
    assert_drivable(plan, (2, 2, 0), stops[-1], settings, World(grid, settings))
    at = [np.flatnonzero((plan.poses[:, :2] == stop[:2]).all(axis=1)) for stop in stops]
    assert [len(each) for each in at[:2]] == [1, 1]
    assert at[0][0] < at[1][0] < at[2][0]
    assert 3.0 in plan.poses[at[2], 2]


def test_a_car_passes_a_waypoint_by_a_wall_so_that_it_can_go_on():
    settings, grid = replace(CAR, allow_reverse=False), floor_plan(10, 8)
    plan = Planner(grid, settings).plan_through((2, 4, 0), [(9.0, 4), (2, 5)])
    assert_drivable(plan, (2, 4, 0), (2, 5), settings, World(grid, settings))


@BOTH
def test_a_blocked_goal_moves_to_the_near_side_of_its_wall_and_keeps_its_yaw(settings):
    plan = drive(two_rooms(1), settings, (8, 1, 0), (4.8, 1.2, -UP))
    assert 0.2 <= plan.goal_offset <= 0.3
    assert plan.poses[-1, 0] < 4.6
    error = failure(Planner(two_rooms(1), settings), (8, 1, 0), (4.8, 1.2, -UP), tolerance=0.1)
    assert (error.reason, error.blocker.name) == ("goal_blocked", "map")


@BOTH
@pytest.mark.parametrize("y", [0.37, 0.33], ids=["in the padding", "in the wall"])
def test_a_robot_parked_along_a_wall_pulls_away_from_it(settings, y):
    settings, grid = replace(settings, footprint_padding=0.05), floor_plan(10, 5)
    plan = drive(grid, settings, (2, y, 0), (8, 3, 0))
    assert plan.way_out > 0
    if y > 0.35:
        assert not World(grid, replace(settings, footprint_padding=0)).touches(plan.poses)


def test_a_robot_with_its_nose_at_a_leg_backs_out_or_stays():
    planner = Planner(floor_plan(10, 5), replace(LONG, footprint_padding=0.1))
    planner.set_marks([(2.56, 2.0), (2.56, 2.2), (2.56, 1.8)])
    error = failure(planner, (2, 2, 0), (8, 2, 0))
    assert (error.reason, error.blocker.name) == ("start_blocked", "marks")
    assert "allow_reverse" in str(error)
    ahead = [(2 + step / 20, 2, 0) for step in range(30)]
    assert 0 in planner.blocked_segments(ahead)
    planner.configure(replace(planner.settings, allow_reverse=True))
    assert gears(planner.plan((2, 2, 0), (8, 2, 0)).poses)[0] == -1


@BOTH
def test_a_robot_in_a_keepout_zone_drives_out_of_it(settings):
    planner = Planner(floor_plan(12, 6), settings)
    planner.set_keepout(Grid(np.full((4, 4), 100), 1.0, (1, 1, 0)))
    plan = planner.plan((3, 3, 0), (10, 3, 0))
    assert plan.poses[plan.way_out, 0] > 5
    assert not len(planner.blocked_segments(plan.poses, plan.way_out))


@BOTH
def test_a_goal_beyond_the_map_gives_a_partial_path_toward_it(settings):
    grid = two_rooms(1)
    plan = Planner(grid, settings).plan_toward((2, 1, 0), (30, 4, 0))
    assert_drivable(plan, (2, 1, 0), (30, 4, 0), settings, World(grid, settings))
    assert plan.partial
    assert plan.poses[-1, 0] > 9


@pytest.mark.parametrize(
    ("grid", "settings", "goal", "words"),
    [
        (two_rooms(0.5), LONG, (8, 2, 0), "too narrow for the footprint"),
        (
            bend(0.75),
            replace(LONG, footprint=box(1.6, 0.6)),
            (8.5, 8, 0),
            "the footprint does not fit",
        ),
        (
            bend(1.1),
            replace(CAR, minimum_turning_radius=3, allow_reverse=False, footprint=box(1, 0.6)),
            (7.55, 8, UP),
            "minimum_turning_radius 3 m",
        ),
        (two_rooms(1), LONG, (9.43, 2, math.pi), "allow_reverse"),
    ],
    ids=["width", "length", "radius", "reverse"],
)
@pytest.mark.slow
def test_a_failure_names_its_cause(grid, settings, goal, words):
    error = failure(Planner(grid, settings), (2, 2.55, 0), goal)
    assert (error.reason, error.blocker.name) == ("no_path", "map")
    assert words in str(error)


@pytest.mark.slow
def test_a_failure_blames_the_mark_that_spoils_a_bend():
    planner = Planner(bend(1.0), replace(LONG, footprint=box(1.3, 0.5)))
    planner.plan((2, 2.5, 0), (8.5, 8, 0))
    planner.set_marks([(x, y) for x in (6.9, 7.0, 7.1, 7.2, 7.3) for y in (2.7, 2.8, 2.9, 3.0)])
    error = failure(planner, (2, 2.5, 0), (8.5, 8, 0))
    assert (error.reason, error.blocker.name) == ("no_path", "marks")


def test_a_gap_that_only_the_robots_width_passes_is_driven_round():
    # The short way has a bend that is too tight for the robot's length.
    grid = floor_plan(
        14, 12, (4, 0, 14, 2), (4, 2.8, 7, 7), (7.8, 0, 14, 6), (4, 6, 5, 10), (4, 2.8, 5, 7)
    )
    plan = drive(grid, replace(LONG, footprint=box(1.8, 0.6)), (2, 2.4, 0), (9, 7.5, 0))
    assert plan.poses[:, 1].max() > 10


@BOTH
@pytest.mark.slow
def test_limits_and_cancelling(settings):
    grid, ends = two_rooms(0.8), ((1, 1, 3), (9, 1, 3))
    needed = Planner(grid, settings).plan(*ends).expansions
    cancel = threading.Event()
    cancel.set()
    assert failure(Planner(grid, settings), *ends, cancel=cancel).reason == "cancelled"
    hurried = replace(settings, max_planning_time=1e-9)
    assert failure(Planner(grid, hurried), *ends).reason == "time_limit"

    lengths = []
    for limit in (1, needed // 2, *range(max(needed - 600, 1), needed + 20, 20)):
        limited = replace(settings, max_iterations=limit)
        plan = drive(grid, replace(limited, allow_partial=True), *ends)
        assert plan.expansions <= limit
        if plan.partial:
            assert failure(Planner(grid, limited), *ends).reason == "iteration_limit"
            lengths.append(plan.length)
    assert min(lengths[1], lengths[-1]) > 1
    assert not plan.partial


@BOTH
def test_a_changed_map_gives_the_plans_of_a_new_planner(settings):
    planner, ends = Planner(two_rooms(3)), ((2, 1, 0), (8, 1, 0))
    planner.configure(settings)
    for door in (0.8, 2.0):
        planner.update(two_rooms(door))
        fresh = Planner(two_rooms(door), settings)
        assert np.array_equal(planner.plan(*ends).poses, fresh.plan(*ends).poses)


def test_padding_widens_a_round_robot_too():
    planner = Planner(two_rooms(0.6), Settings(footprint_padding=0.1))
    assert failure(planner, (2, 2), (8, 2)).reason == "no_path"
