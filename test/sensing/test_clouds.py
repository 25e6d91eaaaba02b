"""What point clouds mark and clear. The clouds come from the simulated depth camera."""

import math

import numpy as np
import pytest

from astar_planner.demo.robot import Robot
from astar_planner.demo.sensors import DepthCamera
from astar_planner.demo.world import Box, Person, World
from astar_planner.sensing.cloud import MAX_POINTS, Cloud
from astar_planner.sensing.transforms import Stamped, Transform
from harness.rooms import CELL, room
from support.planner_scenes import Scene, at

CAMERA = {"observation_sources": "camera", "camera.data_type": "PointCloud2"}


class Site(Scene):
    def __init__(self, camera=None, **parameters):
        super().__init__(room(), **CAMERA, **parameters)
        self.world = World(room())
        self.camera = camera or DepthCamera(position=(0.1, 0.0, 0.5), pitch=0.1, range_max=12.0)
        mount = Stamped("base_link", self.camera.mount())
        self.localisation.add_transform(self.camera.frame, mount, static=True)

    def look(self, x=1.0):
        self.pose = (x, 3.0, 0.0)
        self.run()
        robot, random = Robot(self.world, self.pose), np.random.default_rng(0)
        track = lambda times: np.tile(self.pose, (len(times), 1))  # noqa: E731
        self.feed(self.camera.measure(robot, track, self.now, random), "camera")
        return self.marks

    def show(self, *points, frame="base_link"):
        self.run()
        self.feed(Cloud(frame, 0.0, *np.reshape(points, (1, -1, 3)).transpose(2, 0, 1)), "camera")
        return self.marks


@pytest.mark.parametrize("height", [0.12, 0.6, 1.7])
def test_a_thing_is_marked_where_it_stands_and_cleared_when_it_goes(height):
    site, box = Site(), Box(3.0, 3.0, 0.6, height)
    assert len(site.look()) == 0, "the floor and the walls are no obstacles"
    site.world.boxes.append(box)
    assert len(site.look()) >= 8 and box.distance(site.marks).max() <= CELL
    site.world.boxes.clear()
    assert len(site.look()) == 0


@pytest.mark.parametrize("rows", [16, 48, 240])
@pytest.mark.slow
def test_a_low_pallet_stays_as_it_sinks_out_of_view(rows):
    camera = DepthCamera(position=(0.1, 0.0, 0.8), height=rows, width=rows * 4 // 3)
    site = Site(camera)
    site.world.boxes.append(Box(4.0, 3.0, 0.4, 0.14))
    for x in np.arange(1.0, 3.3, 0.05):
        site.look(x)
    assert np.hypot(*(site.marks - (3.8, 3.0)).T).min() < 0.1


def test_somebody_who_walks_past_leaves_no_trail():
    site, person = Site(), Person(3.0, 2.0)
    site.world.people.append(person)
    for person.y in np.arange(2.0, 4.1, 0.1):
        site.look()
    assert 0 < np.hypot(*(site.marks - (3.0, 4.0)).T).max() < 0.4


def test_heights_the_range_and_the_body_are_filtered():
    site = Site(**{"camera.max_obstacle_height": 1.0, "camera.obstacle_max_range": 3.0})
    points = [(1, 0, 0.02), (1, 0.5, 1.2), (3.5, 0, 0.5), (0.1, 0, 0.3), (math.nan,) * 3, (0, 0, 0)]
    assert site.show(*points, (1.01, 1.01, 0.9)) == pytest.approx(np.array([(2.025, 4.025)]))


def test_the_marking_range_is_measured_along_the_floor():
    site = Site(**{"camera.obstacle_max_range": 1.5})
    marks = site.show((1.01, 0.01, 1.8), (1.21, 1.21, 0.3))
    assert marks == pytest.approx(np.array([(2.025, 3.025)]))


def test_a_cloud_in_a_fixed_frame_is_cleared_from_its_sensor_frame():
    site = Site(**{"camera.sensor_frame": "head"})
    site.localisation.add_transform(
        "head", Stamped("base_link", Transform((0.0, 0.0, 0.5))), static=True
    )
    site.localisation.add_transform("site", at(0, 0), static=True)
    assert len(site.show((3.01, 3.0, 0.5), frame="site")) == 1
    assert len(site.show((9.97, 3.0, 0.5), frame="site")) == 0


@pytest.mark.parametrize(
    ("x", "points", "blind"),
    [(1, [(math.nan,) * 3], True), (1, [(0.1, 0, 0.3)], True), (8, [], True), (1, [], False)],
    ids=["all NaN", "covered", "empty before a wall", "empty on open floor"],
)
def test_a_blind_camera_stops_the_robot(x, points, blind):
    site = Site()
    site.pose = (x, 3.0, 0.0)
    for _ in range(25):
        site.show(*points)
    assert getattr(site.ask((5, 3)).error, "reason", None) == ("no_scan" if blind else None)


def test_too_many_points_are_refused():
    axis = np.broadcast_to(np.float32(1), (1, MAX_POINTS + 1))
    with pytest.raises(ValueError, match="limit"):
        Cloud("camera", 0.0, axis, axis, axis)


@pytest.mark.parametrize("far", [20.0, 5e6])
def test_a_cloud_in_a_fixed_frame_with_no_sensor_frame_is_seen_from_the_robot(far):
    site = Site()
    site.localisation.add_transform(
        "map", Stamped("earth", Transform.from_pose(far, far)), static=True
    )
    marks = site.show((far + 2.07, far + 3.12, 0.5), frame="earth")
    assert marks == pytest.approx(np.array([(2.075, 3.125)]))
    assert "set camera.sensor_frame" in site.out.values["warning"]


@pytest.mark.parametrize("range_max", [4.0, 12.0])
def test_somebody_who_leaves_takes_along_a_head_that_is_above_the_view(range_max):
    site = Site(DepthCamera(position=(0.1, 0.0, 0.4), range_max=range_max, noise=0.01))
    site.world.people.append(Person(5.0, 3.0))
    for x in np.arange(1.0, 4.0, 0.05):
        site.look(x)
    site.world.people.clear()
    assert len(site.look(4.0)) == 0


def test_a_table_top_above_the_view_stays_while_its_leg_is_seen():
    site, leg, top = Site(), (2.01, 0.01, 0.2), (1.91, 0.11, 1.5)
    for _ in range(10):
        site.show(leg, top, (2.01, 0.11, 0.2))
    marks = site.show(leg, *np.multiply([(2.01, 0.11, z) for z in (0.2, 0.4)], 2))
    assert sorted(marks.round(3).tolist()) == [[2.925, 3.125], [3.025, 3.025]]


@pytest.mark.parametrize(("height", "stays"), [(0.2, True), (1.0, False)])
def test_a_cloud_in_the_robots_frame_does_not_clear_what_is_near_and_low(height, stays):
    site, floor = Site(), (1.1, 0.0, 0.0)
    assert len(site.show((0.51, 0.0, height), floor)) == 1
    wall = [(3.0, 0.0, z) for z in np.arange(0.1, 9, 0.02)]
    assert (site.show(*wall, floor)[:, 0] < 2).any() == stays


def test_global_heights_do_not_move_with_the_floor():
    site = Site(**{"camera.min_global_height": 0.9, "camera.max_global_height": 1.5})
    site.pose = None
    raised = Stamped("map", Transform((1.0, 3.0, 0.8)))
    site.localisation.add_transform("base_link", raised, static=True)
    marks = site.show((1.01, 0.51, 0.07), (1.01, 0.01, 0.5), (1.01, -0.51, 0.8))
    assert marks == pytest.approx(np.array([[2.025, 3.025]]))


def test_stray_pixels_behind_an_edge_mark_nothing_even_near_the_robot():
    site = Site(DepthCamera(position=(0.1, 0.0, 0.5), pitch=0.3, strays=1.0))
    site.world.boxes += [Box(1.9, 3.0, 0.3), Box(3.1, 3.0, 1.2)]
    gaps = np.min([box.distance(site.look()) for box in site.world.boxes], axis=0)
    assert len(gaps) > 10 and gaps.max() < 0.2


def test_a_return_between_a_nearer_one_below_it_and_a_farther_one_above_marks():
    site, dips = Site(), np.radians([20, 19, 18, 17, 16])
    ranges = np.array([1.0, 1.2, 1.4, 1.7, 1.8])
    points = np.column_stack([ranges * np.cos(dips), 0 * dips, -ranges * np.sin(dips)])
    site.localisation.add_transform(
        "rings", Stamped("base_link", Transform((0, 0, 0.5))), static=True
    )
    assert np.abs(site.show(*points, frame="rings")[:, 0] - 1 - points[2, 0]).min() < CELL
