"""What scans mark and clear, judged by the costmap."""

import math

import numpy as np
import pytest

from astar_planner.demo.robot import Box, World
from astar_planner.maps.inflation import LETHAL
from astar_planner.maps.scan import Scan
from astar_planner.navigation.transforms import Stamped, Transform
from support.planner_scenes import BEAM_ANGLES, CELL, Scene, at, room, scan_of

BOX = Box(3.0, 3.0)


def marks(scene):
    """The centres of lethal cells that the map lacks."""
    planner = scene.world.map.planner
    return (
        np.argwhere((planner.costmap == LETHAL) & (planner.grid.data == 0))[:, ::-1] + 0.5
    ) * CELL


def scene_with(*boxes, grid=None, **options):
    scene = Scene(grid or room(), **options)
    scene.truth = World(grid or room())
    scene.truth.boxes.extend(boxes)
    scene.run()
    return scene


def beams(others=math.inf, **by_degree):
    """`beams(d90=2.0)` has one return, 2 m to the left."""
    ranges = np.full(360, others)
    for name, distance in by_degree.items():
        ranges[(int(name[1:]) + 180) % 360] = distance
    return ranges


def standing(**options):
    scene = Scene(room(), **options)
    scene.pose = (3.025, 3.025, 0.0)
    scene.run()
    return scene


def test_a_box_is_marked_where_it_stands_and_cleared_when_it_goes():
    scene = scene_with(BOX)
    assert len(marks(scene)) >= 9 and BOX.distance(marks(scene)).max() <= CELL
    scene.truth.boxes.clear()
    scene.pose = (1.3, 2.4, 0.7)
    scene.run()
    assert len(marks(scene)) == 0


def test_a_mark_behind_something_nearer_stays():
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0)))
    scene.feed(scan_of(beams(d0=1.0)))
    assert marks(scene)[:, 0] == pytest.approx([4.025, 5.025])


@pytest.mark.parametrize("reading", [math.nan, -math.inf, 0.0, 0.01, -1.0, 65.5])
def test_an_invalid_range_neither_marks_nor_clears(reading):
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0)))
    scene.feed(scan_of(beams(others=reading, d90=math.inf)))
    assert marks(scene) == pytest.approx(np.array([(5.025, 3.025)]))


@pytest.mark.parametrize("reading", [math.inf, 6.0])
def test_no_return_clears(reading):
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0, d180=1.0)))
    scene.feed(scan_of(beams(others=reading)))
    assert len(marks(scene)) == 0


def test_a_narrow_clockwise_scan_clears_only_what_it_faces():
    scene = standing()
    scene.feed(scan_of(beams(d20=2.0, d180=1.0)))
    scene.feed(Scan("base_link", 0.0, 0.5, -0.01, 0.05, 6.0, np.full(101, math.inf)))
    assert marks(scene) == pytest.approx(np.array([(2.025, 3.025)]))


def test_an_upside_down_lidar_marks_and_clears_on_the_right_side():
    scene = standing()
    flipped = Transform((0.1, 0.0, 0.3), (1.0, 0.0, 0.0, 0.0))
    scene.localisation.add_transform("laser", Stamped("base_link", flipped), static=True)
    scene.feed(scan_of(beams(d90=2.0), "laser"))
    assert marks(scene) == pytest.approx(np.array([(3.125, 1.025)]))
    scene.feed(scan_of(beams(others=math.nan, d90=math.inf), "laser"))
    assert len(marks(scene)) == 0


def test_a_scan_is_placed_where_the_sensor_was_at_its_stamp():
    scene = standing()
    stamp = scene.now
    scene.pose = (3.025, 3.025, 1.5)
    scene.run(0.5)
    scene.feed(scan_of(beams(d0=2.0), stamp=stamp))
    assert marks(scene) == pytest.approx(np.array([(5.025, 3.025)]))


def test_a_scan_waits_for_the_transform_of_its_stamp():
    scene = standing()
    scene.feed(scan_of(beams(d0=2.0), stamp=scene.now + 0.05))
    assert len(marks(scene)) == 0
    scene.localisation.add_transform("base_link", at(4.025, 3.025, stamp=scene.now + 0.1))
    scene.world.lidar.apply(scene.world.options)
    assert marks(scene) == pytest.approx(np.array([(5.525, 3.025)]))


def test_the_robots_own_body_is_measured_from_its_centre():
    scene = standing()
    scene.localisation.add_transform("laser", at(0.15, 0, frame="base_link"), static=True)
    scene.feed(scan_of(beams(d180=0.3, d0=0.2), "laser"))
    assert marks(scene) == pytest.approx(np.array([(3.375, 3.025)]))


@pytest.mark.parametrize("error", [(0.1, 0.1, 0), (-0.1, -0.05, 0.015), (0, 0.08, -0.02)])
def test_a_small_error_in_the_pose_does_not_close_a_door(error):
    grid = room((4, 0, 4.1, 2.7), (4, 3.3, 4.1, 6))
    scene = scene_with(grid=grid)
    scene.pose_error = error
    assert scene.go() and len(marks(scene)) == 0


def test_marks_out_of_sight_expire_and_last_longer_if_they_turn_out_true():
    scene = standing(mark_lifetime=2)

    def look_away(seconds):
        for _ in range(seconds * 10):
            scene.run()
            scene.feed(scan_of(beams(d0=math.nan)))
        return len(marks(scene))

    scene.feed(scan_of(beams(d0=2.0)))
    assert (look_away(1), look_away(2)) == (1, 0)
    scene.feed(scan_of(beams(d0=2.0)))
    assert (look_away(7), look_away(2)) == (1, 0)


def test_a_dead_lidar_withdraws_the_path_and_its_marks_do_not_expire():
    scene = scene_with(BOX, mark_lifetime=2)
    scene.go()
    before, scene.truth = marks(scene), None
    assert scene.run(60) is None and scene.message == "no_scan"
    scene.feed(scan_of(beams(others=math.nan, d180=math.inf)))
    assert np.array_equal(marks(scene), before)
    assert BOX.distance(scene.run().poses[:, :2]).min() > 0.15


def test_a_lidar_that_sees_nothing_valid_is_warned_of_and_clears_nothing():
    scene = standing(mark_lifetime=1)
    scene.feed(scan_of(beams(d0=2.0)))
    for _ in range(30):
        scene.run()
        (note,) = scene.feed(scan_of(beams(others=math.nan)))
    assert "no beam" in note.text and len(marks(scene)) == 1


def test_scans_that_cannot_be_placed_are_refused_and_count_as_lost():
    scene = scene_with()
    scene.go()
    scene.truth = None
    for _ in range(30):
        (note,) = scene.feed(scan_of(beams(), "nowhere"))
        scene.run()
    assert note.refused and "nowhere" in note.text and scene.message == "no_scan"


def test_marks_keep_the_landmarks_and_outlast_a_new_map():
    scene = scene_with()
    scene.world.map.planner.prepare()
    for boxes in ([BOX], [], [BOX]):
        scene.truth.boxes[:] = boxes
        scene.run()
        assert scene.world.map.planner.landmarks_ready
    before = marks(scene)
    scene.set_map(room(size=(12, 8)))
    assert np.array_equal(marks(scene), before) and len(before)


@pytest.mark.parametrize(
    ("field", "value"),
    [("angle_min", math.nan), ("angle_increment", 0.0), ("range_max", math.nan), ("ranges", [])],
)
def test_a_malformed_scan_is_refused_by_field(field, value):
    good = vars(scan_of(np.ones(len(BEAM_ANGLES))))
    with pytest.raises(ValueError, match=field):
        Scan(**{**good, field: value})
