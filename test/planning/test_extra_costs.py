"""Costs from outside steer a plan, and never block it."""

import numpy as np
import pytest

from astar_planner import Grid, Planner

START, GOAL = (0.5, 2.0), (7.5, 2.0)
JAM = Grid([[60]], 2.0, (3.0, 0.6, 0.0))


def hall():
    return Planner(Grid(np.zeros((40, 80)), 0.1))


@pytest.mark.parametrize("lay", [Planner.set_keepout, lambda p, grid: p.set_costs("jam", grid)])
def test_a_grid_of_its_own_geometry_bends_the_path_until_it_is_removed(lay):
    planner = hall()
    expected = planner.costmap.copy()
    lay(planner, JAM)
    assert np.argwhere(planner.costmap != expected)[[0, -1]].tolist() == [[6, 30], [25, 49]]
    assert planner.costmap[10, 40] == 252 * 60 // 100
    assert planner.plan(START, GOAL).poses[:, 1].max() > 2.5
    lay(planner, None)
    assert np.array_equal(planner.costmap, expected)


def test_the_costliest_layer_counts_and_even_100_can_be_crossed():
    planner = hall()
    wall = np.full((40, 80), -1)
    wall[:, 40] = 100
    planner.set_costs("keepout", Grid(wall, 0.1))
    planner.set_costs("marks", JAM)
    planner.set_marks([])
    planner.set_keepout(None)
    assert planner.costmap[10, [29, 39, 40]].tolist() == [0, 151, 252]
    assert len(planner.blocked_segments(planner.plan(START, GOAL).poses)) == 0


def test_a_finer_grid_counts_by_its_highest_value():
    planner = hall()
    planner.set_costs("fine", Grid([[10, 50], [0, 20]], 0.05, (2.0, 2.0, 0.0)))
    assert planner.costmap[20, 19:22].tolist() == [0, 126, 0]


def test_changing_layers_keep_the_tables_and_plans_stay_optimal():
    planner, rng = hall(), np.random.default_rng(0)
    planner.set_costs("traffic", JAM)
    planner.prepare()
    for _ in range(5):
        planner.set_costs("traffic", Grid(rng.integers(100, size=(5, 9)), 0.7, (1, 0, 0.3)))
        fresh = Planner.from_layers(planner.layers)
        assert planner.prepared
        assert np.array_equal(planner.costmap, fresh.costmap)
        expected = fresh.plan(START, GOAL).cost
        assert planner.plan(START, GOAL).cost == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("name", "grid"), [("", JAM), (3, JAM), ("jam", [[1]])])
def test_a_bad_layer_is_refused(name, grid):
    with pytest.raises(ValueError, match="layer of costs"):
        hall().set_costs(name, grid)
