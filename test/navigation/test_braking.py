"""The safe speed, against a robot and a mover that are stepped through time."""

import math

import numpy as np
import pytest

from astar_planner import Settings
from astar_planner.control.braking import REACTION, Dynamics, safe_speed
from astar_planner.control.heard_limit import HeardLimit

AHEAD = np.column_stack([np.linspace(0, 8, 161), np.zeros(161), np.zeros(161)])


def least_gap(speed, braking, point, velocity, stops_after):
    """Until the robot, which reacts and then brakes along x, is at rest."""
    times = np.linspace(0, REACTION + speed / braking, 400)
    driven = speed * times - braking * np.maximum(times - REACTION, 0) ** 2 / 2
    return np.abs(point + velocity * np.minimum(times, stops_after) - driven).min()


def test_at_the_safe_speed_no_mover_ahead_is_met_though_it_stops_on_its_way():
    random, limited = np.random.default_rng(0), 0
    for _ in range(400):
        top, braking = random.uniform(0.3, 2), random.uniform(0.4, 1.5)
        point = complex(random.uniform(0, 4), random.uniform(-2, 2))
        velocity = random.uniform(0.2, 2) * np.exp(1j * random.uniform(0, math.tau))
        movers, dynamics = [(np.array([point]), velocity)], Dynamics(top, top, braking)
        speed = min(safe_speed(AHEAD, movers, dynamics, Settings()), top)
        limited += speed < top
        for stops_after in (0.0, 0.5, 1.0, 2.0, 10.0) if speed else ():
            assert least_gap(speed, braking, point, velocity, stops_after) > 0.22
    assert 40 < limited < 200


@pytest.mark.parametrize(("footprint", "slowed"), [("", False), ("[[1,1],[1,-1],[-1,0]]", True)])
def test_somebody_who_passes_a_metre_aside_matters_only_to_a_wide_robot(footprint, slowed):
    movers, dynamics = [(np.array([3 + 1j]), -1 + 0j)], Dynamics(1.0, 1.0, 0.5)
    assert (safe_speed(AHEAD, movers, dynamics, Settings(footprint=footprint)) < 1) == slowed


def test_a_limit_that_is_not_renewed_brakes_the_robot_to_a_stop():
    limit = HeardLimit()
    assert limit.at(100.0, 1.0, 0.5) == math.inf
    limit.hear(math.inf, 100.0)
    assert [limit.at(now, 1.0, 0.5) for now in (100.5, 101.5, 103.0)] == [math.inf, 0.5, 0.0]
    limit.hear(math.nan, 104.0)
    assert limit.at(104.0, 1.0, 0.5) == 0
