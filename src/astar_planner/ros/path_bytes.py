"""A nav_msgs/Path as serialised bytes, built with numpy in place of thousands of messages.

The format is little-endian CDR: after a 4-byte preamble, each number is aligned to its own size.
"""

import struct

import numpy as np
from std_msgs.msg import Header

from astar_planner.maps.grid import Points

PREAMBLE = b"\x00\x01\x00\x00"


def path_bytes(header: Header, poses: Points) -> bytes:
    """The Path of `(N, 3)` x, y and yaw, with `header` on itself and on every pose."""
    frame = header.frame_id.encode() + b"\0"
    head = struct.pack("<iII", header.stamp.sec, header.stamp.nanosec, len(frame)) + frame
    opening = _padded(head, 4) + struct.pack("<I", len(poses))
    if not len(poses):
        return PREAMBLE + opening

    numbers = np.zeros((len(poses), 7), "<f8")  # position x, y, z; orientation x, y, z, w
    numbers[:, :2] = poses[:, :2]
    numbers[:, 5], numbers[:, 6] = np.sin(poses[:, 2] / 2), np.cos(poses[:, 2] / 2)
    # The first pose's padding depends on the opening. It ends aligned, so the others are all alike.
    first = _padded(opening + head, 8) + numbers[0].tobytes()
    pose_head = np.frombuffer(_padded(head, 8), np.uint8)
    others = np.empty((len(poses) - 1, len(pose_head) + 56), np.uint8)
    others[:, : len(pose_head)] = pose_head
    others[:, len(pose_head) :] = numbers[1:].view(np.uint8)
    return PREAMBLE + first + others.tobytes()


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)
