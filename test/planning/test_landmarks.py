"""Landmarks speed a search up, never change its cost, and go when they could mislead it."""

import dataclasses
import threading
import tracemalloc

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from astar_planner.planning.grid.landmarks import MAX_BYTES, table_count
from benchmarks.generated_maps import generate
from harness import reference
from support.scenes import Scene, random_grid, random_settings, text_grid

POINT_ROBOT = Settings(robot_radius=0, inflation_radius=0)


def outcome(planner, start, goal):
    try:
        return None, planner.plan(start, goal).cost
    except PlanningError as error:
        return error.reason, 0


def edited(grid, rng):
    data = grid.data.copy()
    row, column = rng.integers(data.shape)
    data[row : row + rng.integers(1, 9), column : column + rng.integers(1, 9)] = rng.choice(
        [100, 100, 0, -1, 40]
    )
    return Grid(data, grid.resolution, grid.origin)


@pytest.mark.parametrize("kind", ["office", "warehouse", "clutter", "maze"])
@pytest.mark.parametrize("changes", [{}, {"connectivity": 4}, {"landmarks": 3}], ids=str)
@pytest.mark.slow
def test_long_routes_are_optimal_with_fresh_tables_and_with_outdated_ones(kind, changes):
    grid, settings = generate(kind, 420, 380, seed=3), Settings(**changes)
    planner, rng = Planner(grid, settings), np.random.default_rng(5)
    planner.prepare()
    for marks in (0, 25):
        planner.set_marks(rng.uniform(0, 19, (marks, 2)))
        assert planner.prepared
        costs = np.minimum(planner.costmap, reference.BLOCKED)
        routes = reference.Routes(costs, grid.resolution, settings)
        for start in rng.choice(reference.cells_where(costs < reference.BLOCKED), 3):
            least = routes.least_costs(start)
            for goal in rng.choice(reference.cells_where(np.isfinite(least)), 12):
                plan = planner.plan(*reference.centres(grid, [start, goal]))
                optimum = least[goal[1], goal[0]]
                assert optimum - 1e-9 <= plan.cost <= optimum * settings.heuristic_weight * 1.0001
                assert plan.cells[[0, -1]].tolist() == [start.tolist(), goal.tolist()]
                walked = reference.route_cost(costs, plan.cells, grid.resolution, settings)
                assert walked == pytest.approx(plan.cost)


def test_tables_cut_the_expansions_in_every_component():
    maze = generate("maze", 300, 300).data
    planner = Planner(Grid(np.hstack([maze, maze]), 0.05))
    floor = reference.cells_where(planner.costmap[:, :300] < reference.BLOCKED)
    trips = [reference.centres(planner.grid, floor[[0, -1]] + (shift, 0)) for shift in (0, 300)]
    before = [planner.plan(*trip).expansions for trip in trips]
    planner.prepare()
    for trip, expansions in zip(trips, before, strict=True):
        assert planner.plan(*trip).expansions < expansions / 3


@pytest.mark.parametrize("seed", range(40))
def test_after_any_sequence_of_changes_plans_equal_a_new_planners(seed):
    scene = Scene(seed, landmarks=4)
    planner, rng = scene.planner, scene.rng
    marks, keepout = np.empty((0, 2)), None
    for _ in range(12):
        change = rng.choice(
            ["edit", "edit", "edit", "marks", "keepout", "map", "setting", "prepare"]
        )
        if change == "edit":
            planner.update(edited(planner.grid, rng))
        elif change == "marks":
            marks = np.array([scene.anywhere() for _ in range(rng.integers(4))])
            planner.set_marks(marks)
        elif change == "keepout":
            zone = Grid([[100]], 3 * scene.cell, (*scene.anywhere(), rng.uniform(0, 1)))
            keepout = zone if rng.random() < 0.7 else None
            planner.set_keepout(keepout)
        elif change == "map":
            planner.update(Grid(random_grid(rng).data, scene.cell, scene.grid.origin))
        elif change == "setting":
            name = rng.choice(["robot_radius", "cost_travel_multiplier", "allow_unknown"])
            value = getattr(random_settings(rng, scene.cell), name)
            planner.configure(dataclasses.replace(planner.settings, **{name: value}))
        else:
            planner.prepare()

        scene.grid = planner.grid
        fresh = Planner(planner.grid, planner.settings)
        fresh.set_keepout(keepout)
        fresh.set_marks(marks)
        np.testing.assert_array_equal(planner.costmap, fresh.costmap)
        for _ in range(4):
            trip = scene.anywhere(), scene.anywhere()
            reason, cost = outcome(fresh, *trip)
            assert outcome(planner, *trip) == (reason, pytest.approx(cost, rel=1e-4))


def test_windows_of_a_large_map_are_redone_exactly():
    grid, rng = generate("office", 700, 500), np.random.default_rng(0)
    planner = Planner(grid)
    for _ in range(30):
        grid = edited(edited(grid, rng), rng)
        planner.update(grid)
        fresh = Planner(grid)
        np.testing.assert_array_equal(planner.costmap, fresh.costmap)
        trip = rng.uniform(1, 24, (2, 2))
        assert outcome(planner, *trip) == outcome(fresh, *trip)


def test_tables_survive_what_only_raises_costs():
    planner = Planner(text_grid("...../...../....."), POINT_ROBOT)
    planner.set_marks([(1.5, 1.5)])
    planner.prepare()
    planner.set_marks([])  # they were built without it
    planner.update(text_grid("...../..#../....."))
    planner.update(text_grid("...../...../....."))  # back to what they were built from
    planner.configure(dataclasses.replace(POINT_ROBOT, robot_radius=0.6, tolerance=1))
    assert planner.prepared


@pytest.mark.parametrize(
    "change",
    [
        lambda planner: planner.update(text_grid("...../...../.....")),
        lambda planner: planner.update(text_grid("...../..#..")),
        lambda planner: planner.configure(Settings(robot_radius=0, cost_travel_multiplier=1)),
        lambda planner: planner.configure(Settings(robot_radius=0, inflation_radius=0)),
        lambda planner: planner.configure(Settings(robot_radius=0, connectivity=4)),
    ],
)
@pytest.mark.parametrize("during_build", [False, True])
def test_tables_go_when_they_could_overestimate(change, during_build):
    planner = Planner(text_grid("...../..#../....."), Settings(robot_radius=0))
    landmarks = planner.start_preparing()
    if not during_build:
        landmarks.run()
        assert planner.prepared
    change(planner)
    landmarks.run()
    assert not planner.prepared
    assert planner.needs_preparing


def test_an_unchanged_map_changes_nothing():
    planner = Planner(text_grid("...../..#../....."))
    planner.prepare()
    planner.update(text_grid("...../..#../....."))
    assert (planner.revision, planner.prepared) == (0, True)


def test_plans_go_on_while_another_thread_builds():
    planner = Planner(generate("office", 600, 600))
    floor = reference.cells_where(planner.costmap == 0)
    trip = reference.centres(planner.grid, floor[[0, -1]])
    cost = planner.plan(*trip).cost
    builder = threading.Thread(target=planner.start_preparing().run)
    builder.start()
    while builder.is_alive():
        assert planner.plan(*trip).cost == pytest.approx(cost, rel=1e-4)
    assert planner.prepared


@pytest.mark.parametrize(
    ("floor", "count"), [(4_000_000, 16), (8_000_000, 8), (40_000_000, 1), (65_000_000, 0)]
)
def test_larger_floors_get_fewer_tables(floor, count):
    assert table_count(Settings(), floor) == count
    assert 4 * floor * count <= MAX_BYTES


@pytest.mark.parametrize(
    ("floor", "wanted", "count"),
    [(300_000, 16, 16), (700_000, 16, 8), (5_000_000, 16, 4), (40_000_000, 16, 1), (10**6, 2, 2)],
)
def test_tables_are_halved_to_fit_their_room_but_four_may_exceed_it(floor, wanted, count):
    assert table_count(Settings(landmarks=wanted), floor, 24e6) == count


def test_tables_take_memory_for_the_floor_and_not_for_the_unknown_around_it():
    office = generate("office", 300, 200).data
    planner = Planner(Grid(np.pad(office, 1000, constant_values=-1), 0.05))
    planner.prepare()
    planner.update(Grid(np.pad(office, 1100, constant_values=-1), 0.05))
    tracemalloc.start()
    planner.prepare()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    floor, cells = (planner.costmap < reference.BLOCKED).sum(), planner.costmap.size
    assert 64 * floor < held < 64 * floor + 1.5 * cells


def test_a_map_with_no_floor_can_be_prepared():
    planner = Planner(Grid(np.full((20, 20), -1), 0.05))
    planner.prepare()
    assert outcome(planner, (0.5, 0.5), (0.6, 0.6))[0] == "start_blocked"
