"""A long robot and a car drive with the real server and follower, judged by their true bodies."""

import math
from itertools import islice

import numpy as np
import pytest
import shapely

from astar_planner.demo.models import MODELS
from astar_planner.demo.robot import Robot
from astar_planner.demo.world import Box, Cylinder, Person, World
from benchmarks.manoeuvres import BAYS, Course, car_park, doors_passed, six_rooms
from harness.driving import FAST, Drive
from harness.rooms import room
from support import outlines

LONG, CAR = MODELS["long"], MODELS["car"]


def test_the_simulated_body_is_measured_as_shapely_does():
    grid, rng = six_rooms(), np.random.default_rng(0)
    world = World(grid)
    world.boxes.append(Box(2, 2))
    world.robots.append(Cylinder(6, 2))
    rows, columns = (grid.data > 0).nonzero()
    cells = shapely.box(*np.multiply([columns, rows, columns + 1, rows + 1], 0.05))
    others = shapely.box(1.75, 1.75, 2.25, 2.25), shapely.Point(6, 2).buffer(0.22, 64)
    solid = shapely.union_all([*cells, *others])
    for pose in rng.uniform((0.5, 0.5, -3), (8, 5, 3), (200, 3)):
        expected = min(solid.distance(outlines.placed(CAR.outline, pose)[0]), 0.25)
        if expected:
            assert world.gap(CAR, tuple(pose)) == pytest.approx(expected, abs=1e-4)


def test_a_long_body_hits_a_wall_by_turning_and_a_car_cannot_turn_on_the_spot():
    long, car = (Robot(World(room()), (2.0, 0.45, 0.0), model) for model in (LONG, CAR))
    for _ in range(40):
        long.drive(0.0, 1.0, 0.05)
        car.drive(0.0, 1.0, 0.05)
    assert (long.contacts > 0, car.contacts, car.pose) == (True, 0, (2.0, 0.45, 0.0))


@pytest.mark.slow
def test_a_long_robot_drives_goal_after_goal_through_narrow_doors(simulate):
    course = Course(six_rooms(), LONG, (2.5, 1.0, math.pi), simulate=simulate)
    outcomes = [course.drive_to(goal) for goal in islice(course.random_goals(1), 4)]
    assert [(each.reached, each.contacts) for each in outcomes] == [(True, 0)] * 4
    assert sum(doors_passed(each.track) for each in outcomes) >= 4


@pytest.mark.parametrize("place", BAYS)
def test_a_car_parks(simulate, place):
    start, goal = BAYS[place]
    outcome = Course(car_park(), CAR, start, simulate=simulate).drive_to(goal)
    assert (outcome.reached, outcome.contacts) == (True, 0)


@pytest.mark.parametrize("model", [LONG, CAR], ids=["long", "car"])
@pytest.mark.parametrize("gap", [0.05, 2.0])
def test_a_leg_ahead_of_the_bumper_is_driven_round(simulate, model, gap):
    loop = simulate(room())
    loop.world.people.append(Person(3.0 + model.ahead + gap + 0.06, 3.0, radius=0.06))
    robot = loop.add_robot((3.0, 3.0, 0.0), parameters=FAST, model=model)
    trip = Drive(loop, robot, (8.5, 3.0)).run(90)
    assert trip.arrived, trip
