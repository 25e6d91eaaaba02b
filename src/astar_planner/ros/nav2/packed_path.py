"""Takes a Path out of a service's request as one array.

A behaviour tree waits 20 ms for `is_path_valid`, and rclpy needs most of that to turn 600 poses
into Python objects. It has no raw services, so the poses are read from the C struct that it is
about to convert, whose layout rosidl defines.
"""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.service import Service

from astar_planner.maps.grid import Points


class _Sequence(ctypes.Structure):
    """A string, or an unbounded array."""

    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("capacity", ctypes.c_size_t))


class _Header(ctypes.Structure):
    _fields_ = (("stamp", ctypes.c_int32 * 2), ("frame_id", _Sequence))


class _PoseStamped(ctypes.Structure):
    _fields_ = (("header", _Header), ("pose", ctypes.c_double * 7))


class _Path(ctypes.Structure):
    _fields_ = (("header", _Header), ("poses", _Sequence))


_Converter = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, _Converter, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def take_paths_packed(service: Service) -> None:
    """Give the callback a pair: the request with no poses, and their `(N, 7)` numbers.

    The request's first field must be the Path.
    """
    real = service.srv_type
    metaclass = type(real.Request)
    convert_rest = _Converter(_capsule_pointer(metaclass._CONVERT_TO_PY, None))

    def convert(address: int) -> tuple[Any, NDArray[np.float64]]:
        poses = _Path.from_address(address).poses
        count, poses.size = poses.size, 0
        try:
            request = convert_rest(address)
        finally:
            poses.size = count
        doubles = np.frombuffer(ctypes.string_at(poses.data, count * ctypes.sizeof(_PoseStamped)))
        return request, doubles.reshape(-1, ctypes.sizeof(_PoseStamped) // 8)[:, -7:]

    converter = _Converter(convert)

    class Packed(metaclass):  # type: ignore[misc, valid-type]
        """rclpy looks up a message's converter on its metaclass."""

        _CONVERT_TO_PY = _new_capsule(converter, None, None)
        kept_alive = converter

    service.srv_type = SimpleNamespace(Request=Packed("Request", (), {}), Response=real.Response)


def poses_from_packed(numbers: NDArray[np.float64]) -> Points:
    """`(N, 3)` x, y and yaw. As elsewhere, an all-zero quaternion reads as no rotation."""
    if not np.isfinite(numbers).all():
        raise ValueError(f"pose {np.isfinite(numbers).all(axis=1).argmin()} is not finite")
    x, y, z, w = numbers[:, 3:].T
    yaws = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.column_stack([numbers[:, :2], yaws])
