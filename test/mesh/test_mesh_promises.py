"""Random floors, judged by shapely's distances and a visibility graph."""

import itertools
import math
import os

import numpy as np
import pytest
import shapely

from astar_planner import Grid, NavMesh, Planner, PlanningError, Settings
from benchmarks.generated_maps import generate
from harness import reference, visibility

SEEDS = range(int(os.environ.get("MESH_SEEDS", 12)))


def random_grid(rng):
    """Boxes, slanted walls and specks, at any origin, for a robot of 0 to 6 cells."""
    data = np.zeros(rng.integers(40, 70, 2), np.int8)
    for _ in range(rng.integers(2, 9)):
        row, column, height, width = *rng.integers(0, 60, 2), *rng.integers(1, 14, 2)
        data[row : row + height, column : column + width] = rng.choice([100, 100, -1])
    rows, columns = np.linspace(*rng.integers(0, 40, (2, 2)), 80).astype(int).T
    data[rows, columns] = 100
    data[rng.random(data.shape) < rng.choice([0, 0.002, 0.01])] = 100
    resolution = rng.choice([0.05, 0.1, 1.0])
    origin = (*rng.uniform(-50, 50, 2), rng.choice([0, 0, rng.uniform(-3, 3)]))
    cells = rng.choice([0, 1, 2, 2.2, 4.4, rng.uniform(0, 6)])
    settings = Settings(robot_radius=cells * resolution, allow_unknown=bool(rng.random() < 0.3))
    return Grid(data, resolution, origin), settings


def barriers(grid, settings):
    squares = visibility.obstacle_squares(grid, reference.obstacle_mask(grid, settings))
    edge = visibility.in_metres(grid, shapely.box(0, 0, grid.width, grid.height)).boundary
    return squares if settings.allow_unknown else shapely.union(squares, edge)


def places_in(floor, rng, count):
    left, low, right, high = floor.bounds
    places = rng.uniform((left, low), (right, high), (200 * count, 2))
    return places[shapely.contains_xy(floor, *places.T)][:count]


def assert_shortest(mesh, floor, places):
    expected = visibility.shortest_lengths(floor, places)
    grown = floor.buffer(1e-6)
    for one, other in itertools.permutations(range(len(places)), 2):
        if expected[one, other] == math.inf:
            with pytest.raises(PlanningError, match="no route joins"):
                mesh.route(places[one], places[other], tolerance=0)
            continue
        route = mesh.route(places[one], places[other])
        assert route.length == pytest.approx(expected[one, other], abs=1e-6)
        assert route.length == pytest.approx(reference.step_lengths(route.points).sum())
        assert route.points[[0, -1]].tolist() == places[[one, other]].tolist()
        assert not route.length or grown.covers(shapely.LineString(route.points))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_polygons_are_convex_clear_and_cover_all_floor_with_a_cell_to_spare(seed):
    grid, settings = random_grid(np.random.default_rng(seed))
    mesh, walls = NavMesh.from_grid(grid, settings), barriers(grid, settings)
    shapes = [shapely.Polygon(mesh.vertices[each]) for each in mesh.polygons]
    floor = visibility.floor_of(mesh)

    assert all(each.exterior.is_ccw for each in shapes)
    assert shapely.area(shapely.convex_hull(shapes)) == pytest.approx(shapely.area(shapes))
    assert floor.area == pytest.approx(shapely.area(shapes).sum())  # none overlap
    assert floor.distance(walls) > settings.robot_radius

    assert visibility.in_metres(grid, shapely.box(0, 0, grid.width, grid.height)).covers(floor)
    inner = visibility.in_metres(grid, shapely.box(1.5, 1.5, grid.width - 1.5, grid.height - 1.5))
    roomy = inner.difference(walls.buffer(settings.robot_radius + grid.resolution, 32))
    assert roomy.difference(floor).area < 1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_routes_on_a_grid_are_as_short_as_a_visibility_graphs(seed):
    rng = np.random.default_rng(seed)
    mesh = NavMesh.from_grid(*random_grid(rng))
    floor = visibility.floor_of(mesh)
    assert_shortest(mesh, floor, places_in(floor, rng, 10))


@pytest.mark.parametrize("seed", SEEDS)
def test_routes_are_exact_where_many_corners_and_ends_lie_in_line(seed):
    rng = np.random.default_rng(seed)
    blocks = [
        shapely.box(x, y, x + rng.integers(1, 3), y + rng.integers(1, 3))
        for x, y in itertools.product(range(1, 14, 3), repeat=2)
        if rng.random() < 0.7
    ]
    floor = shapely.box(0, 0, 16, 16).difference(shapely.union_all(blocks))
    lattice = rng.permutation(np.indices((33, 33)).reshape(2, -1).T / 2)
    places = lattice[shapely.intersects_xy(floor, *lattice.T)][:14]
    turned = np.array([[0.8, 0.6], [-0.6, 0.8]]) if seed % 2 else np.eye(2)  # then nearly in line
    floor, places = shapely.transform(floor, lambda xy: xy @ turned), places @ turned
    places = places[shapely.intersects_xy(floor, *places.T)]
    assert_shortest(NavMesh.from_polygons(floor, 0), floor, places)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_floor_plan_keeps_the_radius_and_little_more(seed):
    rng = np.random.default_rng(seed)
    holes = [shapely.MultiPoint(at + rng.uniform(-2, 2, (4, 2))).convex_hull for at in
             rng.uniform(0, 20, (8, 2))]  # fmt: skip
    plan, radius = shapely.box(0, 0, 20, 20).difference(shapely.union_all(holes)), rng.uniform(0, 1)
    mesh = NavMesh.from_polygons(plan, radius)
    floor = visibility.floor_of(mesh)
    assert plan.covers(floor) and floor.distance(plan.boundary) >= radius
    assert plan.buffer(-1.05 * radius, 32).difference(floor).area < 1e-9
    assert_shortest(mesh, floor, places_in(floor, rng, 6))


@pytest.mark.parametrize("cells", [0, 0.3, 1, 2, 2.2, 4.4, 11])
def test_a_passage_with_a_cell_to_spare_stays_open_at_any_slant(cells):
    for angle in np.linspace(0, math.pi / 4, 7):
        along = complex(math.cos(angle), math.sin(angle))
        ends = np.array([40.3 + 40.1j + sign * 25 * along for sign in (-1, 1)])
        line = shapely.LineString(np.column_stack([ends.real, ends.imag]))
        rows, columns = np.indices((80, 80))
        squares = shapely.box(columns, rows, columns + 1, rows + 1)
        grid = Grid(100 * (shapely.distance(squares, line) >= cells + 1), 1.0)
        route = NavMesh.from_grid(grid, Settings(robot_radius=cells)).route(*line.coords)
        assert route.length == pytest.approx(50)


@pytest.mark.parametrize("kind", ["office", "warehouse", "clutter", "maze"])
def test_routes_are_no_longer_than_plans_without_costs(kind):
    grid, settings = generate(kind, 500, 400), Settings(cost_travel_multiplier=0)
    mesh, planner = NavMesh.from_grid(grid, settings), Planner(grid, settings)
    floor = max(shapely.get_parts(visibility.floor_of(mesh)), key=shapely.area)
    trips = places_in(floor, np.random.default_rng(0), 60).reshape(-1, 2, 2)
    routes = sum(mesh.route(*trip).length for trip in trips)
    assert routes <= 1.005 * sum(planner.plan(*trip).length for trip in trips)
