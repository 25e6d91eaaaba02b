"""The traffic node: a Coordinator, its topics, its status and its picture for RViz."""

import colorsys
import math
import threading
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Vector3
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.validate_namespace import validate_namespace
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.maps.grid import Grid
from astar_planner.navigation.outbox import FADE
from astar_planner.navigation.settings import group_from
from astar_planner.navigation.status import OK, WAITING
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.messages import LATCHED, pose_message
from astar_planner.ros.parameters import Parameters
from astar_planner.ros.rclpy_workarounds import FastSubscriptions
from astar_planner.ros.traffic_link import ANSWERS, NEWEST, REPORTS
from astar_planner.traffic.coordinator import Coordinator
from astar_planner.traffic.floor import Floors, border, middle
from astar_planner.traffic.messages import Report, decode, encode
from astar_planner.traffic.route import describe_map
from astar_planner.traffic.settings import FleetSettings

STATUS_PERIOD, PICTURE_PERIOD = 0.5, 0.25  # s
PICTURED_A_SECOND = 100  # robots; a large fleet's picture is renewed less often
ALL_REPORTS = QoSProfile(depth=1000)
GOLDEN = 0.618  # of the colour wheel from one robot to the next, so that no two are alike


class TrafficNode(Node):
    """Reports go in, and grants come out. docs/traffic.md lists the interface."""

    def __init__(self) -> None:
        super().__init__("traffic_node")
        self._reports = FastSubscriptions(self)
        self._lock = threading.Lock()  # reports have a thread of their own
        self._names = Parameters(self, [FleetSettings], _checked_names, self._follow_robots)
        self._coordinator = Coordinator([])
        self._answers: dict[str, Publisher] = {}
        self._follow_robots()
        self._fault, self._logged = ("", -math.inf), ""
        self._frame, self._picture_due = "map", 0.0
        self._status = self.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._picture = self.create_publisher(MarkerArray, "~/floor", LATCHED)
        GridFeed(self, "map", self._on_map, lambda notice: self._note(notice.text))
        self.create_subscription(
            String, REPORTS, self._on_report, ALL_REPORTS, callback_group=self._reports
        )
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(STATUS_PERIOD, self._publish_status, clock=steady)
        self.create_timer(PICTURE_PERIOD, self._publish_picture, clock=steady)
        self._reports.start()

    def destroy_node(self) -> None:
        self._reports.stop()
        super().destroy_node()

    def _follow_robots(self) -> None:
        names = self._names.value
        with self._lock:
            for name in self._answers.keys() - names:
                self.destroy_publisher(self._answers.pop(name))
            for name in names - self._answers.keys():
                topic = f"/{name}".rstrip("/") + f"/{ANSWERS}"
                # In this group, the executor need not wait for each publisher's QoS events.
                self._answers[name] = self.create_publisher(
                    String, topic, NEWEST, callback_group=self._reports
                )
            self._coordinator.set_robots(names)

    def _on_map(self, frame: str, grid: Grid) -> None:
        self._frame = frame or "map"
        self._coordinator.map = describe_map(self._frame, grid)

    def _on_report(self, message: String) -> None:
        sender = ""
        try:
            report = decode(Report, message.data)
            sender = f" from {report.robot:.100}"
            with self._lock:
                if answer := self._coordinator.answer(report):
                    self._answers[report.robot].publish(String(data=encode(answer)))
        except ValueError as error:
            self._note(f"a message{sender} on {REPORTS} was refused: {error}")

    def _note(self, fault: str) -> None:
        if fault:
            self._fault = fault, time.monotonic()

    def _publish_status(self) -> None:
        with self._lock:
            problems, missing = self._coordinator.problems(), self._coordinator.missing
            waits = self._coordinator.waits()
        if time.monotonic() - self._fault[1] < FADE:
            problems.append(self._fault[0])
        if not self._answers:
            problems.append("robots is empty: set it to the namespaces of the planners")
        warning = "; ".join(problems)
        explanation = problems[0] if missing else f"{len(self._answers)} robots share the floor"
        if (news := warning or explanation) != self._logged:
            self._logged = news
            if warning:
                self.get_logger().warning(news)
            else:
                self.get_logger().info(news)
        values = {
            "explanation": explanation,
            "missing": ", ".join(missing),
            "waiting": ", ".join(f"{name} for {other}" for name, other in waits.items()),
            "warning": warning,
        }
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if warning else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=WAITING if missing else OK,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._status.publish(status)
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))

    def _publish_picture(self) -> None:
        if not self._picture.get_subscription_count() or time.monotonic() < self._picture_due:
            return
        with self._lock:
            floors, waits = self._coordinator.granted_floor(), self._coordinator.waits()
        self._picture_due = time.monotonic() + len(floors) / PICTURED_A_SECOND
        markers = [Marker(action=Marker.DELETEALL)]
        for number, name in enumerate(self._names.value):
            if name in floors:
                label = f"{name}\nwaits for {waits[name]}" if name in waits else name
                markers += _robot_markers(name, floors[name], label, number)
        for marker in markers:
            marker.header = Header(frame_id=self._frame)
        self._picture.publish(MarkerArray(markers=markers))


def _checked_names(given: Mapping[str, Any]) -> list[str]:
    names = group_from(FleetSettings, given).names
    for name in names:
        try:
            validate_namespace("/" + name.strip("/"))
        except InvalidNamespaceException:
            raise ValueError(f"robots holds {name!r}, which cannot be a namespace") from None
    return list(dict.fromkeys(names))


def _robot_markers(name: str, floors: Floors, label: str, number: int) -> list[Marker]:
    """The border of its floor, and its name above it."""
    red, green, blue = colorsys.hsv_to_rgb(number * GOLDEN % 1, 0.9, 0.75)
    colour, here = ColorRGBA(r=red, g=green, b=blue, a=1.0), middle(floors[-1])
    common = {"ns": name, "color": colour, "pose": pose_message(here.real, here.imag)}
    ends = np.ravel(border(floors) - here).tolist()
    points = [Point(x=end.real, y=end.imag, z=0.03) for end in ends]
    return [
        Marker(id=0, type=Marker.LINE_LIST, scale=Vector3(x=0.04), points=points, **common),
        Marker(id=1, type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=0.3), text=label, **common),
    ]
