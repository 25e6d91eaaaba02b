"""Fields, matrices and the nearest goal agree with `plan`, and with scipy's Dijkstra."""

import math
import threading

import numpy as np
import pytest

from astar_planner import Graph, Grid, Planner, PlanningError, Settings
from harness import reference
from harness.rooms import room
from support.planner_scenes import PILLAR, WALL
from support.scenes import random_grid, random_settings

CLOSE = 2e-4
pytestmark = pytest.mark.filterwarnings("ignore::astar_planner.MovedGoalsWarning")


def planned_costs(planner, starts, goals):
    def cost(start, goal):
        try:
            return planner.plan(start, goal).cost
        except PlanningError:
            return math.inf

    return np.array([[cost(start, goal) for goal in goals] for start in starts])


def scattered(rng, grid, count, spread=1.0):
    shares = 0.5 + spread * rng.uniform(-0.5, 0.5, (count, 2))
    return reference.to_world(grid, shares * (grid.width, grid.height))


def random_planner(rng, lanes):
    grid = random_grid(rng)
    settings = random_settings(
        rng,
        grid.resolution,
        heuristic_weight=1,
        lane_deviation=min(rng.choice([0, 3, 8]) * grid.resolution, 10),
        closed_lanes=[0, 1][: rng.integers(3) * lanes],
    )
    planner = Planner(grid, settings)
    if lanes:
        ring = np.column_stack([np.arange(6), np.roll(np.arange(6), 1)])
        edges = np.concatenate([ring, ring[rng.random(6) < 0.5, ::-1]])
        planner.set_lanes(Graph(scattered(rng, grid, 6), edges, rng.uniform(0.5, 2, len(edges))))
    if rng.random() < 0.5:
        planner.prepare()
    return planner


def test_on_random_maps_every_answer_is_that_of_plan():
    """Places are anywhere: in walls, in slots, between components and off the map."""
    for seed in range(80):
        rng = np.random.default_rng(seed)
        planner = random_planner(rng, lanes=False)
        places = scattered(rng, planner.grid, 8, spread=1.05)
        starts, goals = places[: rng.integers(1, 7)], places[rng.integers(6) :]
        expected = planned_costs(planner, starts, goals)
        np.testing.assert_allclose(
            planner.cost_matrix(starts, goals), expected, CLOSE, err_msg=seed
        )
        for start, row in zip(starts, expected, strict=True):
            if row.min() == math.inf:
                with pytest.raises(PlanningError, match="no goal can be reached"):
                    planner.plan_to_nearest(start, goals)
            else:
                plan = planner.plan_to_nearest(start, goals)
                assert plan.cost == pytest.approx(row.min(), CLOSE) == row[plan.goal_index], seed


@pytest.mark.filterwarnings("ignore:the robot does not fit")
@pytest.mark.parametrize("lanes", [False, True])
def test_the_field_is_the_matrix_from_every_centre(lanes):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        planner = random_planner(rng, lanes)
        cells = rng.permutation(reference.cells_where(planner.costmap < reference.BLOCKED))[:60]
        goal = scattered(rng, planner.grid, 1)
        expected = planner.cost_matrix(reference.centres(planner.grid, cells), goal)[:, 0]
        try:
            field = planner.cost_field(goal[0])
        except PlanningError as error:
            assert error.reason == "goal_blocked" and np.isinf(expected).all()
            continue
        # A field does not see where the way to a lane would trespass on another.
        agree = np.isclose(field[cells[:, 1], cells[:, 0]], expected, CLOSE)
        assert agree.all() or (lanes and agree.mean() > 0.7), seed
        assert np.isinf(field[planner.costmap >= reference.BLOCKED]).all()


@pytest.mark.parametrize(
    "changes",
    [{}, {"connectivity": 4}, {"cost_travel_multiplier": 1000, "cost_scaling_factor": 0}],
    ids=["default", "four neighbours", "too costly for 32 bits"],
)
def test_a_large_matrix_is_scipys(changes):
    grid, settings = (
        room(PILLAR, (7, 0, 7.2, 4.5), (0, 1.5, 2, 1.6), (2, 0, 2.1, 1.6)),
        Settings(**changes),
    )
    planner, shares = Planner(grid, settings), []
    floor = reference.cells_where(planner.costmap < reference.BLOCKED)
    cells = np.random.default_rng(0).permutation(floor)[:70]
    routes = reference.Routes(planner.costmap, grid.resolution, settings)
    expected = [routes.least_costs(cell)[cells[:, 1], cells[:, 0]] for cell in cells[:50]]
    places = reference.centres(grid, cells)
    matrix = planner.cost_matrix(places[:50], places, progress=shares.append)
    np.testing.assert_allclose(matrix, expected, 5e-5)
    np.testing.assert_allclose(planner.cost_field(places[0]), routes.least_costs(cells[0]), 1e-5)
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


def test_the_nearest_goal_is_found_when_the_tables_mislead():
    planner = Planner(room())
    planner.prepare()
    planner.set_marks([(5.0, y) for y in np.arange(0, 5, 0.04)])
    goals = [(5.8, 1 + 0.1 * step) for step in range(8)] + [(1.0, 1.0, 2.0)]
    plan = planner.plan_to_nearest((4.2, 1.0), goals)
    assert (plan.goal_index, plan.poses[-1].tolist()) == (8, [1.0, 1.0, 2.0])


def test_a_car_gets_the_costs_of_its_own_paths():
    planner = Planner(room(), Settings(minimum_turning_radius=1.0, max_planning_time=0))
    start, goals = (5, 3, 0), [(4, 3, 0), (8, 3, 0), (20, 3, 0)]
    assert planner.plan_to_nearest(start, goals).goal_index == 1
    assert np.array_equal(
        planner.cost_matrix([start], goals), planned_costs(planner, [start], goals)
    )


CALLS = [
    lambda planner, **more: planner.cost_field((9, 3), **more),
    lambda planner, **more: planner.cost_matrix([(1, 3)], [(9, 3)], **more),
    lambda planner, **more: planner.plan_to_nearest((1, 3), [(9, 3), (9, 4)], **more),
]


@pytest.mark.parametrize("call", CALLS)
def test_limits_and_cancelling_hold(call):
    cancel = threading.Event()
    cancel.set()
    for changes, more, reason in [
        ({}, {"cancel": cancel}, "cancelled"),
        ({"max_iterations": 50}, {}, "iteration_limit"),
        ({"max_planning_time": 1e-9}, {}, "time_limit"),
    ]:
        planner = Planner(room(PILLAR), Settings(**changes))
        if call is CALLS[1] and changes:
            assert np.isnan(call(planner)).all()
            continue
        with pytest.raises(PlanningError) as caught:
            call(planner, **more)
        assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("call", "reason", "text"),
    [
        (lambda p: p.cost_matrix([(1, 1)], [(1, 1), (math.nan, 1)]), "invalid_input", "index 1"),
        (lambda p: p.cost_matrix([(1, 1)] * 1001, [(1, 1)] * 1000), "invalid_input", "limit"),
        (lambda p: p.plan_to_nearest((1, 1), [(1, 1)] * 10_001), "invalid_input", "limit"),
        (lambda p: p.plan_to_nearest((1, 1), []), "invalid_input", "at least one"),
        (lambda p: p.plan_to_nearest((1, 1), [(9, 1), (8, 1)]), "no_path", "index 1"),
        (lambda p: p.plan_to_nearest((5, 1), [(9, 1)]), "start_blocked", "start"),
        (lambda p: p.cost_field((50, 1)), "goal_outside_map", "outside"),
        (lambda p: p.cost_field((5, 3), tolerance=0), "goal_blocked", "no room"),
    ],
)
def test_a_request_with_no_answer_says_why(call, reason, text):
    with pytest.raises(PlanningError, match=text) as caught:
        call(Planner(room(WALL)))
    assert caught.value.reason == reason


def test_no_places_give_an_empty_matrix():
    assert Planner(Grid([[0]], 1.0)).cost_matrix([], [(0.5, 0.5)]).shape == (0, 1)
