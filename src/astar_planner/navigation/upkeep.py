"""What the search thread does between searches: follow the map, have it prepared, show costs."""

import math
import threading
import traceback
from functools import partial

from astar_planner.navigation.outbox import Outputs
from astar_planner.navigation.preparer import Preparer
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.planner import Planner, engine_of

PERIOD = 0.5  # s between turns that no edit calls for, and so between costmaps of new marks
LONGEST_CATCHING_UP = 0.5  # s


class Upkeep:
    def __init__(self, world: WorldModel, searcher: Searcher, outputs: Outputs) -> None:
        self._world, self._searcher, self._outputs = world, searcher, outputs
        self._preparer = Preparer(world.clock)
        self._job: Job[None] | None = None
        self._last = 0, 0.0  # the edits and the time of the last turn
        self._shown: tuple[int, int] | None = None  # the planner's identity and revision
        self._behind_since = math.inf

    def caught_up(self) -> bool:
        """Whether a search that can wait need not: the map is prepared, or that takes long."""
        turning = self._job is not None and not self._job.done
        behind = self._last[0] != self._world.edits or turning or self._preparer.busy
        self._behind_since = min(self._behind_since, now := self._world.clock())
        if behind and now <= self._behind_since + LONGEST_CATCHING_UP:
            return False
        self._behind_since = math.inf  # the next search gets a wait of its own
        return True

    def step(self) -> None:
        """Start a turn if one is due and the search thread is free. For the server's loop."""
        world, (edits, when) = self._world, self._last
        if self._job and self._job.done:
            job, self._job = self._job, None
            job.result()
        edited = edits != world.edits
        if (
            self._searcher.busy
            or not world.has_map
            or (not edited and world.clock() < when + PERIOD)
        ):
            return
        listening = self._outputs.wants_costmap()
        self._last = world.edits, world.clock()
        # New marks alone can wait until the planner is asked for a path.
        if edited or listening or self._preparer.wanted:
            work = partial(self._turn, world.frame, listening)
            self._job = self._searcher.submit(world.layers, work)

    def stop(self) -> None:
        self._preparer.stop()

    def _turn(self, frame: str, listening: bool, planner: Planner, _: threading.Event) -> None:
        if listening and self._shown != (revision := (id(planner), engine_of(planner).revision)):
            self._shown = revision
            try:
                self._outputs.costmap(frame, planner.grid, planner.costmap)
            except Exception:  # only a display is lost, so the planner is kept
                self._outputs.log(traceback.format_exc(), warning=True)
        self._preparer.update(engine_of(planner))
