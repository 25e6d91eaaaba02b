"""Shapes, lanes, closed lanes, keepout, layers of cost, marks and waypoints, all at once."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csgraph

from astar_planner import Graph, Grid, Planner, PlanningError, Settings
from astar_planner.planning.path_check import PathChecker
from harness import reference
from support.lanes import hall, trespass
from support.outlines import World, assert_drivable, box

pytestmark = pytest.mark.filterwarnings("ignore:the robot does not fit")
CART = {"footprint": box(0.8, 0.5, ahead=0.1)}
ROBOTS = [
    {},
    {"robot_radius": 0.35, "max_speed": 0.5},
    {"robot_radius": 0.15, "max_speed": 2.0},
    CART,
    {**CART, "minimum_turning_radius": 0.5, "allow_reverse": True},
    {**CART, "minimum_turning_radius": 0.4},
]
XS, YS = (2, 10, 18), (2, 7, 12)


class Site:
    """Aisles between four shelves, with a lane along each: one-way or not, quick or slow."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        half = rng.uniform(1.1, 1.9)
        shelves = [
            (x0 + half, y0 + half, x1 - half, y1 - half)
            for x0, x1 in pairwise(XS)
            for y0, y1 in pairwise(YS)
        ]
        self.nodes = np.array([(x, y) for y in YS for x in XS]) + rng.uniform(-0.3, 0.3, (9, 2))
        aisles = [(n, n + 1) for n in range(9) if n % 3 < 2] + [(n, n + 3) for n in range(6)]
        ways = [rng.choice([[1, 1], [1, 0], [0, 1]], p=[0.5, 0.25, 0.25]) for _ in aisles]
        self.edges = [
            a[::s] for a, way in zip(aisles, ways, strict=True) for s in np.compress(way, (1, -1))
        ]
        self.speeds = rng.choice([0.3, 1.0, 5.0], len(self.edges))
        self.graph = Graph(self.nodes, self.edges, self.speeds)
        robot = ROBOTS[seed % len(ROBOTS)]
        settings = Settings(max_planning_time=0, closed_lanes=self.some_lanes(), **robot)
        self.planner = Planner(hall(*shelves), settings)
        self.planner.set_lanes(self.graph)

    def some_lanes(self):
        aisle = set(self.edges[self.rng.integers(len(self.edges))])
        both_ways = [n for n, ends in enumerate(self.edges) if set(ends) == aisle]
        return [[], both_ways[:1], both_ways][self.rng.integers(3)]

    def clutter(self):
        """Gives the map with all that blocks painted in."""
        rng, grid = self.rng, self.planner.grid
        zone, costs, painted = np.zeros((3, *grid.data.shape), np.int8)
        for layer, size in ((zone, 10), (costs, 60)):
            column, row = grid.to_cells(self.place()[:2]).astype(int)
            layer[row : row + size, column : column + size] = 100
        marks = np.concatenate([self.place()[:2] + rng.uniform(0, 0.3, (20, 2)) for _ in range(3)])
        self.planner.set_keepout(Grid(zone, grid.resolution))
        self.planner.set_costs("wet", Grid(costs, grid.resolution))
        self.planner.set_marks(marks)
        painted[tuple(np.floor(marks / grid.resolution).astype(int).T[::-1])] = 100
        return Grid(np.maximum.reduce([grid.data, zone, painted]), grid.resolution)

    def place(self):
        tail, head = self.nodes[list(self.edges[self.rng.integers(len(self.edges))])]
        spot = tail + (head - tail) * self.rng.random() + self.rng.uniform(-0.9, 0.9, 2)
        along = math.atan2(*(head - tail)[::-1]) + self.rng.normal(0, 0.3)
        return (*spot, along if self.rng.random() < 0.7 else self.rng.uniform(-3, 3))

    def trespass(self, poses):
        return trespass(self.graph, self.planner.settings.closed_lanes, poses)


def attempt(search, *ends):
    try:
        return search(*ends)
    except PlanningError as error:
        assert not error.at_limit
        return None


def assert_lawful(site, painted, plan, start, goal):
    planner = site.planner
    assert site.trespass(plan.poses) < 0.6
    assert not len(PathChecker(planner.layers).blocked_segments(plan.poses, plan.way_out))
    if planner.settings.footprint:
        assert_drivable(plan, start, goal, planner.settings, World(painted, planner.settings))
    else:
        clearance = reference.clearance(painted, plan.poses[plan.way_out :])
        assert clearance >= planner.settings.robot_radius - 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(18))
def test_every_way_of_asking_gives_one_lawful_answer(seed):
    site = Site(seed)
    planner, painted = site.planner, site.clutter()
    starts, goals = [site.place() for _ in range(3)], [site.place() for _ in range(4)]
    for start, costs in zip(starts, planner.cost_matrix(starts, goals), strict=True):
        plans = [attempt(planner.plan, start, goal) for goal in goals]
        assert costs == pytest.approx([plan.cost if plan else math.inf for plan in plans], 3e-4)
        nearest = attempt(planner.plan_to_nearest, start, goals)
        assert (nearest.cost if nearest else math.inf) == pytest.approx(costs.min(), 3e-4)
        for goal, plan in zip(goals, plans, strict=True):
            if plan:
                assert_lawful(site, painted, plan, start, goal)
                # The path cuts the graph's corners, and a metre of a slow lane costs up to 7.
                assert planner.price(plan) == pytest.approx(plan.cost, rel=0.25, abs=5)
        through = attempt(planner.plan_through, start, goals[:2])
        if through:
            assert plans[0]
            assert_lawful(site, painted, through, start, goals[1])
        if plans[0] and not planner.settings.footprint:
            onward = attempt(planner.plan, plans[0].poses[-1], goals[1])
            assert bool(through) == bool(onward)
            assert not onward or through.cost == pytest.approx(plans[0].cost + onward.cost, 3e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(18))
def test_a_route_is_kept_just_while_the_lanes_allow_it(seed):
    site = Site(seed)
    planner = site.planner
    plans = [attempt(planner.plan, site.place(), site.place()) for _ in range(8)]
    site.graph = Graph(site.nodes, [e[:: site.rng.choice([1, 1, 1, -1])] for e in site.edges])
    planner.set_lanes(site.graph)
    planner.configure(replace(planner.settings, closed_lanes=site.some_lanes()))
    for plan in filter(None, plans):
        first = len(plan.poses) // 3
        metres, price = site.trespass(plan.poses[first:]), planner.price(plan, first)
        assert price == math.inf or metres < 0.6
        if price < math.inf and not planner.settings.footprint:
            fresh = attempt(planner.plan, plan.poses[first], plan.poses[-1])
            assert fresh is None or planner.price(fresh) <= 1.1 * price + 3
        if not planner.settings.closed_lanes:
            assert price < math.inf or metres > 0.4


@pytest.mark.parametrize("seed", [0, 1, 2, 6, 7, 8])
def test_costs_between_junctions_are_scipys_on_the_lanes_speeds(seed):
    site = Site(seed)
    settings, costs = site.planner.settings, np.zeros((9, 9))
    for lane, ((tail, head), speed) in enumerate(zip(site.edges, site.speeds, strict=True)):
        slowness = settings.max_speed / min(speed, settings.max_speed)
        if lane not in settings.closed_lanes:
            costs[tail, head] = math.dist(site.nodes[tail], site.nodes[head]) * slowness
    served = np.flatnonzero(costs.any(axis=0) & costs.any(axis=1))
    expected = csgraph.dijkstra(costs)[np.ix_(served, served)]
    found = site.planner.cost_matrix(site.nodes[served], site.nodes[served])
    np.testing.assert_allclose(found, expected, rtol=0.02)
