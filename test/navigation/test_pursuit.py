"""Pure pursuit drives the built-in robot, and a k-d tree measures how far it strays."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from astar_planner import Grid, Settings
from astar_planner.control.pursuit import STOP, Pursuit, PursuitSettings
from astar_planner.demo.models import BODY_RADIUS
from astar_planner.demo.robot import Robot
from astar_planner.demo.world import World

MARGIN = Settings().robot_radius - BODY_RADIUS
CURVE = [(0.25 * math.sin(a) + 1, 0.25 - 0.25 * math.cos(a)) for a in np.linspace(0, math.pi, 20)]
ROUTES = {
    "straight": [(0, 0), (2, 0)],
    "right angle": [(0, 0), (1, 0), (1, 1)],
    "zigzag": [(0, 0), (0.5, 0), (0.8, 0.3), (1.1, 0), (1.2, 0.4), (2, 0.4)],
    "tight curve": [(0, 0), *CURVE, (0, 0.5)],
    "hairpin": [(0, 0), (1.5, 0), (1.5, 0.1), (0, 0.1)],
    "closed loop": [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0.02)],
}


def path_through(corners, spacing=0.05, yaw=2.0):
    corners = np.array(corners, dtype=float)
    legs = [
        np.linspace(a, b, math.ceil(math.dist(a, b) / spacing), endpoint=False)
        for a, b in itertools.pairwise(corners)
    ]
    points = np.vstack([*legs, corners[-1]])
    return np.column_stack([points, np.full(len(points), yaw)])


def following(poses):
    pursuit = Pursuit(PursuitSettings())
    pursuit.follow(poses)
    return pursuit


def drive(poses, start, delay=0):
    """Rows of x, y, yaw, speed and turn rate; each command acts `delay` steps late."""
    pursuit, robot = following(poses), Robot(World(Grid([[0]], 1.0)), start)
    rows, commands = [], [STOP] * delay
    while not pursuit.finished:
        commands.append(pursuit.command(robot.pose))
        rows.append((*robot.pose, *commands[-1]))
        robot.drive(*commands[-1 - delay], 0.1)
        assert len(rows) < 1000, "the robot never finished"
    return np.array(rows)


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("spacing", [0.05, 1.0])
@pytest.mark.parametrize("route", ROUTES)
def test_the_robot_keeps_within_its_margin_and_ends_on_the_goal(route, spacing, delay):
    poses = path_through(ROUTES[route], spacing)
    trace = drive(poses, (0.0, 0.0, 2.5), delay)
    strays, _ = KDTree(path_through(ROUTES[route], 0.002)[:, :2]).query(trace[:, :2])
    skips, _ = KDTree(trace[:, :2]).query(poses[:, :2])
    assert strays.max() < MARGIN
    assert skips.max() < 0.1
    assert trace[-1, :3] == pytest.approx(poses[-1], abs=0.04)
    assert trace[:, 3].max() == pytest.approx(0.2)
    assert trace[:, 3].min() >= 0
    assert np.abs(trace[:, 4]).max() <= 1.0


def test_it_slows_for_a_curve():
    trace = drive(path_through(ROUTES["tight curve"]), (0.0, 0.0, 0.0))
    in_curve = trace[trace[:, 0] > 1.2, 3]
    assert 0 < in_curve.min() <= in_curve.max() < 0.12


def test_a_path_of_one_pose_is_a_turn_the_short_way_round():
    trace = drive([(1.0, 1.0, -3.0)], (1.0, 1.0, 3.0))
    assert (trace[:, 3] == 0).all()
    assert (trace[:-1, 4] > 0).all()
    assert trace[-1, 2] == pytest.approx(-3.0, abs=0.04)


def test_it_joins_a_path_half_way_and_from_the_side():
    trace = drive(path_through([(0, 0), (4, 0)]), (2.0, 0.3, 0.0))
    assert trace[:, 0].min() >= 2.0
    assert trace[-1, :2] == pytest.approx((4, 0), abs=0.04)


def test_it_stands_still_without_a_usable_path_or_pose():
    pursuit = following(path_through(ROUTES["straight"]))
    assert pursuit.command((0.0, 5.0, 0.0)) == STOP
    assert pursuit.command((math.nan, 0.0, 0.0)) == STOP
    assert pursuit.command((0.0, 0.0, 0.0)) != STOP
    with pytest.raises(ValueError, match="not finite"):
        pursuit.follow([(0.0, 0.0, 0.0), (math.nan, 0.0, 0.0)])
    assert pursuit.command((0.0, 0.0, 0.0)) == STOP
    assert following([]).command((0.0, 0.0, 0.0)) == STOP


def test_a_robot_that_is_sent_back_at_speed_brakes_before_it_turns():
    pursuit = Pursuit(PursuitSettings(max_speed=1.0))
    robot = Robot(World(Grid([[0]], 1.0)), (0.0, 0.0, 0.0))
    pursuit.follow(path_through([(0, 0), (9, 0)]))
    for step in range(130):
        if step == 60:
            pursuit.follow(path_through([robot.pose[:2], (0, 0)]))
        robot.drive(*pursuit.command(robot.pose, 0.05), 0.05)
    assert abs(robot.pose[1]) < 0.01 and abs(robot.pose[2]) > 1


def stopped_in(poses, stop, brakes=True):
    """The trace and the commands from when a robot at 1 m/s is stopped, 2.5 m along its path."""
    pursuit = Pursuit(PursuitSettings(max_speed=1.0))
    pursuit.follow(poses)
    robot = Robot(World(Grid([[0]], 1.0)), (0.0, 0.0, 0.0))
    driven, limit, trace, commands = 0.0, math.inf, [], []
    while driven < 2.5:
        robot.drive(*pursuit.command(robot.pose, 0.05), 0.05)
        driven += 0.05 * robot.speed
    if stop == "limit":
        limit = 0.0
    else:
        pursuit.follow([] if stop == "no path" else path_through([robot.pose[:2], (0, 0)]))
    while robot.speed:
        commands.append(pursuit.command(robot.pose, 0.05, limit))
        robot.drive(*(commands[-1] if brakes else STOP), 0.05)
        trace.append(robot.pose[:2])
    return np.array(trace), np.array(commands)


BEND = path_through([(1.3 * math.sin(a), 1.3 - 1.3 * math.cos(a)) for a in np.linspace(0, 4, 80)])


@pytest.mark.parametrize("stop", ["limit", "no path", "a path back"])
def test_a_robot_that_is_stopped_in_a_bend_keeps_to_it_while_it_rolls_on(stop):
    def strayed(trace):
        return np.abs(np.hypot(*(trace - (0, 1.3)).T) - 1.3).max()

    trace, commands = stopped_in(BEND, stop)
    assert not commands[:, 0].any() and strayed(trace) < 0.02
    assert strayed(stopped_in(BEND, stop, brakes=False)[0]) > 0.06


def test_a_stop_on_a_straight_is_a_plain_one():
    assert not stopped_in(path_through([(0, 0), (6, 0)]), "no path")[1].any()
