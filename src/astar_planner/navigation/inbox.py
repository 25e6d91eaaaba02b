"""What waits for the server's loop. One thread appends and one pops, as a deque allows."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.navigation.settings import Configuration
from astar_planner.navigation.site import GridFeeds
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped

Item = TypeVar("Item")
Region = Callable[[np.ndarray], np.ndarray]  # which of `(K, 2)` points on the map lie in it

MOST_WAITING = 64


class Inbox:
    """Every queue is bounded. Of settings, maps, masks and goals, only the newest waits."""

    def __init__(self) -> None:
        self.configurations: deque[Configuration] = deque(maxlen=1)
        self.maps: deque[tuple[str, Grid]] = deque(maxlen=1)
        self.grids = GridFeeds()
        self.goals: deque[Stamped | PlanningError] = deque(maxlen=1)
        self.clearings: deque[Region | None] = deque(maxlen=MOST_WAITING)
        self.notices: deque[Notice] = deque(maxlen=MOST_WAITING)
        self.wake = threading.Event()

    def post(self, queue: deque[Item], item: Item) -> None:
        queue.append(item)
        self.wake.set()


def drain(queue: deque[Item]) -> list[Item]:
    """Pop what is there now, so that a flood cannot hold the loop."""
    return [queue.popleft() for _ in range(len(queue))]
