"""The `traffic_node` executable."""

import sys
from typing import TYPE_CHECKING

from astar_planner.ros.runner import run
from astar_planner.start_up import frozen_for_gc

if TYPE_CHECKING:
    from astar_planner.ros.traffic_interface import TrafficNode


def _make_node() -> "TrafficNode":
    # Imported here, where `run` can explain a missing numba and Ctrl-C is already handled.
    with frozen_for_gc():
        from astar_planner.ros.rclpy_workarounds import shorten_gil_turns
        from astar_planner.ros.traffic_interface import TrafficNode

        shorten_gil_turns()
        return TrafficNode()


def main() -> int:
    return run(_make_node, outlive_errors=True)


if __name__ == "__main__":
    sys.exit(main())
