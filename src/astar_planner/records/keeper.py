"""Keeps the last few records in a folder. A thread of its own does all that touches the disk."""

import math
import re
import shlex
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from astar_planner.navigation.failure import Failure
from astar_planner.records.files import write_record
from astar_planner.settings import Checked, setting

MOST_WAITING = 3  # each holds on to its map
SAME_FAILURE = 60.0, 0.5  # s and m within which Nav2's retries of one query make one record
RECORD = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{6}Z_[a-z_]+")
DRAFT = ".unfinished"


@dataclass(frozen=True)
class RecordSettings(Checked):
    """What is kept of failed plans, in the node's log folder."""

    failure_records: int = setting(
        10, "Number of failure records to keep. 0 writes none.", low=0, high=1000
    )
    failure_records_size: float = setting(
        100.0, "Disk space for all failure records.", unit="MB", low=0
    )


class RecordKeeper:
    """`log` takes a warning, from the keeper's thread."""

    def __init__(
        self, folder: Path, settings: Callable[[], RecordSettings], log: Callable[[str], None]
    ) -> None:
        self._folder, self._settings, self._log = folder, settings, log
        self._waiting: deque[tuple[Failure, datetime]] = deque(maxlen=MOST_WAITING)
        self._last: tuple[Failure, float] | None = None
        self._lock = threading.Lock()  # guards the queue and the thread, never a write
        self._thread: threading.Thread | None = None

    def add(self, failure: Failure) -> None:
        """It returns at once. If failures outrun the disk, the newest are kept."""
        if not self._settings().failure_records or self._repeats(failure):
            return
        self._last = failure, time.monotonic()
        with self._lock:
            self._waiting.append((failure, datetime.now(timezone.utc)))
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="records", daemon=True)
                self._thread.start()

    def flush(self, timeout: float) -> None:
        if thread := self._thread:
            thread.join(timeout)

    def _repeats(self, failure: Failure) -> bool:
        if self._last is None:
            return False
        (last, when), (seconds, metres) = self._last, SAME_FAILURE

        def essence(each: Failure) -> object:
            layers = each.layers.without_marks()
            return each.reason, each.goals, layers.grid, layers.settings, layers.overlays

        near = math.dist(last.start[:2], failure.start[:2]) < metres
        return near and time.monotonic() - when < seconds and essence(last) == essence(failure)

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                failure, when = self._waiting.popleft()
            try:
                script = shlex.quote(str(self._keep(failure, when) / "repeat.sh"))
                self._log(f"to repeat this {failure.reason} with no robot: sh {script}")
            except Exception as error:  # a record is never worth a node
                shutil.rmtree(self._folder / DRAFT, ignore_errors=True)
                self._log(f"no record of this {failure.reason} was saved: {error}")

    def _keep(self, failure: Failure, when: datetime) -> Path:
        """A record appears whole or not at all, and older ones go only once it is there."""
        settings, draft = self._settings(), self._folder / DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write_record(draft, failure, when.isoformat())
        room = settings.failure_records_size * 1e6 - _size(draft)
        if room < 0:
            raise ValueError(f"it takes {_size(draft) / 1e6:.3g} MB; raise failure_records_size")
        older = sorted(each for each in self._folder.iterdir() if RECORD.fullmatch(each.name))
        record = draft.rename(self._folder / f"{when:%Y-%m-%dT%H-%M-%S.%f}Z_{failure.reason}")
        for count, each in enumerate(reversed(older), 2):
            with suppress(OSError):
                room -= _size(each)
                if room < 0 or count > settings.failure_records:
                    shutil.rmtree(each)
        return record


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())
