"""The sweep gives the least costs from every source, on any processor."""

import os
import subprocess
import sys

import numpy as np
import pytest

from astar_planner import Grid, Planner, Settings
from astar_planner.planning.grid.astar import GRAIN, UNIT
from astar_planner.planning.grid.fast_sweeping import sweep
from astar_planner.planning.grid.search import grid_graph
from astar_planner.planning.grid.tables import FAR, empty_tables
from benchmarks.generated_maps import generate
from harness import reference


def speckled(width, height, seed):
    values = np.random.default_rng(seed).choice([0, 0, 0, 0, 30, 60, 100], (height, width))
    return Grid(values, 1.0)


POINT = {"robot_radius": 0, "inflation_radius": 0, "trinary_costmap": False}
SCENES = {
    "office": (generate("office", 330, 270), Settings()),
    "four neighbours": (generate("clutter", 200, 161), Settings(connectivity=4)),
    "speckled": (speckled(97, 65, 1), Settings(**POINT)),
    "one column": (speckled(1, 70, 2), Settings(**POINT)),
    "one row": (speckled(70, 1, 3), Settings(**POINT)),
    "too costly to count": (speckled(200, 33, 4), Settings(**POINT, cost_travel_multiplier=1000)),
}


@pytest.mark.parametrize("scene", SCENES)
def test_each_table_holds_the_least_costs_from_its_source(scene):
    grid, settings = SCENES[scene]
    cost = np.minimum(Planner(grid, settings).costmap, reference.BLOCKED)
    floor = np.flatnonzero(cost < reference.BLOCKED)
    sources = np.random.default_rng(0).choice(floor, 16)
    tables = empty_tables(cost, 16, GRAIN)
    sweep(grid_graph(cost, settings), tables, list(sources[:, None]), lambda: None)
    routes = reference.Routes(cost, grid.resolution, settings)
    for source, found in zip(sources, tables.at(floor).T, strict=True):
        metres = routes.least_costs(divmod(source, grid.width)[::-1]).ravel()[floor]
        expected = np.minimum(metres / grid.resolution * UNIT / GRAIN, FAR)
        np.testing.assert_allclose(found, expected, rtol=2e-5)


@pytest.mark.slow
def test_kernels_are_right_without_this_processors_vector_instructions():
    """Numba's generic CPU has only the narrowest vectors, as small Arm boards do."""
    tests = [
        f"{__file__}::test_each_table_holds_the_least_costs_from_its_source",
        __file__.replace("sweep.py", "landmarks.py"),
    ]
    chosen = "each_table or (long_routes and office)"
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests, "-k", chosen],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
