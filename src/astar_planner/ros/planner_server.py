"""The `planner_server` executable."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from astar_planner.ros.runner import run
from astar_planner.start_up import frozen_for_gc, use_one_heap

if TYPE_CHECKING:
    from astar_planner.ros.nav2.lifecycle import PlannerServer


def _make_node() -> "PlannerServer":
    if not find_spec("nav2_msgs"):
        raise ValueError("planner_server needs Nav2's nav2_msgs; without Nav2, run planner_node")
    with frozen_for_gc():
        from astar_planner.ros.nav2.lifecycle import PlannerServer
        from astar_planner.ros.rclpy_workarounds import shorten_gil_turns

        shorten_gil_turns()
        return PlannerServer()


def main() -> int:
    use_one_heap()
    return run(
        _make_node,
        lambda node: node.on_shutdown(),
        companions=lambda node: node.companions,
        outlive_errors=True,
    )


if __name__ == "__main__":
    sys.exit(main())
