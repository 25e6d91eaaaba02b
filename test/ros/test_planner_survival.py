"""No input ends the node: it says what was wrong, and plans correctly afterwards."""

import array
import itertools
import math
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Quaternion
from nav_msgs.msg import Path as PathMessage
from rosgraph_msgs.msg import Clock

import astar_planner
from astar_planner import Grid
from harness.rooms import room
from harness.ros import VOLATILE, Domain
from support.planner_rig import (
    NEWEST,
    Rig,
    goal_message,
    header,
    is_clear,
    map_message,
    odometry_message,
    poses_of,
    scan_message,
    tf_message,
)
from support.planner_scenes import GOAL, PILLAR, START, maze

NAN, ZERO = Quaternion(w=math.nan), Quaternion(w=0.0)
# A search of the whole maze, which takes long enough to be interrupted.
SLOW = {"heuristic": "zero", "landmarks": 0, "max_planning_time": 0}

pytestmark = pytest.mark.slow


def changed(message, **fields):
    """`message` with fields set; `a__b` means the field b of the field a."""
    for path, value in fields.items():
        *outer, name = path.split("__")
        part = message
        for each in outer:
            part = getattr(part, each)
        setattr(part, name, value)
    return message


def plans_correctly(rig):
    poses = rig.plan()
    assert poses[0, :2] == pytest.approx(START[:2]) and poses[-1] == pytest.approx(GOAL)
    assert is_clear(room(PILLAR), poses) and "Traceback" not in rig.node.log


@pytest.fixture(scope="class")
def veteran():
    """One node that lives through every fault of a class."""
    with Domain() as domain:
        yield Rig(domain).ready(room(PILLAR))
        domain.print_logs()


class TestBadMessages:
    @pytest.mark.parametrize("topic", ["map", "keepout"])
    @pytest.mark.parametrize(
        ("fault", "named"),
        [
            ({"info__width": 199}, "data has 24000 cells"),
            ({"info__width": 0, "info__height": 0, "data": array.array("b")}, "empty"),
            ({"info__width": 2**31, "info__height": 2**31}, "too large"),
            ({"info__resolution": 0.0}, "resolution"),
            ({"info__resolution": math.nan}, "resolution"),
            ({"info__origin__orientation": NAN}, "origin orientation"),
            ({"info__origin__position__x": math.inf}, "origin position"),
        ],
    )
    def test_a_bad_grid_is_refused_and_the_last_good_one_stays(self, veteran, topic, fault, named):
        veteran.statuses.clear()
        veteran.probe.publish(topic, changed(map_message(room()), **fault), NEWEST)
        assert veteran.says(named, "invalid_input")["explanation"].startswith(f"{topic} refused")
        plans_correctly(veteran)

    def test_a_zero_quaternion_in_a_map_is_no_rotation(self, veteran):
        message = changed(map_message(room(PILLAR)), info__origin__orientation=ZERO)
        veteran.probe.publish("map", message, NEWEST)
        veteran.says("map: the orientation is a zero quaternion")
        plans_correctly(veteran)

    def test_a_zero_quaternion_in_a_goal_is_no_rotation(self, veteran):
        veteran.send(changed(goal_message((8, 2, 1)), pose__orientation=ZERO))
        veteran.says("goal: the orientation is a zero quaternion", "ok")
        assert veteran.route(lambda poses: poses[-1, 0] == 8)[-1].tolist() == [8, 2, 0]

    @pytest.mark.parametrize(
        ("fault", "reason", "named"),
        [
            ({"pose__position__x": math.nan}, "invalid_input", "position"),
            ({"pose__position__y": 1e300}, "invalid_input", "position"),
            ({"pose__orientation": NAN}, "invalid_input", "orientation"),
            ({"pose__position__x": -0.01}, "goal_outside_map", ""),
            ({"header__frame_id": "nowhere"}, "no_transform", "'nowhere'"),
        ],
    )
    def test_a_bad_goal_fails_like_any_other(self, veteran, fault, reason, named):
        veteran.plan()
        veteran.send(changed(goal_message(), **fault))
        assert veteran.says(named, reason) and veteran.withdrawn()
        plans_correctly(veteran)

    @pytest.mark.parametrize("rotation", [NAN, ZERO])
    @pytest.mark.parametrize("topic", ["odom", "initialpose", "/tf"])
    def test_a_bad_quaternion_in_a_pose(self, veteran, topic, rotation):
        if topic == "/tf":
            pytest.importorskip("tf2_msgs")
            message = tf_message("map", "base_link", (7, 1))
            message.transforms[0].transform.rotation = rotation
        else:
            message = odometry_message() if topic == "odom" else PoseWithCovarianceStamped()
            message.pose.pose.orientation = rotation
        veteran.statuses.clear()
        timer = veteran.probe.publish_every(0.1, topic, lambda: message)
        name = topic.strip("/")
        read = rotation is ZERO and name != "tf"
        veteran.says(f"{name}: the orientation is a zero" if read else f"{name} refused")
        plans_correctly(veteran)
        timer.cancel()

    @pytest.mark.parametrize(
        ("fault", "named"),
        [
            ({"angle_increment": math.nan}, "angle_increment"),
            ({"header__frame_id": "lost_laser"}, "'lost_laser'"),
            ({"header": header("base_link", 5)}, "use_sim_time"),
        ],
    )
    def test_a_bad_scan(self, veteran, fault, named):
        make = lambda: changed(scan_message([1.0] * 360), **fault)  # noqa: E731
        timer = veteran.probe.publish_every(0.1, "scan", make)
        veteran.says(named)
        plans_correctly(veteran)
        timer.cancel()

    def test_a_keepout_mask_in_an_unknown_frame(self, veteran):
        veteran.set_map(Grid([[0]], 1.0), "keepout", "elsewhere")
        veteran.send(goal_message())
        veteran.says("keepout mask", "no_transform")
        veteran.set_map(Grid([[0]], 1.0), "keepout")
        plans_correctly(veteran)

    def test_a_loop_in_tf(self, veteran):
        pytest.importorskip("tf2_msgs")
        # One message holds both links: a latched publisher keeps only its newest for a late match.
        loop = tf_message("a", "b", (1, 0))
        loop.transforms += tf_message("b", "a", (1, 0)).transforms
        veteran.probe.publish("/tf_static", loop, NEWEST)
        veteran.send(goal_message(frame="a"))
        veteran.says("leads into a loop", "no_transform")
        plans_correctly(veteran)

    def test_a_thousand_goals_a_second(self, veteran):
        began = time.monotonic()
        for number in range(2000):
            veteran.probe.publish("goal_pose", goal_message((2 + number * 1e-4, 3)))
            time.sleep(max(0, began + number / 1000 - time.monotonic()))
        veteran.route(lambda poses: poses[-1, 0] == 2 + 1999 * 1e-4)
        plans_correctly(veteran)


def test_a_clock_that_stands_still_jumps_back_or_is_not_the_robots(domain):
    rig = Rig(domain, use_sim_time=True).ready(room(PILLAR))
    rig.says("the clock stands still at 0.0")
    plans_correctly(rig)

    ticks = itertools.count(500, 0.02)
    rig.probe.publish_every(0.02, "/clock", lambda: Clock(clock=header(seconds=next(ticks)).stamp))
    rig.says("the robot's pose is stamped")
    plans_correctly(rig)
    assert "the goal is stamped" in rig.says("same use_sim_time", "ok")["warning"]

    rig.odometry.cancel()
    ticks = itertools.count(1, 0.02)
    rig.says("jumped back")
    rig.probe.publish_every(0.05, "odom", lambda: odometry_message((2, 2), seconds=next(ticks)))
    rig.route(lambda poses: poses[0, :2].tolist() == [2, 2])


def test_maps_parameters_and_goals_that_change_in_mid_search(domain):
    large, start, goal = maze(1500)
    rig = Rig(domain, smooth=False, **SLOW)
    rig.pose = start
    rig.ready(large)
    rig.probe.node.destroy_subscription(next(rig.probe.node.subscriptions))  # paths are vast
    for turn in range(6):
        rig.probe.publish("goal_pose", goal_message(goal))
        rig.probe.spin_for(0.01 * turn)  # so that the changes meet the search at several stages
        rig.set_map(Grid(room().data, 0.05, (-turn, 0, 0)) if turn % 2 else large)
        assert rig.probe.set_parameters("astar_planner", robot_radius=0.2 + turn / 100).successful
    rig.says(message="goal_outside_map")

    rig.paths = rig.probe.subscribe(PathMessage, "plan", NEWEST)
    rig.set_map(room(PILLAR))
    rig.pose = START
    rig.plan()
    final = rig.route(lambda poses: tuple(poses[0, :2]) == START[:2] and poses[-1, 0] == GOAL[0])
    assert is_clear(room(PILLAR), final, 0.25) and "Traceback" not in rig.node.log


def test_a_map_publisher_that_dies_and_returns_with_another_durability(domain):
    rig = Rig(domain)
    server = rig.probe.node.create_publisher(type(map_message(room())), "map", NEWEST)
    server.publish(map_message(room()))
    rig.report_odometry()
    rig.plan()
    rig.probe.node.destroy_publisher(server)
    rig.says("the map's publisher has gone")
    assert len(rig.plan((8, 3))) and not is_clear(room(PILLAR), poses_of(rig.paths[-1]))

    rig.probe.publish_every(0.2, "map", lambda: map_message(room(PILLAR)), VOLATILE)
    rig.route(lambda poses: is_clear(room(PILLAR), poses))


FAULTY_NODE = """
import sys
from astar_planner import Planner
from astar_planner.ros.planner_node import main

class Faulty(Planner):
    def plan(self, start, goal, **options):
        if goal[0] == 7:
            raise MemoryError("injected")
        return super().plan(start, goal, **options)

sys.exit(main(make_planner=Faulty.from_layers))
"""


def test_an_error_on_the_search_thread(domain):
    rig = Rig(domain, node=domain.run([sys.executable, "-c", FAULTY_NODE])).ready(room(PILLAR))
    for _ in range(2):
        assert is_clear(room(PILLAR), rig.plan())
        rig.send(goal_message((7, 3)))
        assert rig.says("MemoryError: injected", "internal_error") and rig.withdrawn()
    assert is_clear(room(PILLAR), rig.plan()) and "Traceback" in rig.node.log


@pytest.fixture
def read_only_install(tmp_path):
    """An environment with a file in the place of every cache folder, which stops root too."""
    package = tmp_path / "astar_planner"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(astar_planner.__file__).parent, package, ignore=skipped)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    nowhere = str(package / "__pycache__")
    caches = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    return {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}", **caches}


def test_a_read_only_install_with_no_cache_folder(domain, read_only_install):
    rig = Rig(domain, env=read_only_install).ready(room(PILLAR))
    rig.says("NUMBA_CACHE_DIR")
    plans_correctly(rig)


def test_ctrl_c_during_the_first_compile(domain, tmp_path):
    rig = Rig(domain, env={"NUMBA_CACHE_DIR": str(tmp_path)})
    rig.says("compiles")
    assert rig.node.stop() == 0 and "Traceback" not in rig.node.log


def test_ten_planners_in_ten_namespaces(domain):
    rigs = [Rig(domain, f"robot{number}", landmarks=0) for number in range(10)]
    grids = [room((4.5, 0, 5.5, 3 + number / 5)) for number in range(10)]
    for number, (rig, grid) in enumerate(zip(rigs, grids, strict=True)):
        rig.pose = (1, 1 + number / 10)
        rig.ready(grid)
    for number, rig in enumerate(rigs):
        rig.send(goal_message((9, 1 + number / 10)))
    for number, (rig, grid) in enumerate(zip(rigs, grids, strict=True)):
        poses = rig.route()
        assert poses[[0, -1], 1].tolist() == [1 + number / 10] * 2 and is_clear(grid, poses)
        assert sum(bool(path.poses) for path in rig.paths) == 1
    for rig in rigs:
        rig.node.process.terminate()
