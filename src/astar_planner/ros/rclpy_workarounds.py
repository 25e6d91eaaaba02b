"""Every workaround for rclpy, each with its reason."""

import ctypes
import struct
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Path
from numpy.typing import ArrayLike, NDArray
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from rclpy.type_support import check_for_type_support
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

EVENT_PERIOD = 0.2  # s
MOST_RESPONSES = 100  # 10 s of them

# Threads


def shorten_gil_turns() -> None:
    """A callback takes the GIL several times.

    At Python's usual 5 ms a turn, one busy thread would use up the 20 ms in which Nav2 wants a
    goal acknowledged.
    """
    sys.setswitchinterval(0.0005)


def deferred(node: Node) -> tuple[Future, Callable[[Any], None]]:
    """A future for an async callback to await, and the function that completes it from any thread.

    Give the callback a reentrant group, or the node hears nothing while it waits.
    """
    executor = node.executor
    assert executor is not None
    future: Future = Future(executor=executor)

    def complete(result: Any) -> None:
        future.set_result(result)
        executor.wake()  # on a quiet node, nothing else would resume the callback

    return future, complete


class LeanExecutor(SingleThreadedExecutor):
    """Looks for QoS events only now and then. Spin it with a timeout.

    rclpy builds a wait set of all that an executor serves, twice for each message. Half of that
    work goes to the event handlers that every publisher and subscription brings.
    """

    _events_due, _with_events = 0.0, True

    def spin_once(self, timeout_sec: float | None = None) -> None:
        self._with_events = time.monotonic() >= self._events_due
        super().spin_once(timeout_sec)

    def can_execute(self, entity: Any) -> bool:
        if _is_event_handler(entity):
            if not self._with_events:
                return False
            self._events_due = time.monotonic() + EVENT_PERIOD
        return super().can_execute(entity)


def _is_event_handler(entity: Any) -> bool:
    """Its class has another name and module on Humble."""
    return hasattr(entity, "event_type")


class SideThread(ReentrantCallbackGroup):
    """A callback group that only its own thread serves, from `start` until `stop`.

    It has a small wait set of its own. The whole node's takes as long to build as a plan, and an
    action needs six. MultiThreadedExecutor has only the large one, and spins a whole core.

    Fill the group before `start`. Its `node` is the one to give to an ActionServer and `deferred`.
    """

    def __init__(self, node: Node, name: str) -> None:
        super().__init__()
        self._stopping = False
        self._executor = _ViewExecutor(context=node.context)
        self.node: Any = _NodeView(node, self._executor)
        self._executor.view = self.node
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)

    def can_execute(self, entity: Any) -> bool:
        return threading.get_ident() == self._thread.ident

    def take_over_clock(self) -> None:
        """/clock can come 1,000 times a second, and rclpy offers no choice of its group."""
        for subscription in self.node.subscriptions:
            if subscription.msg_type is Clock:
                subscription.callback_group = self
                self.add_entity(subscription)

    def start(self) -> None:
        for each in filter(_is_event_handler, self.node.waitables):
            if each.callback_group is self:  # they are rare, so the main executor can have them
                each.callback_group = self.node.default_callback_group
                each.callback_group.add_entity(each)
        for kind in ("subscriptions", "timers", "clients", "services", "guards", "waitables"):
            own = [each for each in getattr(self.node, kind) if each.callback_group is self]
            setattr(self.node, kind, own)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._executor.create_task(lambda: None)  # `spin_once` returns only after some work
        if self._thread.is_alive():
            self._thread.join()
        self._executor.shutdown()

    def _spin(self) -> None:
        while not self._stopping and self.node.context.ok():
            try:
                self._executor.spin_once()
            except Exception:
                self.node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)


class _NodeView:
    """The node with another executor. `add_node` would take it away from its main one."""

    def __init__(self, node: Node, executor: SingleThreadedExecutor) -> None:
        self._node, self.executor = node, executor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)


class _ViewExecutor(SingleThreadedExecutor):
    view: Any

    def get_nodes(self) -> list[Node]:
        return [self.view]


# Lifecycle


def refuse_invalid_transitions(node: Node) -> None:
    """For a transition that the state lacks rclpy raises, and the manager would wait for ever."""

    def change_or_refuse(change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        with suppress(RuntimeError):
            return change(request, response)
        return response

    for service in node.services:
        if service.srv_type is ChangeState:
            service.callback = partial(change_or_refuse, service.callback)


def resend_lost_responses(services: Iterable[Any]) -> None:
    """The manager calls a new node at once, and waits for ever for the answer.

    Fast DDS drops an answer, with only a warning, if it takes over 0.1 s to discover the client.
    """

    def send_until_heard(send: Callable[[Any, Any], None], response: Any, header: Any) -> None:
        for _ in range(MOST_RESPONSES):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                send(response, header)
            if not any("failed to send response" in str(each.message) for each in caught):
                return

    for service in services:
        service.send_response = partial(send_until_heard, service.send_response)


# Paths. Building or reading one as message objects takes several times as long as planning it, and
# their number stalls the garbage collector. So their poses cross as arrays.


def path_bytes(header: Header, poses: ArrayLike) -> bytes:
    """For a publisher: the serialised Path of `(N, 3)` x, y and yaw, with `header` throughout.

    The format is little-endian CDR: after a 4-byte preamble, each number is aligned to its size.
    """
    preamble, frame = b"\x00\x01\x00\x00", header.frame_id.encode() + b"\0"
    head = struct.pack("<iII", header.stamp.sec, header.stamp.nanosec, len(frame)) + frame
    numbers = _pose_numbers(poses).astype("<f8", copy=False)
    opening = _padded(head, 4) + struct.pack("<I", len(numbers))
    if not len(numbers):
        return preamble + opening

    # The first pose's padding depends on the opening. It ends aligned, so the others are all alike.
    first = _padded(opening + head, 8) + numbers[0].tobytes()
    return preamble + first + _behind(_padded(head, 8), numbers[1:]).tobytes()


class PackedPoses(list[Any]):
    """An empty list in place of a Path's poses, which `numbers` holds: `(N, 7)`, as in a Pose.

    rclpy has no raw services. But it converts a message through a C struct, whose layout rosidl
    defines, and the types that the functions below return move these numbers in and out of that.
    """

    def __init__(self, numbers: NDArray[np.float64]) -> None:
        self.numbers = numbers


def packed_path(header: Header, poses: ArrayLike) -> Path:
    """For an answer of such a type: the Path of `(N, 3)` x, y and yaw, with `header` throughout."""
    return Path(header=header, poses=PackedPoses(_pose_numbers(poses)))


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
    return _subclass(service, Request=request)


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
        structs = _behind(bytes(path.header), poses.numbers)
        source = _CSequence(structs.ctypes.data, len(structs), len(structs))
        return deep_copy(ctypes.byref(source), ctypes.byref(path.poses))

    response = _with_converter(service.Response, "_CONVERT_FROM_PY", _FromPython(convert))
    return _subclass(service, Response=response)


def _with_converter(message: Any, name: str, converter: Any) -> Any:
    """rclpy looks up a message's converters on its metaclass."""
    capsule = _new_capsule(ctypes.cast(converter, ctypes.c_void_p), None, None)
    metaclass = _subclass(type(message), kept_alive=converter, **{name: capsule})
    return _subclass(message, metaclass)


def _subclass(base: Any, metaclass: Any = type, **members: Any) -> Any:
    """With its base's name, which a converter checks."""
    return metaclass(base.__name__, (base,), {"__module__": base.__module__, **members})


def _first_field(message: Any) -> Any:
    return getattr(message, next(iter(message.get_fields_and_field_types())))


def _pose_numbers(poses: ArrayLike) -> NDArray[np.float64]:
    """Position x, y, z and orientation x, y, z, w, from x, y and yaw."""
    x, y, yaw = np.asarray(poses, np.float64).reshape(-1, 3).T
    numbers = np.zeros((len(x), 7))
    numbers[:, 0], numbers[:, 1] = x, y
    numbers[:, 5], numbers[:, 6] = np.sin(yaw / 2), np.cos(yaw / 2)
    return numbers


def _behind(head: bytes, numbers: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The bytes of each row of `numbers`, each behind a copy of `head`."""
    heads = np.broadcast_to(np.frombuffer(head, np.uint8), (len(numbers), len(head)))
    rows = np.empty((len(numbers), len(head) + numbers.itemsize * 7), np.uint8)
    return np.concatenate([heads, numbers.view(np.uint8)], axis=1, out=rows)


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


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
