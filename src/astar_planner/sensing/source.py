"""One sensor: a topic and a frame, with its queue, its marks and its health."""

import math
from collections import deque
from typing import NamedTuple

from astar_planner.sensing.marks import STEADY, MarkStore, Spans
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.view import Habits, Observation, View

QUEUE_LENGTHS = {"LaserScan": 32, "PointCloud2": 4}


class Arrival(NamedTuple):
    observation: Observation
    heard: float


class Source:
    """One thread may `add` while another takes. Times are seconds by the server's clock."""

    def __init__(self, name: str, frame: str | None, options: SourceSettings, now: float) -> None:
        self.name, self.options = name, options
        self.frame = frame  # None for a source that the user named, until it is heard
        self.marks = MarkStore()
        self.habits = Habits()
        self.recent: deque[Spans] = deque(
            maxlen=2
        )  # its last messages' returns that no wall explains
        self.looks_ahead = False  # by its last useful message
        self.is_advertised = False
        self.dropped = 0
        self.heard = self.useful = now
        self.first_read = math.inf
        self.emptied = -math.inf  # when all that it saw vanished at once, until it sees more
        self._seeing_since = math.inf
        self.fault = ""  # of the last message
        self._queue: deque[Arrival] = deque(maxlen=QUEUE_LENGTHS[options.data_type])
        # Out of the queue, so that a flood cannot push it out while it waits for a transform.
        self._next: Arrival | None = None

    def __str__(self) -> str:
        return f"sensor '{self.name}'" + (f" (frame '{self.frame}')" if self.frame else "")

    @property
    def waiting(self) -> int:
        return len(self._queue) + (self._next is not None)

    def add(self, arrival: Arrival) -> None:
        self.dropped += len(self._queue) == self._queue.maxlen
        self._queue.append(arrival)

    def peek(self) -> Arrival:
        self._next = self._next or self._queue.popleft()
        return self._next

    def pop(self) -> None:
        self.peek()
        self._next = None

    def note_useful(self, view: View, heard: float) -> None:
        self.useful, self.looks_ahead, self.habits = heard, view.looks_ahead, view.habits
        if not view.is_empty:
            self.emptied = -math.inf
        elif heard - self._seeing_since >= STEADY:  # longer than a bump shows it the ground
            self.emptied = heard
        self._seeing_since = min(self._seeing_since, heard) if view.sees_plainly else math.inf

    def trouble(self, now: float, timeout: float) -> str:
        """Why the robot must not rely on this sensor; else empty text."""
        setting = f"{self.name}.timeout" if self.options.timeout else "scan_timeout"
        timeout = self.options.timeout or timeout
        if now - self.useful <= timeout:
            return ""
        if self.frame is None:
            return f"{self} has not been heard; check {self.name}.topic and {self.name}.data_type"
        if now - self.heard > timeout:
            return f"{self} has been silent for over {timeout:g} s; check it, or raise {setting}"
        return f"{self} has been of no use for over {timeout:g} s: {self.fault or 'it lags'}"
