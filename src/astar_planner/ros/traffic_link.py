"""A planner's two topics to traffic_node."""

import time

from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from astar_planner.navigation.server import Server
from astar_planner.sensing.notice import Notice
from astar_planner.traffic.floor import warm_up_traffic
from astar_planner.traffic.messages import Answer, Report, decode, encode
from astar_planner.traffic.settings import TrafficSettings, robot_name
from astar_planner.traffic.supervisor import Supervisor

REPORTS = "/traffic/reports"  # of all robots
ANSWERS = "traffic/answers"  # in each robot's namespace
NEWEST = QoSProfile(depth=2)  # each message outdates those before it


class TrafficLink:
    """It adds nothing to a node until `use_traffic` is first set."""

    def __init__(self, node: Node, server: Server) -> None:
        self._node, self._server = node, server
        self._supervisor: Supervisor | None = None

    def follow(self, settings: TrafficSettings) -> None:
        if self._supervisor:
            self._supervisor.settings = settings
        elif settings.use_traffic:
            warm_up_traffic()
            name = robot_name(self._node.get_namespace())
            self._reports = self._node.create_publisher(String, REPORTS, NEWEST)
            self._supervisor = Supervisor(name, settings, self._send, time.monotonic)
            self._node.create_subscription(String, ANSWERS, self._on_answer, NEWEST)
            self._server.supervise(self._supervisor)

    def _send(self, report: Report) -> None:
        self._reports.publish(String(data=encode(report)))

    def _on_answer(self, message: String) -> None:
        assert self._supervisor
        try:
            self._supervisor.hear(decode(Answer, message.data))
        except ValueError as error:
            self._server.notify(Notice.refusal(ANSWERS, error, recurring=True))
        self._server.wake()
