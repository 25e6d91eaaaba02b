"""Waiting, keeping, replanning, arriving and giving up, on a clock that the test turns."""

import math

import numpy as np
import pytest

from astar_planner import Grid, Planner, Settings
from astar_planner.control.pursuit import Pursuit, PursuitSettings
from astar_planner.demo.robot import Robot
from astar_planner.demo.world import Box, World
from harness import reference
from harness.rooms import CELL, room
from support.planner_scenes import (
    BEAM_ANGLES,
    GOAL,
    NORTH,
    PILLAR,
    SOUTH,
    START,
    WALL,
    Scene,
    at,
    side_taken,
)

RADIUS = Settings().robot_radius - 1e-9


def test_a_goal_waits_for_the_map_and_the_pose_however_long_they_take():
    scene = Scene()
    scene.pose = None
    scene.run()
    assert "waiting for a map" in scene.status.explanation
    scene.go()
    scene.run(100)
    assert scene.message == "no_map"
    scene.set_map(room())
    scene.run(100)
    assert scene.message == "no_pose"
    scene.pose = START
    assert scene.run().poses[-1] == pytest.approx(GOAL)


def test_a_lost_pose_withdraws_the_path_until_it_returns():
    scene = Scene(room())
    scene.go()
    scene.pose = None
    assert scene.run(3) is None and scene.message == "no_pose"
    scene.pose = (2.0, 2.0, 0.0)
    assert scene.run().poses[0, :2] == pytest.approx((2, 2))


def test_a_goal_is_carried_into_the_map_once():
    scene = Scene(room())
    scene.localisation.add_transform("odom", at(1, 0), static=True)
    scene.go((8, 3), frame="odom")
    scene.localisation.add_transform("odom", at(-2, 1), static=True)
    scene.run(30)
    scene.pose = (2.0, 1.0, 0.0)
    assert scene.run().poses[[0, -1], :2] == pytest.approx(np.array([(2, 1), (9, 3)]))


def test_the_explanation_of_a_missing_transform_follows_the_tree():
    scene = Scene(room())
    scene.go(frame="dock")
    assert "'dock' has no parent" in scene.status.explanation
    scene.localisation.add_transform("dock", at(1, 0, frame="site"), static=True)
    scene.run()
    assert "'dock' hangs from 'site'" in scene.status.explanation


def test_near_equal_routes_never_swap_and_a_blocked_one_swaps_once():
    scene = Scene(room(PILLAR))
    first = scene.go()
    random = np.random.default_rng(0)

    def jitter(*blocks):
        for turn in range(20):
            scene.pose = tuple(np.add(START, random.uniform(-CELL, CELL, 3)).tolist())
            scene.set_map(room(*blocks, (9.5, 0.1 * turn, 9.6, 0.1 * turn + 0.1)))
            yield scene.run(1.1)

    assert all(plan is first for plan in jitter(PILLAR))
    blocked = room(PILLAR, side_taken(first.poses))
    scene.set_map(blocked)
    second = scene.run()
    assert reference.clearance(blocked, second.poses) >= RADIUS
    assert all(plan is second for plan in jitter(PILLAR))


def test_a_clearly_cheaper_route_is_taken():
    scene = Scene(room((4.5, 0, 5.5, 5)))
    detour = scene.go()
    scene.set_map(room())
    assert scene.run(1.1).length == pytest.approx(8, abs=0.05) and detour.length > 9


def test_a_short_cut_too_small_for_the_whole_trip_is_taken_once_the_robot_nears_it():
    scene = Scene(room((55, 0, 55.5, 4.5), size=(60, 6)))
    scene.pose = (1.0, 5.0, 0.0)
    detour = scene.go((57, 1))
    scene.set_map(room(size=(60, 6)))
    assert scene.run(2) is detour
    scene.pose = tuple(detour.poses[np.abs(detour.poses[:, 0] - 52).argmin()].tolist())
    assert scene.run(2).length == pytest.approx(math.dist(scene.pose[:2], (57, 1)), abs=0.1)


def test_a_moved_goal_goes_back_when_its_place_is_free():
    scene = Scene(room((8.9, 2.9, 9.1, 3.1)))
    assert scene.go().goal_offset > 0.2 and "moved" in scene.status.explanation
    scene.set_map(room())
    assert scene.run(1.1).poses[-1] == pytest.approx(GOAL)


def test_an_obstacle_behind_the_robot_changes_nothing():
    scene = Scene(room())
    plan = scene.go()
    scene.pose = (7.0, 3.0, 0.0)
    scene.set_map(room(WALL))
    assert scene.run(2) is plan


def test_a_robot_that_strays_gets_a_new_path_and_one_that_wobbles_does_not():
    scene = Scene(room())
    plan = scene.go()
    scene.pose = (3.0, 3.3, 0.0)
    assert scene.run(2) is plan
    scene.pose = (3.0, 3.8, 0.0)
    assert scene.run().poses[0, :2] == pytest.approx((3.0, 3.8))


def test_a_parked_robots_way_out_is_not_taken_for_a_blocked_path():
    scene = Scene(room())
    scene.pose = (0.15, 3.0, 0.0)
    plan = scene.go()
    scene.set_map(room((9.5, 0, 10, 0.5)))
    assert "leads out" in scene.status.explanation and scene.run() is plan


def test_with_no_way_through_it_retries_and_then_gives_up():
    scene = Scene(room(), retry_timeout=5)
    scene.go()
    scene.set_map(room(WALL))
    assert scene.run() is None and scene.message == "no_path"
    scene.run(4)
    scene.set_map(room(PILLAR, NORTH))
    assert side_taken(scene.run().poses) == SOUTH

    scene.set_map(room(WALL))
    scene.run(4.5)
    assert scene.status.active
    scene.run(1)
    assert scene.message == "no_path" and "gave up after 5 s" in scene.status.explanation
    scene.set_map(room())
    assert scene.run(2) is None and not scene.status.active


def test_a_failing_goal_is_not_searched_again_while_nothing_changes():
    searches = []

    class Counting(Planner):
        def plan(self, *arguments, **options):
            searches.append(arguments)
            return super().plan(*arguments, **options)

    scene = Scene(room(WALL), Counting.from_layers)
    scene.go()
    published = len(scene.out.paths)
    scene.run(5)
    assert scene.message == "no_path" and (len(searches), len(scene.out.paths)) == (1, published)


def test_the_path_stays_after_arrival_until_the_robot_rests():
    scene = Scene(room())
    plan = scene.go()
    for turn in range(30):
        scene.pose = (8.9, 3.0, 0.01 * turn)
        assert scene.run() is plan and scene.message == "arrived"
    assert scene.run(1.2) is None and scene.message == "arrived"


def test_a_pose_that_falls_silent_near_the_goal_is_lost_and_not_at_rest():
    scene = Scene(room())
    scene.go()
    scene.pose = (8.8, 3.0, 0.0)
    assert scene.run() and scene.message == "arrived"
    scene.pose = None
    assert scene.run(3) is None and scene.message == "no_pose"
    scene.pose = (8.8, 3.0, 0.0)
    assert scene.run().poses[-1] == pytest.approx(GOAL)


def test_a_robot_carried_off_after_arrival_is_led_back():
    scene = Scene(room())
    scene.go()
    scene.pose = GOAL
    scene.run()
    scene.pose = (5.0, 3.0, 0.0)
    assert scene.run(2).poses[0, 0] == 5.0 and scene.message == "ok"


def test_a_goal_just_behind_a_wall_is_not_reached_from_this_side():
    scene = Scene(room((5, 0, 5.05, 5)), arrival_tolerance=1.0)
    scene.pose = (4.7, 1.0, 0.0)
    scene.go((5.35, 1.0))
    assert scene.run(2) and scene.message == "ok"


def test_a_map_in_another_frame_carries_the_goal_and_the_keepout_mask_over():
    scene = Scene(room())
    scene.server.set_keepout("map", room((3.5, 2, 4.5, 4), walled=False))
    scene.go((8, 3))
    scene.localisation.add_transform("map", at(1, 0, frame="site"), static=True)
    scene.set_map(room(), frame="site")
    poses = scene.run().poses
    assert poses[-1, :2] == pytest.approx((9, 3))
    assert reference.clearance(room(PILLAR), poses) >= RADIUS


def test_a_goal_beyond_the_edge_is_given_up_if_the_map_never_grows():
    scene = Scene(room(walled=False), allow_unknown=True, retry_timeout=5)
    plan = scene.go((12, 3))
    scene.pose = tuple(plan.poses[-1].tolist())
    assert plan.partial and scene.run(4) is plan and scene.message == "ok"
    assert scene.run(2) is None and scene.message == "goal_outside_map"


def test_near_equal_routes_never_swap_while_the_map_grows_toward_the_goal():
    scene = Scene(room(PILLAR, walled=False), allow_unknown=True)
    side = side_taken(scene.go((13, 3, 1)).poses)
    for turn in range(1, 11):
        scene.pose, width = (1.0, 3 + CELL * (-1) ** turn, 0.0), 10 + 0.4 * turn
        scene.set_map(grid := room(PILLAR, size=(width, 6), walled=False))
        plan = scene.run(1.1)
        assert side_taken(plan.poses) == side and plan.partial == (width < 13)
        assert plan.poses[-1, 0] == pytest.approx(min(width, 13), abs=CELL)
        assert reference.clearance(grid, plan.poses) >= RADIUS
    assert plan.poses[-1] == pytest.approx((13, 3, 1))


def drive(scene, robot, each_second=lambda: None):
    """Follow the scene's plans until the goal is over. Returns every plan that was out."""
    pursuit, plans = Pursuit(PursuitSettings()), [None]
    for tick in range(3000):
        if tick % 10 == 0:
            each_second()
        scene.pose = robot.pose
        if (plan := scene.run()) is not plans[-1]:
            plans.append(plan)
            pursuit.follow(plan.poses if plan else np.empty((0, 3)))
        if not scene.status.active:
            return [plan for plan in plans if plan]
        robot.drive(*pursuit.command(robot.pose), 0.1)
    raise AssertionError(f"the goal is still open: {scene.status}")


def test_a_robot_drives_round_a_box_that_only_its_lidar_sees():
    scene = Scene(room())
    scene.truth = World(room())
    robot = Robot(scene.truth, START)
    scene.go()
    scene.truth.boxes.append(Box(5.0, 3.0, 0.8))
    plans = drive(scene, robot)
    assert scene.message == "arrived" and robot.contacts == 0 and len(plans) < 10


def test_a_robot_reaches_a_goal_beyond_a_map_that_its_lidar_uncovers():
    truth = room((4, 0, 4.2, 4), (8, 2, 8.2, 6), (12, 0, 12.2, 4), size=(16, 6))
    seen = np.zeros(truth.data.shape, bool)
    scene = Scene(allow_unknown=True, heuristic="octile")
    scene.truth = World(truth)
    robot = Robot(scene.truth, START)

    def map_what_is_seen():
        reach = np.minimum(scene.truth.ranges(robot.pose, BEAM_ANGLES, 5.0) + CELL / 2, 5.0)
        along = reach * np.linspace(0, 1, 200)[:, None] * np.exp(1j * (BEAM_ANGLES + robot.pose[2]))
        points = (along + complex(*robot.pose[:2])) / CELL
        seen[points.imag.astype(int).clip(0, 119), points.real.astype(int).clip(0, 319)] = True
        width = np.nonzero(seen.any(axis=0))[0].max() + 1
        scene.set_map(Grid(np.where(seen, truth.data, -1)[:, :width], CELL))

    map_what_is_seen()
    scene.go((15, 1))
    plans = drive(scene, robot, map_what_is_seen)
    assert plans[0].partial and not plans[-1].partial
    assert scene.message == "arrived" and robot.contacts == 0
    assert math.dist(robot.pose[:2], (15, 1)) < 0.1


@pytest.mark.parametrize(("lookahead", "kept"), [(0.35, True), (1.0, False)])
def test_the_line_to_where_the_follower_aims_must_be_clear(lookahead, kept):
    scene = Scene(room((3.8, 3.25, 4.5, 6)), lookahead=lookahead, inflation_radius=0)
    plan = scene.go()
    scene.pose = (3.1, 3.45, 0.0)
    assert (scene.run() is plan) == kept


def test_a_long_lookahead_is_not_taken_to_cut_a_corner():
    scene = Scene(room((0, 3.3, 5, 6)), lookahead=2.0, inflation_radius=0)
    plan = scene.go((5.3, 5.5))
    x, y, yaw = plan.poses[np.abs(plan.poses[:, 0] - 4.5).argmin()]
    scene.pose = (x, y - 0.05, yaw)
    assert scene.run() is plan


def test_a_slow_robot_is_not_taken_to_be_at_rest():
    scene = Scene(room(), max_speed=0.01)
    scene.go()
    for step in range(200):
        scene.pose = (8.8 + 0.001 * step, 3.0, 1.0)
        assert scene.run()
    assert scene.run(5) is None and scene.status.explanation == "at the goal, and at rest"


def test_a_map_of_noughts_and_ones_is_named_as_the_cause():
    scene = Scene(Grid(room().data // 100, CELL))
    scene.go()
    assert scene.message == "no_map" and "no value above 1" in scene.status.explanation
    assert not any("size" in text or "has arrived" in text for text in scene.out.warnings)
    scene.set_map(room())
    assert scene.run(2) and not scene.out.values["warning"]
