"""What waits for the server's loop. One thread appends and one pops, as a deque allows."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import ExtraCost, Keepout, Layers, Overlay
from astar_planner.navigation.settings import Configuration
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped

Item = TypeVar("Item")
Region = Callable[[np.ndarray], np.ndarray]  # which of `(K, 2)` points on the map lie in it

MOST_WAITING = 64
COSTS = "costs/"  # begins the name of each layer of cost, so that no other can clash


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


class GridFeeds:
    """The newest of each grid that lies over the map. One thread posts, and another lays them."""

    def __init__(self) -> None:
        self._newest: dict[str, tuple[str, Overlay] | None] = {}  # by name, with its frame
        self._laid: dict[str, tuple[str, Overlay] | None] = {}
        self._frame = ""
        self.unplaced = ""  # why a keepout mask is not on the map

    def post(self, name: str, newest: tuple[str, Overlay] | None) -> None:
        self._newest = {**self._newest, name: newest}

    def has(self, name: str) -> bool:
        return self._laid.get(name) is not None

    def laid_on(
        self, layers: Layers, frame: str, costs: tuple[str, ...], place: Callable[[str, Grid], Grid]
    ) -> tuple[Layers, list[Notice]]:
        """`layers` with the masks and the named `costs`; the same object if nothing is new."""
        if frame != self._frame:  # a map in another frame comes with no overlays
            self._frame, self._laid = frame, {}
        notices, self.unplaced = [], ""
        for name, newest in self._newest.items():
            is_mask = not name.startswith(COSTS)
            wanted = newest if is_mask or name.removeprefix(COSTS) in costs else None
            if wanted is self._laid.get(name):
                continue
            try:
                layers = (
                    layers.with_overlay(_on_map(*wanted, place)) if wanted else layers.without(name)
                )
                self._laid[name] = wanted
            except (PlanningError, ValueError) as error:
                what = "the keepout mask" if is_mask else f"the cost layer {name[len(COSTS) :]}"
                text = f"{what} cannot be laid on the map: {error}"
                self.unplaced = text if is_mask else self.unplaced
                notices.append(Notice(f"{name} frame", text, recurring=True))
        return layers, notices


def _on_map(frame: str, overlay: Overlay, place: Callable[[str, Grid], Grid]) -> Overlay:
    if isinstance(overlay, Keepout):
        return replace(overlay, mask=place(frame, overlay.mask))
    assert isinstance(overlay, ExtraCost)
    return replace(overlay, grid=place(frame, overlay.grid))
