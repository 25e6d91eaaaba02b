"""A Path straight from an array. Message objects take several times as long to build as a plan."""

import struct

import numpy as np
from numpy.typing import ArrayLike, NDArray
from std_msgs.msg import Header


def path_bytes(header: Header, poses: ArrayLike) -> bytes:
    """For a publisher: the serialised Path of `(N, 3)` x, y and yaw, with `header` throughout.

    The format is little-endian CDR: after a 4-byte preamble, each number is aligned to its size.
    """
    preamble, frame = b"\x00\x01\x00\x00", header.frame_id.encode() + b"\0"
    head = struct.pack("<iII", header.stamp.sec, header.stamp.nanosec, len(frame)) + frame
    numbers = pose_numbers(poses).astype("<f8", copy=False)
    opening = _padded(head, 4) + struct.pack("<I", len(numbers))
    if not len(numbers):
        return preamble + opening

    # The first pose's padding depends on the opening. It ends aligned, so the others are all alike.
    first = _padded(opening + head, 8) + numbers[0].tobytes()
    return preamble + first + rows_behind(_padded(head, 8), numbers[1:]).tobytes()


def pose_numbers(poses: ArrayLike) -> NDArray[np.float64]:
    """Position x, y, z and orientation x, y, z, w, from x, y and yaw."""
    x, y, yaw = np.asarray(poses, np.float64).reshape(-1, 3).T
    numbers = np.zeros((len(x), 7))
    numbers[:, 0], numbers[:, 1] = x, y
    numbers[:, 5], numbers[:, 6] = np.sin(yaw / 2), np.cos(yaw / 2)
    return numbers


def rows_behind(head: bytes, numbers: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The bytes of each row of `numbers`, each behind a copy of `head`."""
    heads = np.broadcast_to(np.frombuffer(head, np.uint8), (len(numbers), len(head)))
    rows = np.empty((len(numbers), len(head) + numbers.itemsize * 7), np.uint8)
    return np.concatenate([heads, numbers.view(np.uint8)], axis=1, out=rows)


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)
