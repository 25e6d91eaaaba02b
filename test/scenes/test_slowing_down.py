"""The robot slows down for what moves, and for nothing else."""

import cmath
import math

import numpy as np
import pytest

from astar_planner.demo.closed_loop import TICK, ClosedLoop, InProcessStack
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import MODELS
from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box, Person
from astar_planner.navigation import speed_limit
from harness.contacts import ContactJudge
from harness.driving import FAST, Drive
from harness.navigator import Nav2Stack
from harness.rooms import corridor, door, room

QUICK = {"max_speed": 1.0}

pytestmark = pytest.mark.slow
either_stack = pytest.mark.parametrize("stack", [InProcessStack, Nav2Stack], ids=["own", "nav2"])


def lidar(**habits):
    return Lidar(**{"noise": 0.015, "dropout": 0.01, "sweeps": True, "range_max": 12.0, **habits})


def causes_of(driver):
    """A set that grows with each cause of a limit."""
    causes = set()
    driver.stack.server.speed.listeners.append(lambda limit: causes.update({limit.cause} - {""}))
    return causes


def crossing(stack, degrees, lag):
    """The contacts of two robots that would reach the middle of a hall `lag` metres apart."""
    loop = ClosedLoop(room(size=(12, 12)), make_stack=stack)
    judge, trips = ContactJudge(loop), []
    for yaw, before in ((0.0, 4.0), (math.radians(degrees), 4.0 + lag)):
        start, goal = (6 + 6j + cmath.rect(metres, yaw) for metres in (-before, 3.0))
        driver = loop.add_robot((start.real, start.imag, yaw), [lidar()], parameters=QUICK)
        trips.append(Drive(loop, driver, (goal.real, goal.imag, yaw), settle=0.0))
    loop.run(40, lambda: judge.contacts or all(trip.ended for trip in trips))
    assert judge.contacts or all(trip.arrived for trip in trips), trips
    return judge.contacts


@either_stack
@pytest.mark.parametrize(("degrees", "lag"), [(90, 0.0), (90, 0.4), (40, 0.0), (140, 0.2)])
def test_two_robots_that_cross_in_full_view_never_touch(stack, degrees, lag):
    assert crossing(stack, degrees, lag) == []


def test_without_the_limit_they_do(monkeypatch):
    monkeypatch.setattr(speed_limit, "CAUSES", {"": lambda _: math.inf})
    assert any(crossing(InProcessStack, 90, lag) for lag in (0.0, 0.2, 0.4))


@pytest.mark.parametrize(
    ("model", "sensor", "parameters"),
    [
        ("round", lidar(rate=5.5), QUICK),
        ("long", lidar(), QUICK),
        (
            "round",
            DepthCamera(topic="scan", position=(0, 0, 0.4), field_of_view=2.2),
            {**QUICK, "scan.data_type": "PointCloud2"},
        ),
    ],
    ids=["slow lidar", "long robot", "camera"],
)
@pytest.mark.parametrize("start_y", [0.7, 1.3])
def test_a_person_who_does_not_make_way_crosses_the_path(model, sensor, parameters, start_y):
    loop = ClosedLoop(room(size=(10, 8)))
    judge = ContactJudge(loop)
    robot = loop.add_robot((1.0, 5.0, 0.0), [sensor], parameters=parameters, model=MODELS[model])
    trip, causes = Drive(loop, robot, (8, 5)), causes_of(robot)
    loop.world.people.append(Person(4.5, start_y, stops=[(4.5, 7.6)], speed=0.9, makes_way=False))
    assert trip.run(40).arrived and not judge.avoidable and "moving_obstacle" in causes, trip


@pytest.mark.parametrize(
    ("sensor", "localiser"),
    [
        (lidar(strays=0.3, dropout=0.03, open_reading=0.0, lost_reading=0.0), Localiser()),
        (lidar(rate=5.5, tells_sweep=False), Localiser(odometry_period=0.1, odometry_delay=0.05)),
        (lidar(field_of_view=2.0, range_max=4.0), Localiser(drift=(0.1, 0.03), period=1.0)),
    ],
    ids=["strays", "sweep of unknown time", "narrow view and jumps"],
)
def test_a_robot_alone_among_boxes_is_never_slowed(sensor, localiser):
    loop = ClosedLoop(door(1.2))
    loop.world.boxes += [Box(3.0, 2.0), Box(3.5, 4.2, 0.3), Box(7.0, 3.0)]
    robot = loop.add_robot((1.0, 1.0, 2.5), [sensor], localiser, QUICK)
    causes = causes_of(robot)
    assert Drive(loop, robot, (9, 3, 3.0)).run(40).arrived and not causes


@either_stack
@pytest.mark.parametrize(("grid", "y"), [(corridor(26), 0.65), (room(size=(26, 6)), 3.0)])
@pytest.mark.parametrize("speed", [0.5, 1.0])
def test_somebody_who_walks_away_costs_at_most_a_twentieth_of_the_time(stack, grid, y, speed):
    def seconds(*people):
        loop = ClosedLoop(grid, make_stack=stack)
        loop.world.people += people
        robot = loop.add_robot((1.0, y, 0.0), [lidar()], parameters={"max_speed": speed})
        trip = Drive(loop, robot, (1 + 12 * speed, y)).run(40)
        assert trip.arrived, trip
        return loop.now - trip.began

    assert seconds(Person(2.5 - speed / 2, y, stops=[(25, y)], speed=speed)) <= 1.05 * seconds()


@either_stack
def test_somebody_who_walks_ahead_and_stops_dead_is_not_run_into(stack):
    loop = ClosedLoop(corridor(14), make_stack=stack)
    loop.world.people.append(Person(1.6, 0.65, stops=[(8, 0.65)], speed=0.8))
    robot = loop.add_robot((1.0, 0.65, 0.0), [lidar()], parameters=QUICK)
    Drive(loop, robot, (13, 0.65)).run(11)
    assert 6 < robot.robot.pose[0] < 7.55 and robot.robot.speed < 0.1


def test_a_long_robot_waits_for_somebody_who_has_walked_into_its_side_to_step_back():
    loop = ClosedLoop(room())
    judge, stops = ContactJudge(loop), [(3.3, 1.0), (3.3, 5.5), (3.3, 5.5)]
    loop.world.people.append(Person(3.3, 4.5, stops=stops, pause=4.0, makes_way=False))
    robot = loop.add_robot((3.0, 3.0, 0.0), [lidar()], parameters=QUICK, model=MODELS["long"])
    trip = Drive(loop, robot, (8, 4.5), settle=1.5).run(3)
    assert judge.contacts and trip.driven < 0.02
    assert trip.run(30).arrived and not judge.avoidable, trip


def test_a_robot_does_not_brake_in_front_of_somebody_who_follows_it():
    loop = ClosedLoop(room(size=(12, 6)))
    robot = loop.add_robot((2.0, 3.0, 0.0), [lidar()], parameters=QUICK)
    trip, causes = Drive(loop, robot, (11, 3)).run(3), causes_of(robot)
    loop.world.people.append(Person(robot.robot.pose[0] - 1.5, 3.0, stops=[(8, 3)]))
    assert trip.run(20).arrived and not causes, trip


@either_stack
def test_the_robot_brakes_as_soon_as_its_lidar_falls_silent_and_stays_stopped(stack):
    loop, sensor = ClosedLoop(room(), make_stack=stack), lidar()
    robot = loop.add_robot((1.0, 3.0, 0.0), [sensor], parameters=QUICK)
    trip, causes = Drive(loop, robot, (9, 3)).run(3), causes_of(robot)
    sensor.health = "silent"
    trip.run(1.5)
    assert causes == {"late_sensor"} and robot.robot.speed < 0.5
    trip.run(3)
    assert robot.robot.speed == 0
    sensor.health = "working"
    assert trip.run(20).arrived


def test_nav2s_robot_brakes_for_a_box_that_appears_between_two_queries():
    loop = ClosedLoop(corridor(), make_stack=Nav2Stack)
    robot = loop.add_robot((1.0, 0.65, 0.0), [lidar()], parameters=QUICK)
    trip, causes = Drive(loop, robot, (9, 0.65)).run(3.1), causes_of(robot)
    loop.world.boxes.append(Box(robot.robot.pose[0] + 1.4, 0.65, 0.6))
    trip.run(3)
    assert "blocked_path" in causes


def test_the_follower_keeps_to_max_acceleration_through_a_bend_and_to_the_end():
    loop = ClosedLoop(room((0, 1.5, 6, 6), (7.5, 0, 10, 6)))
    robot, speeds = loop.add_robot((0.6, 0.75, 0.0), parameters=QUICK), []
    loop.watchers.append(lambda: speeds.append(robot.robot.command[0]))
    assert Drive(loop, robot, (6.75, 5.3, math.pi / 2)).run(40).arrived
    assert max(speeds) == 1.0 and np.diff(speeds).max() <= 0.5 * TICK + 1e-9
    half_a_second = round(0.5 / TICK)
    assert np.subtract(speeds[:-half_a_second], speeds[half_a_second:]).max() <= 0.3


@pytest.mark.parametrize(("edge", "start", "speed"), [(1.7, 2.8, 0.9), (1.5, 2.6, 0.6)])
def test_somebody_who_has_gone_behind_a_pillar_is_expected_to_come_out_again(edge, start, speed):
    loop = ClosedLoop(room((4.8, edge, 5.0, 2.55), size=(10, 5)))
    judge, robot = ContactJudge(loop), loop.add_robot((1.0, 3.0, 0.0), [lidar()], parameters=QUICK)
    trip = Drive(loop, robot, (9, 3)).run(start)
    loop.world.people.append(Person(5.3, 0.4, stops=[(5.3, 4.6)], speed=speed, makes_way=False))
    assert trip.run(30).arrived and not judge.contacts


@either_stack
@pytest.mark.parametrize("cause", ["the lidar is dazzled", "the box is lifted"])
def test_on_open_ground_the_robot_waits_when_all_that_it_saw_vanishes(stack, cause):
    loop, sensor = ClosedLoop(room(size=(16, 8), walled=False), make_stack=stack), lidar()
    loop.world.boxes.append(Box(7.0, 4.0))
    robot = loop.add_robot((2.0, 4.0, 0.0), [sensor], parameters=QUICK)
    trip, causes = Drive(loop, robot, (12, 4)).run(1), causes_of(robot)
    if cause == "the lidar is dazzled":
        sensor.health = "blind"
    else:
        loop.world.boxes.clear()
    trip.run(6)
    assert "doubtful_sensor" in causes and robot.robot.speed == 0
    sensor.health = "working"
    assert trip.run(30).arrived


def test_after_an_outage_the_robot_looks_for_what_moves_before_it_sets_off():
    loop, sensor = ClosedLoop(room(), make_stack=Nav2Stack), lidar(rate=5.5)
    judge, robot = ContactJudge(loop), loop.add_robot((1.0, 3.0, 0.0), [sensor], parameters=QUICK)
    trip = Drive(loop, robot, (9, 3)).run(2)
    sensor.health = "silent"
    trip.run(3)
    x, y, _ = robot.robot.pose
    loop.world.people.append(Person(x, y + 0.72, stops=[(x, 0.5)], pause=9, makes_way=False))
    sensor.health = "working"
    trip.run(1)
    assert [contact.excuse for contact in judge.contacts] == ["stood still"]


def test_the_robot_gets_past_somebody_who_paces_across_the_corridor():
    loop = ClosedLoop(room(size=(10.0, 2.2)))
    stops = [(5.0, 0.3), (5.0, 1.9)]
    loop.world.people.append(Person(*stops[1], stops=stops, speed=1.1, makes_way=False))
    judge, robot = ContactJudge(loop), loop.add_robot((4.45, 1.1, 0.0), [lidar()], parameters=FAST)
    assert Drive(loop, robot, (9, 1.1)).run(120).arrived and not judge.avoidable


def test_somebody_who_has_left_the_field_of_view_is_expected_to_walk_on_for_a_while():
    loop, person = ClosedLoop(room()), Person(5.5, 3.45, stops=[(1.0, 3.45)], makes_way=False)
    robot = loop.add_robot((3.0, 3.0, 0.0), [lidar(field_of_view=math.pi / 2)])
    world = robot.stack.server.world
    loop.world.people.append(person)

    def expected():
        placement = world.localisation.placement(world.frame, "base_link")
        return [point for points, _ in world.sensors.lookout.movers(placement) for point in points]

    loop.run(3.5)
    assert person.x < 2.2 and min(abs(at - complex(person.x, person.y)) for at in expected()) < 0.3
    loop.run(2)
    assert not expected()


@pytest.mark.parametrize("range_min", [0.05, 0.3])
def test_somebody_who_has_walked_up_during_an_outage_is_not_grazed(range_min):
    loop, sensor = ClosedLoop(room()), lidar(range_min=range_min)
    judge, robot = ContactJudge(loop), loop.add_robot((1.0, 3.0, 0.0), [sensor], parameters=QUICK)
    trip, causes = Drive(loop, robot, (9, 3)).run(2), causes_of(robot)
    sensor.health = "silent"
    trip.run(4)
    x, y, _ = robot.robot.pose
    person = Person(x + 0.06, y + 1.0, stops=[(x + 0.06, y)], makes_way=False, pause=60)
    loop.world.people.append(person)
    trip.run(1.5)
    sensor.health = "working"
    trip.run(4)
    loop.world.people.clear()
    assert trip.run(30).arrived and "close_obstacle" in causes and not judge.avoidable
