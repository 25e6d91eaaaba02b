"""A plan's times keep to the robot's limits, and waste none."""

import math

import numpy as np
import pytest

from astar_planner import Planner, Settings
from support.lanes import hall, ring
from support.outlines import box

CAR = {"footprint": box(0.9, 0.5, 0.2), "minimum_turning_radius": 0.8, "allow_reverse": True}


@pytest.mark.parametrize(
    ("limits", "length", "seconds"),
    [
        ({}, 10, 12),
        ({"max_speed": 0.5, "max_acceleration": 1.0}, 10, 20.5),
        ({"max_speed": 5.0}, 8, 8),  # it never reaches its top speed
        ({"smooth": False}, 10, 12),
    ],
)
def test_a_straight_trip_takes_what_the_textbook_says(limits, length, seconds):
    plan = Planner(hall(), Settings(**limits)).plan((3.025, 7.025, 0), (3.025 + length, 7.025, 0))
    assert plan.times[0] == 0 and len(plan.times) == len(plan.poses)
    assert plan.duration == pytest.approx(seconds, 1e-3)


@pytest.mark.parametrize("robot", [{}, {"footprint": box(0.9, 0.5)}])
def test_turns_on_the_spot_take_time(robot):
    planner = Planner(hall(), Settings(max_turn_rate=0.5, **robot))
    assert planner.plan((3, 7, 0), (3, 7, 0)).duration == 0
    assert 12 + math.pi / 0.5 * 0.6 < planner.plan((3, 7, 3.1), (13, 7, 0)).duration < 26
    assert 12 + math.pi / 0.5 * 0.6 < planner.plan((3, 7, 0), (13, 7, 3.1)).duration < 26


@pytest.mark.parametrize("robot", [{}, {"footprint": box(0.9, 0.5)}, CAR])
def test_no_limit_is_broken_on_random_trips(robot):
    settings = Settings(max_speed=1.5, max_turn_rate=0.7, max_planning_time=0, **robot)
    planner = Planner(hall((6, 0, 7, 9), (12, 5, 13, 14)), settings)
    for start, goal in np.random.default_rng(0).uniform((1, 1, -3), (5, 13, 3), (8, 2, 3)):
        plan = planner.plan(start, goal + np.array([14, 0, 0]))
        seconds, steps = np.diff(plan.times), np.diff(plan.poses[:, :2] @ (1, 1j))
        speeds = np.abs(steps) / seconds * np.sign((steps * np.exp(-1j * plan.poses[:-1, 2])).real)
        assert seconds.min() > 0 and np.abs(speeds).max() <= 1.5 + 1e-6
        assert (np.abs(np.diff(np.unwrap(plan.poses[:, 2]))) / seconds).max() <= 0.7 + 1e-6
        assert (np.abs(np.diff(speeds)) / (seconds[1:] + seconds[:-1]) * 2).max() <= 0.5 * 1.05
        assert plan.duration < plan.length / 1.5 + (40 if robot else 20)


def test_a_lanes_speed_holds_and_a_matrix_has_the_same_times():
    planner = Planner(hall())
    planner.set_lanes(ring(speeds=0.25))
    plan = planner.plan((4, 2), (14, 2))
    assert plan.duration == pytest.approx(40.5, 0.01)
    assert planner.time_matrix([(4, 2)], [(14, 2), (-1, 0)]).tolist() == [[plan.duration, math.inf]]
