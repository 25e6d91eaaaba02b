"""The server, the command line and the manual's examples, for a robot with a footprint."""

import json
import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from astar_planner.cli.main import main
from astar_planner.demo.world import Box, World
from harness.rooms import room
from support.outlines import box, floor_plan, gears
from support.planner_scenes import Scene

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/footprints.md").read_text(encoding="utf-8")
FOOTPRINT = str(box(1.0, 0.6))


def standing(grid, pose, **parameters):
    scene = Scene(grid, footprint=FOOTPRINT, **parameters)
    scene.pose = pose
    return scene


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    (tmp_path / "src").symlink_to(ROOT / "src")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    command = shlex.split(re.search(r"```sh\nastar-planner (.*?)```", PAGE, re.DOTALL)[1])
    assert main([*command, "--json"]) == 0
    poses = np.array(json.loads(capsys.readouterr().out)["poses"])
    assert poses[0].tolist() == [0, 0, 3.14]
    assert gears(poses)[0] == 0
    with Image.open("plan.png") as picture:
        assert min(picture.size) > 500

    command[command.index("--footprint") + 1] = "[[0, 0], [1, 1], [1, 0], [0, 1]]"
    assert main(command) == 2
    assert "footprint crosses itself" in capsys.readouterr().err


def test_a_return_beside_the_body_is_an_obstacle_and_one_on_it_is_not():
    for y, counts in ((3.2, False), (3.4, True)):
        scene = standing(room(), (3.0, 3.0, 0.0))
        scene.truth = World(room())
        scene.truth.boxes.append(Box(3.1, y, 0.1))
        scene.run(1.0)
        assert bool(len(scene.marks)) == counts


def test_the_path_stays_through_a_turn_on_the_spot_and_goes_when_the_robot_faces_wrong():
    scene = standing(room(), (2.0, 3.0, 3.0))
    plan = scene.go((8.0, 3.0, 0.0))
    assert gears(plan.poses)[0] == 0
    for pose in plan.poses[:70:3]:
        scene.pose = tuple(pose)
        assert scene.run() is plan
    scene.pose = (*scene.pose[:2], scene.pose[2] + 1.0)
    assert scene.run(0.3).poses[0] == pytest.approx(scene.pose)


def test_a_new_turning_radius_replaces_the_path():
    scene = standing(room(), (3.0, 3.0, 3.0))
    assert 0 in gears(scene.go((8.0, 3.0, 0.0)).poses)
    scene.configure(minimum_turning_radius=0.8)
    assert gears(scene.run(0.3).poses) == [1]


def test_a_path_is_valid_by_its_yaws_from_where_the_robot_is_in_it():
    scene = standing(floor_plan(8, 0.9), (2.0, 0.45, 0.0))
    scene.run()
    verdicts = []
    for yaws in ([0.0] * 3, [math.pi / 2] * 3, [math.pi / 2, 0.0, 0.0, 0.0]):
        poses = np.array(
            [(x, 0.45, yaw) for x, yaw in zip((3, 2.5, 1.9, 1.9), yaws[::-1], strict=False)]
        )
        scene.server.check_path("map", poses[::-1], verdicts.append)
        scene.settle()
    assert [verdict.valid for verdict in verdicts] == [True, False, True]


def test_a_repeated_query_keeps_its_route_and_starts_on_the_robots_pose():
    scene = standing(room((5, 2, 5.5, 4)), (2.0, 3.0, 0.0), minimum_turning_radius=0.8)
    first = scene.ask((8.5, 3.0, 0.0), keep_route=True).plan
    x, y, yaw = first.poses[20]
    scene.pose = x, y + 0.03, yaw + 0.02
    again = scene.ask((8.5, 3.0, 0.0), keep_route=True).plan
    assert again.poses[0] == pytest.approx(scene.pose)
    assert gears(again.poses) == [1]
    assert again.poses[-60:] == pytest.approx(first.poses[-60:])


def test_a_pause_in_the_last_manoeuvre_is_not_taken_for_rest():
    scene = standing(room(), (3.0, 3.0, 0.0))
    scene.go((3.0, 3.0, 1.0))
    assert scene.run(2.0) is not None
    assert scene.run(3.0) is None
