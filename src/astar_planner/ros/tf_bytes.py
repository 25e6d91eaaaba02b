"""Read a serialised TFMessage. As message objects, /tf would be most of an idle node's work."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from astar_planner.sensing.transforms import Quaternion, Vector


class StampedTransform(NamedTuple):
    stamp: float
    parent: str
    child: str
    translation: Vector
    rotation: Quaternion


def transforms_in(serialised: bytes) -> Iterator[StampedTransform]:
    """The format is CDR: after a 4-byte preamble, each number is aligned to its size."""
    order, body, offset = "<" if serialised[1] & 1 else ">", serialised[4:], 0

    def numbers(count: int, kind: str) -> tuple:
        nonlocal offset
        size = struct.calcsize(kind)
        start = offset + -offset % size
        offset = start + count * size
        return struct.unpack_from(f"{order}{count}{kind}", body, start)

    def text() -> str:
        nonlocal offset
        (length,) = numbers(1, "I")  # with the zero that ends it
        offset += length
        return body[offset - length : offset - 1].decode(errors="replace")

    for _ in range(*numbers(1, "I")):
        seconds, nanoseconds = numbers(2, "i")
        stamp = seconds + nanoseconds * 1e-9
        yield StampedTransform(stamp, text(), text(), numbers(3, "d"), numbers(4, "d"))
