"""Extreme but legal input overflows nothing, and input past a limit is refused by name."""

import math
import threading

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from astar_planner.planning.planner import MAX_WAYPOINTS
from benchmarks.generated_maps import generate
from harness import reference
from support.scenes import text_grid


def pillar(resolution=0.05, origin=(0, 0, 0), side=100):
    data = np.zeros((side, side))
    data[side * 2 // 5 : side * 3 // 5, side * 2 // 5 : side * 3 // 5] = 100
    return Grid(data, resolution, origin)


@pytest.mark.parametrize("multiplier", [2, 1000])
@pytest.mark.slow
def test_a_million_step_maze_has_its_exact_cost(multiplier):
    data = np.full((1401, 1500), 50)
    data[1::4, :-1] = data[3::4, 1:] = 100
    settings = Settings(
        robot_radius=0,
        inflation_radius=0,
        trinary_costmap=False,
        cost_travel_multiplier=multiplier,
        landmarks=2,
        max_planning_time=0,
    )
    planner = Planner(Grid(data, 1), settings)
    steps = 701 * 1499 + 1400
    for _ in range(2):
        plan = planner.plan((0.5, 0.5), (1499.5, 1400.5))
        assert len(plan.cells) == steps + 1
        assert plan.cost == pytest.approx(steps * (1 + multiplier / 2), rel=1e-9)
        planner.prepare()


def test_scores_are_cleared_before_they_could_overflow():
    planner = Planner(pillar(side=2000), Settings(cost_travel_multiplier=1000))
    searches_that_fit = 2**63 // (2000**2 * 1414 * 2**23)
    costs = {planner.plan((1, 1), (2, 1.5)).cost for _ in range(2 * searches_that_fit + 2)}
    assert len(costs) == 1


def test_the_longest_side_is_planned_from_end_to_end():
    for shape in [(3, 32_767), (32_767, 3)]:
        corner = np.array(shape[::-1]) - 0.001
        plan = Planner(Grid(np.zeros(shape), 1)).plan(corner, (0, 0))
        assert plan.length == pytest.approx(math.hypot(*corner))


@pytest.mark.parametrize(
    ("resolution", "origin"),
    [(0.05, (691_875.3, 5_334_760.7, 0.4)), (1e-6, (0, 0, 0)), (1e6, (0, 0, 0))],
)
def test_the_route_does_not_depend_on_origin_or_scale(resolution, origin):
    def plan_on(grid):
        cell = grid.resolution
        settings = Settings(
            robot_radius=min(4.4 * cell, 100), inflation_radius=0, tolerance=min(cell, 100)
        )
        planner = Planner(grid, settings)
        plan = planner.plan(*reference.centres(grid, [(10, 50), (90, 50)]))
        assert len(planner.blocked_segments(plan.poses)) == 0
        assert reference.clearance(grid, plan.poses) >= settings.robot_radius * (1 - 1e-6)
        return plan

    expected = plan_on(pillar(0.05 if resolution < 1 else 1000))
    np.testing.assert_array_equal(plan_on(pillar(resolution, origin)).cells, expected.cells)


@pytest.mark.parametrize("radius", [89.0, 91.0, 130.0, 300.0])
def test_wide_inflation_matches_brute_force(radius):
    data = np.zeros((40, 330))
    data[3, 2] = data[30, 9] = 100
    grid = Grid(data, 0.1)
    settings = Settings(
        robot_radius=radius / 20.3, inflation_radius=radius / 10.01, cost_scaling_factor=0.1
    )
    costs = np.minimum(Planner(grid, settings).costmap, reference.BLOCKED)
    np.testing.assert_array_equal(costs, reference.costmap(grid, settings))


@pytest.mark.parametrize("resolution", [0.05, 1e-6])
def test_a_robot_larger_than_the_map_is_blocked(resolution):
    settings = Settings(robot_radius=100, inflation_radius=100, tolerance=100)
    with pytest.raises(PlanningError) as failure:
        Planner(pillar(resolution), settings).plan((resolution, resolution), (0, 0))
    assert failure.value.reason == "start_blocked"


def test_a_refused_change_leaves_the_planner_as_it_was():
    planner = Planner(pillar())
    cost = planner.plan((0.5, 2.5), (4.5, 2.5)).cost
    with pytest.raises(ValueError, match=r"robot_radius and inflation_radius.*2,048"):
        planner.update(Grid(np.zeros((1, 5000)), 1e-4))
    assert planner.plan((0.5, 2.5), (4.5, 2.5)).cost == cost


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((np.zeros((0, 4)), 1), "empty"),
        ((np.zeros(4), 1), "rows and columns"),
        ((np.zeros((1, 32_768)), 1), "32,767"),
        ((np.broadcast_to(0, (17_000, 17_000)), 1), "256,000,000"),
        (([[0, 255]], 1), "0 to 100"),
        (([[math.nan]], 1), "0 to 100"),
        (([[0.7]], 1), "whole numbers"),
        (([["1"]], 1), "U1"),
        (([[0]], 0), "resolution"),
        (([[0]], math.nan), "resolution"),
        (([[0]], 1, (0, 0, math.nan)), "origin"),
        (([[0]], 1, (0, 0)), "origin"),
    ],
)
def test_a_bad_grid_is_refused_by_name(arguments, named):
    with pytest.raises(ValueError, match=named):
        Grid(*arguments)


@pytest.mark.parametrize(
    "setting",
    [
        {"robot_radius": -1},
        {"robot_radius": 101},
        {"inflation_radius": math.inf},
        {"tolerance": math.nan},
        {"heuristic": "manhattan"},
        {"heuristic_weight": 0.5},
        {"connectivity": 6},
        {"landmarks": 1.5},
        {"smooth": "false"},
        {"max_iterations": True},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Settings(**setting)


@pytest.mark.parametrize(
    "request_",
    [
        lambda planner: planner.plan((0.5, 0.5), (math.inf, 0)),
        lambda planner: planner.plan((0.5,), (1, 0.5)),
        lambda planner: planner.plan(None, "12"),
        lambda planner: planner.plan((0.5, 0.5), (1, 0.5), tolerance=-1),
        lambda planner: planner.plan_through((0.5, 0.5), []),
        lambda planner: planner.plan_through((0.5, 0.5), [(1, 0.5)] * (MAX_WAYPOINTS + 1)),
    ],
)
def test_a_bad_request_is_invalid_input(request_):
    with pytest.raises(PlanningError) as failure:
        request_(Planner(text_grid("...")))
    assert failure.value.reason == "invalid_input"


def test_a_cancelled_plan_is_never_returned_as_partial():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(PlanningError) as failure:
        Planner(pillar(), Settings(allow_partial=True)).plan((1, 1), (4, 4), cancel=cancel)
    assert failure.value.reason == "cancelled"


def test_the_iteration_limit_is_exact():
    needed = Planner(pillar()).plan((0.5, 2.5), (4.5, 2.5)).expansions
    assert (
        not Planner(pillar(), Settings(max_iterations=needed)).plan((0.5, 2.5), (4.5, 2.5)).partial
    )
    with pytest.raises(PlanningError, match="max_iterations"):
        Planner(pillar(), Settings(max_iterations=needed - 1)).plan((0.5, 2.5), (4.5, 2.5))


@pytest.mark.parametrize("weight", [1.1, 2, 100])
@pytest.mark.parametrize("kind", ["office", "maze"])
def test_a_weighted_search_expands_no_cell_twice_and_keeps_its_bound(kind, weight):
    grid = generate(kind, 500, 400)
    planner, exact = Planner(grid, Settings(heuristic_weight=weight)), Planner(grid)
    floor = reference.cells_where(planner.costmap == 0)
    for cells in np.random.default_rng(0).choice(floor, (10, 2)):
        plan = planner.plan(*reference.centres(grid, cells))
        assert plan.expansions == planner.expanded().sum()
        assert plan.cost <= weight * exact.plan(*reference.centres(grid, cells)).cost


@pytest.mark.parametrize("prepared", [False, True])
def test_a_search_among_ways_that_nearly_tie_does_not_open_its_cells_over_and_over(prepared):
    specks = Grid((np.random.default_rng(0).random((900, 1200)) < 0.002) * 100, 0.05)
    settings = Settings(robot_radius=0.02, cost_travel_multiplier=0.001, max_planning_time=0)
    planner = Planner(specks, settings)
    if prepared:
        planner.prepare()
    for start, goal in np.random.default_rng(1).uniform(1, (59, 44), (8, 2, 2)):
        assert planner.plan(start, goal).expansions < 1.8 * specks.data.size
