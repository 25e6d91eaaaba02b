"""How much it takes to mark and to clear, with the habits of real sensors and localisers."""

import math

import numpy as np
import pytest

from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box, Person
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.transforms import Stamped, Transform
from harness.rooms import corridor, door, room
from support.planner_scenes import Scene, scan_of
from support.scans import Watch, beams, repeat, standing

CODES = [math.nan, 0.0, 0.006, 0.019, 7.0, 65.533]  # what drivers write for no return


# Marking


@pytest.mark.parametrize(("distance", "counts"), [(1.9, [1, 1]), (2.5, [0, 1])])
def test_a_lone_return_counts_at_once_only_near_the_robot(distance, counts):
    scene = standing()
    assert [repeat(scene, 0.1, beams(d0=distance)) for _ in counts] == counts


def test_a_surface_that_several_beams_agree_on_counts_at_once():
    assert repeat(standing(), 0.1, beams(**{f"d{n}": 4.0 for n in range(7)})) == 3


@pytest.mark.parametrize(("max_speed", "speed"), [(2.0, 0.0), (0.2, 2.0)])
def test_a_fast_robot_believes_all_within_its_stopping_distance(max_speed, speed):
    scene = standing(max_speed=max_speed)
    for _ in range(8):
        scene.pose = (scene.pose[0] + 0.1 * speed, 3.025, 0.0)
        scene.run()
    scene.feed(scan_of(beams(d0=4.5)))
    assert len(scene.marks) == 1


def test_a_jump_of_the_pose_is_no_speed():
    scene = standing()
    scene.run(1)
    scene.pose = (5.025, 3.025, 0.0)
    assert repeat(scene, 0.1, beams(d0=4.0)) == 0


def test_a_return_between_an_edge_and_its_background_is_stray_however_often_it_comes():
    scene = standing()
    repeat(scene, 1, beams(d0=4.61, d1=4.61, d2=4.07, d3=3.65, d4=3.65))
    assert set(scene.marks[:, 0].round(1)) == {6.7, 7.6}


def test_a_clouds_points_are_weighed_as_a_scans_are():
    scene = standing(**{"scan.data_type": "PointCloud2"})
    ranges = np.array([4.61] * 6 + [4.07] + [3.65] * 6 + [6.0, 2.8, 6.0, 6.0])
    points = ranges * np.exp(0.01j * np.arange(len(ranges)))
    cloud = Cloud("base_link", 0.0, points.real[None], points.imag[None], np.full((1, 17), 0.3))
    for expected in ({3.6, 4.6}, {2.8, 3.6, 4.6, 6.0}):
        scene.feed(cloud)
        found = np.hypot(*(scene.marks - 3.025).T)
        assert {min([*expected, 4.07], key=lambda r: abs(r - each)) for each in found} == expected


@pytest.mark.parametrize("degrees", [-6.3, -4.0, 4.0, 6.3])
@pytest.mark.parametrize("sensor", [Lidar(range_max=12.0, noise=0.01), DepthCamera(range_max=12.0)])
def test_a_wrong_heading_leaves_a_far_door_open(degrees, sensor):
    error = (0.03, -0.03, math.radians(degrees))
    watch = Watch(door(0.9, x=8.0), (1.0, 3.0, 0.0), sensor, error=error)
    watch.run(1)
    assert (watch.marks[:, 0] < 3.1).all()


@pytest.mark.parametrize("degrees", [0.0, 2.0])
def test_somebody_far_along_a_corridor_is_not_taken_for_its_wall(degrees):
    error = (0.0, 0.0, math.radians(degrees))
    watch = Watch(corridor(), (1.0, 0.65, 0.0), Lidar(), Person(6.0, 0.65), error=error)
    watch.run(0.3)
    assert (abs(watch.marks[:, 0] - 5.8) < 0.15).any()


@pytest.mark.parametrize("degrees", [0.5, 1.0])
@pytest.mark.parametrize("lowest", [0.05, 0.02])
def test_a_camera_that_is_tilted_more_than_tf_says_sees_a_box_and_no_floor(degrees, lowest):
    camera = DepthCamera(position=(0.1, 0.0, 0.4), range_max=12.0, height=240, noise=0.005)
    camera.unknown_pitch, box = math.radians(degrees), Box(4.0, 3.0, 0.4, 0.14)
    watch = Watch(room(), (1.0, 3.0, 0.0), camera, box, **{"camera.min_obstacle_height": lowest})
    watch.run(0.3)
    far = watch.marks[np.hypot(*(watch.marks - (1.1, 3.0)).T) > 2.1]
    assert len(far) and box.distance(far).max() < 0.1
    assert len(far) == len(watch.marks) or lowest < 0.05


def test_a_low_lidar_that_is_tilted_more_than_tf_says_sees_no_floor():
    lidar = Lidar(position=(0.0, 0.0, 0.1), unknown_pitch=math.radians(1), range_max=12.0)
    assert Watch(room(), (1.0, 3.0, 0.0), lidar).run(0.5) == 0


def test_noise_on_a_near_wall_marks_nothing_but_a_ledge_does():
    watch = Watch(room(size=(10, 0.95)), (2.0, 0.475, 0.0), Lidar(noise=0.01))
    assert watch.run(10) <= 1
    watch.world.boxes.append(Box(2.0, -0.015, 0.2))  # 3.5 cm proud of the wall
    watch.run(0.1)
    assert len(watch.marks) >= 3


@pytest.mark.parametrize(("rate", "turn_rate"), [(10.0, 1.0), (5.5, -1.0)])
def test_a_sweep_of_unknown_timing_marks_nothing_while_the_robot_turns(rate, turn_rate):
    lidar = Lidar(rate=rate, sweeps=True, tells_sweep=False, noise=0.005)
    watch = Watch(door(0.8), (3.4, 3.0, 0.0), lidar)
    watch.run(1)
    assert watch.run(6, turn_rate=turn_rate) <= 2


def test_a_least_range_hides_the_robots_own_posts():
    scene = standing(**{"scan.obstacle_min_range": 0.35, "scan.obstacle_max_range": 500.0})
    assert repeat(scene, 0.2, beams(d0=0.3, d90=0.4, d180=2.5)) == 2


# Clearing


@pytest.mark.parametrize("code", CODES)
def test_steady_no_returns_clear_whatever_the_driver_writes(code):
    scene = standing()
    repeat(scene, 1, beams(code, d0=2.0, **{f"d{n}": 1.0 for n in range(90, 95)}))
    gone = beams(code, **{f"d{n}": 1.0 for n in range(90, 95)})
    repeat(scene, 0.4, gone)
    assert scene.marks[:, 0].max() > 5
    repeat(scene, 0.3, gone)
    assert scene.marks[:, 0].max() < 4


def test_a_dark_thing_that_answers_now_and_then_stays():
    scene = standing()
    for _ in range(5):
        repeat(scene, 0.1, beams(d0=2.0))
        assert repeat(scene, 0.4, beams(d0=math.nan)) == 1


@pytest.mark.parametrize(
    ("pose", "degree", "left"),
    [
        ((3.525, 3.025, 0.0), 0, 0),
        ((2.525, 3.025, 0.0), 0, 1),
        ((5.025, 2.025, math.pi / 2), 0, 1),
        ((3.025, 3.025, -math.pi / 2), 90, 1),
    ],
    ids=["nearer", "farther", "from another side", "in a sector that has never answered"],
)
def test_no_reading_clears_only_from_where_the_thing_would_answer(pose, degree, left):
    scene = standing()
    repeat(scene, 1, beams(d0=2.0))
    scene.pose = pose
    assert repeat(scene, 2, beams(**{f"d{degree}": math.nan})) == left


@pytest.mark.parametrize("code", [*CODES, -math.inf])
def test_what_comes_too_near_to_measure_stays_and_so_does_what_it_hides(code):
    lidar = Lidar(range_min=0.6, open_reading=code, near_reading=code)
    lidar.open_reading = math.inf if code == -math.inf else code
    person, box = Person(4.0, 0.65), Box(5.5, 0.65, 0.2)
    watch = Watch(corridor(20), (3.0, 0.65, 0.0), lidar, box)
    watch.run(1)
    watch.world.people.append(person)
    for person.x in np.arange(4.2, 3.5, -0.05):
        watch.run(0.05)
    watch.run(3)
    assert box.distance(watch.marks).min() < 0.05 and watch.marks[:, 0].min() < 3.8


@pytest.mark.parametrize("reading", [-math.inf, math.inf, 0.0, 0.4])
def test_no_reading_clears_a_mark_inside_the_least_range(reading):
    scene = standing()
    repeat(scene, 1, beams(d0=0.45))
    repeat(scene, 2, beams(d0=reading), range_min=1.5)
    assert scene.marks[0] == pytest.approx((3.475, 3.025))


def test_a_beam_that_fails_to_find_a_near_wall_clears_nothing():
    scene = Scene(room())
    scene.pose = (7.525, 3.025, 0.0)
    walls = {f"d{n}": 2.92 for n in range(88, 93)}
    repeat(scene, 1, beams(math.nan, d0=1.0, **walls))
    assert repeat(scene, 2, beams(math.nan, **walls)) == 1


@pytest.mark.parametrize(("range_min", "left"), [(0.05, 0), (0.9, 1)])
def test_the_least_and_the_greatest_range_of_clearing(range_min, left):
    scene = standing(**{"scan.raytrace_min_range": range_min, "scan.raytrace_max_range": 1.5})
    repeat(scene, 0.1, beams(d0=0.8, d90=2.0))
    assert repeat(scene, 0.1, beams()) == 1 + left


@pytest.mark.parametrize("degrees", [-2.0, 1.5, 2.0, 3.0])
@pytest.mark.parametrize("gap", [0.7, 1.6, 2.4])
def test_a_door_that_opens_before_a_pitched_lidar_is_cleared(degrees, gap):
    lidar = Lidar(pitch=math.radians(degrees), noise=0.01)
    watch = Watch(door(0.9), (1.0, 3.0, 0.0), lidar, Box(5.4, 3.0, 0.9, 2.0))
    watch.run((3.95 - gap) / 0.5, speed=0.5)
    assert len(watch.marks) >= 8
    watch.world.boxes.clear()
    watch.run(0.6, speed=0.5)
    assert not (abs(watch.marks[:, 1] - 3) < 0.35).any()


@pytest.mark.parametrize("speed", [0.25, 0.5, 1.0])
def test_a_low_box_stays_when_a_pitched_lidar_rises_over_its_top(speed):
    lidar, box = Lidar(pitch=math.radians(3), noise=0.005), Box(4.0, 3.0, 0.4, 0.12)
    watch = Watch(room(), (0.8, 3.0, 0.0), lidar, box)
    watch.run(2.5 / speed, speed=speed)
    assert np.hypot(*(watch.marks - (3.8, 3.0)).T).min() < 0.1


@pytest.mark.parametrize("range_min", [0.2, 0.9])
def test_a_camera_clears_with_nothing_in_range_behind_but_not_what_is_too_near(range_min):
    camera = DepthCamera(position=(0.0, 0.0, 0.5), range_max=3.0, range_min=range_min, pitch=-0.3)
    camera.field_of_view, post = 1.0, Box(3.0, 3.9, 0.1, 2.0)
    watch = Watch(room(), (1.0, 3.0, 0.0), camera, post, near := Person(3.2, 3.0))
    watch.run(1)
    watch.world.people.clear()
    watch.run(1)
    assert post.distance(watch.marks).max() < 0.1
    watch.world.people.append(near)
    for near.x in np.arange(3.0, 1.4, -0.05):
        watch.run(0.05)
    watch.run(1.5)
    assert watch.marks[:, 0].min() < 1.2 + range_min


@pytest.mark.parametrize(("seconds", "place", "left"), [(0.2, 3, 0), (1, 3, 1), (1, 0.175, 0)])
def test_a_weak_mark_is_forgotten_once_it_is_no_longer_near(seconds, place, left):
    watch = Watch(room(), (3.0, 1.5, math.pi), Lidar(), Box(3.0, place, 0.04))
    watch.run(seconds)
    watch.sensor.field_of_view, before = 1.0, len(watch.marks)
    watch.run(1)
    assert len(watch.marks) == before > 0
    watch.run(2, speed=1.0)
    assert bool(len(watch.marks)) == left


@pytest.mark.parametrize(("grid", "y", "stays"), [(corridor(), 0.65, False), (room(), 3.0, True)])
def test_a_trip_forgets_a_passer_by_only_if_it_has_no_way(grid, y, stays):
    scene = Scene(grid, robot_radius=0.35)
    scene.pose, posts = (1.0, y, 0.0), {"d90": 0.6, "d91": 0.6, "d-90": 0.6, "d-91": 0.6}
    scene.go((8.0, y, 0.0))
    repeat(scene, 0.2, beams(**posts, d0=2.3))
    assert (scene.marks[:, 0] > 3).any()
    repeat(scene, 1.5, beams(**posts, d0=0.1))
    assert (scene.marks[:, 0] > 3).any() == stays and scene.plan.poses[-1, 0] == 8


# Several sources


def split(frame, **parameters):
    """One source only marks, and another only clears."""
    roles = {"scan.clearing": False, "other.marking": False}
    scene = standing(observation_sources="scan other", **roles, **parameters)
    mount = Stamped("base_link", Transform())
    scene.localisation.add_transform("other", mount, static=True)

    def look(ranges):
        scene.feed(scan_of(ranges))
        scene.feed(scan_of(ranges, frame), "other")

    return scene, look


@pytest.mark.parametrize(
    ("frame", "code"), [("base_link", math.inf), ("base_link", math.nan), ("other", math.inf)]
)
def test_a_source_that_only_marks_is_cleared_by_one_that_only_clears(frame, code):
    scene, look = split(frame)
    scene.run(1, lambda: look(beams(d0=2.0)))
    assert len(scene.marks) == 1
    scene.run(0.7, lambda: look(beams(d0=code)))
    assert len(scene.marks) == 0


@pytest.mark.parametrize(("is_glass", "left"), [(True, 1), (False, 0)])
def test_another_sensor_clears_a_walker_but_not_glass(is_glass, left):
    scene, _ = split("other")
    scene.configure(**{"scan.clearing": True})
    for _ in range(5):
        scene.run()
        scene.feed(scan_of(beams(d0=2.0)))
        scene.feed(scan_of(beams() if is_glass else beams(d0=2.0), "other"), "other")
    aside = Scan("base_link", 0.0, 1.0, 0.01, 0.05, 6.0, np.full(9, math.inf))
    scene.run(1, lambda: (scene.feed(aside), scene.feed(scan_of(beams(), "other"), "other")))
    assert len(scene.marks) == left
