"""Real robot maps, and Moving AI benchmarks with their published optimal lengths."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from astar_planner import Grid, Planner, Settings, load_map
from harness import reference

SHARED = Path(__file__).resolve().parents[3] / "shared"

pytestmark = pytest.mark.slow


def each_file(pattern):
    absent = pytest.mark.skip(reason=f"the public maps are not in ../shared/{pattern}")
    files = [pytest.param(f, id=f"{f.parent.name}/{f.name}") for f in sorted(SHARED.glob(pattern))]
    return pytest.mark.parametrize("file", files or [pytest.param(None, marks=absent)])


@each_file("movingai/*.scen")
@pytest.mark.parametrize("prepared", [False, True])
def test_scenarios_match_their_published_lengths(file, prepared):
    rows = [line.split() for line in file.read_text().splitlines()[1:] if line.strip()]
    grid = load_map(file.parent / Path(rows[0][1]).name)
    planner = Planner(grid, Settings(robot_radius=0, inflation_radius=0, max_planning_time=0))
    if prepared:
        planner.prepare()
    for row in rows[:: len(rows) // 100]:  # they are sorted by length, so this spans them all
        *ends, published = map(float, row[4:])
        plan = planner.plan(*np.reshape(ends, (2, 2)) + 0.5)
        assert plan.cost == pytest.approx(published, rel=1e-4), row


@each_file("maps/*/*.yaml")
def test_robot_maps_load_and_give_clear_optimal_paths(file):
    grid, settings = load_map(file), Settings(max_planning_time=0)
    planner, walls = Planner(grid, settings), reference.Walls(grid)
    regions, _ = ndimage.label(planner.costmap < reference.BLOCKED)
    largest = reference.cells_where(regions == np.bincount(regions[regions > 0]).argmax())
    start, *goals = np.random.default_rng(0).choice(largest, 7)
    # The reference's graph of a larger map takes gigabytes.
    small = len(largest) < 1_500_000
    if small:
        least = reference.Routes(planner.costmap, grid.resolution, settings).least_costs(start)

    for index, goal in enumerate(goals):
        if index == 3 and small:
            planner.prepare()
        plan = planner.plan(*reference.centres(grid, [start, goal]))
        assert walls.clearance(plan.poses) >= settings.robot_radius - 1e-9
        integral = reference.cost_integral(grid, planner.costmap, plan.poses[1:-1], settings)
        assert integral <= 1.02 * plan.cost
        assert not small or plan.cost == pytest.approx(least[goal[1], goal[0]], rel=1e-4)


@each_file("maps/*/*.yaml")
def test_a_piece_of_each_map_inflates_as_the_reference_does(file):
    whole = load_map(file)
    occupied = np.argwhere(whole.data == 100)
    row, column = np.maximum(occupied[len(occupied) // 2] - 35, 0)
    piece = Grid(whole.data[row : row + 70, column : column + 70], whole.resolution)
    costs = np.minimum(Planner(piece).costmap, reference.BLOCKED)
    assert (costs >= reference.costmap(piece, Settings(), +1e-9)).all()
    assert (costs <= reference.costmap(piece, Settings(), -1e-9)).all()


@each_file("maps/willow_garage/*.yaml")
def test_a_way_out_passes_a_pocket_of_floor_that_leads_nowhere(file):
    plan = Planner(load_map(file)).plan((39.729, 23.729), (39.85, 23.75))
    assert plan.length == pytest.approx(0.123, abs=0.001)
