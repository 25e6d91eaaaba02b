"""The `planner_node` executable."""

import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from astar_planner.ros.runner import run
from astar_planner.sensing.notice import Notice
from astar_planner.start_up import frozen_for_gc, use_one_heap

if TYPE_CHECKING:
    from astar_planner.ros.planner_interface import PlannerNode


def _make_node(**options: Any) -> "PlannerNode":
    # Imported here, where `run` can explain a missing numba and Ctrl-C is already handled.
    with frozen_for_gc():
        from astar_planner.ros.planner_interface import PlannerNode
        from astar_planner.ros.rclpy_workarounds import shorten_gil_turns

    shorten_gil_turns()
    node = PlannerNode(**options)
    node.server.start()
    threading.Thread(target=_freeze_when_loaded, args=(node,), daemon=True).start()
    return node


def _freeze_when_loaded(node: "PlannerNode") -> None:
    """The server's loop reports a failure to load."""
    from astar_planner.base.jit_cache import NOWHERE, unstored

    with frozen_for_gc(), suppress(Exception):
        node.server.wait_until_ready()
    node.server.notify(Notice("start-up", NOWHERE if unstored else ""))


def main(**options: Any) -> int:
    """`options` are those of a PlannerNode."""
    use_one_heap()
    return run(lambda: _make_node(**options), lambda node: node.stop(), outlive_errors=True)


if __name__ == "__main__":
    sys.exit(main())
