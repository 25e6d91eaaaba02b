"""Everything that the planner publishes, in order, and the heartbeat."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from astar_planner.errors import Reason
from astar_planner.maps.grid import Grid, Points
from astar_planner.navigation.status import IDLE, Note, Status

HEARTBEAT = 1.0  # s
# An outdated path stays out for up to twice this long, so that a quick replan needs no stop.
GRACE = 0.1  # s
# Faults that can recur many times a second. A warning of one is announced once, and fades.
STREAMS = ("tf", "odom", "scan", "clock", "keepout frame")
FADE = 10.0  # s

NO_POSES: Points = np.empty((0, 3))
SEARCHING = Status(IDLE, "no path until a long search ends", active=True)


class Outputs(Protocol):
    """Where the planner's results go."""

    def path(self, frame: str, poses: Points) -> None: ...
    def status(self, status: Status, values: Mapping[str, str]) -> None: ...
    def markers(self, frame: str, status: Status) -> None: ...
    def log(self, text: str, *, warning: bool = False) -> None: ...
    def wants_costmap(self) -> bool: ...
    def costmap(self, frame: str, grid: Grid, costmap: NDArray[np.uint8]) -> None: ...
    def ros_time(self) -> float: ...


class Outbox:
    """Publishes for the worker. Its own thread covers for the worker during a long search."""

    def __init__(self, outputs: Outputs) -> None:
        self.landmarks_ready = False
        self._outputs = outputs
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._frame = "map"
        self._status = Status(IDLE, "loading the search kernels; the first start compiles them")
        self._reported: Status | None = None  # the worker's last; SEARCHING may have replaced it
        self._status_at = 0.0
        self._path_out = False
        self._outdated_at: float | None = None
        self._warnings: dict[str, tuple[str, float]] = {}  # by topic: the text, and when
        self._news: list[Note] = []
        self._thread = threading.Thread(target=self._keep_watch, name="heartbeat", daemon=True)

    def open(self) -> None:
        self._send_path(NO_POSES)
        self._announce(self._status)
        self._thread.start()

    def close(self) -> None:
        """Withdraw the path. Nothing is published after this."""
        with self._lock:
            self._closed.set()
            self._send_path(NO_POSES)
            self._announce(Status(Reason.CANCELLED.value, "the planner is shutting down"))
        self._thread.join()

    def outdate(self) -> None:
        """Withdraw the published path and status unless a path follows within a moment."""
        if self._outdated_at is None:
            self._outdated_at = time.monotonic()

    def path(self, frame: str, poses: Points) -> None:
        with self._lock:
            if not self._closed.is_set():
                self._frame = frame
                self._send_path(poses)

    def note(self, note: Note) -> None:
        """Add, renew or end a warning. It goes out with the next `report`."""
        with self._lock:
            known = self._warnings.pop(note.topic, None)
            if note.text:
                self._warnings[note.topic] = note.text, time.monotonic()
                if not known or (
                    note.topic not in STREAMS and (note.refused or known[0] != note.text)
                ):
                    self._news.append(note)

    def report(self, frame: str, status: Status) -> None:
        """Publish new warnings, and `status` if it is not the one last reported."""
        with self._lock:
            if self._closed.is_set():
                return
            news, self._news, self._frame = self._news, [], frame
            refusals = [note for note in news if note.refused]
            for note in news:
                self._outputs.log(note.text, warning=True)
            for note in refusals:
                # It stands until the next heartbeat; after that, only as a warning.
                message = Reason.INVALID_INPUT.value
                self._send_status(replace(self._status, message=message, explanation=note.text))
            if status is not self._reported:
                self._reported = status
                self._announce(status)
            elif news and not refusals:
                self._send_status(self._status)

    def _announce(self, status: Status) -> None:
        self._status = status
        self._send_status(status)
        self._outputs.markers(self._frame, status)
        self._outputs.log(f"{status.message}: {status.explanation}", warning=status.failed)

    def _send_path(self, poses: Points) -> None:
        self._path_out, self._outdated_at = len(poses) > 0, None
        self._outputs.path(self._frame, poses)

    def _send_status(self, status: Status) -> None:
        now = self._status_at = time.monotonic()
        self._warnings = {
            topic: (text, since)
            for topic, (text, since) in self._warnings.items()
            if topic not in STREAMS or now - since < FADE
        }
        values = {
            "landmarks": "ready" if self.landmarks_ready else "none",
            "warning": "; ".join(text for text, _ in self._warnings.values()),
        }
        self._outputs.status(status, values)

    def _withdraw(self) -> None:
        """An `ok` or `arrived` that the heartbeat went on repeating would pass for the outcome."""
        self._outdated_at = None
        if self._path_out:
            self._send_path(NO_POSES)
        if self._reported and self._status is not SEARCHING:
            self._status = SEARCHING
            self._send_status(SEARCHING)

    def _keep_watch(self) -> None:
        while not self._closed.wait(GRACE):
            with self._lock:
                if self._closed.is_set():
                    return
                now = time.monotonic()
                if self._outdated_at and now - self._outdated_at >= GRACE:
                    self._withdraw()
                if now - self._status_at >= HEARTBEAT - GRACE / 2:
                    self._send_status(self._status)
