"""When a planner is prepared for quick plans, and the thread that does it."""

import math
import threading
import time
from collections.abc import Callable

from astar_planner.planning.engine import Engine, Preparation

SHARE_OF_A_CORE = 0.22  # at most, however often the map changes
# The map may change again before the work is done. Each time in a row doubles the rest after it.
LONGEST_REST = 60.0  # s


class Preparer:
    """Keeps a planner prepared while its map changes, within a share of the processor."""

    def __init__(
        self, clock: Callable[[], float], cpu_clock: Callable[[], float] = time.thread_time
    ) -> None:
        self.wanted = False  # whether `update` should be called again though nothing changes
        self._clock, self._cpu_clock = clock, cpu_clock
        self._rest_until, self._wasted = -math.inf, 0
        self._work: Preparation | None = None
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._work is not None

    def update(self, engine: Engine) -> None:
        """Start preparing if that is needed and due. For the search thread."""
        self.wanted = engine.needs_preparing
        if not self.wanted or self.busy or self._clock() < self._rest_until:
            return
        self.wanted, self._work = False, engine.start_preparing()
        self._thread = threading.Thread(
            target=self._run, args=(self._work, self._clock()), name="preparer", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        if work := self._work:
            work.discard()
        if self._thread:
            self._thread.join()

    def _run(self, work: Preparation, began: float) -> None:
        cpu_before = self._cpu_clock()
        try:
            work.run()
        finally:
            self._wasted = 0 if work.done else min(self._wasted + 1, 10)
            period = (self._cpu_clock() - cpu_before) / SHARE_OF_A_CORE
            self._rest_until = began + max(period, min(period * 2**self._wasted, LONGEST_REST))
            self._work = None
