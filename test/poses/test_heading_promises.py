"""Clear, feasible, complete and near the best: on random maps, against independent references."""

import math
from collections import Counter

import numpy as np
import pytest
import shapely
from shapely import affinity

from astar_planner import Planner, PlanningError, Settings
from support.outlines import Lattice, World, assert_drivable, box, floor_plan
from support.random_robots import random_robot, random_world

pytestmark = pytest.mark.slow


def random_trips(seed):
    rng = np.random.default_rng(seed)
    grid = random_world(rng)
    settings = random_robot(rng, grid.resolution)
    planner, world = Planner(grid, settings), World(grid, settings)
    for _ in range(8):
        places = grid.to_world(rng.uniform(0, grid.data.shape[::-1], (2, 2))).tolist()
        start, goal = ((*place, rng.uniform(-4, 4))[: rng.choice([2, 3, 3])] for place in places)
        try:
            plan = planner.plan(start, goal)
        except PlanningError as error:
            for reason, pose in (("start_blocked", start), ("goal_blocked", goal)):
                if error.reason == reason and len(pose) == 3:
                    assert world.room(pose)[0] < 0.05 * grid.resolution, error
            yield str(error.reason)
            continue
        assert_drivable(plan, start, goal, settings, world)
        assert not len(planner.blocked_segments(plan.poses, plan.way_out))
        assert not len(planner.blocked_segments(plan.poses))
        assert plan.cost == pytest.approx(planner.path_cost(plan.poses), rel=1e-3)
        for changed, pose in ((plan.way_out, start), (plan.goal_offset, goal)):
            assert not changed or len(pose) < 3 or world.room(pose)[0] < 0.05 * grid.resolution
        yield "parked" if plan.way_out else "moved" if plan.goal_offset else "plain"


def test_every_path_is_clear_and_feasible():
    outcomes = Counter(outcome for seed in (*range(50), 207) for outcome in random_trips(seed))
    assert outcomes["plain"] > 100
    assert min(outcomes[each] for each in ("parked", "moved", "no_path", "goal_blocked")) > 5


@pytest.mark.parametrize(
    ("length", "width", "ahead", "radius"),
    [(1.0, 0.6, 0.0, 0.0), (2.0, 0.4, 0.0, 0.0), (1.0, 0.6, 0.35, 0.8), (0.3, 0.2, 0.0, 1.2)],
)
def test_a_passage_with_two_cells_to_spare_is_found_at_any_angle(length, width, ahead, radius):
    settings = Settings(
        footprint=box(length, width, ahead), minimum_turning_radius=radius, max_planning_time=0
    )
    rng = np.random.default_rng(0)
    for angle in np.radians([0, 1, 7, 18, 22.5, 33, 45, 61, 80, 97, 160, 229]):
        # A cell is a wall if its centre is in one, so its corner may reach further in.
        half = width / 2 + 0.05 * (2 + (abs(math.cos(angle)) + abs(math.sin(angle))) / 2)
        depth = rng.choice([0.05, 1.0])
        wall = shapely.box(-depth, -20, depth, 20).difference(shapely.box(-2, -half, 2, half))
        wall = affinity.rotate(wall, angle, (0, 0), use_radians=True)
        grid = floor_plan(14, 14, affinity.translate(wall, *rng.uniform(7, 7.05, 2)))
        ends = (np.array([-4.5, 4.5]) + 1j * rng.uniform(-2, 2, 2)) * np.exp(1j * angle) + 7 + 7j
        start, goal = ((end.real, end.imag, angle + rng.uniform(-1, 1)) for end in ends)
        plan = Planner(grid, settings).plan(start, goal)
        assert_drivable(plan, start, goal, settings, World(grid, settings))


def against_the_lattice(seed, radius, reverse):
    """Yield our cost and the exhaustive search's, for trips that it can make."""
    rng = np.random.default_rng(seed)
    walls = []
    for _ in range(7):
        corner, size = rng.uniform(0, 7, 2), rng.permutation([0.2, rng.uniform(0.3, 3)])
        walls.append((*corner, *(corner + size)))
    grid = floor_plan(8, 8, *walls, resolution=0.1)
    settings = Settings(
        footprint=box(0.9, 0.5),
        minimum_turning_radius=radius,
        allow_reverse=reverse,
        cost_travel_multiplier=2 * (seed % 2),
        max_planning_time=0,
    )
    planner = Planner(grid, settings)
    lattice = Lattice(grid, settings, planner.costmap, spare=2)
    for start in rng.choice(lattice.states, 3):
        least = lattice.least_costs(start)
        for goal in rng.choice(np.flatnonzero(np.isfinite(least)), 10):
            plan = planner.plan(lattice.pose(start), lattice.pose(goal))
            yield lattice.travel_cost(plan.poses), least[goal]


@pytest.mark.parametrize(("radius", "reverse"), [(0, False), (0, True), (0.8, False), (0.8, True)])
def test_every_trip_of_an_exhaustive_search_is_made_at_nearly_its_cost(radius, reverse):
    ours, least = np.transpose(
        [pair for seed in range(4) for pair in against_the_lattice(seed, radius, reverse)]
    )
    size = max(math.hypot(0.45, 0.25), radius)
    assert (ours <= 1.3 * least + 5 * size).all()
    assert ours.sum() <= 1.05 * least.sum()
