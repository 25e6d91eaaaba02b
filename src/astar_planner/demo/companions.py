"""The other robots of a demo's fleet. Each has real nodes, and roams from place to place."""

import itertools
import time
from collections.abc import Iterable, Mapping

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header

from astar_planner.base.geometry import Points, Pose
from astar_planner.demo.network import Network
from astar_planner.navigation.status import ARRIVED
from astar_planner.ros import messages

# Grants come by the wall clock, so a fleet's simulation must not race far ahead of it.
FLEET_SPEED_UP = 3.0
FLEET_PARAMETERS = {"use_traffic": True, "max_speed": 0.5}
ANSWER_TIME = 2.0  # s after a goal is sent, in which the status may still be the last goal's


class Companion:
    """Once it has `set_off`, it takes its next goal whenever it has none."""

    def __init__(self, network: Network, name: str) -> None:
        self.name, self.arrivals, self.is_ready = name, 0, False
        self.path: Points = np.empty((0, 3))
        self._goals: Iterable[Pose] = ()
        self._sent_at = 0.0
        node = network.node
        self._publisher = node.create_publisher(PoseStamped, f"{name}/goal_pose", messages.VOLATILE)
        node.create_subscription(Path, f"{name}/plan", self._on_path, messages.LATCHED)
        status = f"{name}/astar_planner/status"
        node.create_subscription(DiagnosticStatus, status, self._on_status, messages.LATCHED)

    def set_off(self, goals: Iterable[Pose]) -> None:
        self._goals = iter(goals)

    def _on_path(self, path: Path) -> None:
        self.path = messages.poses_from(path)

    def _on_status(self, status: DiagnosticStatus) -> None:
        values = {each.key: each.value for each in status.values}
        is_heard = self._publisher.get_subscription_count() > 0
        self.is_ready |= is_heard and values["explanation"] == "waiting for a goal"
        if values["goal"] == "none" and time.monotonic() > self._sent_at + ANSWER_TIME:
            self.arrivals += bool(self._sent_at) and status.message == ARRIVED
            self._sent_at = 0.0
            for goal in itertools.islice(self._goals, 1):
                self._sent_at = time.monotonic()
                header = Header(frame_id="map")
                self._publisher.publish(messages.pose_stamped_message(header, *goal))


def start_fleet(
    network: Network,
    names: Iterable[str],
    planner: Mapping[str, object],
    follower: Mapping[str, object],
) -> list[Companion]:
    """Their nodes, and traffic_node for them and for the demo's own robot."""
    companions = [Companion(network, name) for name in names]
    for companion in companions:
        network.start_node("planner_node", planner, companion.name)
        network.start_node("follower_node", follower, companion.name)
    own = network.node.get_namespace()
    robots = [own, *(f"{own}/{each.name}" for each in companions)]
    network.start_node("traffic_node", {"robots": robots})
    return companions
