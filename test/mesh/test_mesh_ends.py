"""Ends off the mesh, keepout, the forms of a floor, and bad input."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

from astar_planner import Grid, NavMesh, Planner, PlanningError, Settings
from astar_planner.mesh import rings
from harness import reference

SQUARE, HOLE = [(0, 0), (10, 0), (10, 10), (0, 10)], [(4, 2), (6, 2), (6, 8), (4, 8)]


@pytest.fixture(scope="module")
def site():
    """10 x 6 m, with a shut room, a block, a patch of unknown and a keepout zone."""
    data = np.zeros((120, 200), np.int8)
    data[70:110, 150:190], data[72:108, 152:188] = 100, 0
    data[40:80, 60:100] = 100
    data[10:20, 120:130] = -1
    grid, mask = Grid(data, 0.05), Grid([[100]], 1.5, (0.5, 4.0, 0.0))
    planner = Planner(grid, Settings(cost_travel_multiplier=0))
    planner.set_keepout(mask)
    return NavMesh.from_grid(grid, keepout=mask), planner


def outcome(find, *trip):
    try:
        return find(*trip)
    except PlanningError as error:
        return str(error.reason)


@pytest.mark.parametrize(
    ("start", "goal", "reason"),
    [
        ((-1, 1), (1, 1), "start_outside_map"),
        ((1, 1), (10, 1), "goal_outside_map"),
        ((4, 3), (1, 1), "start_blocked"),
        ((1, 1), (4, 3), "goal_blocked"),
        ((1, 1), (1.25, 4.75), "goal_blocked"),
        ((1, 1), (8.5, 4.5), "no_path"),
        ((1, 1), (7.65, 4.5), "goal_blocked"),  # near floor lies through the room's wall
        ((1, float("nan")), (2, 1), "invalid_input"),
        ((1, 1), "21", "invalid_input"),
    ],
)
def test_ends_are_refused_as_plan_refuses_them(site, start, goal, reason):
    mesh, planner = site
    assert outcome(mesh.route, start, goal) == outcome(planner.plan, start, goal) == reason


@pytest.mark.parametrize("goal", [(2.9, 3), (3.1, 3), (3.27, 3), (0.05, 1), (1.9, 4.7), (6.1, 0.7)])
def test_a_blocked_goal_moves_to_where_the_robot_fits(site, goal):
    mesh, planner = site
    route, plan = mesh.route((1, 1), goal), planner.plan((1, 1), goal)
    assert 0 < route.goal_offset <= 0.5 + 1e-9
    assert route.goal_offset == pytest.approx(np.hypot(*(route.points[-1] - goal)))
    assert route.goal_offset == pytest.approx(plan.goal_offset, abs=0.1)
    assert len(planner.blocked_segments(route.points)) == 0
    assert outcome(lambda: mesh.route((1, 1), goal, tolerance=0)) == "goal_blocked"


@pytest.mark.parametrize("start", [(2.9, 3), (3.0 - 1e-9, 3), (0.05, 1), (1.25, 4.4), (6.1, 0.7)])
def test_a_parked_robot_gets_a_way_out(site, start):
    mesh, planner = site
    route = mesh.route(start, (9, 1))
    assert route.way_out == 1 and tuple(route.points[0]) == start
    assert len(planner.blocked_segments(route.points[1:])) == 0
    assert route.length == pytest.approx(planner.plan(start, (9, 1)).length, rel=0.1)


def test_an_end_that_fits_but_is_off_the_mesh_is_kept(site):
    mesh, planner = site
    route = mesh.route((2.78, 3), (5.22, 3))
    assert route.points[[0, -1]].tolist() == [[2.78, 3], [5.22, 3]]
    assert (route.way_out, route.goal_offset) == (0, 0)
    assert reference.clearance(planner.grid, route.points) >= 0.22 - 1e-9
    assert mesh.route((2.78, 3), (2.78, 3)).length == mesh.route((1, 1), (1, 1)).length == 0


def test_random_ends_fare_as_they_do_with_plan(site):
    mesh, planner = site
    trips = np.random.default_rng(0).uniform((-0.1, -0.1), (10.1, 6.1), (400, 2, 2))
    results = [(outcome(mesh.route, *trip), outcome(planner.plan, *trip)) for trip in trips]
    reasons = [[each if isinstance(each, str) else "ok" for each in pair] for pair in results]
    assert [pair for pair in reasons if pair[0] != pair[1]] == []


def test_a_footprint_counts_as_the_circle_round_it():
    settings = Settings(footprint=[(0.4, 0.3), (-0.4, 0.3), (-0.4, -0.3), (0.4, -0.3)])
    assert NavMesh.from_grid(Grid(np.zeros((60, 60), np.int8), 0.05), settings).vertices.min() > 0.5


@pytest.mark.parametrize(
    "floor",
    [
        [SQUARE, HOLE],
        [[SQUARE[::-1], np.array(HOLE)]],
        shapely.Polygon(SQUARE, [HOLE]),
        shapely.MultiPolygon([shapely.Polygon(SQUARE, [HOLE])]),
        [shapely.box(0, 0, 4, 10), shapely.box(6, 0, 10, 10), shapely.box(0, 0, 10, 2)],
        {
            "type": "Polygon",
            "coordinates": [[(*xy, 1.5) for xy in ring] for ring in (SQUARE, HOLE)],
        },
    ],
)
def test_each_form_of_a_floor_gives_the_same_route(floor):
    route = NavMesh.from_polygons(floor, 0).route((1, 4), (9, 4))
    assert route.points.tolist() == [[1, 4], [4, 2], [6, 2], [9, 4]]


def test_a_floor_plan_has_ends_like_a_map_also_in_utm():
    east, north = 500_000, 5_400_000
    mesh = NavMesh.from_polygons(np.add([SQUARE, HOLE], (east, north)), 0.3)
    route = mesh.route((east + 0.1, north + 5), (east + 4.1, north + 5))
    assert route.way_out == 1 and route.goal_offset == pytest.approx(0.4, abs=0.01)
    assert outcome(mesh.route, (east + 5, north + 5), route.points[0]) == "start_blocked"
    assert outcome(mesh.route, route.points[0], (0, 0)) == "goal_outside_map"


def test_a_point_robot_may_start_on_a_wall_and_its_goal_leaves_a_hole():
    route = NavMesh.from_polygons([SQUARE, HOLE], 0).route((-0.0, 5), (4.1, 5))
    assert route.points.tolist() == [[0, 5], [4, 5]]


def test_no_route_slips_between_obstacles_that_touch_at_a_point():
    halves = [shapely.box(0, 0, 5, 5), shapely.box(5, 5, 10, 10)]
    assert outcome(NavMesh.from_polygons(halves, 0).route, (1, 1), (9, 9)) == "no_path"
    grid = Grid(100 * np.eye(20)[::-1], 1.0)
    mesh = NavMesh.from_grid(grid, Settings(robot_radius=0))
    assert outcome(mesh.route, (1, 1), (19, 19)) == "no_path"


@pytest.mark.parametrize(
    ("floor", "radius", "words"),
    [
        ([(0, 0), (1, 1), (1, 0), (0, 1)], 0.1, "polygon 0 is not valid: Self-intersection"),
        ([SQUARE, [(20, 20), (21, 20), (21, 21)]], 0.1, "Hole lies outside"),
        ([(0, 0), (1, 0), (float("inf"), 1)], 0.1, "not valid"),
        (shapely.LineString(SQUARE), 0.1, "a LineString has no area"),
        ("floor.json", 0.1, "is text"),
        (None, 0.1, "the floor must be"),
        (SQUARE, -1, "must be at least 0"),
    ],
)
def test_a_bad_floor_is_refused_by_its_cause(floor, radius, words):
    with pytest.raises(ValueError, match=words):
        NavMesh.from_polygons(floor, radius)


def test_a_floor_that_holds_no_robot_gives_an_empty_mesh():
    for mesh in (NavMesh.from_grid(Grid([[0, 0]], 0.1)), NavMesh.from_polygons(SQUARE, 6)):
        assert mesh.polygons == [] and mesh.vertices.shape == (0, 2)
        assert outcome(mesh.route, (0.05, 0.05), (0.15, 0.05)) == "start_blocked"


def test_too_ragged_a_floor_is_refused(monkeypatch, site):
    monkeypatch.setattr(rings, "MAX_OUTLINE", 500)
    with pytest.raises(ValueError, match=r"too ragged for a mesh.*the limit is 500"):
        NavMesh.from_grid(site[1].grid)


def test_threads_and_copies_give_the_same_routes(site):
    mesh, goals = site[0], [(9.5, y) for y in np.linspace(0.5, 3, 200)]
    with ThreadPoolExecutor(4) as pool:
        lengths = list(pool.map(lambda goal: mesh.route((1, 3), goal).length, goals))
    copy = pickle.loads(pickle.dumps(mesh))
    assert lengths == [copy.route((1, 3), goal).length for goal in goals]
    assert len(pickle.dumps(mesh)) < mesh.nbytes + 2000  # so nbytes leaves nothing out
