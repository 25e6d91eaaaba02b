"""Keeps account of the server's status through a replay: its times, hold-ups and warnings."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import Reason
from astar_planner.navigation.status import ARRIVED, IDLE, OK, Status

PARTIAL = "partial"
SAME_EPISODE = 1.0  # s of free driving that do not part two hold-ups
MOST_WARNINGS = 20


@dataclass
class Episode:
    """One hold-up, as it began. `start` counts from the bag's start, and `time` is its clock's."""

    start: float
    time: float
    status: str
    explanation: str
    pose: Pose
    goal: Pose | None
    seconds: float = 0.0
    gave_up: str = ""  # the explanation, if the goal ended in it
    picture: str | None = None


class Tally:
    """The server's `Outputs`. It keeps nothing for each message, so a long bag costs no more."""

    def __init__(self, ros_time: Callable[[], float]) -> None:
        self.ros_time = ros_time
        self.latest = Status(IDLE, "")
        self.whole_path: Points = np.empty((0, 3))  # the last that led to the goal
        self.seconds: dict[str, float] = defaultdict(float)
        self.episodes: list[Episode] = []
        self.warnings: dict[str, str] = {}  # the first of each kind, by its words alone
        self._path = self.whole_path
        self._free_for = SAME_EPISODE

    @property
    def state(self) -> str:
        partial = self.latest.message == OK and self.latest.figures.get("partial")
        return PARTIAL if partial else self.latest.message

    def count(self, seconds: float, since_start: float, time: float, pose: Pose) -> Episode | None:
        """Count the next `seconds` to the present status. Gives the episode, if one begins."""
        state, status, begun = self.state, self.latest, None
        self.seconds[state] += seconds
        if state in (OK, ARRIVED, IDLE):
            self._free_for += seconds
            return None
        if self._free_for >= SAME_EPISODE:
            why = status.explanation.rpartition(f"{PARTIAL}: ")[2]  # after the search's figures
            begun = Episode(since_start, time, state, why, pose, status.goal)
            self.episodes.append(begun)
        self._free_for = 0.0
        self.episodes[-1].seconds += seconds
        if not status.active:
            self.episodes[-1].gave_up = status.explanation
        return begun

    def path(self, frame: str, poses: Points) -> None:
        self._path = poses

    def status(self, status: Status, values: Mapping[str, str]) -> None:
        # A refused message shows in the status for a moment, but the goal goes on.
        if not (status.message == Reason.INVALID_INPUT and status.active):
            self.latest = status
        if self.state == OK:
            self.whole_path = self._path

    def log(self, text: str, *, warning: bool = False) -> None:
        is_status = text.startswith(f"{self.latest.message}:")
        if warning and not is_status and len(self.warnings) < MOST_WARNINGS:
            self.warnings.setdefault(re.sub(r"[-\d.,]+", "", text), text)

    def markers(self, frame: str, status: Status) -> None:
        """Nobody looks at them."""

    def wants_costmap(self) -> bool:
        return False

    def costmap(self, *_: Any) -> None:
        """Never called, since none is wanted."""
