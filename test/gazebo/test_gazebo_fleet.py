"""Two robots in real Gazebo, with the real nodes. Each one's lidar looks over the other's body."""

import math

import numpy as np
import pytest

from astar_planner.demo.gazebo import GazeboSimulator
from astar_planner.demo.mission import Mission
from astar_planner.demo.models import BODY_RADIUS
from astar_planner.demo.network import Network
from astar_planner.demo.places import Places
from support.fleets import EAST, WEST, only_aisle


def swap_ends(network, **parameters):
    """The mission, once the second robot has been sent off."""
    grid = only_aisle()
    gazebo = GazeboSimulator(network, grid, WEST, others={"robot2": EAST})
    mission = Mission(network, gazebo, Places(grid, WEST), print, parameters)
    mission.companions[0].set_off([WEST])
    network.wait_for(lambda: len(mission.companions[0].path), "the second robot's path")
    return mission


def test_two_robots_take_turns_in_the_only_aisle():
    with Network() as network:
        mission = swap_ends(network)
        trip, gazebo = mission.drive_to(EAST), mission.simulator
        network.wait_for(lambda: mission.companions[0].arrivals, "the second robot to arrive")
        assert trip.reached and gazebo.contacts == 0, trip
        assert gazebo.others["robot2"][:2] == pytest.approx(WEST[:2], abs=0.1)

    own, other = trip.track, np.array([moment.others[0][0][:2] for moment in trip.moments])
    assert np.hypot(*(own - other).T).min() > 2 * BODY_RADIUS
    assert not ((abs(own[:, 0] - 5) < 2) & (abs(other[:, 0] - 5) < 2)).any(), "both in the aisle"


def test_without_traffic_they_collide():
    with Network() as network:
        mission = swap_ends(network, use_traffic=False)
        gazebo = mission.simulator
        mission.send_goal(EAST)
        network.wait_for(lambda: gazebo.contacts, "a contact")
        assert math.dist(gazebo.pose[:2], gazebo.others["robot2"][:2]) < 2 * BODY_RADIUS + 0.1
