"""Runs the planner and follower nodes beside a simulator, and gives them goals."""

import math
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from rclpy.qos import QoSProfile
from std_msgs.msg import Header

from astar_planner.base.geometry import Points, Pose
from astar_planner.demo.companions import FLEET_PARAMETERS, start_fleet
from astar_planner.demo.network import Network
from astar_planner.demo.places import Places
from astar_planner.demo.robot import BEAM_ANGLES
from astar_planner.demo.simulator import Simulator
from astar_planner.demo.world import Box, Cylinder
from astar_planner.navigation.status import ARRIVED, IDLE
from astar_planner.ros import messages

# A goal counts as reached if the robot's true pose is this near to it.
REACHED_DISTANCE, REACHED_ANGLE = 0.1, 0.1  # m, rad
# Simulated seconds allowed for a trip: a fixed part, and a part for each metre of its longest plan.
TRIP_TIME, TRIP_TIME_PER_METRE = 120.0, 20.0
BOX_DELAY = 4.0  # simulated seconds into a trip
EVERY_MESSAGE = QoSProfile(depth=100, durability=messages.LATCHED.durability)


class PlannerStatus(NamedTuple):
    """What a status of the planner says."""

    message: str = ""
    explanation: str = ""
    active: bool = False
    partial: bool = False
    goal_offset: float = 0.0

    def __str__(self) -> str:
        return f"{self.message}: {self.explanation}"


class Moment(NamedTuple):
    """All that a picture shows of one instant."""

    time: float
    pose: Pose
    ranges: NDArray[np.float64]
    path: NDArray[np.float64]
    boxes: tuple[Box, ...]
    status: PlannerStatus
    people: tuple[Cylinder, ...] = ()
    others: tuple[tuple[Pose, Points], ...] = ()  # each other robot, and its granted path

    def returns(self) -> Points:
        """`(N, 2)` points that the lidar sees."""
        seen = np.isfinite(self.ranges)
        headings = self.pose[2] + BEAM_ANGLES[seen]
        directions = np.column_stack([np.cos(headings), np.sin(headings)])
        return self.pose[:2] + self.ranges[seen, None] * directions


@dataclass
class TripLog:
    """What happened on the way to one goal."""

    goal: Pose
    moments: list[Moment] = field(default_factory=list)
    paths: list[NDArray[np.float64]] = field(default_factory=list)
    box: Box | None = None
    contacts: int = 0

    @property
    def reached(self) -> bool:
        """Whether the planner says so and the true pose agrees."""
        last = self.moments[-1]
        return (
            last.status.message == ARRIVED
            and math.dist(last.pose[:2], self.goal[:2]) <= REACHED_DISTANCE
            and abs(math.remainder(last.pose[2] - self.goal[2], math.tau)) <= REACHED_ANGLE
        )

    @property
    def track(self) -> Points:
        """`(N, 2)` true positions."""
        return np.array([moment.pose[:2] for moment in self.moments])

    def __str__(self) -> str:
        first, last = self.moments[0], self.moments[-1]
        outcome = "reached" if self.reached else f"NOT reached ({last.status})"
        contact = "WITH CONTACT" if self.contacts else "no contact"
        return f"{outcome} after {last.time - first.time:.0f} simulated seconds, {contact}"


class Mission:
    """Stands in for the map server and for RViz's user. `report` gets each new status.

    `parameters` go to the planner, and `shared` ones to the follower too.
    """

    def __init__(
        self,
        network: Network,
        simulator: Simulator,
        places: Places,
        report: Callable[[str], None] = lambda line: None,
        parameters: Mapping[str, object] = {},
        shared: Mapping[str, object] = {},
    ) -> None:
        self.network, self.simulator, self.places = network, simulator, places
        self.boxes: list[Box] = []
        self._report = report
        self._status = PlannerStatus()
        self._path = np.empty((0, 3))
        self._paths: list[NDArray[np.float64]] = []

        fleet = FLEET_PARAMETERS if simulator.others else {}
        planner = {**places.model.planner_parameters, **shared, **fleet, **parameters}
        follower = {**places.model.follower_parameters, **shared, **fleet}
        network.start_node("planner_node", planner)
        network.start_node("follower_node", follower)
        self.companions = start_fleet(network, simulator.others, planner, follower) if fleet else []
        node = network.node
        self._goals = node.create_publisher(PoseStamped, "goal_pose", messages.VOLATILE)
        maps = node.create_publisher(OccupancyGrid, "map", messages.LATCHED)
        maps.publish(messages.grid_message(Header(frame_id="map"), places.grid))
        node.create_subscription(Path, "plan", self._on_path, EVERY_MESSAGE)
        status_topic = "astar_planner/status"
        node.create_subscription(DiagnosticStatus, status_topic, self._on_status, EVERY_MESSAGE)
        self._step_until(self._ready, "the planner and the follower to start")

    def now(self) -> Moment:
        robot = self.simulator
        boxes, people = tuple(self.boxes), tuple(map(copy, robot.people))
        others = tuple((robot.others[each.name], each.path) for each in self.companions)
        return Moment(
            robot.time, robot.pose, robot.ranges, self._path, boxes, self._status, people, others
        )

    def send_goal(self, goal: Pose) -> None:
        self._paths = []
        self._goals.publish(messages.pose_stamped_message(Header(frame_id="map"), *goal))

    def add_box(self, box: Box) -> None:
        self.simulator.add_box(box)
        self.boxes.append(box)
        self._report(f"a box that the map lacks now stands at ({box.x:.2f}, {box.y:.2f})")

    def remove_box(self, box: Box) -> None:
        self.simulator.remove_box(box)
        self.boxes.remove(box)

    def drive_to(self, goal: Pose, *, drop_box: bool = False) -> TripLog:
        """Send a goal and run until the planner is done with it, or far too long has passed.

        With `drop_box`, a box falls onto the path ahead if there is a way round, and is taken away
        afterwards.
        """
        old_status, old_contacts, began = self._status, self.simulator.contacts, self.simulator.time
        self.send_goal(goal)
        self._step_until(
            lambda: self._status is not old_status and self._status.message != IDLE,
            "the planner to take the goal",
        )
        trip = TripLog(goal, [self.now()], self._paths)
        while self._status.active and self.simulator.time - began < self._time_allowed():
            self.simulator.step()
            if drop_box and len(self._path) and self.simulator.time - began >= BOX_DELAY:
                self.simulator.hold()
                drop_box, trip.box = False, self.places.box_on(self._path, self.simulator.pose)
                if trip.box:
                    self.add_box(trip.box)
            trip.moments.append(self.now())
        trip.contacts = self.simulator.contacts - old_contacts
        if trip.box:
            self.remove_box(trip.box)
        return trip

    def _time_allowed(self) -> float:
        # Poses are about one cell apart.
        metres = max(map(len, self._paths), default=0) * self.places.grid.resolution
        return TRIP_TIME * (1 + len(self.companions)) + TRIP_TIME_PER_METRE * metres

    def _ready(self) -> bool:
        return (
            self._status.explanation == "waiting for a goal"
            and self._goals.get_subscription_count() > 0
            and self.network.node.count_publishers("cmd_vel") > 0
            and all(each.is_ready for each in self.companions)
        )

    def _step_until(self, condition: Callable[[], bool], what: str) -> None:
        def step_and_check() -> bool:
            self.simulator.step()
            return condition()

        self.network.wait_for(step_and_check, what)

    def _on_path(self, path: Path) -> None:
        self._path = messages.poses_from(path)
        if len(self._path):
            self._paths.append(self._path)

    def _on_status(self, message: DiagnosticStatus) -> None:
        values = {each.key: each.value for each in message.values}
        own = self.network.node.get_namespace().lstrip("/")
        status = PlannerStatus(
            message.message,
            values["explanation"].replace(f"{own}/", "").replace(own, "robot1"),
            values["goal"] == "active",
            values.get("partial") == "true",
            float(values.get("goal_offset", 0)),
        )
        if status != self._status:
            self._status = status
            if status.message != IDLE:
                self._report(str(status))
