"""Reading a footprint, and checking the area that it sweeps."""

import numpy as np
import pytest
import shapely

from astar_planner import Planner, Settings
from astar_planner.base.geometry import corners, largest_circle, signed_distances
from astar_planner.maps.layers import Layers, Marks
from astar_planner.planning.path_check import PathChecker
from support.outlines import World, between, box, floor_plan
from support.random_robots import random_outline, random_world


@pytest.mark.parametrize(
    "given",
    [
        box(1, 0.6),
        np.array(box(1, 0.6)),
        [*box(1, 0.6), (0.5, 0.3)],
        "[ [0.5, 0.3], [-0.5, 0.3], [-0.5, -0.3], [0.5, -0.3] ]",
        " [[.5,3e-1],[-0.5,+0.3],\n [-0.5,-0.3],[0.5,-0.3],]\n",
    ],
)
def test_every_way_to_write_a_footprint_gives_the_same_settings(given):
    assert Settings(footprint=given).footprint == tuple(box(1, 0.6))


@pytest.mark.parametrize("given", ["", " ", "[]", [], None])
def test_an_empty_footprint_is_the_circle(given):
    assert Settings(footprint=given) == Settings()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([(0, 0), (1, 1), (1, 0), (0, 1)], "crosses itself"),
        ([(0, 0), (2, 0), (2, 2), (1, 0), (0, 2)], "crosses itself"),
        ([(0, 0), (2, 0), (1, 0), (1, 1)], "crosses itself"),
        ([(0, 0), (1, 1)], "at least three points"),
        ([(1, 1)] * 4, "at least three points"),
        ([(0, 0), (1, 1), (2, 2)], "no area"),
        ([(0, 0), (1, "a"), (0, 1)], "pairs of numbers"),
        ([(0, 0), (1, np.nan), (0, 1)], "pairs of numbers"),
        ([(0, 0), (True, 0), (0, 1)], "pairs of numbers"),
        ([0.5, 0.3, -0.5, 0.3, 0.0, -0.3], "pairs of numbers"),
        ("[[0.5, 0.3], [0.5, -0.3], [0, 0]", "pairs of numbers"),
        ("[[0,5, 0,3], [0,5, -0,3], [0, 0]]", "pairs of numbers"),
        (0.3, "pairs of numbers"),
        (box(1000, 600), "too large"),
        ([(0, 0), (np.inf, 0), (0, 1)], "too large"),
        ([(np.cos(a), np.sin(a)) for a in np.linspace(0, 6, 200)], "the limit is 128"),
    ],
)
def test_a_bad_footprint_is_refused_by_name(given, cause):
    with pytest.raises(ValueError, match=f"^footprint .*{cause}"):
        Settings(footprint=given)


def test_a_footprint_of_too_many_cells_is_refused_and_the_planner_kept():
    planner = Planner(floor_plan(2, 2))
    with pytest.raises(ValueError, match="footprint is too large"):
        planner.configure(Settings(footprint=box(100, 60)))
    assert planner.settings == Settings()


def test_polygons_are_accepted_and_measured_as_shapely_does():
    rng = np.random.default_rng(0)
    accepted = 0
    for _ in range(400):
        points = rng.integers(-3, 4, (rng.integers(3, 7), 2))
        polygon = shapely.Polygon(points)
        try:
            footprint = Settings(footprint=points).footprint
        except ValueError:
            assert not polygon.is_valid, points
            continue
        assert polygon.is_valid, points
        accepted += 1
        x, y = rng.uniform(-4, 4, (2, 20))
        expected = shapely.distance(polygon.exterior, shapely.points(x, y))
        expected[shapely.contains_xy(polygon, x, y)] *= -1
        assert signed_distances(corners(footprint), x + 1j * y) == pytest.approx(expected)
        _, radius = largest_circle(footprint)
        assert polygon.buffer(-1.05 * radius).is_empty
        assert not polygon.buffer(-0.99 * radius).is_empty
    assert accepted > 100


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_move_is_blocked_exactly_if_the_swept_outline_touches(seed):
    rng = np.random.default_rng(seed)
    grid = random_world(rng)
    cell = grid.resolution
    settings = Settings(
        footprint=random_outline(rng) * cell,
        footprint_padding=rng.choice([0, 0.3, 1.5]) * cell,
        allow_unknown=bool(seed % 2),
    )
    world, checker = World(grid, settings), PathChecker(Layers(grid, settings))
    verdicts = []
    for _ in range(120):
        places = rng.uniform(6, np.array(grid.data.shape[::-1]) - 6) + rng.uniform(-5, 5, (2, 2))
        yaws = rng.uniform(-4, 4) + np.array([0, rng.choice([0, 0.1, 2.5, -2.5])])
        poses = np.column_stack([grid.to_world(places[[0, rng.random() < 0.8]]), yaws])
        blocked = len(checker.blocked_segments(poses, way_out=0)) > 0
        touches = world.touches(poses, 400)
        # Sampling can miss a graze, by half the distance that a corner moves between samples.
        assert blocked == touches or (
            blocked and world.room(between(poses, 400)).min() < 0.07 * cell
        )
        verdicts.append(blocked)
    assert 0 < sum(verdicts) < len(verdicts)


def test_an_obstacle_between_two_clear_poses_or_wholly_inside_the_outline_blocks():
    layers = Layers(floor_plan(4, 4), Settings(footprint=box(1, 0.6)))
    checker = PathChecker(layers.with_overlay(Marks("leg", [(2.41, 2.41)])))
    ends = [(2.04, 2.04, 0), (2.04, 2.04, np.pi / 2)]
    assert [len(checker.blocked_segments([pose])) for pose in ends] == [0, 0]
    assert checker.blocked_segments(ends).tolist() == [0]
    assert checker.blocked_segments([(2.4, 2.4, 0), (2.45, 2.4, 0)], way_out=0).tolist() == [0]


def test_poses_with_no_yaw_face_along_the_path_and_those_with_a_bad_one_are_blocked():
    planner = Planner(floor_plan(4, 0.9), Settings(footprint=box(1, 0.6)))
    assert not len(planner.blocked_segments([(1, 0.45), (3, 0.45)]))
    assert len(planner.blocked_segments([(1, 0.45, 1.57), (3, 0.45, 1.57)]))
    assert len(planner.blocked_segments([(1, 0.45, 0), (3, 0.45, np.nan)]))
