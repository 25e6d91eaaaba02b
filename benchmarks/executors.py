"""What each of the node's own ways of waiting buys over rclpy's SingleThreadedExecutor.

python -m benchmarks.executors
"""

import time
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup

from astar_planner.ros import rclpy_workarounds
from harness.rooms import room

ACTIONS = 100
TF_RATE, TF_TIME = 500, 4  # Hz, s


class PlainGroup(ReentrantCallbackGroup):
    """Served by the node's own executor."""

    def __init__(self, node, _name=""):
        super().__init__()
        self.node = node

    def start(self):
        pass

    stop = start


STOCK = {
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


def busy_tf():
    """Per cent of a core, with TF as fast as a simulator or a legged robot sends it."""
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    from benchmarks.client import Client, map_bytes

    wheel = TransformStamped(child_frame_id="wheel")
    wheel.header.frame_id, wheel.transform.rotation.w = "base_link", 1.0
    with Client(landmarks=0) as client:
        client.send_map(map_bytes(room()))
        client.await_robot((1.0, 3.0))
        before, began = client.cpu_milliseconds(), time.monotonic()
        for tick in range(TF_RATE * TF_TIME):
            time.sleep(max(began + tick / TF_RATE - time.monotonic(), 0))
            wheel.header.stamp = client.ros.node.get_clock().now().to_msg()
            client.ros.publish("/tf", TFMessage(transforms=[wheel]))
        return (client.cpu_milliseconds() - before) / (10 * (time.monotonic() - began))


def main():
    from benchmarks.sensing import idle_share
    from harness.ros import Domain

    print(
        "| Without | Idle, % of a core | TF at 500 Hz, % | Action, ms of CPU | Acknowledged, ms |"
    )
    print("|---|---|---|---|---|")
    for name in ("", *STOCK):
        prelude = f"from benchmarks.executors import use_stock; use_stock({name!r}); "
        with patch.object(Domain, "prelude", prelude):
            figures = idle_share(seconds=10), busy_tf(), *actions()
        print(f"| {name or 'nothing'} |", *(f"{each:.1f} |" for each in figures), flush=True)


if __name__ == "__main__":
    main()
