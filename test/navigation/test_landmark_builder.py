"""When landmarks are built."""

import time

import pytest

from astar_planner import Planner
from astar_planner.navigation.landmark_builder import LandmarkBuilder
from astar_planner.planning.planner import engine_of
from harness.rooms import room


class Site:
    def __init__(self):
        self.now, self.planner = 100.0, Planner(room())
        self.builder = LandmarkBuilder(lambda: self.now)

    def builds(self, seconds, new_map_at=lambda second: None):
        """How many builds start in that time. Each is given the time to finish."""
        count = 0
        for second in range(seconds):
            if grid := new_map_at(second):
                self.planner.update(grid)
            self.now += 1
            if self.builder.update(self.planner, edited=bool(grid)):
                count += 1
                deadline = time.monotonic() + 120
                while not engine_of(self.planner).prepared and time.monotonic() < deadline:
                    time.sleep(0.005)
        return count


@pytest.mark.parametrize("period", [1, 5, 10])
def test_a_growing_map_gets_a_few_builds_and_one_more_when_it_settles(period):
    def growing(second):
        return None if second % period else room(size=(2 + second * 0.05, 2))

    site = Site()
    assert site.builds(200, growing) <= 2
    assert site.builds(61) == 1 and engine_of(site.planner).prepared


def test_a_map_that_comes_again_unchanged_is_built_for_once_and_at_once():
    site = Site()
    assert site.builds(1) == 1
    assert site.builds(100, lambda second: room()) == 0 and engine_of(site.planner).prepared
