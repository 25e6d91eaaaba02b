"""What scans mark and clear, and when one is blind."""

import math

import numpy as np
import pytest

from astar_planner import Grid
from astar_planner.demo.world import Box, World
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Stamped, Transform
from harness.rooms import CELL, room
from support.planner_scenes import BEAM_ANGLES, Scene, at, scan_of
from support.scans import beams, standing

BOX = Box(3.0, 3.0)


def scene_with(*boxes, grid=None, **options):
    scene = Scene(grid or room(), **options)
    scene.truth = World(grid or room())
    scene.truth.boxes.extend(boxes)
    scene.run()
    return scene


def test_a_box_is_marked_where_it_stands_and_cleared_when_it_goes():
    scene = scene_with(BOX)
    assert len(scene.marks) >= 9 and BOX.distance(scene.marks).max() <= CELL
    scene.truth.boxes.clear()
    scene.pose = (1.3, 2.4, 0.7)
    scene.run()
    assert len(scene.marks) == 0


def test_a_mark_behind_something_nearer_stays():
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0)))
    scene.feed(scan_of(beams(d0=1.0)))
    assert scene.marks[:, 0] == pytest.approx([4.025, 5.025])


@pytest.mark.parametrize("reading", [math.nan, 0.0, 0.01, -1.0, 65.5])
def test_one_invalid_range_neither_marks_nor_clears(reading):
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0)))
    scene.feed(scan_of(beams(others=reading, d90=math.inf)))
    assert scene.marks == pytest.approx(np.array([(5.025, 3.025)]))


@pytest.mark.parametrize("reading", [math.inf, 6.0])
def test_no_return_clears(reading):
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0, d180=1.0)))
    scene.feed(scan_of(beams(others=reading)))
    assert len(scene.marks) == 0


def test_a_narrow_clockwise_scan_clears_only_what_it_faces():
    scene = standing()
    scene.feed(scan_of(beams(d20=2.0, d180=1.0)))
    scene.feed(Scan("base_link", 0.0, 0.5, -0.01, 0.05, 6.0, np.full(101, math.inf)))
    assert scene.marks == pytest.approx(np.array([(2.025, 3.025)]))


def test_an_upside_down_lidar_marks_and_clears_on_the_right_side():
    scene = standing()
    flipped = Transform((0.1, 0.0, 0.3), (1.0, 0.0, 0.0, 0.0))
    scene.localisation.add_transform("laser", Stamped("base_link", flipped), static=True)
    scene.feed(scan_of(beams(d90=2.0), "laser"))
    assert scene.marks == pytest.approx(np.array([(3.125, 1.025)]))
    scene.feed(scan_of(beams(others=math.nan, d90=math.inf), "laser"))
    assert len(scene.marks) == 0


def test_a_scan_is_placed_where_the_sensor_was_at_its_stamp():
    scene = standing()
    stamp = scene.now
    scene.pose = (3.025, 3.025, 1.5)
    scene.run(0.5)
    scene.feed(scan_of(beams(d0=2.0), stamp=stamp))
    assert scene.marks == pytest.approx(np.array([(5.025, 3.025)]))


def test_a_scan_waits_for_the_transform_of_its_stamp():
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0), stamp=scene.now + 0.1))
    assert len(scene.marks) == 0
    scene.localisation.add_transform("base_link", at(4.025, 3.025, stamp=scene.now + 0.2))
    scene.settle()
    assert scene.marks == pytest.approx(np.array([(5.525, 3.025)]))


def test_the_robots_own_body_is_measured_from_its_centre():
    scene = standing()
    scene.localisation.add_transform("laser", at(0.15, 0, frame="base_link"), static=True)
    scene.feed(scan_of(beams(d180=0.3, d0=0.2), "laser"))
    assert scene.marks == pytest.approx(np.array([(3.375, 3.025)]))


@pytest.mark.parametrize("error", [(0.1, 0.1, 0), (-0.1, -0.05, 0.015), (0, 0.08, -0.02)])
def test_a_small_error_in_the_pose_does_not_close_a_door(error):
    grid = room((4, 0, 4.1, 2.7), (4, 3.3, 4.1, 6))
    scene = scene_with(grid=grid)
    scene.pose_error = error
    assert not scene.go().partial and (scene.marks[:, 0] < 3).all()


def test_only_a_far_mark_that_no_trip_depends_on_expires():
    scene = standing(mark_lifetime=2)

    def look_away(seconds):
        scene.run(seconds, lambda: scene.feed(scan_of(beams(d90=0.1, d180=0.1))))
        return scene.marks.tolist()

    scene.pose = (5.025, 3.025, 0.0)
    scene.go()
    scene.run(1, lambda: scene.feed(scan_of(beams(d90=1.0, d180=4.5))))
    assert len(look_away(10)) == 2
    scene.server.cancel()
    assert look_away(1) == [pytest.approx([5.025, 4.025])]


def test_what_only_a_rear_sensor_can_see_never_expires():
    scene = standing(mark_lifetime=1)
    scene.pose = (5.025, 3.025, 0.0)
    ranges = np.full(41, 4.5)
    scene.run(0.2, lambda: scene.feed(Scan("base_link", 0.0, 3.0, 0.01, 0.05, 6.0, ranges)))
    count, ranges[:] = len(scene.marks), math.nan
    scene.run(5, lambda: scene.feed(Scan("base_link", 0.0, 3.0, 0.01, 0.05, 6.0, ranges)))
    assert len(scene.marks) == count > 0


def test_a_dead_lidar_withdraws_the_path_and_its_marks_do_not_expire():
    scene = scene_with(Box(6.0, 3.0), mark_lifetime=2)
    before, scene.truth = scene.marks, None
    scene.run(60)
    assert scene.go() is None and scene.message == "no_scan"
    assert np.array_equal(scene.marks, before) and len(before)


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        (scan_of(beams()), "where the map has walls"),
        (scan_of(beams(math.nan)), "where the map has walls"),
        (scan_of(beams(0.0)), "where the map has walls"),
        (scan_of(beams(0.1)), "covered"),
        (scan_of(beams(-math.inf)), "covered"),
        (scan_of(beams(2.0), "nowhere"), "no transform joins 'nowhere'"),
        (scan_of(beams(2.0), ""), "no transform joins"),
        (scan_of(beams(2.0), stamp=5.0), "use_sim_time"),
        (scan_of(beams(2.0), stamp=1.7e9), "use_sim_time"),
    ],
)
def test_a_sensor_that_is_of_no_use_from_its_first_message_stops_the_robot(scan, cause):
    scene = Scene(room())
    scene.go()
    assert scene.run(2.5, lambda: scene.feed(scan)) is None
    assert any(s.message == "no_scan" and cause in s.explanation for s in scene.out.statuses[-2:])


def test_a_blind_scan_clears_nothing():
    scene = scene_with(BOX)
    before = scene.marks
    scene.feed(scan_of(beams()))
    assert np.array_equal(scene.marks, before) and "sees nothing" in scene.out.values["warning"]


@pytest.mark.parametrize(("beyond_the_floor", "blind"), [(-1, True), (0, False)])
def test_returns_from_fixed_things_cannot_all_vanish_at_once(beyond_the_floor, blind):
    data = np.full((200, 200), beyond_the_floor, np.int8)
    data[30:90, :50] = 0
    scene = Scene(Grid(data, CELL))
    scene.run(0.5, lambda: scene.feed(scan_of(np.full(360, 2.5))))
    scene.run(2.5, lambda: scene.feed(scan_of(beams())))
    assert ("vanished" in scene.status.explanation) == blind


def test_a_scan_that_is_sent_again_with_its_old_stamp_is_of_no_use():
    scene = standing()
    frozen = scan_of(beams(d0=2.0), stamp=scene.now)
    scene.run(5, lambda: scene.feed(frozen))
    assert "behind the robot's pose" in scene.ask((9, 3)).error.message


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({}, None),
        ({"observation_sources": ""}, None),
        ({"observation_sources": "scan"}, "no_scan"),
        ({"scan.topic": "front"}, "no_scan"),
    ],
)
def test_a_source_that_the_user_names_must_be_heard(parameters, reason):
    scene = Scene(room(), **parameters)
    scene.run(3)
    assert getattr(scene.ask((9, 3)).error, "reason", None) == reason


@pytest.mark.parametrize(
    ("name", "reading"), [("not_a_number", math.nan), ("zero", 0), ("above_max", 7)]
)
def test_a_setting_makes_a_reading_clear_at_once(name, reading):
    scene = standing()
    for ranges in (beams(float(reading), d0=2.0), beams(float(reading))):
        scene.feed(scan_of(ranges))
    assert len(scene.marks) == 1
    scene.configure(**{"scan.open_space": name})
    scene.feed(scan_of(beams(float(reading))))
    assert len(scene.marks) == 0


def test_something_nearer_than_range_min_is_marked_there():
    scene = standing()
    scene.feed(Scan("base_link", 0.0, 0.0, 0.1, 0.5, 6.0, np.array([-math.inf, math.inf])))
    assert scene.marks == pytest.approx(np.array([(3.525, 3.025)]))


def two_lidars(height, **parameters):
    scene = standing(observation_sources="scan other", **parameters)
    for frame, z in (("laser", 0.1), ("other", height)):
        mount = Stamped("base_link", Transform((0.0, 0.0, z)))
        scene.localisation.add_transform(frame, mount, static=True)
    scene.feed(scan_of(beams(d0=2.0), "laser"))
    return scene


@pytest.mark.parametrize(("height", "left"), [(0.1, 0), (0.3, 1)])
def test_another_lidar_clears_only_at_the_marks_height(height, left):
    scene = two_lidars(height)
    scene.run(1)
    scene.feed(scan_of(beams(), "other"), "other")
    assert len(scene.marks) == left


def test_what_one_sensor_sees_and_another_looks_through_is_for_the_first_to_clear():
    scene = two_lidars(0.1)
    scene.run(1.5, lambda: scene.feed(scan_of(beams(), "other"), "other"))
    assert len(scene.marks) == 1
    scene.feed(scan_of(beams(), "laser"))
    assert len(scene.marks) == 0


@pytest.mark.parametrize(
    ("option", "value", "counts"),
    [("marking", False, [0, 0]), ("clearing", False, [1, 1]), ("obstacle_max_range", 1.5, [0, 0])],
)
def test_a_sources_own_options(option, value, counts):
    scene, seen = standing(**{f"scan.{option}": value}), []
    for ranges in (beams(d0=2.0), beams()):
        scene.feed(scan_of(ranges))
        seen.append(len(scene.marks))
    assert seen == counts


def test_a_flood_is_dropped_and_reported():
    scene = standing()
    scene.run(0.2, lambda: scene.feed(scan_of(beams())))
    for _ in range(100):
        scene.server.observe("scan", scan_of(beams()))
    scene.settle()
    assert "68 messages came too fast" in scene.out.values["warning"]


def test_marks_outlast_a_map_that_grows_or_is_edited_but_not_another_floor():
    office = [(4, 0, 4.1, 4), (7, 2, 7.1, 6)]
    scene = scene_with(BOX, grid=room(*office))
    before, scene.truth = scene.marks, None
    grown = Grid(np.pad(room(*office).data, 20, constant_values=-1), CELL, (-1, -1, 0))
    for grid in (grown, room(*office, (8, 4, 9, 5)), room(*office[:1]), room(*office)):
        scene.set_map(grid)
        scene.run()
        assert scene.marks == pytest.approx(before) and len(before)
    scene.set_map(room((5, 2, 5.1, 6), (8, 0, 8.1, 4)))
    scene.run()
    assert len(scene.marks) == 0


def test_a_correction_moves_the_marks_near_the_robot_with_it():
    scene = Scene(room(walled=False))
    scene.pose = None
    scene.localisation.add_transform("base_link", at(3.025, 3.025, frame="odom"))
    scene.localisation.add_transform("odom", at(0, 0))
    for _ in range(2):
        scene.feed(scan_of(beams(d0=5.0, d90=1.0)))
    scene.localisation.add_transform("odom", at(0.5, 0))
    scene.settle()
    assert scene.marks == pytest.approx(np.array([(3.525, 4.025), (8.025, 3.025)]))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("angle_min", math.nan),
        ("angle_increment", 0.0),
        ("range_max", math.nan),
        ("ranges", []),
        ("ranges", [1.0] * 100_001),
    ],
)
def test_a_malformed_scan_is_refused_by_field(field, value):
    good = vars(scan_of(np.ones(len(BEAM_ANGLES))))
    with pytest.raises(ValueError, match=field):
        Scan(**{**good, field: value})
