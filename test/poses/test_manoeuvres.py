"""The follower drives turns on the spot and reversals, with the outline where it was planned."""

import cmath
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from astar_planner import Planner, Settings
from astar_planner.control.pursuit import STOP, Pursuit, PursuitSettings
from support.outlines import between, box, floor_plan, gears

LONG = Settings(footprint=box(1.0, 0.6), max_planning_time=0)
CAR = replace(LONG, footprint=box(1.0, 0.6, 0.3), minimum_turning_radius=0.8, allow_reverse=True)
UP = math.pi / 2
DOOR = floor_plan(10, 5, (4.9, 0, 5.1, 2.05), (4.9, 2.95, 5.1, 5))
TRIPS = {
    "door": (DOOR, LONG, (4, 1, 3), (6, 1, 3)),
    "turn": (DOOR, LONG, (2, 2, 3), (2, 2, -1)),
    "back out": (floor_plan(5, 0.9), replace(LONG, allow_reverse=True), (4, 0.45, 0), (1, 0.45, 0)),
    "bay": (
        floor_plan(10, 5, (0, 0, 4.55, 1.5), (5.45, 0, 10, 1.5)),
        CAR,
        (1, 3, 0),
        (5, 0.45, UP),
    ),
    "kerb": (floor_plan(10, 4, (0, 0, 4, 0.8), (5.8, 0, 10, 0.8)), CAR, (1, 2, 0), (4.55, 0.5, 0)),
    "three points": (floor_plan(6, 2.2), CAR, (3, 0.6, 0), (3, 1.6, math.pi)),
}


def drive(poses, start, settings, delay=0):
    """Rows of x, y, yaw, speed and turn rate at 20 Hz; each command acts `delay` steps late."""
    pursuit, (x, y, yaw) = Pursuit(settings), start
    pursuit.follow(poses)
    rows, commands = [], [STOP] * delay
    while not pursuit.finished:
        commands.append(pursuit.command((x, y, yaw)))
        rows.append((x, y, yaw, *commands[-1]))
        speed, turn_rate = commands[-1 - delay]
        step = cmath.rect(speed / 20, yaw + turn_rate / 40)
        x, y, yaw = x + step.real, y + step.imag, yaw + turn_rate / 20
        assert len(rows) < 4000, "the robot never finished"
    return np.array(rows)


def nose_and_tail(poses):
    heading = 0.5 * np.column_stack([np.cos(poses[:, 2]), np.sin(poses[:, 2])])
    return np.hstack([poses[:, :2] + heading, poses[:, :2] - heading])


@pytest.mark.parametrize(("speed", "delay"), [(0.2, 0), (0.5, 2)])
@pytest.mark.parametrize("trip", TRIPS)
def test_nose_and_tail_keep_to_the_plan_through_every_run(trip, speed, delay):
    grid, settings, start, goal = TRIPS[trip]
    poses, radius = Planner(grid, settings).plan(start, goal).poses, settings.minimum_turning_radius
    follower = PursuitSettings(max_speed=speed, minimum_turning_radius=radius)
    trace = drive(poses, start, follower, delay)
    strays, _ = KDTree(nose_and_tail(between(poses, 20))).query(nose_and_tail(trace))
    assert strays.max() < 0.05  # of both together
    assert nose_and_tail(trace[-1:]) == pytest.approx(nose_and_tail(poses[-1:]), abs=0.03)
    assert (np.abs(trace[:, 4]) * radius <= np.abs(trace[:, 3]) + 1e-9).all()
    driven = np.sign(trace[trace[:, 3] != 0, 3])
    assert np.count_nonzero(np.diff(driven)) == np.count_nonzero(
        np.diff([gear for gear in gears(poses) if gear])
    )


@pytest.mark.parametrize("yaw", [0.0, math.pi])
def test_a_robot_beside_the_path_steers_back_onto_it_either_way(yaw):
    angles = np.linspace(0, 0.5, 100)
    poses = np.column_stack([10 * np.sin(angles), 10 - 10 * np.cos(angles), angles + yaw])
    trace = drive(poses, (1.0, -0.2, yaw), PursuitSettings(minimum_turning_radius=0.8))
    assert trace[-1, :3] == pytest.approx(poses[-1], abs=0.01)


def test_a_car_says_why_it_cannot_turn_on_the_spot():
    pursuit = Pursuit(PursuitSettings(minimum_turning_radius=0.8))
    pursuit.follow([(0, 0, 0), (0, 0, 1)])
    assert pursuit.command((0, 0, 0)) == STOP
    assert "minimum_turning_radius" in pursuit.hindrance
