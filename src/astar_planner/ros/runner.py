"""Runs a node as a process: start-up, signals, and a shutdown that can still publish."""

import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

AnyNode = TypeVar("AnyNode", bound=Node)

NO_NUMBA = (
    f"error: numba is not installed for {sys.executable}. Install it with pip in a venv that has "
    "--system-site-packages, and build with that venv's Python. docs/install.md has the commands."
)


def run(
    make_node: Callable[[], AnyNode],
    stop: Callable[[AnyNode], None] = lambda node: None,
    *,
    companions: Callable[[AnyNode], Sequence[Node]] = lambda node: (),
    outlive_errors: bool = False,
) -> int:
    """Spin a node and its `companions` until SIGINT or SIGTERM, and return the exit code.

    `stop(node)` runs last, whatever ended the spin, and can still publish. A ValueError or OSError
    from `make_node` is printed as one line, with exit code 2. With `outlive_errors`, an error
    in a callback, or in answering a client that has gone, is logged and the spin goes on.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))
    # Imported here, where Ctrl-C is already handled: they load numpy.
    from astar_planner.ros.parameter_files import (
        check_names,
        why_unreadable,
    )
    from astar_planner.ros.rclpy_workarounds import wake_on_signal

    # rclpy's own handlers would shut the context down before `stop` could publish.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f"error: {why_unreadable(error)}", file=sys.stderr)
        return 2
    try:
        try:
            node = make_node()
        except (ValueError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        except ModuleNotFoundError as error:
            if error.name != "numba":
                raise
            print(NO_NUMBA, file=sys.stderr)
            return 2
        executor = SingleThreadedExecutor()
        wake_on_signal(executor)
        for each in (node, *companions(node)):
            executor.add_node(each)
        try:
            try:
                check_names(node)
            except ValueError as error:
                print(f"error: {error}", file=sys.stderr)
                return 2
            while not signals:
                try:
                    executor.spin_once()
                except Exception:
                    if not outlive_errors:
                        raise
                    node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
        finally:
            stop(node)
            executor.shutdown(timeout_sec=0)  # Humble would wait for callbacks that await
            node.destroy_node()
        return 0
    finally:
        rclpy.shutdown()
