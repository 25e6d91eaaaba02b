"""`astar-planner replay`, on bags in which a door is shut for a known time."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from astar_planner.cli.main import main

pytest.importorskip("rosbags")
from harness import bags

pytestmark = pytest.mark.slow

MOUSE = Path(__file__).parents[3] / "shared/recordings/raspberry_mouse"
NAMES = {"ros1": "drive.bag", "sqlite": "drive", "mcap": "drive"}


def door(time):
    """1.5 m ahead of the robot, which waits there from 6 s to 10 s."""
    return 4.5 if 6 <= time < 10 else None


def waits(time):
    return 0.5 * (min(time, 6) + max(time - 10, 0))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drive(kind="mcap", **scene):
    return bags.write_drive(Path(NAMES[kind]), kind, **{"place": waits, "door": door, **scene})


@pytest.fixture
def replay(capsys):
    def run(*arguments):
        code = main(["replay", *map(str, arguments), "--json"])
        out, run.log = capsys.readouterr()
        assert code == 0, run.log
        return json.loads(out)

    return run


@pytest.fixture
def refusal(capsys):
    def run(*arguments):
        assert main(["replay", *map(str, arguments)]) == 2
        return capsys.readouterr().err

    return run


def assert_held_at_the_door(result):
    (episode,) = result["episodes"]
    assert (episode["start"], episode["seconds"]) == pytest.approx((6, 4), abs=0.6)
    assert episode["time"] == pytest.approx(bags.EPOCH + episode["start"], abs=1e-3)
    assert episode["pose"][0] == pytest.approx(3, abs=0.1) and "sensor" in episode["explanation"]
    return episode


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("sensor", ["/front/laser", "/camera/points"])
def test_a_shut_door_is_one_episode_in_every_format(replay, kind, sensor):
    result = replay(drive(kind, sensor=sensor), "--no-pictures")
    episode, seconds = assert_held_at_the_door(result), result["seconds"]
    assert result["metres"] == pytest.approx(8, abs=0.01)
    assert sum(seconds.values()) == pytest.approx(20, abs=0.1)
    assert seconds["ok"] + seconds["arrived"] == pytest.approx(20 - episode["seconds"], abs=0.1)
    assert "100%" in replay.log and sensor in replay.log and os.listdir() == [NAMES[kind]]


def test_people_get_the_cause_and_a_picture_with_no_ros():
    program = (
        "import sys; from astar_planner.cli.main import main; code = main(); "
        "assert 'rclpy' not in sys.modules; sys.exit(code)"
    )
    command = [sys.executable, "-c", program, "replay", drive()]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0].startswith("At 6.") and "sensor 'scan'" in lines[0]
    assert lines[-1].startswith("Held up for") and lines[-2].startswith("Drove 8.0 m in 20 s")
    assert lines[1].strip().startswith("drive_replay/")
    colours = {colour[:3] for _, colour in Image.open(lines[1].strip()).getcolors(10**6)}
    assert (0xD6, 0x28, 0x39) in colours  # the marks


def test_a_folder_that_takes_no_pictures_is_only_a_warning(replay):
    Path("taken").touch()
    assert assert_held_at_the_door(replay(drive(), "--output", "taken"))["picture"] is None
    assert "no more pictures" in replay.log


def test_the_goal_is_ten_metres_ahead_and_renewed_at_five(replay):
    bag = drive(
        seconds=36, place=lambda t: t / 2, door=lambda t: t / 2 + 1.2 if 4 < t % 10 < 5 else None
    )
    goals = [each["goal"][0] for each in replay(bag, "--no-pictures")["episodes"]]
    assert goals == pytest.approx([10, 15, 18, 18][: len(goals)], abs=0.2) and len(goals) >= 3


@pytest.mark.parametrize(
    ("topic", "options"), [("/goal_pose", []), ("/dock", []), ("/plan", ["--goals", "plan"])]
)
def test_recorded_goals_are_followed(replay, topic, options):
    def own_pose(bag, time):
        bag.goal("/robot_pose", time, waits(time))

    bag = drive(goals=[(topic, 2, 7.0)], also=own_pose)
    result = replay(bag, "--no-pictures", *options)
    assert assert_held_at_the_door(result)["goal"] == [7, 0, 0]
    assert result["seconds"]["idle"] == pytest.approx(2, abs=0.1)
    assert "idle" not in replay(bag, "--no-pictures", "--goals", "none")["seconds"]


def test_a_goal_that_is_given_up_says_so(replay):
    result = replay(drive(), "--no-pictures", "--retry-timeout", 1, "--obstacle-patience", 0)
    assert "gave up" in assert_held_at_the_door(result)["gave_up"]


def test_a_sensor_that_falls_silent_is_named(replay):
    def until_five(bag, time):
        if time < 5:
            bag.scan("/scan", time, bags.ranges_at(waits(time)))

    result = replay(drive(sensor=None, also=until_five), "--no-pictures")
    assert result["seconds"]["no_scan"] == pytest.approx(13, abs=0.3)


def test_a_parameter_file_counts_and_options_override_it(replay):
    bag = drive(sensor="/base_scan", door=lambda time: None)
    Path("robot.yaml").write_text("/**:\n  ros__parameters:\n    robot_radius: 9e-1\n")
    assert "ok" not in replay(bag, "--params", "robot.yaml", "--no-pictures")["seconds"]
    assert replay(bag, "--params", "robot.yaml", "--robot_radius", 0.3)["episodes"] == []


def test_the_sensors_of_a_parameter_file_or_an_option_are_the_only_ones(replay, refusal):
    bag = drive(also=lambda bag, time: bag.scan("/rear", time, bags.ranges_at(waits(time))))
    assert replay(bag, "--scan", "/rear")["episodes"] == []
    file = Path("robot.yaml")
    file.write_text("/**: {ros__parameters: {observation_sources: back, back: {topic: rear}}}")
    assert replay(bag, "--params", file)["topics"]["sensors"] == {"/rear": "back"}
    assert "/rear, /scan" in refusal(bag, "--scan", "/front")


def test_a_keepout_mask_in_the_bag_counts_and_a_costmap_is_no_map(replay):
    def grids(bag, time):
        if time == 0:
            mask = bags.corridor()
            mask[:, 120] = 100
            bag.grid("/keepout_filter_mask", 0, mask)
            bag.grid("/global_costmap/costmap", 0, mask)

    result = replay(drive(map_topic="/floor", door=lambda time: None, also=grids), "--no-pictures")
    assert result["topics"]["map"] == "/floor" and "keepout" in result["episodes"][0]["explanation"]


def test_one_of_several_robots_is_chosen_by_its_namespace(replay, refusal):
    def other(bag, time):
        bag.transform("/r2/tf", time, "map", "base_link", 12.0)
        bag.scan("/r2/scan", time, bags.ranges_at(0, 0.5))

    bag = drive(tf="/r1/tf", sensor="/r1/scan", also=other)
    assert "--namespace" in refusal(bag)
    assert_held_at_the_door(replay(bag, "--namespace", "r1", "--no-pictures"))


def test_a_bag_with_no_map_takes_a_file(replay, refusal):
    bag = drive(map_topic=None)
    assert "no map: pass --map FILE, or record /map" in refusal(bag)
    Image.fromarray((bags.corridor() == 0).astype("uint8") * 254).save("floor.png")
    Path("floor.yaml").write_text(
        "{image: floor.png, resolution: 0.05, origin: [-1, -0.8, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.2}"
    )
    assert_held_at_the_door(replay(bag, "--map", "floor.yaml", "--no-pictures"))


def test_a_bag_with_no_pose_says_what_to_record(refusal):
    assert "no pose of the robot: record /tf" in refusal(drive(tf=None))


def test_another_base_frame_is_asked_for(replay, refusal):
    bag = drive(base="chassis")
    assert "--robot-base-frame" in refusal(bag)
    assert_held_at_the_door(replay(bag, "--robot-base-frame", "chassis", "--no-pictures"))


@pytest.mark.parametrize(
    ("kind", "cure"), [("ros1", "rosbag reindex"), ("mcap", "mcap recover"), ("sqlite", ".recover")]
)
def test_a_bag_whose_end_is_cut_off_gets_its_cure(refusal, kind, cure):
    bag = drive(kind)
    file = bag if kind == "ros1" else next(bag.glob("drive.*"))
    os.truncate(file, file.stat().st_size * 2 // 3)
    assert cure in refusal(bag)


def test_a_bag_is_replayed_as_far_as_a_damaged_message(replay):
    bag = drive("sqlite")
    with closing(sqlite3.connect(bag / "drive.db3")) as database, database:
        database.execute("UPDATE messages SET data = x'0001' WHERE timestamp >= 1700000015e9")
    result = replay(bag, "--no-pictures")
    assert_held_at_the_door(result)
    assert "damaged after 15.0 s" in result["damage"] and "damaged" in replay.log


def test_a_killed_humble_recorder_leaves_no_metadata_and_no_definitions(replay):
    bag = drive("sqlite")
    (bag / "metadata.yaml").unlink()
    with closing(sqlite3.connect(bag / "drive.db3")) as database, database:
        database.execute("UPDATE schema SET schema_version = 3")
    assert_held_at_the_door(replay(bag, "--no-pictures"))


def test_a_clock_that_leaps_by_years_takes_no_time(replay):
    def after_the_leap(bag, time):
        if time == 20:
            bag.transform("/tf", 1e8, "odom", "base_link", 8.0)

    assert replay(drive(also=after_the_leap), "--no-pictures")["metres"] == pytest.approx(
        8, abs=0.1
    )


def test_what_is_no_bag_is_named(refusal):
    Path("notes.txt").write_text("hello")
    assert "is no bag" in refusal("notes.txt") and "is no bag" in refusal(".")
    assert "No such file" in refusal("missing.bag")


@pytest.mark.skipif(not MOUSE.is_dir(), reason="the recordings are not in ../shared")
def test_a_real_ros1_bag_shows_its_lidars_stall(replay):
    options = "--map", MOUSE / "before_kidnap.yaml", "--robot-radius", 0.08, "--no-pictures"
    result = replay(MOUSE / "target_before.bag", *options)
    assert 15 < result["metres"] < 20 and 1 < result["seconds"]["no_scan"] < 2
