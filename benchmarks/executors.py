"""What each of the node's own ways of waiting buys over rclpy's SingleThreadedExecutor.

python -m benchmarks.executors
"""

from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor

from astar_planner.ros import rclpy_workarounds
from harness.rooms import room

ACTIONS = 100


class PlainGroup(ReentrantCallbackGroup):
    """Served by the node's own executor."""

    def __init__(self, node, _name=""):
        super().__init__()
        self.node = node

    def start(self):
        pass

    stop = start


STOCK = {
    "LeanExecutor": SingleThreadedExecutor,
    "FastSubscriptions": PlainGroup,
    "SideThread": PlainGroup,
}


def use_stock(name):
    """Call it in the node's process, before the node is imported."""
    if name:
        setattr(rclpy_workarounds, name, STOCK[name])


def actions():
    """For a short trip: the node's CPU, and the wait for the acknowledgement, in milliseconds."""
    from benchmarks.nav2 import Navigator

    ends = np.array([[(1.0, 3.0), (3.0, 3.0)]])
    with Navigator(SimpleNamespace(grid=room(), ends=ends), landmarks=0) as navigator:
        before, waits = navigator.cpu_milliseconds(), []
        for _ in range(ACTIONS):
            wait, handle = navigator.ask(*ends[0])
            navigator.finish(handle)
            waits.append(wait)
        return (navigator.cpu_milliseconds() - before) / ACTIONS, median(waits)


def main():
    from benchmarks.sensing import idle_share
    from harness.ros import Domain

    print("| Without | Idle, % of a core | CPU for an action, ms | Acknowledged in, ms |")
    print("|---|---|---|---|")
    for name in ("", *STOCK):
        prelude = f"from benchmarks.executors import use_stock; use_stock({name!r}); "
        with patch.object(Domain, "prelude", prelude):
            figures = idle_share(seconds=10), *actions()
        print(f"| {name or 'nothing'} |", *(f"{each:.1f} |" for each in figures), flush=True)


if __name__ == "__main__":
    main()
