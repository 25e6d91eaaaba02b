"""The transform tree and the choice of the robot's pose, against scipy's rotations."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from astar_planner import PlanningError
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.transform_tree import (
    MAX_FRAMES,
    NotYetError,
    TransformError,
    TransformTree,
)
from astar_planner.sensing.transforms import Stamped, Transform
from support.planner_scenes import at


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def matrix(transform):
    result = np.eye(4)
    result[:3, :3] = Rotation.from_quat(transform.rotation).as_matrix()
    result[:3, 3] = transform.translation
    return result


@pytest.mark.parametrize("seed", range(5))
def test_any_two_frames_of_a_random_tree_relate_as_their_matrices_do(seed):
    random = np.random.default_rng(seed)
    tree, in_root = TransformTree(Clock()), [np.eye(4)]
    for child in range(1, 12):
        parent = random.integers(child)
        link = Transform.checked(tuple(random.normal(size=3)), tuple(random.normal(size=4)))
        tree.add(str(child), Stamped(str(parent), link))
        in_root.append(in_root[parent] @ matrix(link))
    for target, source in random.integers(12, size=(30, 2)):
        found = tree.lookup(str(target), str(source))
        expected = np.linalg.inv(in_root[target]) @ in_root[source]
        assert matrix(found) == pytest.approx(expected)
        assert found.matrix == pytest.approx(expected[:3])
        assert found.pose[2] == pytest.approx(math.atan2(expected[1, 0], expected[0, 0]))


def test_a_stamp_between_samples_is_interpolated_the_short_way_round():
    tree = TransformTree(Clock())
    tree.add("base", at(0, 0, 3.0, stamp=10))
    tree.add("base", at(2, 0, -3.0, stamp=11))
    x, _, yaw = tree.lookup("map", "base", 10.5).pose
    assert (x, abs(yaw)) == pytest.approx((1, math.pi))


def test_a_stamp_just_ahead_can_be_waited_for_and_one_far_off_names_the_clocks():
    tree = TransformTree(Clock())
    tree.add("base", at(1, 0, stamp=100))
    assert tree.lookup("map", "base", 100.1).pose == (1, 0, 0)
    with pytest.raises(NotYetError):
        tree.lookup("map", "base", 100.1, wait=True)
    with pytest.raises(TransformError, match="use_sim_time"):
        tree.lookup("map", "base", 1.7e9)


def test_after_the_clock_jumps_back_the_newest_arrival_counts():
    tree = TransformTree(Clock())
    tree.add("base", at(1, 0, stamp=500))
    tree.add("base", at(2, 0, stamp=3))
    assert tree.lookup("map", "base").pose == tree.lookup("map", "base", 3).pose == (2, 0, 0)


def test_a_loop_is_named_and_heals_when_a_frame_gets_its_parent_back():
    tree = TransformTree(Clock())
    tree.add("base", at(1, 0, frame="odom"))
    tree.add("odom", at(0, 0, frame="base"))
    with pytest.raises(TransformError, match="loop"):
        tree.lookup("map", "base")
    tree.add("odom", at(0, 2))
    assert tree.lookup("map", "base").pose == (1, 2, 0)


def test_a_flood_of_new_frames_pushes_out_only_the_longest_silent():
    clock = Clock()
    tree = TransformTree(clock)
    tree.add("laser", at(1, 0), static=True)
    for number in range(MAX_FRAMES + 1):
        clock.now += 1
        tree.add(f"tag{number}", at(0, 0))
    assert tree.lookup(f"tag{MAX_FRAMES}", "laser").pose == (1, 0, 0)
    with pytest.raises(TransformError):
        tree.lookup("map", "tag0")


def test_a_second_publisher_that_is_late_adds_to_the_history():
    clock = Clock()
    tree = TransformTree(clock)
    for step in range(100):
        clock.now = 0.02 * step
        for stamp in (10 + clock.now, 10 + clock.now - 0.03):
            tree.add("base", at(stamp, 0, stamp=stamp))
    assert tree.lookup("map", "base").pose[0] == pytest.approx(11.98)
    assert tree.lookup("map", "base", 10.555).pose[0] == pytest.approx(10.555)


def test_a_clock_that_is_set_back_a_little_is_followed_after_a_moment():
    clock = Clock()
    tree = TransformTree(clock)
    for step in range(60):
        clock.now = 0.02 * step
        tree.add("base", at(step, 0, stamp=clock.now + (5 if step < 30 else 1)))
    assert tree.lookup("map", "base").pose[0] == 59


def test_the_start_comes_from_odometry_until_tf_gives_it_and_never_goes_back():
    clock = Clock()
    poses = Localisation(clock)
    poses.add_odometry("base_footprint", at(5, 0, frame="odom"))
    with pytest.raises(PlanningError, match="hangs from 'odom'"):
        poses.robot("map", "base_link", 1)

    poses.add_transform("odom", at(0, 1), static=True)
    poses.add_transform("base_link", at(0.5, 0, frame="base_footprint"), static=True)
    assert poses.robot("map", "base_link", 1) == ((5.5, 1, 0), "odom")
    poses.add_transform("base_footprint", at(2, 0, frame="odom"))
    assert poses.robot("map", "base_link", 1) == ((2.5, 1, 0), "tf")

    clock.now += 2
    poses.add_odometry("base_footprint", at(6, 0, frame="odom"))
    with pytest.raises(PlanningError, match="has not arrived") as failure:
        poses.robot("map", "base_link", 1)
    assert failure.value.reason == "no_pose"


@pytest.mark.parametrize("period", [0.1, 4.0])
def test_a_correction_holds_however_old_its_stamp_until_its_localiser_dies(period):
    clock = Clock()
    poses = Localisation(clock)

    def run(seconds, alive):
        for step in range(round(seconds * 10)):
            clock.now += 0.1
            poses.add_transform("base_link", at(1, 0, frame="odom", stamp=100 + clock.now))
            if alive and step % round(period * 10) == 0:
                poses.add_transform("odom", at(0, 2, stamp=97 + clock.now))
            assert poses.robot("map", "base_link", 0.5).pose == (1, 2, 0)
            placement = poses.placement("map", "base_link")
            assert placement.of("base_link", 100 + clock.now, 0.5, wait=True).pose == (1, 2, 0)

    run(20, alive=True)
    with pytest.raises(PlanningError, match="'map' to 'odom' has not arrived"):
        run(2.2 + 2 * period, alive=False)


@pytest.mark.parametrize(
    "sign_of_a_robot",
    [
        lambda poses: poses.add_odometry("base_link", at(0, 0, frame="odom")),
        lambda poses: poses.add_transform("wheel", at(0, 0, frame="base_link")),
        Localisation.note_robot,
    ],
)
def test_an_initial_pose_is_the_start_only_until_a_robot_shows_itself(sign_of_a_robot):
    poses = Localisation(Clock())
    poses.add_transform("laser", at(0, 0, frame="base_link"), static=True)
    poses.set_initial_pose(at(1, 2))
    assert poses.robot("map", "base_link", 1) == ((1, 2, 0), "initialpose")
    sign_of_a_robot(poses)
    poses.set_initial_pose(at(3, 4))
    with pytest.raises(PlanningError):
        poses.robot("map", "base_link", 1)


def test_ten_seconds_are_kept_at_any_rate_in_bounded_memory():
    clock = Clock()
    tree = TransformTree(clock)
    for step in range(13_000):
        clock.now = step / 1000
        tree.add("base", at(math.sin(clock.now), 0, stamp=100 + clock.now))
    for age in (0.0, 1.8, 9.9):
        found = tree.lookup("map", "base", 100 + clock.now - age).pose[0]
        assert found == pytest.approx(math.sin(clock.now - age), abs=1e-4)
    assert len(tree.chain("map", "base")[1][0].stamps) <= 2100


@pytest.mark.parametrize("odom", ["odom", "odom_combined", "wheels"])
@pytest.mark.parametrize(
    ("above", "named"),
    [("static", False), ("nothing", False), ("a correction", False), ("static", True)],
)
def test_the_odometry_is_told_from_the_tree_and_not_by_its_name(odom, above, named):
    clock = Clock()
    poses = Localisation(clock)
    poses.odom_frame = odom * named
    if above == "static":
        poses.add_transform(odom, at(0, 0), static=True)
    for step in range(50):
        clock.now, stamp = step / 50, 100 + step / 50
        if above == "a correction":
            poses.add_transform(odom, at(0, step / 100, stamp=stamp - 3))
        parent = "map" if above == "nothing" else odom
        poses.add_transform("footprint", at(clock.now, 0, frame=parent, stamp=stamp))
        poses.add_transform("base_link", at(0, 0, 0.001 * (step % 3), "footprint", stamp))
    x, y, _ = poses.placement("map", "base_link").of("base_link", 100.5).pose
    assert (x, y) == pytest.approx((0.5, 0.49 * (above == "a correction")))


@pytest.mark.parametrize("period", [1, 40])
def test_a_correction_beneath_a_static_link_holds_before_the_robot_has_moved(period):
    clock = Clock()
    poses = Localisation(clock)
    poses.add_transform("site", at(0, 0), static=True)
    for step in range(100):
        clock.now = step / 10
        poses.add_transform("base_link", at(0, 0, frame="wheels", stamp=100 + clock.now))
        if step % period == 0:
            poses.add_transform("wheels", at(0, step / 100, frame="site", stamp=97 + clock.now))
        poses.placement("map", "base_link").of("base_link", 100 + clock.now, 0.5, wait=True)
    assert poses.robot("map", "base_link", 0.5).pose[1] >= 0.8
