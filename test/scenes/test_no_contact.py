"""Faulty sensors and poses must never let the robot drive into anything."""

import math

import numpy as np
import pytest

from astar_planner.demo.localiser import Localiser
from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box
from harness.driving import FAST, Drive
from harness.rooms import corridor, door, room

START, GOAL = (1.0, 3.0, 0.0), (7.0, 3.0)
BOX = Box(4.0, 3.0)


@pytest.mark.parametrize(
    "fault", [{"in_tf": False}, {"clock_offset": -990.0}, {"health": "blind"}], ids=str
)
def test_a_lidar_that_is_of_no_use_from_the_start(simulate, fault):
    loop = simulate(room())
    loop.world.boxes.append(BOX)
    trip = Drive(loop, loop.add_robot(START, [Lidar(**fault)], parameters=FAST), GOAL).run(8)
    assert trip.says("no_scan", "'laser'") and trip.driver.robot.speed == 0, trip


def test_the_front_one_of_two_lidars_on_a_topic_dies(simulate):
    loop = simulate(room())
    front = Lidar(frame="front", field_of_view=math.pi)
    rear = Lidar(frame="rear", field_of_view=math.pi, yaw=math.pi)
    trip = Drive(loop, loop.add_robot(START, [front, rear], parameters=FAST), GOAL).run(1)
    front.health = "silent"
    loop.world.boxes.append(BOX)
    assert trip.run(7).says("no_scan", "'front'") and not trip.says("no_scan", "'rear'"), trip
    front.health = "working"
    assert trip.run(30).arrived, trip


def test_four_quick_lidars_and_a_correction_that_is_stamped_behind(simulate):
    loop = simulate(room())
    lidars = [
        Lidar(frame=f"laser{n}", yaw=n * math.pi / 2, field_of_view=1.6, beams=90, rate=40)
        for n in range(4)
    ]
    trip = Drive(loop, loop.add_robot(START, lidars, Localiser(stamp_lag=0.15), FAST), GOAL).run(1)
    loop.world.boxes.append(BOX)
    assert trip.run(30).arrived and "no_scan" not in trip.messages, trip


@pytest.mark.parametrize("kind", ["scan", "cloud"])
def test_a_low_pallet_that_a_higher_lidar_looks_over(simulate, kind):
    loop, pallet = simulate(room()), Box(4.0, 3.0, 0.8, height=0.14)
    loop.world.boxes.append(pallet)
    parameters = dict(FAST)
    if kind == "scan":
        low = Lidar(frame="camera", position=(0.1, 0.0, 0.1), field_of_view=1.2, beams=120)
    else:
        low = DepthCamera(position=(0.1, 0.0, 0.4), pitch=0.2, noise=0.005)
        parameters |= {"observation_sources": "scan camera", "camera.data_type": "PointCloud2"}
    sensors = [low, Lidar(position=(0.0, 0.0, 0.3))]
    trip = Drive(loop, loop.add_robot(START, sensors, parameters=parameters), GOAL).run(40)
    face = Box(3.6, 3.0, 0.1)
    assert trip.arrived, trip
    assert all(face.distance(path[:, :2]).min() > 0.15 for path in trip.paths if len(path))


def test_a_low_box_that_a_pitched_lidar_loses_as_it_nears(simulate):
    loop = simulate(room())
    loop.world.boxes.append(Box(4.0, 3.0, 0.3, height=0.12))
    robot = loop.add_robot(START, [Lidar(pitch=math.radians(3))], parameters=FAST)
    assert Drive(loop, robot, GOAL).run(40).arrived


@pytest.mark.parametrize("hidden_by", ["range_min", "field_of_view"])
def test_a_box_that_shuts_a_corridor_out_of_sight_stays(simulate, hidden_by):
    loop, lidar = simulate(corridor()), Lidar()
    loop.world.boxes.append(Box(4.0, 0.65, 1.1))
    yaw = 0.0 if hidden_by == "range_min" else math.pi
    robot = loop.add_robot((3.0, 0.65, yaw), [lidar], parameters={"mark_lifetime": 2.0})
    loop.run(1)
    if hidden_by == "range_min":
        lidar.range_min = 0.8
    else:
        lidar.field_of_view = math.pi
    trip = Drive(loop, robot, (8.0, 0.65)).run(7.5)
    assert trip.says("waiting", "sensor 'scan'") and trip.driven == 0, trip
    assert trip.run(60).says("no_path", "gave up"), trip


def test_something_that_sticks_out_from_a_jamb(simulate):
    loop = simulate(door(0.9))
    loop.world.boxes.append(Box(5.05, 2.6, 0.2))
    parameters = {**FAST, "robot_radius": 0.36, "obstacle_patience": 2.0}
    trip = Drive(loop, loop.add_robot(START, parameters=parameters, radius=0.32), GOAL)
    trip.run(30, until=lambda: trip.says("no_path"))
    assert trip.arrived or trip.says("no_path", "sensor 'scan'"), trip


def test_a_box_against_a_wall_with_the_goal_beside_it(simulate):
    loop = simulate(room())
    loop.world.boxes.append(Box(4.0, 0.0, 0.5))
    trip = Drive(loop, loop.add_robot((1.0, 0.4, 0.0), parameters=FAST), (4.3, 0.33)).run(40)
    assert trip.ended and trip.driver.status.message == "arrived", trip


@pytest.mark.parametrize("lidars", [0, 1])
def test_the_pose_jumps_sideways_just_before_a_door(simulate, lidars):
    loop, localiser = simulate(door(0.8)), Localiser(error=(0.0, 0.45, 0.0))
    robot = loop.add_robot((2.0, 2.55, 0.0), [Lidar(range_max=1.0)] * lidars, localiser)
    robot_x = lambda: robot.robot.pose[0]  # noqa: E731
    trip = Drive(loop, robot, GOAL).run(30, until=lambda: robot_x() > (3.9 if lidars else 4.65))
    localiser.error = (0.0, 0.0, 0.0)
    assert trip.run(40).arrived, trip


def test_the_pose_jumps_across_a_thin_wall(simulate):
    loop, localiser = simulate(room((0, 3, 5, 3.05))), Localiser(error=(0.0, -0.5, 0.0))
    parameters = {**FAST, "robot_radius": 0.2, "inflation_radius": 0.0}
    robot = loop.add_robot((1.0, 3.275, 0.0), [], localiser, parameters, radius=0.16)
    trip = Drive(loop, robot, (4.0, 2.775)).run(2)
    localiser.error = (0.0, 0.0, 0.0)
    assert trip.run(40).arrived and np.array(trip.track)[:, 0].max() > 5, trip


def test_the_filter_stops_while_raw_odometry_goes_on(simulate):
    loop, localiser = simulate(room()), Localiser(raw_error=(0.0, 2.0, 0.0))
    trip = Drive(loop, loop.add_robot(START, [], localiser, FAST), GOAL).run(2)
    localiser.odometry_in_tf = False
    trip.run(5)
    assert trip.driver.status.message == "no_pose" and trip.driver.robot.speed == 0, trip
    assert all(abs(path[0, 1] - 3) < 0.1 for path in trip.paths if len(path))
