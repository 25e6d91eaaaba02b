"""The quick forms of a Path, held to rclpy's own reading of them, and the side threads."""

import threading
import warnings
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Path
from nav_msgs.srv import GetPlan
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Empty, Header

from astar_planner.ros import packed_paths
from astar_planner.ros.packed_paths import packed_path, with_packed_response, with_packed_result
from astar_planner.ros.path_bytes import path_bytes
from astar_planner.ros.rclpy_workarounds import FastSubscriptions, SideThread, resend_lost_responses
from astar_planner.ros.tf_bytes import transforms_in
from support.planner_rig import header, poses_of


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_rclpy_reads_back_the_same_path_for_frame_names_of_every_length(count):
    poses = np.random.default_rng(count).uniform(-3, 3, (count, 3))
    response = with_packed_response(GetPlan).Response
    for frame in [*("f" * length for length in range(260)), "büro/карта"]:
        stamped = header(frame, 1.7e9 + 0.25)
        path = deserialize_message(path_bytes(stamped, poses), Path)
        assert path.header == stamped and all(pose.header == stamped for pose in path.poses)
        assert np.allclose(poses_of(path), poses, rtol=0, atol=1e-12)
        sent = serialize_message(response(plan=packed_path(stamped, poses)))
        assert deserialize_message(sent, GetPlan.Response).plan == path
        flat = [(p.pose.position.z, p.pose.orientation.x, p.pose.orientation.y) for p in path.poses]
        assert not np.any(flat)


@pytest.mark.parametrize("name", ["ComputePathToPose", "ComputePathThroughPoses"])
def test_rclpy_reads_back_the_same_result_of_an_action(name):
    action = getattr(pytest.importorskip("nav2_msgs.action"), name)
    stamped, poses = header("map", 5.5), np.random.default_rng(0).uniform(-3, 3, (1000, 3))
    result = action.Result(path=packed_path(stamped, poses), planning_time=Duration(sec=3))
    packed = with_packed_result(action).Impl.GetResultService.Response(status=4, result=result)
    sent = serialize_message(packed)

    result.path = deserialize_message(path_bytes(stamped, poses), Path)
    plain = action.Impl.GetResultService.Response(status=4, result=result)
    assert deserialize_message(sent, type(plain)) == plain


@pytest.mark.parametrize("wrong", [80, 96])
def test_with_another_layout_paths_go_as_plain_messages(monkeypatch, wrong):
    monkeypatch.setattr(packed_paths, "_POSE_SIZE", wrong)
    monkeypatch.setattr(packed_paths, "_UNPROVED", set())
    assert with_packed_response(GetPlan) is GetPlan
    poses = np.random.default_rng(0).uniform(-3, 3, (5, 3))
    sent = serialize_message(GetPlan.Response(plan=packed_path(header("map", 1.0), poses)))
    path = deserialize_message(sent, GetPlan.Response).plan
    assert poses_of(path) == pytest.approx(poses)
    assert packed_paths.numbers_of(path)[:, :2] == pytest.approx(poses[:, :2])


def test_this_ros_has_the_expected_layout():
    assert with_packed_response(GetPlan) is not GetPlan
    service = pytest.importorskip("nav2_msgs.srv").IsPathValid
    assert packed_paths.with_packed_request(service) is not service


def test_each_thread_alone_serves_its_group_until_it_is_stopped(probe):
    node, heard = probe.node, {"side": set(), "topics": set(), "main": set()}
    node.set_parameters([Parameter("use_sim_time", value=True)])
    groups = {"side": SideThread(node, "side"), "topics": FastSubscriptions(node)}
    for name in heard:

        def note(_, name=name):
            heard[name].add(threading.current_thread().name)

        node.create_subscription(Empty, name, note, 1, callback_group=groups.get(name))
    for group in groups.values():
        group.start()
    for name in heard:
        probe.publish(name, Empty())
    probe.publish("/clock", Clock(clock=Time(sec=7)))
    probe.wait_until(lambda: all(heard.values()) and node.get_clock().now().nanoseconds == 7e9)
    assert heard == {"side": {"side"}, "topics": {"topics"}, "main": {"MainThread"}}

    for group in groups.values():
        group.stop()
    assert not groups.keys() & {thread.name for thread in threading.enumerate()}


def test_transforms_are_read_as_rclpy_wrote_them_for_frame_names_of_every_length():
    message, expected = pytest.importorskip("tf2_msgs.msg").TFMessage(), []
    assert list(transforms_in(serialize_message(message))) == []
    for parent, child in product(range(9), repeat=2):
        each = TransformStamped(child_frame_id="c" * child + "é" * (child == 8))
        each.header = Header(stamp=Time(sec=parent - 1, nanosec=child), frame_id="p" * parent)
        each.transform.translation = Vector3(x=1.5 + parent, y=-2.0, z=0.25 * child)
        each.transform.rotation = Quaternion(x=0.1, y=0.2, z=0.3, w=0.4)
        message.transforms.append(each)
        stamp, place = parent - 1 + child * 1e-9, (1.5 + parent, -2.0, 0.25 * child)
        expected.append((stamp, "p" * parent, each.child_frame_id, place, (0.1, 0.2, 0.3, 0.4)))
    assert list(transforms_in(serialize_message(message))) == expected


def test_a_response_is_sent_again_until_its_client_has_been_discovered():
    sent = []

    def send_response(*arguments):
        sent.append(arguments)
        if len(sent) < 3:
            words = "failed to send response (timeout): client will not receive response"
            warnings.warn(words, RuntimeWarning, stacklevel=1)

    service = SimpleNamespace(send_response=send_response)
    resend_lost_responses([service])
    service.send_response("response", "header")
    assert sent == [("response", "header")] * 3
