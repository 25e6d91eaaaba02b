"""Where the robot is: by TF, else by odometry, else where RViz put it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.sensing.transform_tree import Link, TransformError, TransformTree
from astar_planner.sensing.transforms import Stamped, Transform

ODOMETRY_PAUSE = 0.3  # s; odometry is never later or sparser than this, but a localiser may be


class RobotPose(NamedTuple):
    """The robot's pose, and where it came from: tf, odom or initialpose."""

    pose: Pose
    source: str


class Placement(NamedTuple):
    """How the robot hangs from the map's `frame`, as the tree stands now."""

    tree: TransformTree
    frame: str
    base_frame: str
    source: str
    corrections: list[Link]  # the localiser's link, as REP 105's map to odom; or none
    latest_stamp: float  # of the robot's own motion; 0 if nothing moves

    def of(
        self, child: str, stamp: float = 0.0, max_age: float = math.inf, wait: bool = False
    ) -> Transform:
        """The pose of a frame on the map; see `TransformTree.lookup`."""
        return self.tree.lookup(
            self.frame, child, stamp, max_age=max_age, wait=wait, corrections=self.corrections
        )

    def speed(self) -> float:
        """The robot's, by its odometry."""
        return self.tree.speed(self.frame, self.base_frame, self.corrections)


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
        self.odom_frame = ""  # if the user has named it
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

    def robot(self, frame: str, base_frame: str, max_age: float) -> RobotPose:
        """The robot's latest pose in `frame`. Raises `no_pose` if there is none that fresh."""
        try:
            placement = self.placement(frame, base_frame)
            pose = placement.of(placement.base_frame, max_age=max_age).pose
            return RobotPose(pose, placement.source)
        except TransformError as error:
            problem = str(error)
        if self._robot_seen:
            cure = "check the localiser, robot_base_frame, and that no simulation is paused"
        elif self._initial_pose:
            return RobotPose(self.pose_in(frame, self._initial_pose), "initialpose")
        else:
            cure = "publish /tf or odom, or use RViz's 2D Pose Estimate"
        raise PlanningError(Reason.NO_POSE, f"no pose of the robot: {problem}; {cure}")

    def placement(self, frame: str, base_frame: str) -> Placement:
        """Raises TransformError if nothing joins the robot to `frame`.

        Once TF has joined them it stays the source, however stale: raw odometry can be metres
        from a filter's estimate.
        """
        tree, source = self._tf, "tf"
        try:
            _, links = tree.chain(frame, base_frame)
        except TransformError:
            if not self._odometry_child:
                raise
            tree, source = self._with_odometry, "odom"
            try:
                tree.chain(self._odometry_child, base_frame)
            except TransformError:
                base_frame = self._odometry_child
            _, links = tree.chain(frame, base_frame)
        moving = [link for link in links if link.moves]
        stamp = moving[0].stamps[-1] if moving else 0.0
        return Placement(tree, frame, base_frame, source, self._corrections(links), stamp)

    def _corrections(self, links: list[Link]) -> list[Link]:
        """The localiser's, among the links from the robot up to the map.

        Of several that move it is the topmost, unless that one is the odometry, and those beneath
        only let the body sway.
        """
        parents = [link.parent for link in links]
        if self.odom_frame in parents:
            return [link for link in links[parents.index(self.odom_frame) + 1 :] if link.moves]
        moving = [link for link in links if link.moves]
        if len(moving) < 2:
            return []
        *beneath, top = moving
        carries_the_robot = top.has_travelled or top is not links[-1]
        lag = (beneath[0].stamps[-1] - beneath[0].heard) - (top.stamps[-1] - top.heard)
        is_prompt = top.pause is not None and max(top.pause, abs(lag)) < ODOMETRY_PAUSE
        if carries_the_robot and is_prompt and not any(link.has_travelled for link in beneath):
            return []
        return [top]

    def pose_in(self, frame: str, pose: Stamped) -> Pose:
        """`pose` in `frame`, by the latest transform. Raises `no_transform`."""
        if pose.frame in ("", frame):
            return pose.transform.pose
        with suppress(TransformError):
            return (self._tf.lookup(frame, pose.frame) @ pose.transform).pose
        try:
            return (self._with_odometry.lookup(frame, pose.frame) @ pose.transform).pose
        except TransformError as error:
            raise PlanningError(Reason.NO_TRANSFORM, str(error)) from None
