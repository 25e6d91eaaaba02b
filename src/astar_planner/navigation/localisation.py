"""Where the robot is: by TF, else by odometry, else where RViz put it."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from astar_planner.errors import PlanningError, Reason
from astar_planner.navigation.transforms import (
    NotYetError,
    Pose,
    Stamped,
    Transform,
    TransformError,
    TransformTree,
)


class Fix(NamedTuple):
    """The robot's pose, and where it came from: tf, odom or initialpose."""

    pose: Pose
    source: str


class Localisation:
    """Everything heard about frames. One thread may add while others ask.

    Ages are seconds since a message arrived, by `clock`. A monotonic clock keeps them right when
    simulated time is paused, reset, or mixed with wall time.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._tf = TransformTree(clock)
        self._with_odometry = TransformTree(clock, beneath=self._tf)
        self._odometry_child = ""
        self._initial_pose: Stamped | None = None
        self._robot_seen = False
        self.latest_stamp = 0.0  # of any moving transform or odometry

    def add_transform(self, child: str, pose: Stamped, *, static: bool = False) -> None:
        self._tf.add(child, pose, static=static)
        if not static:
            self.note_robot()
            self.latest_stamp = pose.stamp

    def add_odometry(self, child: str, pose: Stamped) -> None:
        """Record the pose of frame `child` in the odometry's own frame."""
        self.note_robot()
        self._with_odometry.add(child, pose)
        self._odometry_child = child
        self.latest_stamp = pose.stamp

    def set_initial_pose(self, pose: Stamped) -> None:
        self._initial_pose = pose

    def note_robot(self) -> None:
        """A real robot is present, so initial poses are hints for AMCL and never the start."""
        self._robot_seen = True

    def robot(self, frame: str, base_frame: str, max_age: float) -> Fix:
        """The robot's latest pose in `frame`. Raises `no_pose` if there is none that fresh."""
        try:
            return Fix(self._tf.lookup(frame, base_frame, max_age=max_age).pose, "tf")
        except TransformError as error:
            problem = str(error)
        if self._odometry_child:
            try:
                body = self._body(base_frame)
                return Fix(self._with_odometry.lookup(frame, body, max_age=max_age).pose, "odom")
            except TransformError as error:
                problem = str(error)
        if self._robot_seen:
            cure = "check the localiser, robot_base_frame, and that no simulation is paused"
        elif self._initial_pose:
            return Fix(self.carry(self._initial_pose, frame), "initialpose")
        else:
            cure = "publish /tf or odom, or use RViz's 2D Pose Estimate"
        raise PlanningError(Reason.NO_POSE, f"no pose of the robot: {problem}; {cure}")

    def carry(self, pose: Stamped, frame: str) -> Pose:
        """`pose` in `frame`, by the latest transform. Raises `no_transform`."""
        if pose.frame in ("", frame):
            return pose.transform.pose
        try:
            return (self.lookup(frame, pose.frame) @ pose.transform).pose
        except TransformError as error:
            raise PlanningError(Reason.NO_TRANSFORM, str(error)) from None

    def lookup(
        self,
        target: str,
        source: str,
        stamp: float = 0.0,
        *,
        max_age: float = math.inf,
        patient: bool = False,
    ) -> Transform:
        """As `TransformTree.lookup`, with odometry filling in where TF gives nothing fresh."""
        try:
            return self._tf.lookup(target, source, stamp, max_age=max_age, patient=patient)
        except NotYetError:
            raise
        except TransformError:
            tree = self._with_odometry
            return tree.lookup(target, source, stamp, max_age=max_age, patient=patient)

    def _body(self, base_frame: str) -> str:
        """The base frame if it is joined to the odometry's child, and otherwise that child."""
        try:
            self._with_odometry.lookup(self._odometry_child, base_frame)
        except TransformError:
            return self._odometry_child
        return base_frame
