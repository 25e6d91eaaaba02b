"""A failure names what blocks the way, and where."""

import math
import pickle

import numpy as np
import pytest

from astar_planner import Grid, Planner, PlanningError, Settings
from astar_planner.maps.layers import Keepout, Layers, Marks
from harness import reference
from support.scenes import Scene

START, GOAL = (1.0, 1.0), (7.0, 1.0)
DOOR = np.s_[50:70, 80]  # at x = 4 m, from y = 2.5 to 3.5 m
ACROSS_DOOR = [(4.0, y) for y in np.arange(2.5, 3.5, 0.04)]
ZONE_IN_DOOR = Keepout(Grid([[100]], 1.0, (3.5, 2.5, 0)))
# Things that are in the way, but shut nothing.
CLUTTER = Marks("sensor 'rear'", [(2.0, 1.5), (6.0, 1.5), *[(3.97, y / 25) for y in range(60)]])


def two_rooms(*overlays, door=0, cells=DOOR, **settings):
    data = np.zeros((100, 160))
    data[:, 80] = 100
    data[DOOR] = 0
    data[cells] = door
    return Planner.from_layers(Layers(Grid(data, 0.05), Settings(**settings), overlays))


def failure(planner, start=START, goal=GOAL):
    with pytest.raises(PlanningError) as raised:
        planner.plan(start, goal)
    error = raised.value
    assert f"({error.blocker.x:.2f}, {error.blocker.y:.2f})" in str(error)
    return error


@pytest.mark.parametrize(
    ("overlays", "changes", "name", "words"),
    [
        ([CLUTTER, Marks("sensor 'scan'", ACROSS_DOOR)], {}, "sensor 'scan'", "sensor 'scan'"),
        ([Marks("pallet", [(4.0, 2.85), (4.0, 3.15)])], {}, "pallet", "pallet"),
        ([CLUTTER, ZONE_IN_DOOR], {}, "keepout", "keepout zone"),
        ([Marks("a", ACROSS_DOOR), ZONE_IN_DOOR], {}, "keepout", "keepout zone"),
        ([CLUTTER], {"door": -1}, "unknown", "allow_unknown"),
        ([CLUTTER], {"door": 100, "cells": np.s_[50:64, 80]}, "map", "too narrow for robot_radius"),
    ],
)
def test_a_shut_door_is_blamed_on_what_shuts_it(overlays, changes, name, words):
    error = failure(two_rooms(*overlays, **changes))
    assert (error.reason, error.blocker.name) == ("no_path", name)
    assert math.dist(error.blocker[1:], (4, 3)) < 0.8
    assert words in str(error)
    assert ("robot_radius" in str(error)) == (name == "map")


def test_a_wall_is_blamed_though_marks_and_a_zone_lie_on_it():
    error = failure(two_rooms(Marks("a", ACROSS_DOOR), ZONE_IN_DOOR, door=100))
    assert (error.blocker.name, error.blocker.x) == ("map", pytest.approx(4.025))
    assert "walled off" in str(error)


def test_the_blame_follows_each_change():
    planner = two_rooms(ZONE_IN_DOOR, CLUTTER)
    assert failure(planner).blocker.name == "keepout"
    planner.set_layers(planner.layers.without("keepout").with_overlay(Marks("a", ACROSS_DOOR)))
    assert failure(planner).blocker.name == "a"
    planner.update(two_rooms(door=-1).grid)
    assert failure(planner).blocker.name == "unknown"


def test_blocked_ends_are_blamed_too():
    pallet = Marks("pallet", np.mgrid[3.2:3.9:0.04, 0.5:2:0.04].reshape(2, -1).T)
    zone = Keepout(Grid([[100]], 2.0, (5, 1, 0)))
    planner = two_rooms(pallet, zone)
    for start, goal, reason, name in [
        ((3.5, 1), START, "start_blocked", "pallet"),
        ((3.96, 1.2), START, "start_blocked", "pallet"),  # nearer the wall, but that leaves a way
        ((4.02, 4.5), START, "start_blocked", "map"),
        (START, (3.96, 1.2), "goal_blocked", "pallet"),
        (START, (6, 2), "goal_blocked", "keepout"),
    ]:
        error = failure(planner, start, goal)
        assert (error.reason, error.blocker.name) == (reason, name)
        assert "robot_radius" not in str(error)


def test_a_goal_by_a_wall_is_blamed_on_what_shuts_its_room():
    error = failure(two_rooms(Marks("a", ACROSS_DOOR)), goal=(4.15, 1))
    assert (error.reason, error.blocker.name) == ("goal_blocked", "a")


def test_the_blocker_outlasts_waypoints_and_pickling():
    with pytest.raises(PlanningError) as raised:
        two_rooms(ZONE_IN_DOOR).plan_through(START, [(2, 2), GOAL])
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.leg, copy.blocker.name) == (1, "keepout")


def test_with_no_time_to_look_for_the_blocker_the_reason_stands():
    data = np.zeros((1500, 1500), np.int8)
    data[:, 700] = 100
    with pytest.raises(PlanningError, match="max_planning_time") as raised:
        Planner(Grid(data, 0.05), Settings(max_planning_time=1e-9)).plan((5, 5), (70, 5))
    assert (raised.value.reason, raised.value.blocker) == ("no_path", None)


@pytest.mark.slow
def test_on_random_maps_the_blocker_is_a_real_obstacle_of_its_name():
    names = []
    for seed in range(120):
        scene = Scene(seed)
        marks = np.array([scene.anywhere() for _ in range(6)])
        scene.planner.set_marks(marks)
        for _, _, error in scene.trips(lambda _: True, lambda _: True):
            if not isinstance(error, PlanningError):
                continue
            name, *place = error.blocker
            names.append(name)
            column, row = reference.to_cells(scene.grid, place).astype(int)
            if name == "marks":
                assert np.hypot(*(marks - place).T).min() < scene.cell
            elif name == "unknown":
                assert scene.grid.data[row, column] < 0
            elif reference.edge_distances(scene.grid, scene.settings, place) > scene.slack:
                assert scene.grid.data[row, column] >= scene.settings.occupied_threshold
    assert min(map(names.count, ["map", "unknown", "marks"])) > 5
