"""Lets a callback wait for the server's threads while the executor goes on."""

from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.node import Node
from rclpy.task import Future

from astar_planner.navigation.server import Server
from astar_planner.planning.planner import Planner

Result = TypeVar("Result")


def deferred(node: Node) -> tuple[Future, Callable[[Any], None]]:
    """A future for an async callback to await, and the function that completes it from any thread.

    Give the callback a ReentrantCallbackGroup, or the node hears nothing while it waits.
    """
    executor = node.executor
    assert executor is not None
    future: Future = Future(executor=executor)

    def complete(result: Any) -> None:
        future.set_result(result)
        executor.wake()  # on a quiet node, nothing else would resume the callback

    return future, complete


async def inspected(
    node: Node, server: Server, look: Callable[[str, Planner], Result]
) -> Result | None:
    """The outcome of `Server.inspect`."""
    future, complete = deferred(node)
    server.inspect(look, complete)
    return await future
