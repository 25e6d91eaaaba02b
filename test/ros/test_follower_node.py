"""follower_node in its own process, with the test as its planner and its robot."""

import math
import signal
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry, Path
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64, Header

from astar_planner.ros.follower_node import STOP_REPEATS
from astar_planner.ros.messages import pose_message, value_in
from astar_planner.ros.path_bytes import path_bytes
from harness.ros import LATCHED

AHEAD = [(x / 20, 0.0, 0.0) for x in range(60)]


class Rig:
    """A robot that stays at the origin of `frame`, and a planner that is alive."""

    def __init__(self, domain, kind=Twist, frame="map", **parameters):
        self.node = domain.start("follower_node", parameters=parameters, namespace="robot1")
        self.probe = probe = domain.probe("robot1")
        self.commands = probe.subscribe(kind, "cmd_vel")
        odometry = Odometry(header=Header(frame_id=frame), child_frame_id="base_link")
        odometry.pose.pose, self.place = pose_message(0.0, 0.0), odometry.pose
        self.odometry = probe.publish_every(0.05, "odom", lambda: odometry)
        self.heartbeat = probe.publish_every(0.2, "astar_planner/status", DiagnosticStatus, LATCHED)

    def send(self, poses):
        publisher = self.probe.publisher(Path, "plan", LATCHED)
        publisher.publish(path_bytes(Header(frame_id="map"), poses))

    def twist(self):
        last = self.commands[-1] if self.commands else None
        return last.twist if isinstance(last, TwistStamped) else last

    def drive(self):
        self.send(AHEAD)
        self.wait_for_speed(0.2)

    def wait_for_speed(self, speed):
        self.probe.wait_until(lambda: self.twist() and self.twist().linear.x == speed, "the speed")

    def assert_stops_for_good(self):
        """All the repeats of a stop arrive, with no motion between them."""
        stops = [Twist()] * STOP_REPEATS
        self.probe.wait_until(lambda: self.commands[-STOP_REPEATS:] == stops, "the stop's repeats")


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_it_sends_the_type_that_its_subscriber_takes(domain, kind):
    rig = Rig(domain, kind)
    rig.drive()
    assert f"sending {kind.__name__} on /robot1/cmd_vel" in rig.node.log
    if kind is TwistStamped:
        assert rig.commands[-1].header.frame_id == "base_link"
        assert rig.commands[-1].header.stamp.sec > 0


def test_it_changes_type_when_the_subscriber_does(domain):
    rig = Rig(domain)
    rig.drive()
    (subscription,) = (s for s in rig.probe.node.subscriptions if s.msg_type is Twist)
    rig.probe.node.destroy_subscription(subscription)
    commands = rig.probe.subscribe(TwistStamped, "cmd_vel")
    rig.probe.wait_until(lambda: commands and commands[-1].twist.linear.x == 0.2)


def test_it_stops_on_an_empty_or_invalid_path_and_then_leaves_the_topic_alone(domain):
    rig = Rig(domain)
    for path in ([], [(0.0, 0.0, 0.0), (math.nan, 0.0, 0.0)]):
        rig.drive()
        rig.send(path)
        rig.assert_stops_for_good()
    assert "path refused" in rig.node.log
    rig.commands.clear()
    rig.probe.spin_for(0.5)  # no event can show that nothing comes
    assert not rig.commands


def test_it_steers_a_robot_that_rolls_on_in_a_bend_after_the_path_is_withdrawn(domain):
    def in_bend(metres):
        return 2 * math.sin(metres / 2), 2 - 2 * math.cos(metres / 2), metres / 2

    def roll_on():
        rig.place.pose = pose_message(*in_bend(time.monotonic() - began))

    rig = Rig(domain, max_speed=1.0)
    rig.send([(*in_bend(step / 20)[:2], 0.0) for step in range(240)])
    rig.wait_for_speed(1.0)
    began = time.monotonic()
    rig.probe.node.create_timer(0.05, roll_on)
    rig.probe.wait_until(lambda: rig.place.pose.position.x > 0.5, "half a metre")
    rig.commands.clear()
    rig.send([])
    rig.assert_stops_for_good()
    assert any(not each.linear.x and each.angular.z > 0.1 for each in rig.commands)


def test_it_stops_while_the_pose_is_stale_or_the_planner_silent(domain):
    rig = Rig(domain, planner_timeout=1.5)
    rig.drive()
    for timer, complaint in ((rig.odometry, "no pose"), (rig.heartbeat, "astar_planner/status")):
        timer.cancel()
        rig.probe.wait_until(lambda text=complaint: text in rig.node.log, complaint)
        rig.assert_stops_for_good()
        timer.reset()
        rig.wait_for_speed(0.2)


def test_it_obeys_the_planners_speed_limit_and_stops_when_that_ceases(domain):
    rig, limit = Rig(domain), Float64(data=0.1)
    rig.drive()
    limits = rig.probe.publish_every(0.05, "astar_planner/speed_limit", lambda: limit)
    for limit.data, speed in ((0.1, 0.1), (0.0, 0.0), (math.inf, 0.2)):
        rig.wait_for_speed(speed)
    limits.cancel()
    rig.assert_stops_for_good()
    rig.probe.wait_until(lambda: "astar_planner/speed_limit" in rig.node.log, "a complaint")


def test_it_stops_when_simulated_time_ceases_with_the_pose(domain):
    rig, clock = Rig(domain, use_sim_time=True), Clock()

    def tick():
        clock.clock.sec += 1
        return clock

    ticking = rig.probe.publish_every(0.05, "/clock", tick)
    rig.drive()
    ticking.cancel()
    rig.odometry.cancel()
    rig.assert_stops_for_good()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_the_robot_as_it_exits(domain, how):
    rig = Rig(domain, max_pose_age=100, planner_timeout=0)
    rig.drive()
    assert rig.node.stop(how) == 0
    rig.wait_for_speed(0.0)


def test_the_speed_can_change_while_it_drives(domain):
    rig = Rig(domain)
    rig.drive()
    assert not rig.probe.set_parameters("follower", max_speed=-1.0).successful
    assert rig.probe.set_parameters("follower", max_speed=1).successful
    rig.wait_for_speed(1.0)


def test_odometry_is_not_taken_for_a_pose_on_the_map_until_tf_joins_them(domain):
    tf2_msgs = pytest.importorskip("tf2_msgs.msg")
    rig = Rig(domain, frame="odom")
    rig.send(AHEAD)
    rig.probe.wait_until(lambda: "no pose" in rig.node.log, "a complaint")
    assert not rig.commands

    facing_left = TransformStamped(header=Header(frame_id="map"), child_frame_id="odom")
    facing_left.transform.rotation = pose_message(0.0, 0.0, math.pi / 2).orientation
    rig.probe.publish("/tf_static", tf2_msgs.TFMessage(transforms=[facing_left]), LATCHED)
    rig.probe.wait_until(lambda: rig.twist() and rig.twist().angular.z < 0, "a turn to the right")
    assert rig.twist().linear.x == 0


def test_it_repeats_the_planners_waiting_as_no_error_and_tells_its_lookahead(domain):
    rig = Rig(domain, lookahead=1.0)
    statuses = rig.probe.subscribe(DiagnosticStatus, "follower/status", LATCHED)

    def says(message, lookahead):
        last = statuses[-1] if statuses else DiagnosticStatus()
        return (last.message, value_in(last, "lookahead")) == (message, lookahead)

    rig.probe.wait_until(lambda: says("ok", "1.0"), "the first status")
    rig.heartbeat.cancel()
    why = [KeyValue(key="explanation", value="for the door")]
    waiting = DiagnosticStatus(message="waiting", values=why)
    rig.probe.publish_every(0.2, "astar_planner/status", lambda: waiting, LATCHED)
    assert rig.probe.set_parameters("follower", lookahead=0.5).successful
    rig.probe.wait_until(lambda: says("waiting", "0.5"), "waiting")
    assert statuses[-1].level == DiagnosticStatus.OK
    assert value_in(statuses[-1], "explanation") == "for the door"
