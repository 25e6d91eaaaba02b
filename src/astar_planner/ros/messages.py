"""Between ROS messages and the library's values. A bad message raises a ValueError."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from astar_planner.maps.grid import Grid, check_size
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped, Transform

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
VOLATILE = QoSProfile(depth=1)
# A best-effort subscriber hears reliable publishers too.
SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
TF = QoSProfile(depth=100)
TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def frame_name(frame_id: str) -> str:
    """A frame as tf2 reads it, with no leading slash."""
    return frame_id.lstrip("/")


def _is_zero(rotation: Quaternion) -> bool:
    return not (rotation.x or rotation.y or rotation.z or rotation.w)


def orientation_notice(topic: str, pose: Pose) -> Notice:
    """A warning if the pose has an all-zero quaternion, and otherwise the end of one."""
    text = f"{topic}: the orientation is a zero quaternion, read as no rotation"
    return Notice(topic, text if _is_zero(pose.orientation) else "")


def stamped_from(header: Header, pose: Pose) -> Stamped:
    """A pose with its frame and stamp. An all-zero quaternion reads as no rotation."""
    rotation = Quaternion(w=1.0) if _is_zero(pose.orientation) else pose.orientation
    place = pose.position.x, pose.position.y, pose.position.z
    transform = Transform.checked(place, (rotation.x, rotation.y, rotation.z, rotation.w))
    return Stamped(frame_name(header.frame_id), transform, seconds(header.stamp))


def grid_from(message: OccupancyGrid) -> Grid:
    width, height = message.info.width, message.info.height
    check_size(width, height)
    if len(message.data) != width * height:
        raise ValueError(
            f"data has {len(message.data)} cells, but width x height is {width} x {height}"
        )
    try:
        origin = stamped_from(message.header, message.info.origin).transform.pose
    except ValueError as error:
        raise ValueError(f"origin {error}") from None
    data = np.frombuffer(message.data, np.int8).reshape(height, width)
    return Grid(data, message.info.resolution, origin)


def poses_from(path: Path) -> NDArray[np.float64]:
    """`(N, 3)` x, y and yaw in the path's own frame."""
    poses = [stamped_from(path.header, each.pose).transform.pose for each in path.poses]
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
