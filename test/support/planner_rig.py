"""A planner node in its own process, with a probe that plays the robot and the user.

Messages are built and read here, and not by the product's own conversions.
"""

import array
import math
import time

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from harness import reference
from harness.ros import LATCHED, LONG_TIMEOUTS
from support.planner_scenes import BEAM_ANGLES, GOAL, LIDAR_RANGE, START

NEWEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def header(frame="map", seconds=None):
    seconds = time.time() if seconds is None else seconds
    return Header(frame_id=frame, stamp=Time(sec=int(seconds), nanosec=int(seconds % 1 * 1e9)))


def pose(x, y, yaw=0.0):
    rotation = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Pose(position=Point(x=float(x), y=float(y)), orientation=rotation)


def goal_message(where=GOAL, frame="map", seconds=None):
    return PoseStamped(header=header(frame, seconds), pose=pose(*where))


def map_message(grid, frame="map"):
    message = OccupancyGrid(header=header(frame), data=array.array("b", grid.data.tobytes()))
    message.info.width, message.info.height = grid.width, grid.height
    message.info.resolution, message.info.origin = grid.resolution, pose(*grid.origin)
    return message


def odometry_message(where=START, frame="map", seconds=None):
    message = Odometry(header=header(frame, seconds), child_frame_id="base_link")
    message.pose.pose = pose(*where)
    return message


def tf_message(parent, child, where, seconds=None):
    from tf2_msgs.msg import TFMessage

    link = TransformStamped(header=header(parent, seconds), child_frame_id=child)
    link.transform.translation.x, link.transform.translation.y = map(float, where[:2])
    link.transform.rotation = pose(*where).orientation
    return TFMessage(transforms=[link])


def scan_message(ranges, frame="base_link", seconds=None):
    return LaserScan(
        header=header(frame, seconds),
        angle_min=float(BEAM_ANGLES[0]),
        angle_increment=float(BEAM_ANGLES[1] - BEAM_ANGLES[0]),
        range_min=0.05,
        range_max=LIDAR_RANGE,
        ranges=array.array("f", ranges),
    )


def poses_of(path):
    rows = [
        (p.position.x, p.position.y, 2 * math.atan2(p.orientation.z, p.orientation.w))
        for p in (stamped.pose for stamped in path.poses)
    ]
    return np.array(rows).reshape(-1, 3)


def values_of(status):
    return {pair.key: pair.value for pair in status.values}


def is_clear(grid, poses, radius=0.22):
    return reference.clearance(grid, poses) >= radius - 1e-6


class Rig:
    """`paths` and `statuses` grow as the node publishes."""

    def __init__(self, domain, namespace="", *, node=None, remap=None, env=None, **parameters):
        self.node = node or domain.start(
            "planner_node",
            parameters={**LONG_TIMEOUTS, **parameters},
            namespace=namespace,
            remap=remap,
            env=env,
        )
        self.probe = domain.probe(namespace)
        self.paths = self.probe.subscribe(Path, "plan", LATCHED)
        self.statuses = self.probe.subscribe(DiagnosticStatus, "astar_planner/status", LATCHED)
        self.pose = START

    def wait_until(self, condition, what="the node"):
        def checked():
            assert self.node.running, self.node.log
            return condition()

        return self.probe.wait_until(checked, what)

    def set_map(self, grid, topic="map", frame="map"):
        self.probe.publish(topic, map_message(grid, frame), NEWEST)

    def report_odometry(self):
        """Publish `self.pose` until the returned timer is cancelled."""
        return self.probe.publish_every(0.05, "odom", lambda: odometry_message(self.pose))

    def ready(self, grid):
        """Give the node a map and a robot, and wait until it has both."""
        self.set_map(grid)
        self.odometry = self.report_odometry()
        self.says("waiting for a goal")
        return self

    def send(self, goal):
        self.wait_until(lambda: self.paths and self.statuses, "the node's first messages")
        self.statuses.clear()
        self.probe.publish("goal_pose", goal)

    def plan(self, where=GOAL, frame="map", ends_at=None):
        """Send a goal, and return the poses of the first later path that ends there."""
        self.wait_until(lambda: self.paths)
        seen, end = len(self.paths), (ends_at or where)[:2]
        self.send(goal_message(where, frame))
        return self.route(lambda poses: math.dist(poses[-1, :2], end) < 1e-6, seen)

    def route(self, wanted=lambda poses: True, since=-1):
        """Wait for a path that is `wanted`: the newest, or any from index `since` on."""

        def found():
            routes = (poses_of(path) for path in self.paths[since:] if path.poses)
            return [poses for poses in routes if wanted(poses)]

        return self.wait_until(found, "a path")[0]

    def withdrawn(self):
        return self.wait_until(lambda: self.paths and not self.paths[-1].poses, "an empty path")

    def says(self, text="", message=None):
        """Wait for a status with that message and `text` in a value, and return its values."""

        def found():
            return [
                values_of(status)
                for status in self.statuses
                if message in (None, status.message) and any(text in v.value for v in status.values)
            ]

        return self.wait_until(found, f"the status {message} with '{text}'")[0]
