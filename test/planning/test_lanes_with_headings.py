"""Lanes work for a robot with a footprint, or a turning radius."""

import pytest

from astar_planner import Graph, Planner, PlanningError, Settings
from support.lanes import distances, hall, metres_against, ring
from support.outlines import World, assert_drivable, box

CART = {"footprint": box(0.9, 0.5, ahead=0.2)}
CAR = {**CART, "minimum_turning_radius": 1.0}
pytestmark = pytest.mark.filterwarnings("ignore:the robot does not fit")


def planner_for(robot, graph, *blocks):
    planner = Planner(hall(*blocks), Settings(max_planning_time=0, **robot))
    planner.set_lanes(graph)
    return planner


def drivable_plan(planner, start, goal):
    plan = planner.plan(start, goal)
    assert_drivable(plan, start, goal, planner.settings, World(planner.grid, planner.settings))
    return plan


@pytest.mark.parametrize("robot", [CART, CAR])
def test_the_path_is_drivable_past_an_obstacle_and_round_the_corners(robot):
    planner = planner_for(robot, ring(), (9.8, 1.7, 10.2, 2.2))
    plan = drivable_plan(planner, (4, 2, 0), (6, 12, 3.1))
    assert plan.lanes == (10, 11, 16, 12)
    assert distances(ring(), plan.poses).min(axis=1).max() <= 1
    assert metres_against(ring(), plan.poses) < 0.05
    assert drivable_plan(planner, (13, 4, 1), (6, 4, 1.5)).lanes == (10, 11, 15, 17, 10)


def test_a_car_takes_another_lane_where_a_turn_is_too_tight():
    nodes = [(2, 5), (12, 5), (12, 5.6), (2, 5.6), (17, 5), (17, 11), (7, 11), (7, 5.6)]
    graph = Graph(nodes, [(0, 1), (1, 2), (2, 7), (1, 4), (4, 5), (5, 6), (6, 7), (7, 3)])
    trip = (3, 5, 0), (2, 5.6, 3.1)
    assert drivable_plan(planner_for(CART, graph), *trip).lanes == (0, 1, 2, 7)
    wide = {**CART, "minimum_turning_radius": 1.9}
    assert drivable_plan(planner_for(wide, graph), *trip).lanes == (0, 3, 4, 5, 6, 7)


@pytest.mark.slow
def test_a_gap_that_only_the_inner_circle_fits_closes_the_lane():
    stubby = {"footprint": box(0.4, 1.2), "minimum_turning_radius": 0.5}
    planner = planner_for(stubby, ring(), (9, 0, 10, 1.6), (9, 2.4, 10, 4))
    with pytest.raises(PlanningError, match="lane 10"):
        planner.plan((4, 2, 0), (16, 2, 0))
