"""Queries: routes that stay put for an unchanged goal, and the validity of paths."""

import numpy as np
import pytest

from astar_planner import Planner
from astar_planner.navigation.queries import PlanQuery
from harness import reference
from harness.rooms import CELL, room
from support.planner_scenes import GOAL, PILLAR, START, WALL, Scene, at, side_taken


def check(scene, frame, poses):
    results = []
    scene.server.check_path(frame, poses, results.append)
    scene.settle()
    return results[0]


def test_answers_for_one_goal_keep_to_one_route_and_start_exactly_at_the_robot():
    grid = room(PILLAR)
    scene, kept, fresh = Scene(grid), set(), set()
    for turn in range(20):
        scene.pose = (1 + 0.01 * turn, 3 + 0.1 * (-1) ** turn, 0.0)
        scene.set_map(room(PILLAR, (9.5, 0.1 * turn, 9.6, 0.1 * turn + 0.1)))
        poses = scene.ask(GOAL, keep_route=True).plan.poses
        kept.add(side_taken(poses))
        fresh.add(side_taken(scene.ask(GOAL).plan.poses))
        assert poses[0, :2] == pytest.approx(scene.pose[:2]) and poses[-1] == pytest.approx(GOAL)
        steps = reference.step_lengths(poses)
        assert steps.min() > 0 and steps.max() < 2 * CELL
        assert reference.clearance(grid, poses) >= 0.22 - 1e-9
    assert (len(kept), len(fresh)) == (1, 2)

    scene.set_map(room(PILLAR, *kept))
    assert side_taken(scene.ask(GOAL, keep_route=True).plan.poses) not in kept


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"tolerance": 0}, "goal_blocked"), ({"max_iterations": 5}, "iteration_limit")],
)
def test_a_kept_route_does_not_outlast_its_settings(change, reason):
    scene = Scene(room(PILLAR, (8.9, 2.9, 9.1, 3.1)))
    assert scene.ask(GOAL, keep_route=True).plan.goal_offset
    scene.configure(**change)
    assert scene.ask(GOAL, keep_route=True).error.reason == reason


def test_a_start_behind_a_thin_wall_is_not_led_round_it_to_the_kept_route():
    scene, goal = Scene(room((0, 3, 8, 3.05))), (9.5, 2.85)
    scene.configure(robot_radius=0.1, inflation_radius=0)
    for y in (2.85, 3.2):
        scene.pose = (1.0, y, 0.0)
        assert scene.ask(goal, keep_route=True).plan.length == pytest.approx(8.5, abs=0.1)


def test_cancelling_stops_the_search_for_a_way_back_to_the_kept_route():
    cancels, answers = [], []

    class CancelledMeanwhile(Planner):
        def plan(self, *arguments, **options):
            for cancel in cancels:
                cancel.set()
            return super().plan(*arguments, **options)

    scene = Scene(room(), CancelledMeanwhile.from_layers)
    scene.ask(GOAL, keep_route=True)
    scene.pose = (1.5, 3.1, 0.0)
    scene.run()
    cancels.append(scene.server.plan(PlanQuery([at(*GOAL)], keep_route=True), answers.append))
    scene.settle()
    assert answers[0].error.reason == "cancelled"


def test_a_kept_route_never_skips_a_waypoint():
    scene = Scene(room())
    scene.ask((3, 3), GOAL, keep_route=True)
    for x in (2.0, 2.8, 3.3, 6.0):
        scene.pose = (x, 3.0, 0.0)
        poses = scene.ask((3, 3), GOAL, keep_route=True).plan.poses
        assert np.hypot(*(poses[:, :2] - (3, 3)).T).min() < 1e-9


@pytest.mark.parametrize("changes", [1, 5, 50])
def test_an_answer_is_clear_however_many_maps_came_during_its_searches(changes):
    maps = [room()]

    class Overtaken(Planner):
        def plan(self, *arguments, **options):
            plan = super().plan(*arguments, **options)
            if len(maps) <= changes:
                x, y, _ = plan.poses[len(plan.poses) // 2]
                maps.append(room((x - 0.1, y - 0.1, x + 0.1, y + 0.1)))
                scene.set_map(maps[-1])
            return plan

    scene = Scene(room(), Overtaken.from_layers)
    answer = scene.ask(GOAL)
    if changes == 50:
        assert answer.error.reason == "time_limit"
        answer = scene.go()
    assert reference.clearance(maps[-1], getattr(answer, "plan", answer).poses) >= 0.22 - 1e-9
    assert len(maps) == changes + 1


def test_a_patient_query_waits_for_a_missing_input_but_not_for_ever():
    scene, answers = Scene(), []
    for patience in (1.0, 5.0):
        scene.server.plan(PlanQuery([at(*GOAL)], patience=patience), answers.append)
    scene.run(2)
    scene.set_map(room())
    scene.run()
    assert answers[0].error.reason == "no_map" and answers[1].plan


def test_a_query_fails_at_once_for_what_a_goal_would_wait_for():
    scene = Scene(None)
    scene.pose = None
    assert scene.ask(GOAL).error.reason == "no_map"
    scene.set_map(room())
    assert scene.ask(GOAL).error.reason == "no_pose"
    assert scene.ask(GOAL, start=at(*START, frame="nowhere")).error.reason == "no_transform"
    assert scene.ask(GOAL, start=at(*START)).plan.length == pytest.approx(8, abs=0.01)


def test_a_path_is_checked_between_its_poses_in_its_own_frame_from_the_robot_onward():
    scene = Scene(room(WALL))
    scene.localisation.add_transform("odom", at(1, 3), static=True)
    poses = np.array([(x, 0.0, 0.0) for x in (0, 2, 6, 8)])
    assert check(scene, "odom", poses).blocked == [1]
    scene.pose = (7.0, 3.0, 0.0)
    scene.run()
    assert check(scene, "odom", poses).valid
    assert not check(scene, "odom", poses[:0]).valid
    assert not check(scene, "nowhere", poses).valid
