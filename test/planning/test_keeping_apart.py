"""Neither the robot, a moved goal nor a way out gets past what should stop it."""

import copy
import pickle
import threading

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from astar_planner.planning.path_check import PathChecker
from harness import reference
from harness.rooms import room


def reason(planner, start, goal, **options):
    with pytest.raises(PlanningError) as failure:
        planner.plan(start, goal, **options)
    return failure.value.reason


def planner_with(obstacle, cells, shape=(100, 160), **settings):
    """A planner on open floor, with `cells` filled by one kind of obstacle."""
    filled = np.zeros(shape)
    filled[cells] = 1
    value = {"wall": 100, "unknown": -1}.get(obstacle, 0)
    planner = Planner(Grid(filled * value, 0.05), Settings(**settings))
    if obstacle == "zone":
        planner.set_keepout(Grid(filled * 100, 0.05))
    if obstacle == "marks":
        planner.set_marks(reference.centres(planner.grid, reference.cells_where(filled)))
    return planner


@pytest.mark.parametrize("obstacle", ["wall", "unknown", "zone", "marks"])
@pytest.mark.parametrize("x", [4.05, 4.06, 4.15])
def test_a_goal_just_inside_a_closed_room_is_not_moved_out_of_it(obstacle, x):
    planner = planner_with(obstacle, np.s_[:, 80])
    assert reason(planner, (1, 2), (x, 2)) == "goal_blocked"
    assert planner.plan((7, 2), (x, 2)).poses[-1, 0] > 4.27


@pytest.mark.parametrize("seen", np.linspace(1, 2, 11))
def test_a_goal_inside_the_outline_of_a_sensed_thing_moves_out_of_it(seen):
    planner = Planner(Grid(np.zeros((100, 100)), 0.05))
    angles = np.linspace(0, seen * np.pi, 60)
    planner.set_marks(3 + 0.12 * np.column_stack([np.cos(angles), np.sin(angles)]))
    assert 0.2 < planner.plan((1, 1), (3, 3)).goal_offset <= 0.5


@pytest.mark.parametrize("turns", range(4))
def test_the_whole_robot_stays_on_the_map_unless_unknown_is_allowed(turns):
    data = np.zeros((100, 100))
    data[8:, 50] = 100  # a strip of 0.4 m is left along the edge
    grid = Grid(np.rot90(data, turns), 0.05)
    trip = [(1, 2.5), (4, 2.5)] if turns % 2 == 0 else [(2.5, 1), (2.5, 4)]
    with pytest.raises(PlanningError, match="the map's edge") as failure:
        Planner(grid, Settings(robot_radius=0.35)).plan(*trip)
    assert (failure.value.reason, failure.value.blocker.name) == ("no_path", "map")

    poses = Planner(grid, Settings(robot_radius=0.35, allow_unknown=True)).plan(*trip).poses
    strict = Planner(grid, Settings(robot_radius=0.35))
    assert len(strict.blocked_segments(poses)) > 0
    assert len(PathChecker(strict.layers).blocked_segments(poses)) > 0


def test_the_edge_adds_no_cost_and_is_left_and_kept_from_like_a_wall():
    planner = Planner(Grid(np.zeros((100, 100)), 0.05))
    assert np.unique(planner.costmap).tolist() == [0, 253]
    plan = planner.plan((0.05, 2), (4.95, 2))
    assert plan.poses[plan.way_out, 0] == pytest.approx(0.225)
    assert plan.poses[-1, 0] <= 5 - 0.22
    assert len(planner.blocked_segments(plan.poses)) == 0


@pytest.mark.parametrize("floor", [1, 6])
def test_a_way_out_of_one_zone_does_not_cross_another(floor):
    zones = np.zeros((40, 300), bool)
    zones[:, :40] = zones[:, 40 + floor : 210] = True
    planner = planner_with("zone", zones, zones.shape)
    assert reason(planner, (1, 1), (14, 1)) == "start_blocked"
    through = np.column_stack([np.linspace(1, 14, 261), np.ones(261)])
    assert len(planner.blocked_segments(through)) > 0


def test_a_way_out_of_unknown_ground_does_not_cross_more_of_it():
    patches = np.zeros((40, 100), bool)
    patches[:, :20] = patches[:, 26:32] = True
    planner = planner_with("unknown", patches, patches.shape, tolerance=2)
    assert reason(planner, (0.9, 1), (4, 1)) == "start_blocked"


@pytest.mark.parametrize(("obstacle", "width"), [("zone", 60), ("unknown", 8)])
@pytest.mark.parametrize("y", [1, 0.1])
@pytest.mark.parametrize("goal", [(7.5, 1), (7.95, 1)])
def test_a_robot_in_a_band_across_a_corridor_leaves_toward_the_goal(obstacle, width, y, goal):
    planner = planner_with(obstacle, np.s_[:, 60 : 60 + width], (40, 160))
    plan = planner.plan((3.1, y), goal)
    assert plan.poses[:, 0].min() == 3.1
    assert len(planner.blocked_segments(plan.poses)) == 0
    assert len(planner.blocked_segments(plan.poses, plan.way_out)) == 0


def wall_with_a_narrow_door():
    cells = np.zeros((100, 160), bool)
    cells[:46, 78:82] = cells[54:, 78:82] = True  # 0.4 m is left, around y = 2.5 m
    return cells


def test_a_robot_in_a_narrow_door_leaves_it_on_the_goals_side():
    planner = planner_with("wall", wall_with_a_narrow_door())
    assert planner.plan((3.95, 2.5), (7, 2.5)).poses[:, 0].min() == 3.95


@pytest.mark.parametrize("obstacle", ["wall", "marks", "unknown"])
@pytest.mark.parametrize("start", [(3.8, 2.3), (3.85, 2.5), (3.75, 2.4)])
def test_a_robot_parked_before_a_narrow_door_does_not_squeeze_through(obstacle, start):
    planner = planner_with(obstacle, wall_with_a_narrow_door())
    assert reason(planner, start, (7, 2.5)) == "no_path"


def test_a_way_out_of_a_zone_does_not_go_on_through_a_narrow_door():
    planner = planner_with("wall", wall_with_a_narrow_door())
    planner.set_keepout(Grid([[100]], 0.8, (3.0, 2.1, 0)))
    assert reason(planner, (3.4, 2.5), (7, 2.5)) == "no_path"


class CountedEvent(threading.Event):
    looks = 0

    def is_set(self):
        self.looks += 1
        return False


@pytest.mark.slow
def test_a_huge_robots_way_out_looks_at_its_limits_often():
    data = np.zeros((1500, 1500), np.int8)
    data[600:610, 200:1300] = data[850:860, 200:1300] = 100
    settings = Settings(robot_radius=15, inflation_radius=0, max_planning_time=0)
    cancel = CountedEvent()
    assert reason(Planner(Grid(data, 0.05), settings), (37, 36), (37, 59), cancel=cancel)
    assert cancel.looks > 20


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_copy_of_a_planner_is_as_a_new_one(clone, prepared):
    original, walled = planner_with("marks", np.s_[50, 20]), planner_with("wall", np.s_[:70, 80])
    if prepared:
        original.prepare()
    before = original.plan((1, 1), (7, 1)).poses
    twin = clone(original)
    assert np.array_equal(twin.costmap, original.costmap)
    assert not twin.grid.data.flags.writeable
    twin.update(walled.grid)
    twin.set_marks([])
    assert np.array_equal(twin.plan((1, 1), (7, 1)).poses, walled.plan((1, 1), (7, 1)).poses)
    assert np.array_equal(original.plan((1, 1), (7, 1)).poses, before)


@pytest.mark.parametrize(
    "change",
    [
        lambda planner: planner.set_marks(np.ones((2, 3))),
        lambda planner: planner.set_marks([1, 1, 2, 2]),
        lambda planner: planner.set_marks([(1, 1), (2,)]),
        lambda planner: planner.set_marks(None),
        lambda planner: planner.set_keepout(np.full((100, 160), 100)),
        lambda planner: planner.set_keepout(Grid([[0, 1]], 1)),
        lambda planner: planner.update(np.zeros((9, 9))),
        lambda planner: planner.update(Grid(np.eye(9), 1)),
        lambda planner: planner.configure({"robot_radius": 1}),
        lambda planner: planner.set_layers(planner.grid),
        lambda planner: planner.blocked_segments(np.ones((2, 9))),
    ],
)
def test_a_bad_argument_is_refused_and_changes_nothing(change):
    planner = planner_with("marks", np.s_[20, 80])
    layers, before = planner.layers, planner.plan((1, 1), (7, 1)).poses
    with pytest.raises(ValueError, match=r"must be|occupied_threshold"):
        change(planner)
    assert planner.layers is layers
    assert np.array_equal(planner.plan((1, 1), (7, 1)).poses, before)


@pytest.mark.parametrize(
    "robot", [{}, {"footprint": [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]}]
)
def test_a_goal_in_a_hollow_too_small_for_the_robot_moves_out_of_it(robot):
    def plan_into(side):
        x, y = 5 + side, 3 + side
        walls = [(5, 3, x, 3.05), (5, y - 0.05, x, y), (5, 3, 5.05, y), (x - 0.05, 3, x, y)]
        planner = Planner(room(*walls), Settings(tolerance=3, max_planning_time=0, **robot))
        return planner.plan((1, 1, 0), (5.15, 3.15, 0))

    assert 0.3 < plan_into(0.45).goal_offset < 0.6
    with pytest.raises(PlanningError, match="no route leads to its side") as caught:
        plan_into(1.5)
    assert "tolerance" not in str(caught.value)
