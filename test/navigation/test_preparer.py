"""When the server prepares its planner."""

import itertools
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from astar_planner import Grid, Planner
from astar_planner.demo.recorder import Recorder
from astar_planner.navigation.searcher import Searcher
from astar_planner.navigation.upkeep import SHARE_OF_A_CORE, Preparer, Upkeep
from astar_planner.navigation.world import Change
from harness.rooms import room
from support.planner_scenes import Scene


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


class Site:
    """Each preparation takes `cpu` seconds by the processor's clock, and waits at a gate."""

    def __init__(self, cpu):
        self.now, self.runs, self.planner = 100.0, 0, Planner(room())
        self.gate = threading.Event()
        self._readings = itertools.count(step=cpu)
        self.preparer = Preparer(lambda: self.now, self._cpu_clock)

    def _cpu_clock(self):
        self.gate.wait()
        return next(self._readings)

    def tick(self, meanwhile=lambda: None):
        """Let a second pass. Returns whether the planner is then prepared."""
        self.now += 1
        self.gate.clear()
        self.preparer.update(self.planner)
        self.runs += self.preparer.busy
        meanwhile()
        self.gate.set()
        wait_until(lambda: not self.preparer.busy)
        return self.planner.prepared

    def grow(self):
        self.planner.update(room(size=(2 + self.now % 50 * 0.05, 2)))


def test_a_map_that_grows_every_two_seconds_is_prepared_each_time():
    site = Site(cpu=0.3)
    for _ in range(10):
        assert site.tick()
        assert site.tick()
        site.grow()
    assert site.runs == 10


@pytest.mark.parametrize("cpu", [0.5, 3, 20])
def test_preparing_keeps_to_its_share_of_a_core(cpu):
    site = Site(cpu)
    for _ in range(200):
        site.tick()
        site.grow()
    assert 0.7 * SHARE_OF_A_CORE * 200 < site.runs * cpu <= SHARE_OF_A_CORE * 200 + cpu


def test_work_that_is_always_overtaken_is_tried_ever_less_but_done_once_the_map_settles():
    site = Site(cpu=1)
    assert not any(site.tick(meanwhile=site.grow) for _ in range(200))
    assert site.runs <= 7
    assert any(site.tick() for _ in range(61))


def test_a_map_that_comes_again_unchanged_is_prepared_once():
    site = Site(cpu=0.1)
    for _ in range(20):
        assert site.tick()
        site.planner.update(room())
    assert site.runs == 1


def test_a_goal_whose_path_is_still_good_plans_again_once_the_new_map_is_prepared():
    prepared = []

    class Watched(Planner):
        def plan(self, *arguments, **options):
            prepared.append(self.prepared)
            return super().plan(*arguments, **options)

    scene = Scene(room(), Watched.from_layers, landmarks=16)
    scene.go()
    for rows in (1, 2, 3):
        wait_until(lambda: not any(t.name == "preparer" for t in threading.enumerate()))
        scene.run(5)
        plans, grid = len(prepared), room()
        data = np.pad(grid.data, ((rows, 0), (0, 0)), constant_values=-1)
        scene.set_map(Grid(data, grid.resolution, (0, -rows * grid.resolution, 0)))
        wait_until(lambda plans=plans: scene.settle() or len(prepared) > plans)
        assert prepared[-1]


def test_each_search_that_can_wait_does_so_for_a_limited_time():
    world = SimpleNamespace(change_since=lambda _: Change.MAP, clock=lambda: now)  # never caught up
    upkeep = Upkeep(world, Searcher(Planner.from_layers), Recorder(world.clock))
    for began in (100.0, 102.0):
        for waited, expected in ((0, False), (0.4, False), (0.6, True)):
            now = began + waited
            assert upkeep.caught_up() is expected


def test_other_room_for_the_tables_builds_them_again():
    site = Site(cpu=0.01)
    for room_for_tables, count in [(0, 4), (0, 4), (1e9, 16)]:
        site.preparer.allow(room_for_tables)
        assert site.tick() and site.planner._floor.tables.costs.shape[1] == count
    assert site.runs == 2
