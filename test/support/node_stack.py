"""The real planner and follower nodes as the software of a simulated robot, in real time."""

import time

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path

from astar_planner.demo.closed_loop import TICK, ClosedLoop
from astar_planner.demo.publishing import RobotPublisher
from astar_planner.navigation.status import Status
from harness.ros import LATCHED
from support.planner_rig import NEWEST, goal_message, map_message, poses_of, values_of


class NodeStack:
    """A `Stack` in a namespace of its own."""

    def __init__(self, domain, parameters, _clock, number):
        namespace, self._due = f"robot{number}", 0.0
        remap = {"/tf": "tf", "/tf_static": "tf_static"}
        for executable in ("planner_node", "follower_node"):
            domain.start(executable, parameters=parameters, namespace=namespace, remap=remap)
        self._probe = domain.probe(namespace)
        self._publisher = RobotPublisher(self._probe.node)
        self.paths, self.statuses, self._command = [], [], Twist()
        subscribe = self._probe.node.create_subscription
        subscribe(Path, "plan", lambda path: self.paths.append(poses_of(path)), LATCHED)
        subscribe(DiagnosticStatus, "astar_planner/status", self._on_status, LATCHED)
        subscribe(Twist, "cmd_vel", lambda twist: setattr(self, "_command", twist), 1)

    def set_map(self, grid):
        self._probe.publish("map", map_message(grid), NEWEST)
        awaited = ("loading", "waiting for a map")
        self._probe.wait_until(
            lambda: (
                self.statuses
                and not self.statuses[-1].explanation.startswith(awaited)
                and self._probe.node.count_publishers("cmd_vel")
            )
        )

    def send_goal(self, goal):
        self._probe.publish("goal_pose", goal_message(goal, seconds=0))

    def deliver(self, message):
        self._publisher.publish(message._replace(topic=message.topic.lstrip("/")))

    def command(self):
        """After a stall of the machine, simulated time does not race to catch up."""
        due = self._due = max(self._due + TICK, time.monotonic() + 0.005)
        while (left := due - time.monotonic()) > 0:
            self._probe.executor.spin_once(timeout_sec=left)
        return self._command.linear.x, self._command.angular.z

    def _on_status(self, status):
        values = values_of(status)
        figures = {"partial": values.get("partial") == "true"}
        active = values["goal"] == "active"
        self.statuses.append(Status(status.message, values["explanation"], active, figures=figures))


class NodeFleet(ClosedLoop):
    """Its robots join a real traffic_node as they are added."""

    def __init__(self, domain, grid):
        super().__init__(grid, make_stack=self._join)
        self._domain, self._probe = domain, domain.probe(name="dispatcher")
        self.traffic = domain.start("traffic_node")

    def _join(self, parameters, clock, number):
        robots = [f"robot{each}" for each in range(number + 1)]
        assert self._probe.set_parameters("traffic_node", robots=robots).successful
        return NodeStack(self._domain, parameters, clock, number)
