"""When landmarks are built."""

import time

import pytest

from astar_planner.navigation.landmark_builder import LandmarkBuilder
from support.planner_scenes import Scene, room


def builds(scene, builder, seconds, new_map_at=lambda second: None):
    """How many builds start in that time. Each is given the time to finish."""
    count = 0
    for second in range(seconds):
        if grid := new_map_at(second):
            scene.set_map(grid)
        scene.now += 1
        if builder.update():
            count += 1
            deadline = time.monotonic() + 120
            while not builder.ready and time.monotonic() < deadline:
                time.sleep(0.005)
    return count


@pytest.mark.parametrize("period", [1, 5, 10])
def test_a_growing_map_gets_a_few_builds_and_one_more_when_it_settles(period):
    scene = Scene()
    builder = LandmarkBuilder(scene.world.map, lambda: scene.now)

    def growing(second):
        return None if second % period else room(size=(2 + second * 0.05, 2))

    assert builds(scene, builder, 200, growing) <= 2
    assert builds(scene, builder, 61) == 1 and builder.ready


def test_a_map_that_comes_again_unchanged_is_built_for_once_and_at_once():
    scene = Scene(room())
    builder = LandmarkBuilder(scene.world.map, lambda: scene.now)
    assert builds(scene, builder, 1) == 1
    assert builds(scene, builder, 100, lambda second: room()) == 0 and builder.ready
