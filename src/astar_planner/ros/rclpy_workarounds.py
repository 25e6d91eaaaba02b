"""Every workaround for rclpy, each with its reason."""

import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.task import Future
from rosgraph_msgs.msg import Clock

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


def wake_on_signal(executor: SingleThreadedExecutor) -> None:
    """Python runs a signal's handler only once the executor's wait has returned."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def wake() -> None:
        while reader.recv(1):  # Ctrl-C under `ros2 launch` comes twice
            with suppress(Exception):  # the executor may have been shut down
                executor.create_task(lambda: None)

    threading.Thread(target=wake, name="signals", daemon=True).start()


class FastSubscriptions(ReentrantCallbackGroup):
    """A callback group for busy topics, and /clock, which a thread reads with no executor.

    An executor takes several times as long for each message as the planner does. This loop is that
    of rclpy's `wait_for_message`. Add and remove subscriptions only while it is stopped.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._stopping = node, False
        self._guard = node.create_guard_condition(lambda: None, self)
        self._thread: threading.Thread | None = None

    def can_execute(self, entity: Any) -> bool:
        return False

    def start(self) -> None:
        for each in self._node.subscriptions:
            if each.msg_type is Clock:  # rclpy offers no choice of its group
                each.callback_group = self
        own = [each for each in self._node.subscriptions if each.callback_group is self]
        # Under Fast DDS, each message wakes whoever waits for its subscription's QoS events.
        for handler in (handler for each in own for handler in each.event_handlers):
            handler.callback_group = self
        self._stopping = False
        self._thread = threading.Thread(target=self._read, args=(own,), name="topics", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stopping = True
            self._guard.trigger()
            self._thread.join()
            self._thread = None

    def _read(self, subscriptions: list[Any]) -> None:
        wait_set = _rclpy.WaitSet(len(subscriptions), 1, 0, 0, 0, 0, self._node.context.handle)
        with ExitStack() as in_use:
            for each in (self._guard, *subscriptions):
                in_use.enter_context(each.handle)
            while not self._stopping:
                wait_set.clear_entities()
                wait_set.add_guard_condition(self._guard.handle)
                for each in subscriptions:
                    wait_set.add_subscription(each.handle)
                wait_set.wait(-1)
                ready = wait_set.get_ready_entities("subscription")
                for each in subscriptions:
                    if each.handle.pointer in ready:
                        self._deliver(each)

    def _deliver(self, subscription: Any) -> None:
        try:
            if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                subscription.callback(taken[0])
        except Exception:
            self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)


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

    def start(self) -> None:
        for kind in ("subscriptions", "timers", "clients", "services", "guards", "waitables"):
            own = [each for each in getattr(self.node, kind) if each.callback_group is self]
            setattr(self.node, kind, own)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._executor.create_task(lambda: None)  # `spin_once` returns only after some work
        if self._thread.is_alive():
            self._thread.join()
        self._executor.shutdown(timeout_sec=0)  # Humble would wait for callbacks that await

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


# Parameters


def given_names(node: Node) -> set[str]:
    """Of all that files and arguments give the node. rclpy lists only what has been declared."""
    return set(node._parameter_overrides)


# Lifecycle


def destroy(node: Node) -> None:
    """A node leaves the graph only once nothing holds its handle, as this service does."""
    node.destroy_node()
    vars(node).pop("_type_description_service", None)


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
