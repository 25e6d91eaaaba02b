"""A robot waits and looks before it gives up, and every goal ends with the truth."""

import math

import numpy as np
import pytest

from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.models import MODELS
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.world import Box, Person
from harness.driving import FAST, Drive
from harness.navigator import Nav2Stack
from harness.rooms import aisles, corridor, door, room

START, GOAL = (1.0, 3.0, 0.0), (7.0, 3.0)
BRIEF = {**FAST, "obstacle_patience": 2.0, "retry_timeout": 3.0}

pytestmark = pytest.mark.slow


def after_a_glimpse(loop, start, thing, lidar, stays=False, **options):
    """A robot that has seen a thing, and whose lidar then takes on these fields."""
    loop.world.boxes.append(thing)
    sensor = Lidar()
    robot = loop.add_robot(start, [sensor], parameters=BRIEF, **options)
    loop.run(1)
    vars(sensor).update(lidar)
    if not stays:
        loop.world.boxes.remove(thing)
    return robot


def looks(trip):
    """The heartbeat repeats a status as the same object."""
    return len({id(each) for each in trip.statuses if "going to look" in each.explanation})


@pytest.mark.parametrize("goal_x", [4.0, 8.0], ids=["on the goal", "on the way"])
def test_a_thing_that_has_gone_unseen_is_looked_for(simulate, goal_x):
    loop, lidar = simulate(corridor()), {"field_of_view": math.pi}
    robot = after_a_glimpse(loop, (3.1, 0.65, math.pi), Box(4.0, 0.65, 0.9), lidar)
    trip = Drive(loop, robot, (goal_x, 0.65)).run(60)
    assert trip.arrived and trip.says("ok", "going to look"), trip
    assert "no_path" not in trip.messages


def test_a_long_robot_turns_to_look(simulate):
    loop, lidar = simulate(door(1.2)), {"field_of_view": math.pi}
    start, box = (3.3, 3.0, math.pi), Box(5.0, 3.0, 0.8)
    robot = after_a_glimpse(loop, start, box, lidar, model=MODELS["long"])
    assert Drive(loop, robot, GOAL).run(60).arrived


def test_a_thing_that_no_look_shows_is_looked_for_once_and_never_touched(simulate):
    loop, box = simulate(corridor()), Box(4.0, 0.65, 1.1)
    too_near = {"range_min": 1.5, "near_reading": math.nan}
    robot = after_a_glimpse(loop, (3.0, 0.65, 0.0), box, too_near, stays=True)
    trip = Drive(loop, robot, (8.0, 0.65)).run(60)
    assert trip.ended and trip.says("no_path", "gave up") and looks(trip) == 1, trip
    assert np.array(trip.track)[:, 0].max() < 3.05 and robot.robot.pose[0] < 2.7


@pytest.mark.parametrize("stays", [False, True])
def test_the_other_aisle_is_looked_at_when_the_nearer_stays_shut(simulate, stays):
    loop = simulate(aisles(14.0))
    robot = after_a_glimpse(loop, (0.8, 2.35, 0.0), Box(3.5, 2.35, 1.1), {}, stays=True)
    loop.world.boxes.append(Box(3.5, 0.65, 1.1))
    assert Drive(loop, robot, (2.0, 0.65)).run(30).arrived
    if not stays:
        del loop.world.boxes[0]
    trip = Drive(loop, robot, (12.0, 0.65)).run(120)
    assert trip.says("ok", "going to look") and trip.ended, trip
    assert trip.says("no_path", "gave up") and trip.driven < 15 if stays else trip.arrived, trip


@pytest.mark.parametrize("yaw", [0.0, math.pi])
def test_a_standing_robot_says_waiting_for_the_patience_whichever_way_it_faces(simulate, yaw):
    loop, way = simulate(aisles(14.0)), math.cos(yaw)
    loop.world.boxes.append(Box(7.0, 0.65, 1.1))
    robot = loop.add_robot((7 - 2 * way, 0.65, yaw), parameters=FAST)
    trip = Drive(loop, robot, (7 + 2 * way, 0.65)).run(7.5)
    status = robot.status
    assert (status.message, status.failed, status.active) == ("waiting", False, True), trip
    assert "sensor 'scan'" in status.explanation and robot.robot.speed == 0
    assert trip.run(1).says("ok", "detour") and not any(s.failed for s in trip.statuses)


def test_obstacles_that_take_turns_do_not_hold_a_goal_for_ever(simulate):
    loop = simulate(corridor())
    robot = loop.add_robot((2.7, 0.65, 0.0), parameters={**BRIEF, "progress_timeout": 3.0})
    robot.robot.drive = lambda *_: None  # so that both places stay ahead of it
    loop.world.boxes.append(Box(3.7, 0.65, 1.1))
    trip = Drive(loop, robot, (9.0, 0.65))
    for turn in range(60):
        loop.world.boxes[:] = [Box(3.7, 0.65, 1.1), Box(6.0, 0.65, 1.1)][turn % 2 :]
        if trip.run(1.5).ended:
            break
    assert trip.ended and trip.says("no_path", "gave up"), trip


def test_a_robot_that_stops_short_says_by_how_much(simulate):
    loop = simulate(room())
    loop.world.people.append(Person(4.0, 3.0, 0.12))
    robot = loop.add_robot(START, parameters=FAST)
    trip = Drive(loop, robot, (4.0, 3.0)).run(30)
    short, status = math.dist(robot.robot.pose[:2], (4, 3)), robot.status
    assert status.message == "arrived" and short > 0.3, trip
    assert status.figures["distance_to_goal"] == pytest.approx(short, abs=0.01)
    assert f"stopped {short:.2f} m short" in status.explanation
    assert not any("at the goal" in each.explanation for each in trip.statuses)


def test_a_goal_that_is_vacated_as_the_robot_arrives_is_driven_to(simulate):
    loop = simulate(room())
    loop.world.people.append(Person(4.0, 3.0, 0.12))
    robot = loop.add_robot(START, parameters=FAST)
    trip = Drive(loop, robot, (4.0, 3.0)).run(30, until=lambda: robot.status.message == "arrived")
    loop.world.people.clear()
    assert trip.run(20).ended and math.dist(robot.robot.pose[:2], (4, 3)) < 0.05, trip


@pytest.mark.parametrize("goal_x", [5.05, 7.0], ids=["in it", "beyond"])
def test_a_gap_that_the_robot_just_fits_is_driven_through_on_one_path(simulate, goal_x):
    loop = simulate(room((5, 0, 5.1, 2.6), (5, 3.45, 5.1, 6)))
    parameters = {**FAST, "robot_radius": 0.38}
    robot = loop.add_robot(START, [Lidar(noise=0.01)], parameters=parameters, radius=0.35)
    trip = Drive(loop, robot, (goal_x, 3.025)).run(60)
    assert trip.arrived and robot.status.figures["distance_to_goal"] < 0.05, trip
    assert sum(len(path) > 0 for path in trip.paths) <= 2


def test_nav2s_robot_does_not_circle_a_box_on_its_goal_for_ever():
    loop = ClosedLoop(room(), make_stack=Nav2Stack)
    loop.world.boxes.append(Box(4.0, 3.0, 0.7))
    trip = Drive(loop, loop.add_robot(START, parameters=FAST), (4.0, 3.0)).run(60)
    assert trip.ended and trip.says("goal_blocked", "stands on the goal"), trip


def test_nav2s_robot_drives_round_a_screen_that_hides_its_goal():
    loop = ClosedLoop(room(), make_stack=Nav2Stack)
    loop.world.boxes += [Box(3.6, y, 0.1) for y in np.arange(2.5, 3.55, 0.1)]
    trip = Drive(loop, loop.add_robot(START, parameters=FAST), (4.0, 3.0)).run(60)
    assert trip.arrived, trip


def test_a_robot_that_obstacles_send_to_and_fro_is_not_said_to_have_stalled(simulate):
    loop = simulate(room((4.5, 2.7, 5.0, 3.3)))
    parameters = {**FAST, "progress_timeout": 4.0}
    trip = Drive(loop, robot := loop.add_robot(START, parameters=parameters), GOAL).run(3)
    drive, robot.robot.drive = robot.robot.drive, lambda *_: None
    for turn in range(6):
        loop.world.boxes[:] = [Box(4.0, 3 + 0.9 * (-1) ** turn, 1.0)]
        trip.run(2)
    loop.world.boxes.clear()
    robot.robot.drive = drive
    assert trip.run(40).arrived, trip


def test_a_goal_behind_the_corner_of_a_box_is_not_taken_to_be_under_it(simulate):
    loop = simulate(room(size=(6, 6)))
    loop.world.boxes.append(Box(3.0, 3.0, 0.42))
    robot = loop.add_robot((1.23, 4.47, -1.0), [Lidar(noise=0.015)], parameters=BRIEF)
    trip = Drive(loop, robot, (2.99, 2.51)).run(40)
    assert trip.arrived and "waiting" not in trip.messages, trip


def test_separate_posts_before_a_goal_are_not_taken_for_one_thing_on_it(simulate):
    loop = simulate(room())
    loop.world.boxes += [Box(3.65, y, 0.06) for y in (2.65, 3.0, 3.35)]
    trip = Drive(loop, loop.add_robot(START, parameters=BRIEF), (4.0, 3.0)).run(40)
    assert trip.arrived and "waiting" not in trip.messages, trip
