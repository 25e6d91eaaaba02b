"""Runs a node's busiest subscriptions on a thread of their own.

For each message, rclpy builds a wait set of everything that its executor serves. For the planner
that is some forty entities, and at the rate of TF it took 4 % of a core. On their own thread, poses
also go on arriving while a large map is read.
"""

import threading
import traceback
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class SideThread(ReentrantCallbackGroup):
    """A callback group that only its own thread serves, from `start` until `stop`."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._stopping = node, False
        self._executor = _GroupExecutor(node, self)
        self._thread = threading.Thread(target=self._spin, name="side", daemon=True)

    def can_execute(self, entity: Any) -> bool:
        return threading.get_ident() == self._thread.ident

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._executor.shutdown()
        self._thread.join()

    def _spin(self) -> None:
        while not self._stopping and self._node.context.ok():
            try:
                self._executor.spin_once()
            except Exception:
                if not self._stopping:  # `shutdown` can take a wait's entities from under it
                    log = self._node.get_logger()
                    log.error(traceback.format_exc(), throttle_duration_sec=1.0)


class _GroupExecutor(SingleThreadedExecutor):
    """`add_node` would take the node away from its main executor."""

    def __init__(self, node: Node, group: SideThread) -> None:
        super().__init__(context=node.context)
        self._served, self._group = node, group

    def get_nodes(self) -> list[Node]:
        return [self._served]

    def can_execute(self, entity: Any) -> bool:
        return entity.callback_group is self._group and super().can_execute(entity)
