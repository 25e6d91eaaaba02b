"""The node's own goal and a client's repeated query keep, drop and swap a path alike."""

import json

import numpy as np
import pytest

from astar_planner import Grid, Planner
from harness import reference
from harness.rooms import room
from support.lanes import hall, save_ring
from support.planner_scenes import GOAL, PILLAR, Scene, side_taken

WEST = (2.0, 5.0, 0.0)


@pytest.fixture(params=["own goal", "queries"])
def path_to(request):
    """Gives the poses that lead a scene's robot to a goal, once a better route had its chance."""

    def by_goal(scene, goal):
        if not (scene.out.statuses and scene.status.active):
            scene.go(goal)
        plan = scene.run(1.2)
        return plan and plan.poses

    def by_query(scene, goal):
        plan = scene.ask(goal, keep_route=True).plan
        return plan and plan.poses

    return by_goal if request.param == "own goal" else by_query


def on_the_ring(file, **parameters):
    scene = Scene(hall(), lanes_file=str(file), **parameters)
    scene.pose = (18.0, 5.0, 1.57)
    return scene


def edited(file, edit, name="edited.geojson"):
    document = json.loads(file.read_text())
    for feature in document["features"]:
        if "startid" in feature["properties"]:
            edit(feature["properties"])
    file.with_name(name).write_text(json.dumps(document))
    return file.with_name(name)


def test_lanes_that_are_reversed_during_a_trip_turn_it_round(path_to, tmp_path):
    file = save_ring(tmp_path / "ring.geojson")
    scene = on_the_ring(file)
    assert path_to(scene, WEST)[:, 1].min() > 4.9

    def reverse(edge):
        edge["startid"], edge["endid"] = edge["endid"], edge["startid"]

    scene.configure(lanes_file=str(edited(file, reverse)))
    poses = path_to(scene, WEST)
    assert poses[:, 1].max() < 5.1 and poses[:, 1].min() < 2.5


@pytest.mark.parametrize("opened_by", ["closed_lanes", "the map"])
def test_a_quick_lane_that_reopens_replaces_a_shorter_slow_one(path_to, opened_by, tmp_path):
    def slow_aisle(edge):
        edge["metadata"] = {"abs_speed_limit": 0.05} if edge["id"] == 15 else {}

    file = edited(save_ring(tmp_path / "ring.geojson"), slow_aisle)
    scene = on_the_ring(file, closed_lanes=[12] if opened_by == "closed_lanes" else [])
    scene.set_map(hall() if opened_by == "closed_lanes" else hall((9, 9, 10, 14)))
    assert path_to(scene, WEST)[:, 1].max() < 8
    scene.configure(closed_lanes=[])
    scene.set_map(hall())
    assert path_to(scene, WEST)[:, 1].max() > 11


def test_a_route_is_kept_when_a_lane_opens_that_saves_too_little(path_to, tmp_path):
    scene = on_the_ring(save_ring(tmp_path / "ring.geojson"), closed_lanes=[15], replan_gain=0.6)
    assert path_to(scene, WEST)[:, 1].max() > 11
    scene.configure(closed_lanes=[])
    assert path_to(scene, WEST)[:, 1].max() > 11


def test_the_lanes_in_use_outlast_their_file(path_to, tmp_path):
    file = save_ring(tmp_path / "ring.geojson")
    scene = on_the_ring(file)
    assert path_to(scene, WEST)[:, 1].max() < 8
    file.rename(tmp_path / "moved.geojson")
    scene.configure(closed_lanes=[15], robot_radius=0.4)
    assert path_to(scene, WEST)[:, 1].max() > 11
    assert scene.server.world.layers.settings.robot_radius == 0.4
    assert any("last good lanes stay" in text for text in scene.out.warnings)
    with pytest.raises(ValueError, match="closed_lanes holds 9"):
        scene.configure(closed_lanes=[9])
    with pytest.raises(ValueError, match=r"lanes_file: .*other"):
        scene.configure(closed_lanes=[], lanes_file=str(tmp_path / "other.geojson"))


def test_a_layer_of_cost_swaps_the_route_only_if_that_saves_enough(path_to):
    scene = Scene(room(PILLAR), cost_layers=["jam"])
    first = side_taken(path_to(scene, GOAL))
    for value, swapped in ((3, False), (100, True)):
        scene.server.set_costs("jam", "map", Grid([[value]], 2.0, (4.0, first[1], 0.0)))
        assert (side_taken(path_to(scene, GOAL)) != first) == swapped


def test_a_robot_with_no_clear_line_to_its_path_gets_one_from_where_it_is(path_to):
    grid = room((0, 3, 8, 3.05))
    scene = Scene(grid, robot_radius=0.1, inflation_radius=0)
    for y in (2.85, 3.2):
        scene.pose = (1.0, y, 0.0)
        poses = path_to(scene, (9.5, 2.85, 0.0))
        assert poses[0, 1] == y and reference.clearance(grid, poses) >= 0.1 - 1e-9


def test_a_planner_that_ignores_a_wall_is_not_believed(path_to):
    class Careless(Planner):
        def plan(self, *arguments, **options):
            return Planner(room()).plan(*arguments, **options)

    scene = Scene(room(PILLAR), Careless.from_layers)
    assert path_to(scene, GOAL) is None
    scene.set_map(room())
    assert np.ptp(path_to(scene, GOAL)[:, 1]) < 0.1


def test_a_blocked_goal_stays_moved_to_one_side_while_its_obstacle_flickers(path_to):
    scene, goal, sides = Scene(), (3.0, 3.0, 0.0), set()
    scene.pose = (3.8, 3.0, 0.0)
    for turn in range(6):
        south, north = (0.05, 0.1) if turn % 2 else (0.1, 0.05)
        scene.set_map(room((2.7, 3 - south, 3.3, 3 + north)))
        sides.add(path_to(scene, goal)[-1, 1] > 3)
    assert len(sides) == 1
