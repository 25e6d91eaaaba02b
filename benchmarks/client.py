"""The real planner node in a process of its own, and a client that talks to it over loopback."""

import math
from pathlib import Path as File

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from nav_msgs.srv import GetPlan
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from astar_planner.ros.messages import LATCHED, grid_message, pose_message, pose_stamped_message
from harness.ros import Domain

MAP_FRAME = Header(frame_id="map")


def stamped(pose):
    return pose_stamped_message(MAP_FRAME, *pose)


def map_bytes(grid):
    """A map serialised beforehand, so that the client's share of the work is not timed."""
    return serialize_message(grid_message(MAP_FRAME, grid))


def plainly_serialised(poses):
    """The yardstick: a Path built and serialised in rclpy's ordinary way."""
    path = Path(header=MAP_FRAME)
    for x, y, yaw in poses.tolist():
        each = PoseStamped(header=MAP_FRAME)
        position, turn = each.pose.position, each.pose.orientation
        position.x, position.y, turn.z, turn.w = x, y, math.sin(yaw / 2), math.cos(yaw / 2)
        path.poses.append(each)
    return serialize_message(path)


def path_points(serialised):
    """The `(N, 2)` positions in a Path's bytes, which rclpy takes longer to read than to plan.

    In the frame "map", the count is at byte 20, and the positions come every 72 bytes from 44.
    """
    count = int.from_bytes(serialised[20:24], "little")
    return np.ndarray((count, 2), "<f8", serialised[44:], strides=(72, 8))


class Client(Domain):
    def __init__(self, env=None, **parameters):
        super().__init__()
        self.planner = self.start("planner_node", parameters=parameters, env=env)
        self.ros = self.probe()
        self.status = {}
        self.ros.node.create_subscription(
            DiagnosticStatus, "astar_planner/status", self._on_status, LATCHED
        )
        self._maps = self._map_server().create_publisher(OccupancyGrid, "map", LATCHED)

    def _map_server(self):
        """A DDS participant of its own, as on a robot, so that no goal queues behind a map."""
        context = rclpy.Context()
        context.init(args=[], domain_id=self.id)
        self.callback(context.try_shutdown)
        node = rclpy.create_node("map_server", context=context)
        self.callback(node.destroy_node)
        return node

    def _on_status(self, status):
        self.status = {"message": status.message} | {v.key: v.value for v in status.values}

    def cpu_milliseconds(self):
        """What all the node's threads have used so far."""
        threads = File(f"/proc/{self.planner.pid}/task").iterdir()
        return sum(int((each / "schedstat").read_text().split()[0]) for each in threads) / 1e6

    def megabytes(self, kind="VmRSS"):
        """The node's resident memory."""
        status = File(f"/proc/{self.planner.pid}/status").read_text()
        return int(status.split(f"{kind}:")[1].split()[0]) / 1024

    def send_map(self, serialised):
        self._maps.publish(serialised)

    def place_robot(self, point):
        odometry = Odometry(header=MAP_FRAME, child_frame_id="base_link")
        odometry.pose.pose = pose_message(*point)
        self.ros.publish("odom", odometry)

    def send_goal(self, pose):
        self.ros.publish("goal_pose", stamped(pose))

    def get_plan(self, start, goal):
        request = GetPlan.Request(start=stamped(start), goal=stamped(goal), tolerance=0.5)
        return self.ros.call(GetPlan, "astar_planner/get_plan", request).plan

    def configure(self, **values):
        result = self.ros.set_parameters("astar_planner", **values)
        if not result.successful:
            raise RuntimeError(result.reason)

    def await_map(self, point):
        """Wait until the node answers for a point of the map, which takes no search."""
        self.ros.wait_until(lambda: self.get_plan(point, point).poses, "the node to have a map")

    def await_robot(self, point):
        """Repeat the robot's pose until the node has it: the first best-effort ones may be lost."""
        from_the_robot = GetPlan.Request(goal=stamped(point))

        def is_placed():
            self.place_robot(point)
            return self.ros.call(GetPlan, "astar_planner/get_plan", from_the_robot).plan.poses

        self.ros.wait_until(is_placed, "the node to have a map and a pose")

    def await_landmarks(self):
        self.ros.wait_until(lambda: self.status.get("landmarks") == "ready", "the landmarks")
