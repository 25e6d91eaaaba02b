"""Plans keep to lanes, in their direction, and say so when none is open."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from astar_planner import Graph, Planner, PlanningError, Settings, load_graph, load_map
from astar_planner.planning.path_check import PathChecker
from harness import reference
from support.lanes import distances, hall, metres_against, ring, sharpest_kink

SHARED = Path(__file__).parents[3] / "shared"
BOX, WALL = (9.7, 1.7, 10.3, 2.3), (9.7, 0.6, 10.3, 3.4)  # on lane 10; the wall can be driven round
pytestmark = pytest.mark.filterwarnings("ignore:the robot does not fit")


def planner_on(*blocks, graph=None, **settings):
    planner = Planner(hall(*blocks), Settings(max_planning_time=0, **settings))
    planner.set_lanes(graph or ring())
    return planner


def failure(planner, start, goal):
    with pytest.raises(PlanningError) as caught:
        planner.plan(start, goal)
    assert caught.value.reason == "no_path"
    assert planner.cost_matrix([start], [goal]).item() == math.inf
    return str(caught.value)


def test_a_trip_joins_follows_and_leaves_the_lanes():
    planner = planner_on()
    plan = planner.plan((12, 4), (6, 4, 1.0))
    assert plan.lanes == (10, 11, 15, 17, 10)
    assert plan.cost == pytest.approx(2 + 6 + 5 + 16 + 5 + 4 + 2, abs=0.15)
    assert plan.poses[0, :2].tolist() == [12, 4] and plan.poses[-1].tolist() == [6, 4, 1.0]
    assert plan.length == pytest.approx(reference.step_lengths(plan.poses).sum())
    assert metres_against(ring(), plan.poses) < 0.05
    assert sharpest_kink(plan.poses) < 10
    assert (
        0.02
        < reference.step_lengths(plan.poses).min()
        < reference.step_lengths(plan.poses).max()
        < 0.08
    )
    planner.set_lanes(None)
    assert planner.plan((12, 4), (6, 4)).length == pytest.approx(6)


def test_a_trip_cheaper_than_its_two_stretches_goes_directly_unless_against_a_lane():
    plan = planner_on().plan((9, 4), (12, 4))
    assert (plan.lanes, plan.length) == ((), pytest.approx(3))
    assert planner_on().plan((12, 4), (9, 4)).lanes == (10, 11, 15, 17, 10)
    assert planner_on().plan((12, 2), (11.7, 2)).length == pytest.approx(0.3)


def test_the_quickest_lanes_win_over_the_shortest():
    slow_aisle = ring(speeds=[1, 1, 1, 1, 0.2, 0.2, 1, 1])
    assert planner_on().plan((18, 5), (2, 5)).lanes == (11, 15, 17)
    assert planner_on(graph=slow_aisle).plan((18, 5), (2, 5)).lanes == (11, 16, 12, 13, 17)


@pytest.mark.parametrize("blocks", [(), (BOX,)])
def test_replanning_from_anywhere_on_the_path_goes_on_forward(blocks):
    planner = planner_on(*blocks)
    plan = planner.plan((4, 2), (6, 12))
    left = plan.length - np.append(0, reference.step_lengths(plan.poses).cumsum())
    for pose, remaining in zip(plan.poses[:-10:5], left[:-10:5], strict=True):
        again = planner.plan(np.add(pose[:2], (0.03, -0.04)), (6, 12))
        assert again.length == pytest.approx(remaining, abs=0.4), pose
        assert math.cos(again.poses[0, 2] - pose[2]) > 0.3, pose


@pytest.mark.parametrize("block", [BOX, (17.7, 1.7, 18.3, 2.3), (6, 1.2, 14, 2.4)])
def test_an_obstacle_is_passed_within_the_deviation(block):
    planner = planner_on(block)
    plan = planner.plan((3, 2), (18, 6))
    assert plan.lanes == (10, 11)
    assert distances(ring(), plan.poses).min(axis=1).max() <= 1
    assert reference.clearance(planner.grid, plan.poses) >= 0.22 - 1e-9
    assert sharpest_kink(plan.poses) < 30


def test_a_lane_with_no_way_past_counts_as_closed():
    planner = planner_on(WALL)
    assert planner.plan((2, 9), (18, 9)).lanes == (13, 14, 16)
    assert planner.plan((2, 5), (7, 2)).lanes == (17, 10)
    assert "on lane 10, near (9.50, 2.00)" in failure(planner, (4, 2), (16, 2))
    assert planner_on(WALL, lane_deviation=2).plan((4, 2), (16, 2)).lanes == (10,)


def test_lanes_close_and_open_while_the_planner_runs():
    planner, trip = planner_on(), ((18, 5), (2, 5))
    through_the_aisle, revision = planner.plan(*trip), planner.revision
    planner.configure(replace(planner.settings, closed_lanes=[15]))
    round_the_top = planner.plan(*trip)
    assert round_the_top.lanes == (11, 16, 12, 13, 17) and planner.revision > revision
    for checker in (planner, PathChecker(planner.layers)):
        blocked = checker.blocked_segments(through_the_aisle.poses)
        assert len(blocked) > 250 and np.allclose(through_the_aisle.poses[blocked, 1], 7, atol=0.5)
        assert len(checker.blocked_segments(round_the_top.poses)) == 0
        assert len(checker.blocked_segments([(2, 7), (18, 7)])) == 0  # lane 14
    planner.configure(replace(planner.settings, closed_lanes=[15, 12]))
    assert "closed: lane 15" in failure(planner, *trip)
    planner.configure(replace(planner.settings, closed_lanes=[]))
    assert planner.plan(*trip).lanes == through_the_aisle.lanes


def test_a_closed_lane_may_be_driven_out_of_but_not_into():
    planner = planner_on(closed_lanes=[10])
    assert planner.plan((6, 2), (18, 6)).lanes == (10, 11)
    assert planner.plan((2, 2), (2, 2.1)).length < 1
    assert "closed: lane 10" in failure(planner, (2, 2), (18, 6))
    assert "closed: lane 10" in failure(planner, (2, 5), (12, 2))
    both_ways = planner_on(closed_lanes=[14, 15]).plan((6, 7), (18, 6))
    assert both_ways.lanes == (17, 10, 11)


def test_a_path_that_ends_inside_its_own_lane_is_blocked_when_that_closes():
    planner = planner_on()
    inside, out = (planner.plan((4, 2), goal).poses for goal in ((9, 2), (18, 2)))
    planner.configure(replace(planner.settings, closed_lanes=[10]))
    assert len(planner.blocked_segments(inside)) and not len(planner.blocked_segments(out))


@pytest.mark.parametrize("ends", [[(2, 2), (20.2, 2)], [(-1e7, 2), (1e7, 2)]])
def test_a_lane_that_runs_off_the_map_holds_where_it_is_on_it(ends):
    planner = Planner(hall())
    with pytest.warns(UserWarning, match="does not fit lane 0"):
        planner.set_lanes(Graph(ends, [(0, 1)]))
    assert planner.plan((4, 2), (16, 2)).lanes == (0,)
    assert "do not connect" in failure(planner, (16, 2), (4, 2))


def test_lanes_that_do_not_lead_there_are_no_excuse_to_cut_across():
    planner = planner_on(graph=Graph([(2, 2), (18, 2)], [(0, 1)]))
    assert "do not connect" in failure(planner, (16, 2), (4, 2))


def test_waypoints_and_a_goal_beyond_the_map_use_the_lanes():
    planner = planner_on(allow_unknown=True)
    assert planner.plan_through((4, 2), [(8, 2), (6, 2)]).lanes == (10, 10, 11, 15, 17, 10)
    toward = planner.plan_toward((4, 2), (25, 9))
    assert toward.partial and toward.lanes == (10, 11, 16)


def test_lanes_that_the_robot_does_not_fit_are_named():
    planner = Planner(hall(BOX, (9, 12.1, 10, 13)))
    with pytest.warns(UserWarning, match="does not fit lanes 10, 12:"):
        planner.set_lanes(ring())


def test_bad_lanes_and_ids_are_refused():
    planner = planner_on()
    with pytest.raises(ValueError, match="closed_lanes holds 3"):
        planner.configure(Settings(closed_lanes=[3]))
    with pytest.raises(ValueError, match="must be a Graph"):
        planner.set_lanes("lanes.geojson")
    assert planner.plan((4, 2), (8, 2)).lanes == (10,)


def test_loops_twins_and_lanes_off_the_map_do_no_harm():
    nodes = [(2, 2), (9, 2), (9, 2), (9, 9), (900, 2)]
    graph = Graph(
        nodes, [(0, 0), (0, 1), (0, 1), (1, 2), (2, 3), (1, 4), (4, 3)], costs=[1, 9, 7, 0, 7, 0, 0]
    )
    assert planner_on(graph=graph).plan((2, 2), (9, 9)).cost == pytest.approx(14)


@pytest.mark.parametrize("closed", [[], [10], [14, 15]])
def test_many_goals_agree_with_plan(closed):
    planner, rng = planner_on(BOX, (9, 6, 10, 9), closed_lanes=closed), np.random.default_rng(1)
    places = rng.uniform((0.3, 0.3), (19.7, 13.7), (9, 2))
    matrix = planner.cost_matrix(places, places)
    for (row, column), cost in np.ndenumerate(matrix):
        if cost == math.inf:
            failure(planner, places[row], places[column])
        else:
            assert planner.plan(places[row], places[column]).cost == pytest.approx(cost, 2e-4)
    assert planner.plan_to_nearest(places[0], places[1:]).goal_index == matrix[0, 1:].argmin()


@pytest.mark.skipif(not SHARED.is_dir(), reason="Nav2's warehouse is not in ../shared")
def test_nav2s_warehouse_is_never_driven_against_a_lane():
    grid = load_map(SHARED / "maps/nav2_warehouse/warehouse.yaml")
    graph = load_graph(SHARED / "graphs/warehouse_graph.geojson")
    planner, walls = Planner(grid, Settings(max_planning_time=0)), reference.Walls(grid)
    planner.set_lanes(graph)
    for start, goal in np.random.default_rng(0).choice(graph.positions, (25, 2)):
        plan = planner.plan(start, goal)
        assert metres_against(graph, plan.poses) < 0.1
        assert distances(graph, plan.poses).min(axis=1).max() <= 1
        assert walls.clearance(plan.poses) >= 0.22 - 1e-9
