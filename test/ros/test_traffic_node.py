"""The real traffic_node and planners, with robots that stand where their odometry says."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry, Path
from std_msgs.msg import Header, String
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.demo import OFFICE
from astar_planner.ros.messages import pose_message
from harness.rooms import room
from harness.ros import LATCHED
from support import launch
from support.planner_rig import NEWEST, goal_message, map_message, poses_of, values_of

pytestmark = pytest.mark.slow


class Standing:
    """A robot's odometry, and what its planner publishes."""

    def __init__(self, probe, name, place):
        self._probe, self._name, self.place = probe, name, place
        self.paths = probe.subscribe(Path, f"/{name}/plan", LATCHED)
        self.statuses = probe.subscribe(DiagnosticStatus, f"/{name}/astar_planner/status", LATCHED)
        probe.publish_every(0.1, f"/{name}/odom", self._odometry)

    def _odometry(self):
        odometry = Odometry(header=Header(frame_id="map"), child_frame_id="base_link")
        odometry.pose.pose = pose_message(*self.place)
        return odometry

    def send(self, *goal):
        self._probe.publish(f"/{self._name}/goal_pose", goal_message((*goal, 0.0), seconds=0))

    @property
    def reach(self):
        """The x at which its plan ends."""
        return poses_of(self.paths[-1])[-1, 0] if self.paths and self.paths[-1].poses else -np.inf


def says(statuses, text, key="explanation"):
    return lambda: statuses and text in values_of(statuses[-1])[key]


def start_planner(domain, probe, name, place, grid):
    parameters = {"use_traffic": True, "max_speed": 0.5, "pose_timeout": 600, "landmarks": 0}
    domain.start("planner_node", namespace=name, parameters=parameters)
    probe.publish(f"/{name}/map", map_message(grid), NEWEST, wait=False)
    return Standing(probe, name, place)


def test_each_mistake_is_named_and_the_fleet_goes_on_once_it_is_mended(domain, probe):
    traffic = domain.start("traffic_node", parameters={"robots": ["/a", "bb"]})
    statuses = probe.subscribe(DiagnosticStatus, "/traffic_node/status", LATCHED)
    probe.publish("/map", map_message(room()), NEWEST, wait=False)
    a = start_planner(domain, probe, "a", (1, 1), room())
    b = start_planner(domain, probe, "b", (1, 4), room(size=(9, 6)))
    a.send(9, 1)
    b.send(8, 4)
    probe.wait_until(says(a.statuses, "waiting for bb to report"), "a to name the missing robot")
    probe.wait_until(says(b.statuses, "with b in its robots"), "b to say that it is not heard")
    probe.wait_until(says(statuses, ": bb; these report, but are not in robots: b", "warning"))
    assert (statuses[-1].message, values_of(statuses[-1])["missing"]) == ("waiting", "bb")
    assert a.statuses[-1].message == "waiting" and a.statuses[-1].level != DiagnosticStatus.ERROR
    assert not any(path.poses for path in a.paths + b.paths)

    refusal = probe.set_parameters("traffic_node", robots=["a", "robot 2"])
    assert not refusal.successful and "'robot 2'" in refusal.reason
    assert probe.set_parameters("traffic_node", robots=["a", "b"]).successful
    probe.wait_until(says(b.statuses, "another map, 'map', 180 x 120"), "b to name its map")
    probe.wait_until(lambda: a.reach > 2, "a's grant")
    assert a.reach < 3.5 and b.reach == -np.inf
    probe.publish("/b/map", map_message(room()), NEWEST)
    probe.wait_until(lambda: b.reach > 2, "b's grant")

    probe.publish("/traffic/reports", String(data="hello"))
    probe.wait_until(says(statuses, "not a JSON object: 'hello'", "warning"), "the refusal")
    probe.publish("/a/traffic/answers", String(data='{"version": 7}'))
    probe.wait_until(says(a.statuses, "its version is 7", "warning"), "the planner's refusal")

    pictures = probe.subscribe(MarkerArray, "/traffic_node/floor", LATCHED)
    markers = probe.wait_until(lambda: pictures, "the granted floor")[-1].markers
    (outline,) = [each for each in markers if each.ns == "a" and each.type == Marker.LINE_LIST]
    xs = [outline.pose.position.x + point.x for point in outline.points]
    assert (min(xs), max(xs)) == pytest.approx((1 - 0.32, a.reach + 0.32), abs=0.03)

    traffic.stop(signal.SIGKILL)
    granted, a.place = a.reach, (1.4, 1)
    probe.spin_for(1.5)
    assert a.reach == granted
    domain.start("traffic_node", parameters={"robots": ["a", "b"]})
    probe.wait_until(lambda: a.reach > granted, "the fleet to go on")


def test_one_launch_file_starts_a_fleet(domain, probe):
    nodes = launch.expand("fleet.launch.xml", robots="[a, site/b]", map=OFFICE, rviz="true")
    assert [(node.executable, node.namespace) for node in nodes] == [
        ("traffic_node", ""),
        ("planner_node", "a"),
        ("map_node", "a"),
        ("rviz2", "a"),
        ("planner_node", "site/b"),
    ]
    for node in nodes:
        if node.package == "astar_planner":
            launch.start(domain, node)
    first, _ = Standing(probe, "a", (0, 0)), Standing(probe, "site/b", (3, 0))
    first.send(7.5, 0)
    probe.wait_until(lambda: first.reach > 0.3, "a grant")
    assert first.reach < 2.5


@pytest.mark.parametrize("robots", ["", "a b", "[a, 'b<c>']", "[]"])
def test_the_launch_file_refuses_what_is_no_list_of_namespaces(robots):
    with pytest.raises(ValueError, match="robots must be"):
        launch.expand("fleet.launch.xml", robots=robots)
