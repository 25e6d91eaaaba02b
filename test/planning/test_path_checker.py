"""Snapshots of layers, and the checker that judges paths on them without a planner."""

from dataclasses import replace

import numpy as np
import pytest

from astar_planner import Grid, Plan, Planner, Settings
from astar_planner.maps.layers import Keepout, Layers, Marks
from astar_planner.planning.path_check import PathChecker
from harness import reference
from support.scenes import Scene

FLOOR = Grid(np.zeros((40, 40)), 0.05)


def test_an_overlay_takes_the_place_of_its_namesake():
    front, rear, zone = Marks("front", [(1, 1)]), Marks("rear", []), Keepout(FLOOR)
    layers = Layers(FLOOR, Settings(), (front, zone)).with_overlay(rear)
    newer = Marks("front", [(0, 1)])
    assert layers.with_overlay(newer).overlays == (newer, zone, rear)
    assert layers.without("keepout").overlays == (front, rear)
    assert layers.without_marks().overlays == (zone,)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Layers(FLOOR.data, Settings()), "must be a Grid"),
        (lambda: Layers(FLOOR, {}), "must be a Settings"),
        (lambda: Layers(FLOOR, Settings(), (FLOOR,)), "list of overlays"),
        (lambda: Layers(FLOOR, Settings(), [Marks("a", []), Marks("a", [])]), "name of its own"),
        (lambda: Layers(Grid(np.zeros((1, 3000)), 1e-4), Settings()), "limit is 2,048"),
        (lambda: Layers(Grid([[0, 1]], 1), Settings()), "occupied_threshold"),
        (lambda: Layers(Grid([[-1, 0, 1]], 1), Settings()), "occupied_threshold"),
        (lambda: Layers(FLOOR, Settings(), [Keepout(Grid([[1.0]], 1))]), "mask has no value"),
        (lambda: Marks("keepout", []), "name of their own"),
    ],
)
def test_layers_refuse_what_no_costmap_could_be_made_from(build, words):
    with pytest.raises(ValueError, match=words):
        build()


def changed(scene, layers):
    def points(count):
        return np.reshape([scene.anywhere() for _ in range(count)], (-1, 2))

    rng, grid = scene.rng, layers.grid
    match rng.integers(6):
        case 0:
            zone = Grid([[100]], scene.cell * rng.uniform(1, 9), (*scene.anywhere(), rng.random()))
            return layers.with_overlay(Keepout(zone))
        case 1:
            return layers.without(rng.choice(["keepout", "a", "b"]))
        case 2:
            data = np.where(rng.random(grid.data.shape) < 0.003, 100, scene.grid.data)
            return replace(layers, grid=Grid(data, grid.resolution, grid.origin))
    return layers.with_overlay(Marks(rng.choice(["a", "b"]), points(rng.integers(4)).repeat(2, 0)))


@pytest.mark.parametrize("seed", range(30))
def test_a_checker_and_a_planner_follow_changes_as_new_ones_would(seed):
    scene = Scene(seed)
    layers = scene.planner.layers
    checker = PathChecker(layers)
    trips = scene.trips(lambda _: True, lambda _: True)
    paths = [plan.poses for _, _, plan in trips if isinstance(plan, Plan)]
    for _ in range(8):
        layers = changed(scene, layers)
        checker.update(layers)
        scene.planner.set_layers(layers)
        fresh = Planner.from_layers(layers)
        assert np.array_equal(scene.planner.costmap, fresh.costmap)
        walls = reference.Walls(scene.grid, fresh.costmap >= 254)
        for poses in paths:
            assert np.array_equal(checker.blocked_segments(poses), fresh.blocked_segments(poses))
            room = walls.segment_clearances(poses) - scene.settings.robot_radius
            blocked = np.isin(np.arange(len(room)), checker.blocked_segments(poses, way_out=0))
            assert blocked[room < -100 * scene.slack].all()
            assert not blocked[room > 100 * scene.slack].any()
