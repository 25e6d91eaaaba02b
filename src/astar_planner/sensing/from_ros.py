"""From ROS messages to the library's values. A bad message raises a ValueError.

Only fields are read, so a message may be rclpy's or one from a bag.
"""

from typing import Any

import numpy as np

from astar_planner.maps.grid import Grid, check_size
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.scan import MAX_BEAMS, Scan
from astar_planner.sensing.transforms import Quaternion, Stamped, Transform, Vector

Message = Any

_FLOATS = {7: "f4", 8: "f8"}  # PointField's FLOAT32 and FLOAT64


def seconds(stamp: Message) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def frame_name(frame_id: str) -> str:
    """A frame as tf2 reads it, with no leading slash."""
    return frame_id.lstrip("/")


def _is_zero(rotation: Message) -> bool:
    return not (rotation.x or rotation.y or rotation.z or rotation.w)


def orientation_notice(topic: str, pose: Message) -> Notice:
    """A warning if the pose has an all-zero quaternion, and otherwise the end of one."""
    text = f"{topic}: the orientation is a zero quaternion, read as no rotation"
    return Notice(topic, text if _is_zero(pose.orientation) else "")


def stamped_from(header: Message, pose: Message) -> Stamped:
    """A pose with its frame and stamp. An all-zero quaternion reads as no rotation."""
    place, turn = pose.position, pose.orientation
    rotation = turn.x, turn.y, turn.z, 1.0 if _is_zero(turn) else turn.w
    transform = Transform.checked((place.x, place.y, place.z), rotation)
    return Stamped(frame_name(header.frame_id), transform, seconds(header.stamp))


def grid_from(message: Message) -> Grid:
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


def patched(grid: Grid, update: Message) -> Grid:
    x, y, width, height = update.x, update.y, update.width, update.height
    if min(x, y) < 0 or x + width > grid.width or y + height > grid.height:
        raise ValueError(
            f"{width} x {height} cells at ({x}, {y}) do not fit {grid.width} x {grid.height}"
        )
    if len(update.data) != width * height:
        raise ValueError(f"data has {len(update.data)} cells, not {width} x {height}")
    data = grid.data.copy()
    data[y : y + height, x : x + width] = np.frombuffer(update.data, np.int8).reshape(height, width)
    return Grid(data, grid.resolution, grid.origin)


def scan_from(frame: str, stamp: float, scan: Message) -> Scan:
    # One beam past the limit is enough to be refused by.
    ranges = np.frombuffer(scan.ranges, np.float32)[: MAX_BEAMS + 1].astype(np.float64)
    angles = scan.angle_min, scan.angle_increment
    return Scan(frame, stamp, *angles, scan.range_min, scan.range_max, ranges, scan.time_increment)


def cloud_from(frame: str, stamp: float, cloud: Message) -> Cloud:
    """x, y and z as views into the message, whatever else its points hold."""
    height, width, point_step = cloud.height, cloud.width, cloud.point_step
    if not height * width:
        return Cloud(frame, stamp, *np.empty((3, 0, 0)))
    # Several drivers write a wrong row_step. It matters only if there is room for padding.
    is_padded = height > 1 and len(cloud.data) != height * width * point_step
    row_step = cloud.row_step if is_padded else width * point_step
    if (
        row_step < width * point_step
        or len(cloud.data) < (height - 1) * row_step + width * point_step
    ):
        raise ValueError(
            f"data has {len(cloud.data):,} bytes and row_step is {cloud.row_step:,}, which is too "
            f"few for {width:,} x {height:,} points of {point_step} bytes"
        )
    fields, axes = {field.name: field for field in cloud.fields}, []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in _FLOATS:
            raise ValueError(f"it needs a field {name} of FLOAT32 or FLOAT64")
        dtype = np.dtype((">" if cloud.is_bigendian else "<") + _FLOATS[fields[name].datatype])
        if fields[name].offset + dtype.itemsize > point_step:
            raise ValueError(f"the field {name} lies beyond point_step, {point_step}")
        strides = row_step, point_step
        axes.append(np.ndarray((height, width), dtype, cloud.data, fields[name].offset, strides))
    return Cloud(frame, stamp, *axes)


def take_transform(
    localisation: Localisation,
    stamp: float,
    parent: str,
    child: str,
    translation: Vector,
    rotation: Quaternion,
    *,
    static: bool,
) -> list[Notice]:
    """Add one of a TFMessage's transforms. Gives what was wrong with it."""
    child = frame_name(child)
    try:
        pose = Stamped(frame_name(parent), Transform.checked(translation, rotation), stamp)
        localisation.add_transform(child, pose, static=static)
    except ValueError as error:
        return [Notice.refusal("tf", f"for '{child}', {error}", recurring=True)]
    return []


def take_odometry(localisation: Localisation, odometry: Message) -> list[Notice]:
    """Add an Odometry message. Gives what was wrong with it."""
    localisation.note_robot()
    child = frame_name(odometry.child_frame_id) or "base_link"
    try:
        localisation.add_odometry(child, stamped_from(odometry.header, odometry.pose.pose))
    except ValueError as error:
        return [Notice.refusal("odom", error, recurring=True)]
    notice = orientation_notice("odom", odometry.pose.pose)
    return [notice._replace(recurring=True)] if notice.text else []
