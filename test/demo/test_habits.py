"""The simulated robot has the bad habits of real ones."""

import math

import numpy as np
import pytest

from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import MODELS
from astar_planner.demo.robot import Robot
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.world import Box, Person, World
from harness.rooms import room


def ranges_of(lidar, *boxes, size=(10.0, 6.0)):
    world = World(room(size=size))
    world.boxes += boxes
    robot = Robot(world, (2.0, 3.0, 0.0))
    track = lambda times: np.tile(robot.pose, (len(times), 1))  # noqa: E731
    return lidar.measure(robot, track, 0.0, np.random.default_rng(0)).ranges


def test_each_reading_with_no_return_has_its_own_code():
    codes = {"open_reading": 0.006, "near_reading": 0.001, "lost_reading": 0.002}
    ranges = ranges_of(Lidar(range_min=0.3, dropout=0.1, **codes), Box(1.6, 3.0, 0.3))
    assert set(ranges[ranges < 0.3]) == set(codes.values()) and np.isfinite(ranges).all()


def test_stray_returns_lie_between_an_edge_and_what_is_behind_it():
    true, mixed = (ranges_of(Lidar(strays=share), Box(2.0, 4.5)) for share in (0.0, 1.0))
    (beams,) = np.nonzero(true != mixed)
    assert len(beams) == 2 and (mixed[beams] > 1.25).all() and (mixed[beams] < 3.0).all()


def test_a_pitch_that_tf_does_not_know_shows_the_floor():
    lidar = Lidar(unknown_pitch=math.radians(2), beams=1)
    assert lidar.mount() == Lidar().mount()
    assert ranges_of(lidar) == pytest.approx(0.2 / math.sin(math.radians(2)))


def test_the_heading_is_mostly_good_and_at_times_six_degrees_off():
    localiser = Localiser(heading_lapse=math.radians(6), uses_tf=False)
    random = np.random.default_rng(0)
    sent = (localiser.messages((0.0, 0.0, 0.0), now, random) for now in np.arange(0, 40, 0.1))
    errors = np.degrees([abs(each[0][1].pose.transform.pose[2]) for each in sent])
    assert (np.median(errors), errors.max()) == pytest.approx((0.55, 6.0), abs=0.1)


@pytest.mark.parametrize("makes_way", [True, False])
def test_a_person_walks_up_to_a_long_robots_true_side(makes_way):
    body = Robot(World(room()), (2.0, 3.0, 0.0), MODELS["long"]).body
    person, touched = Person(2.0, 5.0, stops=[(2.0, 1.0)], makes_way=makes_way), False
    for _ in range(200):
        person.walk(0.01, [body])
        touched |= person.touching is body
    assert touched != makes_way
    assert person.y == pytest.approx(3.3 + 0.22 + 0.1 * makes_way, abs=0.011)
