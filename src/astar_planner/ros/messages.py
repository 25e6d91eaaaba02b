"""The library's values as ROS messages, and the topics' qualities of service."""

import array
import math

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Pose, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from astar_planner.maps.grid import Grid
from astar_planner.sensing import from_ros

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
VOLATILE = QoSProfile(depth=1)
# A best-effort subscriber hears reliable publishers too.
SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
TF = QoSProfile(depth=100)
TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def poses_from(path: Path) -> NDArray[np.float64]:
    """`(N, 3)` x, y and yaw in the path's own frame."""
    poses = [from_ros.stamped_from(path.header, each.pose).transform.pose for each in path.poses]
    return np.array(poses, dtype=np.float64).reshape(-1, 3)


def pose_message(x: float, y: float, yaw: float = 0.0) -> Pose:
    pose = Pose()
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return pose


def pose_stamped_message(header: Header, x: float, y: float, yaw: float = 0.0) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_message(x, y, yaw))


def grid_message(header: Header, grid: Grid, data: bytes | None = None) -> OccupancyGrid:
    """`grid` as a message, or with `data` other values in the same cells."""
    message = OccupancyGrid(header=header)
    message.info.map_load_time = header.stamp
    message.info.resolution = grid.resolution
    message.info.width, message.info.height = grid.width, grid.height
    message.info.origin = pose_message(*grid.origin)
    # Anything but an array.array is checked and copied cell by cell.
    message.data = array.array("b", grid.data.tobytes() if data is None else data)
    return message


def value_in(status: DiagnosticStatus, key: str) -> str:
    return next((each.value for each in status.values if each.key == key), "")
