"""What the search thread does between searches: follow the map, have it prepared, show costs."""

import math
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial

from astar_planner.maps.layers import Layers
from astar_planner.navigation.outbox import Outputs
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.world import Change, WorldModel
from astar_planner.planning.grid.landmarks import Landmarks
from astar_planner.planning.planner import Planner
from astar_planner.start_up import trim_heap

PERIOD = 0.5  # s between turns that no edit calls for, and so between costmaps of new marks
LONGEST_CATCHING_UP = 0.5  # s
SHARE_OF_A_CORE = 0.22  # at most, however often the map changes
# The map may change again before the work is done. Each time in a row doubles the rest after it.
LONGEST_REST = 60.0  # s


class Upkeep:
    def __init__(self, world: WorldModel, searcher: Searcher, outputs: Outputs) -> None:
        self._world, self._searcher, self._outputs = world, searcher, outputs
        self._preparer = Preparer(world.clock)
        self._job: Job[None] | None = None
        self._last: tuple[Layers | None, float] = None, 0.0  # those of the last turn, and when
        self._shown: tuple[int, int] | None = None  # the planner's identity and revision
        self._behind_since = math.inf

    def caught_up(self) -> bool:
        """Whether a search that can wait need not: the map is prepared, or that takes long."""
        turning = self._job is not None and not self._job.done()
        behind = self._is_edited() or turning or self._preparer.busy
        self._behind_since = min(self._behind_since, now := self._world.clock())
        if behind and now <= self._behind_since + LONGEST_CATCHING_UP:
            return False
        self._behind_since = math.inf  # the next search gets a wait of its own
        return True

    def step(self) -> None:
        """Start a turn if one is due and the search thread is free. For the server's loop."""
        world, edited = self._world, self._is_edited()
        if self._job and self._job.done():
            job, self._job = self._job, None
            job.result()
        if (
            self._searcher.busy
            or not world.has_map
            or (not edited and world.clock() < self._last[1] + PERIOD)
        ):
            return
        listening = self._outputs.wants_costmap()
        self._last = world.layers, world.clock()
        self._preparer.allow(world.configuration.tables.table_memory * 1e6)
        # New marks alone can wait until the planner is asked for a path.
        if edited or listening or self._preparer.wanted:
            work = partial(self._turn, world.frame, listening)
            self._job = self._searcher.submit(world.layers, work)

    def stop(self) -> None:
        self._preparer.stop()

    def _is_edited(self) -> bool:
        return self._world.change_since(self._last[0]) > Change.MARKS

    def _turn(self, frame: str, listening: bool, planner: Planner, _: threading.Event) -> None:
        if listening and self._shown != (revision := (id(planner), planner.revision)):
            self._shown = revision
            try:
                self._outputs.costmap(frame, planner.grid, planner.costmap)
            except Exception:  # only a display is lost, so the planner is kept
                self._outputs.log(traceback.format_exc(), warning=True)
        self._preparer.update(planner)


class Preparer:
    """Keeps a planner prepared while its map changes, within a share of the processor."""

    def __init__(
        self, clock: Callable[[], float], cpu_clock: Callable[[], float] = time.thread_time
    ) -> None:
        self.wanted = False  # whether `update` should be called again though nothing changes
        self._clock, self._cpu_clock = clock, cpu_clock
        self._rest_until, self._wasted = -math.inf, 0
        self._room = self._built_in = math.inf  # bytes for the tables
        self._work: Landmarks | None = None
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._work is not None

    def allow(self, room: float) -> None:
        self.wanted |= room != self._room
        self._room = room

    def update(self, planner: Planner) -> None:
        """Start preparing if that is needed and due. For the search thread."""
        self.wanted = planner.needs_preparing or (planner.prepared and self._room != self._built_in)
        if not self.wanted or self.busy or self._clock() < self._rest_until:
            return
        self.wanted, self._built_in = False, self._room
        self._work = planner.start_preparing(self._built_in)
        self._thread = threading.Thread(
            target=self._run, args=(self._work, self._clock()), name="preparer", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        if work := self._work:
            work.discard()
        if self._thread:
            self._thread.join()

    def _run(self, work: Landmarks, began: float) -> None:
        cpu_before = self._cpu_clock()
        try:
            work.run()
            trim_heap()
        finally:
            self._wasted = 0 if work.done else min(self._wasted + 1, 10)
            period = (self._cpu_clock() - cpu_before) / SHARE_OF_A_CORE
            self._rest_until = began + max(period, min(period * 2**self._wasted, LONGEST_REST))
            self._work = None
