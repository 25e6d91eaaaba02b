"""What the search thread does between searches: follow the map, build landmarks, show costs."""

import threading
import traceback
from functools import partial

from astar_planner.navigation.landmark_builder import LandmarkBuilder
from astar_planner.navigation.outbox import Outputs
from astar_planner.navigation.searcher import Job, Searcher
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.planner import Planner, engine_of

PERIOD = 0.5  # s between turns that no edit calls for, and so between costmaps of new marks


class Upkeep:
    def __init__(self, world: WorldModel, searcher: Searcher, outputs: Outputs) -> None:
        self._world, self._searcher, self._outputs = world, searcher, outputs
        self._landmarks = LandmarkBuilder(world.clock)
        self._job: Job[None] | None = None
        self._last = 0, 0.0  # the edits and the time of the last turn
        self._shown: tuple[int, int] | None = None  # the planner's identity and revision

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
        unbuilt = self._landmarks.wanted
        if edited or listening or unbuilt:
            work = partial(self._turn, world.frame, edited, listening)
            self._job = self._searcher.submit(world.layers, work)

    def stop(self) -> None:
        self._landmarks.stop()

    def _turn(
        self, frame: str, edited: bool, listening: bool, planner: Planner, _: threading.Event
    ) -> None:
        if listening and self._shown != (revision := (id(planner), engine_of(planner).revision)):
            self._shown = revision
            try:
                self._outputs.costmap(frame, planner.grid, planner.costmap)
            except Exception:  # only a display is lost, so the planner is kept
                self._outputs.log(traceback.format_exc(), warning=True)
        if self._landmarks.update(planner, edited):
            self._outputs.log("building landmarks")
