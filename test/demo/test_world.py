"""The built-in robot judges the planner, so its own geometry is checked by brute force."""

import math

import numpy as np
import pytest

from astar_planner import Grid
from astar_planner.demo.models import BODY_RADIUS
from astar_planner.demo.robot import BEAM_ANGLES, Robot
from astar_planner.demo.world import Box, World


def random_world(seed):
    random = np.random.default_rng(seed)
    data = random.choice([0, -1, 100], size=(30, 40), p=[0.9, 0.07, 0.03])
    world = World(Grid(data, 0.1, random.uniform(-3, 3, 3)))
    world.boxes.append(Box(*world.grid.to_world((25.0, 15.0)), 0.4))
    return world, (*world.grid.to_world(random.uniform(8, 18, 2)), random.uniform(-3, 3))


def is_solid(world, points):
    columns, rows = np.moveaxis(np.floor(world.grid.to_cells(points)).astype(int), -1, 0)
    inside = (columns >= 0) & (columns < 40) & (rows >= 0) & (rows < 30)
    (box,) = world.boxes
    in_box = (np.abs(points - box[:2]) <= box.size / 2).all(axis=-1)
    return in_box | (inside & (world.grid.data[rows % 30, columns % 40] == 100))


def points_on_beams(pose, distances):
    headings = pose[2] + BEAM_ANGLES
    directions = np.stack([np.cos(headings), np.sin(headings)], axis=-1)
    return np.array(pose[:2]) + distances[..., None] * directions


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_ends_at_the_first_solid_point(seed):
    world, pose = random_world(seed)
    ranges = world.ranges(pose, BEAM_ANGLES, 3.0)
    free_part = np.linspace(0, 0.9999, 1000)[:, None] * np.minimum(ranges, 3.0)
    just_beyond = points_on_beams(pose, np.minimum(ranges, 3.0) + 1e-6)
    assert not is_solid(world, points_on_beams(pose, free_part)).any()
    assert is_solid(world, just_beyond)[np.isfinite(ranges)].all()
    assert np.isfinite(ranges).any()
    assert np.isinf(ranges).any()


@pytest.mark.parametrize("seed", range(5))
def test_clearance_is_the_shortest_of_all_beams(seed):
    world, pose = random_world(seed)
    shortest = world.ranges(pose, np.linspace(0, math.tau, 20_000), 3.0).min()
    assert world.clearance(*pose[:2]) == pytest.approx(min(shortest, 1.0), abs=1e-3)


@pytest.mark.parametrize("obstacle", ["wall", "box"])
def test_an_obstacle_stops_the_robot_and_counts_as_contact(obstacle):
    data = np.zeros((20, 40))
    data[:, 20] = 100 * (obstacle == "wall")
    world = World(Grid(data, 0.1))
    world.boxes += [Box(2.25, 1.0)] * (obstacle == "box")
    robot = Robot(world, (1.0, 1.0, 0.0))
    for _ in range(30):
        robot.drive(0.2, 0.0, 0.1)
    assert robot.contacts == 0
    for _ in range(30):
        robot.drive(0.2, 0.0, 0.1)
    assert robot.contacts > 0
    assert robot.pose[0] == pytest.approx(2.0 - BODY_RADIUS - 0.01, abs=0.011)
