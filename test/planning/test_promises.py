"""The seven promises that every plan keeps, on random maps, against an independent reference.

A failure names its seed: `Scene(seed)` rebuilds the map and the settings. Set PROMISE_SEEDS for a
longer hunt.
"""

import dataclasses
import math
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

from astar_planner import Grid, Plan, Planner, PlanningError, Settings
from harness import reference
from support.scenes import ROUNDING, Scene

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", 150)))

pytestmark = pytest.mark.slow


def for_many_scenes(at_least, **fixed):
    """Run a check on every seed. It yields once a case, so that it cannot pass by finding none."""

    def decorate(check):
        def test():
            cases = 0
            for seed in SEEDS:
                scene = Scene(seed, **fixed)
                try:
                    cases += sum(1 for _ in check(scene))
                except AssertionError as error:
                    raise AssertionError(f"seed {seed}: {scene.settings}") from error
            assert cases >= at_least

        return test

    return decorate


def plans(scene, start_is=None, goal_is=None):
    """The trips that have a plan; from a clear start to any goal unless said otherwise."""
    trips = scene.trips(start_is or scene.is_clear, goal_is or (lambda _: True))
    return (trip for trip in trips if isinstance(trip[2], Plan))


def assert_clear(scene, poses):
    distance = scene.walls.clearance(poses)
    assert scene.clearance(poses) >= scene.settings.robot_radius - scene.slack
    assert distance > 1e-12 * scene.cell, "the path touches an obstacle"
    inside = reference.to_cells(scene.grid, poses)
    assert (inside >= -ROUNDING).all()
    assert (inside <= np.add(scene.costs.shape[::-1], ROUNDING)).all()


def least_cost(scene, plan):
    return scene.routes.least_costs(plan.cells[0])[plan.cells[-1][1], plan.cells[-1][0]]


def turn(angle):
    return abs((angle + math.pi) % math.tau - math.pi)


@for_many_scenes(at_least=100)
def test_the_costmap_follows_the_distance_to_obstacle_squares(scene):
    costmap = scene.planner.costmap
    assert (costmap.dtype, costmap.shape) == (np.uint8, scene.grid.data.shape)
    assert (scene.costs >= reference.costmap(scene.grid, scene.settings, +scene.slack)).all()
    assert (scene.costs <= reference.costmap(scene.grid, scene.settings, -scene.slack)).all()
    yield


# 1. Clear


@for_many_scenes(at_least=500)
def test_no_point_of_a_path_is_too_near_an_obstacle(scene):
    for _, _, plan in plans(scene):
        assert_clear(scene, plan.poses)
        assert len(scene.planner.blocked_segments(plan.poses)) == 0
        yield


# 2. Optimal


@for_many_scenes(at_least=500)
def test_the_route_is_legal_and_costs_the_least_possible(scene):
    for _, _, plan in plans(scene):
        walked = reference.route_cost(scene.costs, plan.cells, scene.cell, scene.settings)
        assert plan.cost == pytest.approx(walked, rel=1e-4)
        assert plan.cost == pytest.approx(least_cost(scene, plan), rel=1e-4)
        assert not plan.partial
        yield


@for_many_scenes(at_least=300)
def test_a_trip_between_passable_centres_is_routed_between_those_cells(scene):
    for cells in scene.rng.choice(scene.passable, (4, 2)) if len(scene.passable) else ():
        if np.isfinite(scene.routes.least_costs(cells[0])[cells[1][1], cells[1][0]]):
            plan = scene.planner.plan(*reference.centres(scene.grid, cells))
            assert plan.cells[[0, -1]].tolist() == cells.tolist()
            assert (plan.goal_offset, plan.way_out) == (0, 0)
            yield


@for_many_scenes(at_least=500)
def test_a_weight_bounds_the_cost(scene):
    weight = scene.rng.choice([1.01, 1.2, 2.0, 10.0])
    scene.planner.configure(dataclasses.replace(scene.settings, heuristic_weight=weight))
    for _, _, plan in plans(scene):
        walked = reference.route_cost(scene.costs, plan.cells, scene.cell, scene.settings)
        assert plan.cost == pytest.approx(walked, rel=1e-4)
        assert plan.cost <= weight * least_cost(scene, plan) * (1 + 1e-4)
        assert_clear(scene, plan.poses)
        yield


@for_many_scenes(at_least=500)
def test_the_same_query_gives_the_same_path_whatever_came_before(scene):
    twin = Planner(scene.grid, scene.settings)
    if scene.prepared:
        twin.prepare()
    for start, goal, plan in reversed(list(plans(scene))):
        assert np.array_equal(twin.plan(start, goal).poses, plan.poses)
        assert np.array_equal(scene.planner.plan(start, goal).poses, plan.poses)
        yield


# 3. Complete


@for_many_scenes(at_least=500)
def test_a_route_is_found_whenever_both_ends_join_it(scene):
    for start, goal, answer in scene.trips(scene.is_clear, scene.is_clear):
        firsts, lasts = scene.joinable(start), scene.joinable(goal)
        if any(np.isfinite(scene.routes.least_costs(a)[b[1], b[0]]) for a in firsts for b in lasts):
            assert isinstance(answer, Plan), answer
            assert answer.goal_offset == 0
            yield


@for_many_scenes(at_least=50, max_iterations=1)
def test_no_path_is_known_without_a_search(scene):
    for cells in scene.rng.choice(scene.passable, (8, 2)) if len(scene.passable) else ():
        if np.isinf(scene.routes.least_costs(cells[0])[cells[1][1], cells[1][0]]):
            with pytest.raises(PlanningError) as failure:
                scene.planner.plan(*reference.centres(scene.grid, cells))
            assert failure.value.reason == "no_path"
            yield


# 4. Exact ends


@for_many_scenes(at_least=500)
def test_the_path_runs_from_the_very_start_to_the_goal_or_says_how_far_short(scene):
    for start, goal, plan in plans(scene, start_is=lambda _: True):
        assert plan.poses[0, :2].tolist() == start.tolist()
        assert turn(plan.poses[-1, 2] - goal[2]) < 1e-12
        if plan.goal_offset == 0:
            assert plan.poses[-1, :2].tolist() == goal[:2].tolist()
        moved = math.dist(plan.poses[-1, :2], goal[:2])
        assert plan.goal_offset == pytest.approx(moved, abs=scene.slack)
        assert plan.goal_offset <= scene.settings.tolerance + scene.slack
        assert plan.length == pytest.approx(reference.step_lengths(plan.poses).sum())
        yield


@for_many_scenes(at_least=200)
def test_a_goal_too_near_moves_to_the_nearest_reachable_place_with_room_to_spare(scene):
    tolerance, roomy = scene.settings.tolerance, scene.settings.robot_radius + scene.cell
    room = reference.centre_distances(scene.grid, scene.walls.mask)
    for start, goal, answer in scene.trips(scene.is_clear, scene.is_too_near):
        firsts = scene.joinable(start)
        if not firsts:
            continue
        cells = scene.reachable_from(answer.cells[0] if isinstance(answer, Plan) else firsts[0])
        distances = scene.distances_to(goal, cells)
        within = distances < tolerance - scene.slack
        places = reference.centres(scene.grid, cells)
        if not scene.is_inside(goal):
            # There and back again, so that every other segment is a line of sight.
            lines = np.stack(np.broadcast_arrays(goal[:2], places[within]), axis=1).reshape(-1, 2)
            if within.any():
                within[within] = scene.walls.segment_clearances(lines)[::2] > 1e-3 * scene.cell
            # Where walls hide all the floor, the goal is inside a thing, and may move out of it.
            if isinstance(answer, Plan) and scene.walls.clearance(goal) > 0 and within.any():
                way = [goal[:2], answer.poses[-1, :2]]
                assert scene.walls.segment_clearances(way, shrink=1e-3)[0] > 0
        spare = within & (room[cells[:, 1], cells[:, 0]] > roomy + scene.slack)
        spare &= reference.edge_distances(scene.grid, scene.settings, places) > roomy + scene.slack
        if not isinstance(answer, Plan):
            assert answer.reason == "goal_blocked", answer
            assert not within.any(), answer
        elif spare.any():
            assert 0 < answer.goal_offset <= distances[spare].min() + scene.slack
            assert scene.clearance(answer.poses[-1]) >= roomy - scene.slack
        elif scene.clearance(answer.poses[-1]) < roomy - scene.slack:
            assert 0 < answer.goal_offset <= distances[within].min(initial=np.inf) + scene.slack
        yield


@for_many_scenes(at_least=200)
def test_start_equal_to_goal_gives_one_pose(scene):
    for point in scene.points(scene.is_clear, 3):
        plan = scene.planner.plan(point, (*point, 1.25))
        assert plan.poses.tolist() == [[*point, 1.25]]
        assert (plan.length, plan.cost, plan.goal_offset) == (0, 0, 0)
        yield


@for_many_scenes(at_least=300)
def test_an_end_off_the_map_is_named(scene):
    height, width = scene.costs.shape
    for inside in scene.points(scene.is_clear, 1):
        for beyond in [(-0.01, 0.5), (0.5, -0.01), (width + 0.01, 0.5), (0.5, height + 0.01)]:
            outside = reference.to_world(scene.grid, beyond)
            for ends, reason in [((outside, inside), "start"), ((inside, outside), "goal")]:
                with pytest.raises(PlanningError) as failure:
                    scene.planner.plan(*ends)
                assert failure.value.reason == f"{reason}_outside_map"
            yield


# 5. A parked robot can leave


def is_parked(scene, point):
    return scene.is_too_near(point) and scene.occupied.clearance(point) > scene.slack


def longest_way_out(scene):
    return scene.settings.robot_radius + scene.settings.tolerance


def nearest_allowed(scene, start):
    """A cell nearer to a wall than the start is; but the robot's radius is always enough."""
    return min(scene.occupied.clearance(start) - scene.cell, scene.settings.robot_radius)


def straight_way_out(scene, start, cells):
    """The length of the shortest straight way out to one of these cells that the promise allows."""
    floor = max(nearest_allowed(scene, start), 0) + scene.slack
    distances = scene.distances_to(start, cells)
    # Unknown cells beyond the robot's own footprint may hold it.
    every_cell = np.indices(scene.costs.shape)[::-1].reshape(2, -1).T
    under = scene.distances_to(start, every_cell) <= scene.settings.robot_radius
    holding = reference.Walls(scene.grid, scene.walls.mask & ~under.reshape(scene.costs.shape))
    for nearest in np.argsort(distances)[:40]:
        way = [start, reference.centres(scene.grid, cells[nearest])]
        if scene.occupied.clearance(way) > floor and holding.clearance(way) > scene.slack:
            return distances[nearest]
    return math.inf


@for_many_scenes(at_least=150)
def test_a_parked_start_opens_with_the_shortest_way_out(scene):
    for start, _, plan in plans(scene, lambda point: is_parked(scene, point)):
        opening = plan.poses[: plan.way_out + 1]
        assert plan.way_out > 0
        assert scene.occupied.segment_clearances(opening, shrink=ROUNDING).min() > 0
        assert scene.occupied.clearance(opening) >= nearest_allowed(scene, start) - scene.slack
        assert_clear(scene, plan.poses[plan.way_out :])

        length = reference.step_lengths(opening).sum()
        along = np.append(0, reference.step_lengths(opening).cumsum())
        at_limit = [np.interp(longest_way_out(scene), along, axis) for axis in opening.T[:2]]
        assert not scene.is_too_near(np.array(at_limit))
        shortest = straight_way_out(scene, start, scene.reachable_from(plan.cells[0]))
        # A way that passes nearer floor by, for the goal's, may be longer so as not to squeeze.
        passes_by = straight_way_out(scene, start, scene.passable) < shortest
        assert length <= shortest + scene.slack or passes_by
        assert len(scene.planner.blocked_segments(plan.poses)) == 0
        assert len(scene.planner.blocked_segments(plan.poses, plan.way_out)) == 0
        yield


@for_many_scenes(at_least=50)
def test_a_parked_start_is_blocked_only_with_no_way_out(scene):
    reach = longest_way_out(scene)
    for start, _, answer in scene.trips(lambda point: is_parked(scene, point), scene.is_clear):
        if isinstance(answer, PlanningError) and answer.reason == "start_blocked":
            assert straight_way_out(scene, start, scene.passable) > reach - scene.slack, answer
            yield


@for_many_scenes(at_least=200)
def test_a_start_inside_an_occupied_cell_is_blocked(scene):
    for _, _, answer in scene.trips(lambda p: scene.is_inside(p, scene.occupied), scene.is_clear):
        assert getattr(answer, "reason", None) == "start_blocked"
        yield


# 6. Drivable


@for_many_scenes(at_least=500)
def test_poses_are_about_a_cell_apart_and_head_along_the_path(scene):
    for _, _, plan in plans(scene, start_is=lambda _: True):
        steps = reference.step_lengths(plan.poses) / scene.cell
        assert ((steps > ROUNDING) & (steps < 1.6)).all()
        assert len(steps) < 6 or steps.mean() > 0.6

        # A pose may face along the step before it, the step after it, or anywhere between.
        dx, dy = np.diff(plan.poses[:, :2], axis=0).T
        onward = np.arctan2(dy, dx)
        arriving = np.concatenate([onward[:1], onward[:-1]])
        yaw = plan.poses[:-1, 2]
        assert (turn(yaw - arriving) + turn(onward - yaw) <= turn(onward - arriving) + 1e-3).all()
        yield


@for_many_scenes(at_least=500, smooth=True)
def test_smoothing_does_not_pull_the_path_toward_walls(scene):
    for _, _, plan in plans(scene):
        inner = plan.poses[1:-1]
        integral = reference.cost_integral(scene.grid, scene.costs, inner, scene.settings)
        assert integral <= 1.02 * plan.cost + scene.slack
        yield


@for_many_scenes(at_least=500, smooth=True)
def test_the_path_does_not_hook_back_at_an_end_where_it_could_go_straight(scene):
    for _, _, plan in plans(scene):
        for ends in (plan.poses[:3, :2], plan.poses[-3:, :2]) if len(plan.poses) > 2 else ():
            first, second = np.diff(ends, axis=0) / scene.cell
            assert first @ second > -ROUNDING or not scene.is_clear(ends[::2])
        yield


@for_many_scenes(at_least=500, smooth=False)
def test_unsmoothed_poses_follow_the_cell_centres(scene):
    for _, _, plan in plans(scene):
        for centre in reference.centres(scene.grid, plan.cells[1:-1]):
            assert np.linalg.norm(plan.poses[:, :2] - centre, axis=1).min() < scene.slack
        yield


@for_many_scenes(at_least=300, smooth=True)
def test_the_path_is_straight_across_open_floor(scene):
    scene.planner.update(Grid(np.zeros_like(scene.grid.data), scene.cell, scene.grid.origin))
    for _ in range(4):
        start, goal = scene.anywhere(), scene.anywhere()
        room = reference.edge_distances(scene.grid, scene.settings, [start, goal]).min()
        if room < scene.settings.robot_radius + scene.cell:
            continue
        length = scene.planner.plan(start, goal).length
        assert length == pytest.approx(math.dist(start, goal), abs=0.01 * scene.cell)
        yield


# 7. Bounded


@for_many_scenes(at_least=200)
def test_the_iteration_limit_holds_and_a_partial_route_is_marked_and_clear(scene):
    for start, goal, whole in list(plans(scene)):
        if whole.expansions < 8:
            continue
        limited = dataclasses.replace(scene.settings, max_iterations=whole.expansions // 2)
        scene.planner.configure(limited)
        with pytest.raises(PlanningError) as failure:
            scene.planner.plan(start, goal)
        assert failure.value.reason == "iteration_limit"

        scene.planner.configure(dataclasses.replace(limited, allow_partial=True))
        part = scene.planner.plan(start, goal)
        assert part.partial
        assert part.expansions <= limited.max_iterations
        assert part.poses[0, :2].tolist() == start.tolist()
        assert_clear(scene, part.poses)
        yield


@pytest.fixture(scope="module")
def serpentine():
    """A trip of two million steps, which no machine finishes in a millisecond."""
    data = np.zeros((2001, 2000), np.int8)
    data[1::4, :-1] = data[3::4, 1:] = 100
    return Grid(data, 1.0), (0.5, 0.5), (0.5, 2000.5)


def test_the_time_limit_has_its_own_reason_and_its_own_partial_route(serpentine):
    grid, start, goal = serpentine
    planner = Planner(grid, Settings(robot_radius=0, max_planning_time=0.001))
    with pytest.raises(PlanningError) as failure:
        planner.plan(start, goal)
    assert failure.value.reason == "time_limit"

    planner.configure(dataclasses.replace(planner.settings, allow_partial=True))
    part = planner.plan(start, goal)
    assert part.partial
    assert part.expansions < 1_000_000


def test_a_cancelled_search_says_so_and_leaves_the_planner_sound(serpentine):
    grid, start, goal = serpentine
    planner = Planner(grid, Settings(robot_radius=0, max_planning_time=0, allow_partial=True))
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(PlanningError) as failure:
        planner.plan(start, goal, cancel=cancel)
    assert failure.value.reason == "cancelled"
    assert planner.plan(start, (9.5, 0.5)).length == pytest.approx(9)


def test_loading_the_kernels_does_not_count_against_the_time_limit():
    # The clock jumps an hour whenever numba compiles a kernel or loads one from its cache.
    script = """
import time
from numba.core.dispatcher import Dispatcher
hours, compile_kernel = [], Dispatcher.compile
Dispatcher.compile = lambda *args: hours.append(3600) or compile_kernel(*args)
for name in ("monotonic", "perf_counter"):
    setattr(time, name, lambda clock=getattr(time, name): clock() + sum(hours))

import numpy as np
from astar_planner import Grid, Planner, Settings
data = np.zeros((600, 600))
data[300, 20:] = 100
planner = Planner(Grid(data, 0.05), Settings(heuristic="zero", max_planning_time=600))
assert not planner.plan((29, 15.15), (29, 14.95)).partial and hours
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=600)


def test_the_work_of_a_plan_follows_the_trip_not_the_map():
    def work(side):
        data = np.zeros((side, side), np.int8)
        data[30:70, 50] = 100
        planner = Planner(Grid(data, 0.05), Settings(max_planning_time=0))
        trip = (2.4, 2.5), (2.6, 2.5)  # a parked start and a moved goal, either side of the wall
        planner.plan(*trip)
        tracemalloc.start()
        expansions = planner.plan(*trip).expansions
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return np.array([expansions, peak_bytes])

    assert (work(2000) <= 1.5 * work(200)).all()
