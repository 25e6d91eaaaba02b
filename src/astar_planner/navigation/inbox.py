"""What waits for the worker. One thread appends and one pops, which a deque allows unlocked."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.maps.scan import Scan
from astar_planner.navigation.lidar import MAX_WAITING_SCANS
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.query_desk import QueryDesk
from astar_planner.navigation.status import Note
from astar_planner.navigation.transforms import Stamped
from astar_planner.settings import Settings

Item = TypeVar("Item")

MAX_QUERIES = 64
MAX_NOTES = 64


class Query(NamedTuple):
    """`done` takes the result of `answer`, or of `refuse` if that cannot be had."""

    answer: Callable[[QueryDesk], Any]
    refuse: Callable[[PlanningError], Any]
    done: Callable[[Any], None]


class Inbox:
    """Every queue is bounded. Of settings, maps, masks and goals, only the newest waits."""

    def __init__(self) -> None:
        self.settings: deque[tuple[Settings, NodeSettings]] = deque(maxlen=1)
        self.maps: deque[tuple[str, Grid]] = deque(maxlen=1)
        self.keepouts: deque[tuple[str, Grid]] = deque(maxlen=1)
        self.goals: deque[Stamped | PlanningError] = deque(maxlen=1)
        self.clearings: deque[None] = deque(maxlen=1)
        self.scans: deque[tuple[Scan, float]] = deque(maxlen=MAX_WAITING_SCANS)
        self.notes: deque[Note] = deque(maxlen=MAX_NOTES)
        self.queries: deque[Query] = deque()  # each must be answered, so the poster bounds it
        self.wake = threading.Event()
        self.superseded = threading.Event()  # stops the search for the planner's own goal

    def post(self, queue: deque[Item], item: Item) -> None:
        queue.append(item)
        self.wake.set()


def drain(queue: deque[Item]) -> Iterator[Item]:
    """Pop what is there now, so that a flood cannot hold the worker."""
    with suppress(IndexError):
        for _ in range(len(queue)):
            yield queue.popleft()
