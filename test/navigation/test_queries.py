"""Queries: routes that stay put for an unchanged goal, and the validity of paths."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from astar_planner import Planner, PlanningError, Settings
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.query_desk import QueryDesk
from astar_planner.navigation.route import RouteKeeper
from support import reference
from support.planner_scenes import CELL, GOAL, PILLAR, START, WALL, Scene, at, room, side_taken


class Asker(Scene):
    def __init__(self, grid, catch_up=lambda: False):
        super().__init__(grid)
        self.desk = QueryDesk(self.world, catch_up)

    def ask(self, *goals, **options):
        self.run()
        query = PlanQuery([at(*goal) for goal in goals], **options)
        return self.desk.plan(query, threading.Event())


def test_answers_for_one_goal_keep_to_one_route_and_start_exactly_at_the_robot():
    grid = room(PILLAR)
    scene, kept, fresh = Asker(grid), set(), set()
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
    scene = Asker(room(PILLAR, (8.9, 2.9, 9.1, 3.1)))
    assert scene.ask(GOAL, keep_route=True).plan.goal_offset
    scene.world.map.configure(Settings(**change))
    assert scene.ask(GOAL, keep_route=True).error.reason == reason


def test_a_start_behind_a_thin_wall_is_not_led_round_it_to_the_kept_route():
    scene, goal = Asker(room((0, 3, 8, 3.05))), (9.5, 2.85)
    scene.world.map.configure(Settings(robot_radius=0.1, inflation_radius=0))
    for y in (2.85, 3.2):
        scene.pose = (1.0, y, 0.0)
        assert scene.ask(goal, keep_route=True).plan.length == pytest.approx(8.5, abs=0.1)


def test_cancelling_stops_the_search_for_a_way_back_to_the_kept_route(monkeypatch):
    scene, cancel, plan = Asker(room()), threading.Event(), Planner.plan
    scene.ask(GOAL, keep_route=True)

    def cancelled_meanwhile(*arguments, **options):
        cancel.set()
        return plan(*arguments, **options)

    monkeypatch.setattr(Planner, "plan", cancelled_meanwhile)
    query = PlanQuery([at(*GOAL)], start=at(1.5, 3.1), keep_route=True)
    assert scene.desk.plan(query, cancel).error.reason == "cancelled"


def test_a_cancelled_comparison_does_not_flip_a_partial_route():
    world, goal, cancel = Scene(room(PILLAR)).world, (9, 2.9, 0), threading.Event()
    planner, keeper = world.map.planner, RouteKeeper(world.map, [goal])
    keeper.plan = north = replace(planner.plan(START, (6.5, 4.0)), partial=True)
    south = planner.plan(START, goal)
    cancel.set()
    with pytest.raises(PlanningError, match="cancelled"):
        keeper.update(START, lambda: south, world.options, compare=True, cancel=cancel)
    assert keeper.plan is north


def test_a_kept_route_never_skips_a_waypoint():
    scene = Asker(room())
    scene.ask((3, 3), GOAL, keep_route=True)
    for x in (2.0, 2.8, 3.3, 6.0):
        scene.pose = (x, 3.0, 0.0)
        poses = scene.ask((3, 3), GOAL, keep_route=True).plan.poses
        assert np.hypot(*(poses[:, :2] - (3, 3)).T).min() < 1e-9


def test_an_answer_is_checked_against_a_map_that_came_during_its_search():
    waiting = [room(PILLAR)]

    def catch_up():
        if not waiting:
            return False
        scene.set_map(waiting.pop())
        return True

    scene = Asker(room(), catch_up)
    assert reference.clearance(room(PILLAR), scene.ask(GOAL).plan.poses) >= 0.22 - 1e-9


def test_a_query_fails_at_once_for_what_a_goal_would_wait_for():
    scene = Asker(None)
    scene.pose = None
    assert scene.ask(GOAL).error.reason == "no_map"
    scene.set_map(room())
    assert scene.ask(GOAL).error.reason == "no_pose"
    assert scene.ask(GOAL, start=at(*START, frame="nowhere")).error.reason == "no_transform"
    assert scene.ask(GOAL, start=at(*START)).plan.length == pytest.approx(8, abs=0.01)


def test_a_path_is_checked_between_its_poses_in_its_own_frame_from_the_robot_onward():
    scene = Asker(room(WALL))
    scene.localisation.add_transform("odom", at(1, 3), static=True)
    poses = np.array([(x, 0.0, 0.0) for x in (0, 2, 6, 8)])
    assert scene.desk.check("odom", poses).blocked == [1]
    scene.pose = (7.0, 3.0, 0.0)
    scene.run()
    assert scene.desk.check("odom", poses).valid
    assert not scene.desk.check("odom", poses[:0]).valid
    assert not scene.desk.check("nowhere", poses).valid
