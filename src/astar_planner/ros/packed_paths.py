"""Paths in services and actions, as arrays. As message objects their poses are slow to build and
read, and stall the garbage collector.

That relies on rosidl's C structs. So each type is proved on a sample first, and if one fails, all
paths go as message objects.
"""

import ctypes
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Path
from numpy.typing import ArrayLike, NDArray
from rclpy.logging import get_logger
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.type_support import check_for_type_support
from std_msgs.msg import Header

from astar_planner.ros.path_bytes import path_bytes, pose_numbers, rows_behind

_SAMPLE = [(1.5, -2.5, 0.3), (3.5, 4.5, -0.7), (-5.5, 6.5, 2.0)]
_SAMPLE_HEADER = Header(stamp=Time(sec=1234, nanosec=5678), frame_id="sample")
_UNPROVED: set[str] = set()  # the names of types


class PackedPoses(list[Any]):
    """An empty list in place of a Path's poses, which `numbers` holds: `(N, 7)`, as in a Pose.

    rclpy has no raw services. But it converts a message through a C struct, whose layout rosidl
    defines, and the types that the functions below return move these numbers in and out of that.
    """

    def __init__(self, numbers: NDArray[np.float64]) -> None:
        self.numbers = numbers


def packed_path(header: Header, poses: ArrayLike) -> Path:
    """For an answer of such a type: the Path of `(N, 3)` x, y and yaw, with `header` throughout."""
    if _UNPROVED:
        return _plain_path(header, poses)
    return Path(header=header, poses=PackedPoses(pose_numbers(poses)))


def numbers_of(path: Path) -> NDArray[np.float64]:
    """`(N, 7)`, from a request of such a type."""
    if isinstance(path.poses, PackedPoses):
        return path.poses.numbers
    parts = ((each.pose.position, each.pose.orientation) for each in path.poses)
    return np.reshape([(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in parts], (-1, 7))


def with_packed_request(service: Any) -> Any:
    """The type of a service whose request begins with a Path, which then has `PackedPoses`."""
    check_for_type_support(service)
    convert_rest = _ToPython(_capsule_pointer(type(service.Request)._CONVERT_TO_PY, None))

    def convert(address: int) -> Any:
        poses = _CPath.from_address(address).poses
        count, poses.size = poses.size, 0
        try:
            request = convert_rest(address)
        finally:
            poses.size = count
        doubles = np.frombuffer(ctypes.string_at(poses.data, count * _POSE_SIZE))
        _first_field(request).poses = PackedPoses(doubles.reshape(-1, _POSE_SIZE // 8)[:, -7:])
        return request

    request = _with_converter(service.Request, "_CONVERT_TO_PY", _ToPython(convert))

    def reads_back(plain: Any) -> bool:
        read = _first_field(deserialize_message(serialize_message(plain), request))
        return np.array_equal(numbers_of(read), pose_numbers(_SAMPLE))

    is_proved = _proves(service.Request, _first_field, 0, reads_back)
    return _subclass(service, Request=request) if is_proved else service


def with_packed_response(service: Any) -> Any:
    """The type of a service whose response begins with a Path, which may be a `packed_path`."""
    return _sending_packed(service, _first_field, offset=0)


def with_packed_result(action: Any) -> Any:
    """The type of an action whose result begins with a Path, which may be a `packed_path`."""
    service = _sending_packed(
        action.Impl.GetResultService,
        lambda response: _first_field(response.result),
        offset=ctypes.alignment(_CPath),  # after the goal's status, which is one byte
    )
    return _subclass(action, Impl=_subclass(action.Impl, GetResultService=service))


def _sending_packed(service: Any, path_of: Callable[[Any], Path], offset: int) -> Any:
    check_for_type_support(service)
    convert_rest = _FromPython(_capsule_pointer(type(service.Response)._CONVERT_FROM_PY, None))
    library = ctypes.PyDLL("libgeometry_msgs__rosidl_generator_c.so")
    deep_copy = library.geometry_msgs__msg__PoseStamped__Sequence__copy
    deep_copy.restype = ctypes.c_bool

    def convert(response: Any, address: int) -> bool:
        converted, poses = convert_rest(response, address), path_of(response).poses
        if not (converted and isinstance(poses, PackedPoses)):
            return converted
        path = _CPath.from_address(address + offset)
        structs = rows_behind(bytes(path.header), poses.numbers)
        source = _CSequence(structs.ctypes.data, len(structs), len(structs))
        return deep_copy(ctypes.byref(source), ctypes.byref(path.poses))

    response = _with_converter(service.Response, "_CONVERT_FROM_PY", _FromPython(convert))

    def reads_back(plain: Any) -> bool:
        packed = deepcopy(plain)
        path_of(packed).poses = PackedPoses(pose_numbers(_SAMPLE))
        sent = serialize_message(
            response(**{name: getattr(packed, name) for name in _fields(packed)})
        )
        return deserialize_message(sent, service.Response) == plain

    is_proved = _proves(service.Response, path_of, offset, reads_back)
    return _subclass(service, Response=response) if is_proved else service


def _proves(
    kind: Any, path_of: Callable[[Any], Path], offset: int, reads_back: Callable[[Any], bool]
) -> bool:
    """First look at the struct that rosidl makes of a sample. Only then is a round trip safe."""
    plain, seen = kind(), []
    sample = _plain_path(_SAMPLE_HEADER, _SAMPLE)
    path_of(plain).header, path_of(plain).poses = sample.header, sample.poses
    convert = _FromPython(_capsule_pointer(type(kind)._CONVERT_FROM_PY, None))

    def convert_and_look(message: Any, address: int) -> bool:
        converted = convert(message, address)
        seen.append(converted and _holds_sample(_CPath.from_address(address + offset)))
        return converted

    watched = _with_converter(kind, "_CONVERT_FROM_PY", _FromPython(convert_and_look))
    serialize_message(watched(**{name: getattr(plain, name) for name in _fields(plain)}))
    if seen == [True] and reads_back(plain):
        return True
    _UNPROVED.add(kind.__name__)
    get_logger("astar_planner").warning(
        f"{kind.__name__} has a new layout, so paths will be slower"
    )
    return False


def _holds_sample(path: "_CPath") -> bool:
    """It follows a pointer only after the sizes beside it have been found right."""
    stamp, name = _SAMPLE_HEADER.stamp, _SAMPLE_HEADER.frame_id

    def is_sample(header: _CHeader) -> bool:
        return (*header.stamp, header.frame_id.size) == (stamp.sec, stamp.nanosec, len(name))

    if not is_sample(path.header) or (path.poses.size, path.poses.capacity) != (len(_SAMPLE),) * 2:
        return False
    return all(
        is_sample(_CHeader.from_address(start := path.poses.data + index * _POSE_SIZE))
        and ctypes.string_at(start + _POSE_SIZE - numbers.nbytes, numbers.nbytes)
        == numbers.tobytes()
        for index, numbers in enumerate(pose_numbers(_SAMPLE))
    )


def _plain_path(header: Header, poses: ArrayLike) -> Path:
    return deserialize_message(path_bytes(header, poses), Path)


def _fields(message: Any) -> list[str]:
    return list(message.get_fields_and_field_types())


def _with_converter(message: Any, name: str, converter: Any) -> Any:
    """rclpy looks up a message's converters on its metaclass."""
    capsule = _new_capsule(ctypes.cast(converter, ctypes.c_void_p), None, None)
    metaclass = _subclass(type(message), kept_alive=converter, **{name: capsule})
    return _subclass(message, metaclass)


def _subclass(base: Any, metaclass: Any = type, **members: Any) -> Any:
    """With its base's name, which a converter checks."""
    return metaclass(base.__name__, (base,), {"__module__": base.__module__, **members})


def _first_field(message: Any) -> Any:
    return getattr(message, _fields(message)[0])


class _CSequence(ctypes.Structure):
    """A string, or an unbounded array."""

    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("capacity", ctypes.c_size_t))


class _CHeader(ctypes.Structure):
    _fields_ = (("stamp", ctypes.c_int32 * 2), ("frame_id", _CSequence))


class _CPath(ctypes.Structure):
    _fields_ = (("header", _CHeader), ("poses", _CSequence))


_POSE_SIZE = ctypes.sizeof(_CHeader) + 7 * 8  # of a PoseStamped's struct
_ToPython = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
_FromPython = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.py_object, ctypes.c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
