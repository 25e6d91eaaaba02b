"""Real Gazebo, headless, with the real nodes. Judged by the true pose and the contact sensor."""

import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3

from astar_planner import Grid, load_map
from astar_planner.demo import OFFICE
from astar_planner.demo.gazebo import GazeboSimulator
from astar_planner.demo.mission import Mission
from astar_planner.demo.models import BODY_RADIUS
from astar_planner.demo.network import Network
from astar_planner.demo.places import Places
from astar_planner.demo.robot import BEAM_ANGLES, LIDAR_RANGE
from astar_planner.demo.world import Box, World
from harness import reference

# From the lobby down the corridor, then through doors and past furniture.
GOALS = [(7.5, 0.0, 0.0), (8.0, -2.5, 3.0), (6.6, -4.7, 1.5), (5.8, -0.6, 3.1), (3.5, 2.0, -1.0)]


def test_five_goals_are_reached_with_no_contact_and_one_round_a_box():
    grid = load_map(OFFICE)
    places = Places(grid, (0.0, 0.0, 0.0))
    with Network() as network:
        mission = Mission(network, GazeboSimulator(network, grid, places.start), places, print)
        trips = [mission.drive_to(goal, drop_box=goal is GOALS[0]) for goal in GOALS]
        assert mission.simulator.contacts == 0

    for trip, goal in zip(trips, GOALS, strict=True):
        end = trip.moments[-1]
        assert end.status.message == "arrived", trip
        assert math.dist(end.pose[:2], goal[:2]) < 0.1
        assert abs(math.remainder(end.pose[2] - goal[2], math.tau)) < 0.1
        assert reference.clearance(grid, trip.track) > BODY_RADIUS

    detour = trips[0]
    assert detour.box.distance(detour.paths[0][:, :2]).min() == 0
    assert detour.box.distance(detour.track).min() > BODY_RADIUS


def test_a_held_robot_stands_while_gazebos_time_runs_on():
    with Network() as network:
        gazebo = GazeboSimulator(network, Grid(np.zeros((10, 10)), 1.0), (1.0, 5.0, 0.0))
        commands = network.node.create_publisher(Twist, "cmd_vel", 1)
        network.node.create_timer(0.1, lambda: commands.publish(Twist(linear=Vector3(x=0.2))))
        network.wait_for(lambda: gazebo.pose[0] > 1.1, "the robot to drive")
        gazebo.hold()
        then, place = gazebo.time, gazebo.pose[0]
        time.sleep(2)  # the stall of the demo that `hold` is for
        gazebo.step()
        assert gazebo.pose[0] - place < 0.1 + 0.1 * (gazebo.time - then)


@pytest.mark.parametrize("obstacle", ["wall", "box"])
def test_the_lidar_sees_an_obstacle_and_the_contact_sensor_fires_on_it(obstacle):
    """On a far, turned map, so that this also shows the world to be where the map says."""
    data = np.pad(np.zeros((46, 38)), 2, constant_values=100)
    grid = Grid(data, 0.05, (9000.0, -9000.0, 0.4))
    start, world = (*grid.to_world((12, 20)), 0.4), World(grid)
    with Network() as network:
        gazebo = GazeboSimulator(network, grid, start)
        if obstacle == "box":
            gone, kept = Box(*grid.to_world((12, 8)), 0.3), Box(*grid.to_world((28, 20)), 0.3)
            gazebo.add_box(gone)
            gazebo.add_box(kept)
            gazebo.remove_box(gone)
            world.boxes.append(kept)

        expected = world.ranges(start, BEAM_ANGLES, LIDAR_RANGE)
        network.wait_for(
            # A beam that grazes an edge may pass on either side of it.
            lambda: np.isclose(gazebo.ranges, expected, atol=0.03).mean() > 0.97,
            "Gazebo's lidar to agree with the map",
        )
        headings = start[2] + BEAM_ANGLES
        x, y = gazebo.ranges * [np.cos(headings), np.sin(headings)]
        assert max(map(world.clearance, start[0] + x, start[1] + y)) < 0.05, "a phantom return"
        assert gazebo.contacts == 0

        commands = network.node.create_publisher(Twist, "cmd_vel", 1)
        network.node.create_timer(0.1, lambda: commands.publish(Twist(linear=Vector3(x=0.2))))
        network.wait_for(lambda: gazebo.contacts, "a contact")
        gazebo.step()
        gazebo.step()
        assert world.clearance(*gazebo.pose[:2]) == pytest.approx(BODY_RADIUS, abs=0.02)
