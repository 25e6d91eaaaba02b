"""Nothing that is harmless may stop the robot, and every goal ends."""

import math

import numpy as np
import pytest

from astar_planner import Grid
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box, Person
from harness.driving import FAST, Drive
from harness.rooms import CELL, aisles, corridor, door, room

START, GOAL = (1.0, 3.0, 0.0), (7.0, 3.0)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("radius", [0.15, 0.25, 0.35])
def test_a_person_stands_on_the_goal(simulate, radius):
    loop = simulate(room())
    loop.world.people.append(Person(4.0, 3.0, radius))
    parameters = {**FAST, "retry_timeout": 3.0, "obstacle_patience": 2.0}
    trip = Drive(loop, loop.add_robot(START, [Lidar(noise=0.01)], parameters=parameters), (4, 3))
    trip.run(30)
    assert trip.ended and 2.5 < np.array(trip.track)[:, 0].max() < 4 - radius, trip
    assert trip.says("arrived") or trip.says("goal_blocked", "sensor 'scan'"), trip


def test_a_pallet_shuts_a_long_aisle(simulate):
    loop = simulate(aisles(41.0))
    loop.world.boxes.append(Box(25.0, 0.65, 1.1))
    parameters = {"max_speed": 1.0, "mark_lifetime": 5.0}
    trip = Drive(loop, loop.add_robot((15.0, 0.65, 0.0), parameters=parameters), (30, 0.65)).run(
        200
    )
    assert trip.arrived and trip.driven < 9 + 23 + 39 + 10 + 5, trip
    assert trip.says("ok", "partial") and trip.says("ok", "detour")


@pytest.mark.parametrize(("speed", "lead"), [(0.5, 0.0), (0.5, 3.0), (0.2, 0.0)])
def test_two_robots_meet_in_an_aisle(simulate, speed, lead):
    loop, parameters = simulate(aisles(14.0)), {"max_speed": speed, "robot_radius": 0.34}
    east, west = (11.0, 0.65, math.pi), (3.0, 0.65, 0.0)
    robots = [loop.add_robot(start, parameters=parameters, radius=0.3) for start in (east, west)]
    one, other = Drive(loop, robots[0], (2, 0.65)), Drive(loop, robots[1], (12, 0.65), settle=lead)
    loop.run(250, lambda: one.ended and other.ended)
    assert one.arrived and other.arrived, (one, other)
    assert [each.robot.contacts for each in robots] == [0, 0]


def test_a_robot_that_is_sent_to_and_fro_makes_no_progress(simulate):
    loop = simulate(aisles(8.0))
    parameters = {"max_speed": 1.0, "progress_timeout": 5.0}
    robot = loop.add_robot((0.8, 1.5, 0.0), [], parameters=parameters)
    trip, shut = Drive(loop, robot, (7.2, 1.5)), None
    while not trip.ended and loop.now - trip.began < 150:
        x, y, _ = robot.robot.pose
        if x > 3 and shut != (aisle := (0, 1.25) if y < 1.5 else (1.75, 3)):
            shut = aisle
            blocks = (1.5, 1.25, 6.5, 1.75), (5.5, aisle[0], 6, aisle[1])
            robot.stack.set_map(room(*blocks, size=(8, 3)))
        trip.run(0.2)
    assert trip.says("no_progress"), trip


@pytest.mark.parametrize("jump", [-1.2, 2.0])
def test_the_pose_jumps_along_the_path(simulate, jump):
    loop, localiser = simulate(room(size=(14, 6))), Localiser(error=(-jump, 0.0, 0.0))
    trip = Drive(loop, loop.add_robot((3.0, 3.0, 0.0), [], localiser, FAST), (9, 3)).run(4)
    localiser.error = (0.0, 0.0, 0.0)
    assert trip.run(25).arrived, trip


def test_a_person_crosses_a_door_far_ahead(simulate):
    loop = simulate(room((12, 0, 12.1, 2.5), (12, 3.5, 12.1, 6), size=(16, 6)))
    robot = loop.add_robot(START, [Lidar(range_max=12.0)], parameters={"max_speed": 1.5})
    trip = Drive(loop, robot, (15, 3)).run(20, until=lambda: robot.robot.pose[0] > 5.2)
    loop.world.people.append(Person(11.8, 3.0, 0.3))
    trip.run(2)
    assert trip.says("ok", "partial") and robot.robot.speed > 1.4, trip
    assert 10 < trip.paths[-1][-1, 0] < 11.3
    loop.world.people.clear()
    assert trip.run(20).arrived and "no_path" not in trip.messages, trip


def test_a_door_that_stays_shut_fails_after_the_wait_and_names_the_sensor(simulate):
    loop = simulate(door(1.0))
    loop.world.people.append(Person(4.9, 3.0, 0.3))
    parameters = {**FAST, "obstacle_patience": 2.0, "retry_timeout": 2.0}
    trip = Drive(loop, loop.add_robot(START, parameters=parameters), GOAL).run(30)
    assert trip.ended and trip.says("no_path", "sensor 'scan'"), trip
    assert 3 < trip.driver.robot.pose[0] < 4.3


@pytest.mark.parametrize("error", [(0, 0.1, 0.035), (0, -0.1, 0.035), (0.07, -0.07, -0.035)])
def test_a_door_stays_open_for_a_robot_whose_pose_is_a_little_off(simulate, error):
    loop, parameters = simulate(door(1.0, x=8.0)), {**FAST, "robot_radius": 0.35}
    lidar = Lidar(range_max=12.0, noise=0.01)
    robot = loop.add_robot(START, [lidar], Localiser(error), parameters, radius=0.31)
    trip = Drive(loop, robot, (9.2, 3)).run(40)
    assert trip.arrived and "no_path" not in trip.messages, trip


@pytest.mark.parametrize(
    ("sensor", "localiser"),
    [
        (Lidar(pitch=math.radians(3), noise=0.005, range_max=12.0), Localiser()),
        (Lidar(rate=5.5, sweeps=True), Localiser()),
        (Lidar(delay=0.05), Localiser(echo_delay=0.06)),
        (Lidar(), Localiser(stamp_lag=3.0, period=1.0)),
        (Lidar(sweeps=True), Localiser(odometry_period=0.1, odometry_delay=0.2)),
        (DepthCamera(topic="scan", position=(0.1, 0.0, 0.4), pitch=0.2), Localiser()),
    ],
    ids=["pitched", "sweeping", "echo", "busy slam", "late odometry", "camera"],
)
def test_an_empty_room_gets_no_marks(simulate, sensor, localiser):
    loop = simulate(door(0.6))
    parameters = {"scan.data_type": "PointCloud2"} if isinstance(sensor, DepthCamera) else {}
    robot = loop.add_robot((1.0, 3.0, 3.0), [sensor], localiser, parameters | FAST)
    trip = Drive(loop, robot, (7, 3, 3.0)).run(40)
    assert trip.arrived and trip.messages <= {"idle", "ok", "arrived"}, trip
    assert sum(len(path) > 0 for path in trip.paths) == 1, trip


@pytest.mark.parametrize("code", [math.nan, 0.006])
def test_somebody_who_walks_away_down_a_corridor_leaves_no_trail(simulate, code):
    loop, lidar = simulate(corridor(20)), Lidar(range_max=5.6, noise=0.01, open_reading=code)
    loop.world.people.append(Person(2.5, 0.65, stops=[(19.5, 0.65)], pause=1000.0))
    robot = loop.add_robot((1.0, 0.65, 0.0), [lidar], parameters={**FAST, "robot_radius": 0.3})
    assert Drive(loop, robot, (8, 0.65)).run(30).arrived


@pytest.mark.parametrize("degrees", [1.5, 2.0])
def test_a_door_opens_as_a_robot_with_a_pitched_lidar_nears_it(simulate, degrees):
    loop, lidar = simulate(door(0.9)), Lidar(pitch=math.radians(degrees), noise=0.01)
    loop.world.boxes.append(Box(5.4, 3.0, 0.9, 2.0))
    robot = loop.add_robot(START, [lidar], parameters=FAST)
    trip = Drive(loop, robot, GOAL).run(20, until=lambda: robot.robot.pose[0] > 3.5)
    loop.world.boxes.clear()
    assert trip.run(20).arrived and "no_path" not in trip.messages, trip


def test_another_floors_map_drops_the_marks(simulate):
    loop = simulate(room((0, 1.25, 8, 1.35), (3, 3, 3.1, 6)))
    loop.world.boxes.append(Box(5.0, 0.65, 1.1))
    lidar = Lidar(field_of_view=math.pi)
    robot = loop.add_robot((4.0, 0.65, 0.0), [lidar], parameters=FAST)
    loop.run(1)
    lidar.health = "silent"
    loop.run(0.3)
    upstairs = room((0, 1.25, 10, 1.35), (6, 3, 6.1, 6), (0, 4, 5, 4.1))
    robot.stack.set_map(Grid(upstairs.data, CELL))
    trip = Drive(loop, robot, (7, 0.65), settle=0.2).run(0.5)
    assert trip.paths[-1][-1, 0] == 7 and np.ptp(trip.paths[-1][:, 1]) < 0.1, trip


@pytest.mark.parametrize("start_y", [4.2, 4.6])
def test_a_goal_beside_a_box_is_reached_though_the_way_in_grazes_its_side(simulate, start_y):
    loop = simulate(room())
    loop.world.boxes.append(Box(5.0, 3.0, 0.72))
    robot = loop.add_robot((1.5, start_y, 0.0), parameters=FAST)
    trip = Drive(loop, robot, (5.4, 2.92)).run(40)
    assert trip.ended and robot.status.message == "arrived", trip
