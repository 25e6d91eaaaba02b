"""The planner as a service: its inputs, and the threads of its loop and its searches."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import ExtraCost, Keepout
from astar_planner.navigation.goal_states import Awaiting
from astar_planner.navigation.inbox import COSTS, MOST_WAITING, Inbox, Region
from astar_planner.navigation.outbox import Outputs
from astar_planner.navigation.queries import Answer, PlanQuery, Validity
from astar_planner.navigation.searcher import PlannerFactory, Searcher
from astar_planner.navigation.server_loop import ServerLoop, Supervisor
from astar_planner.navigation.settings import Configuration
from astar_planner.navigation.speed_limit import warm_up_speed_limit
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.planner import Planner
from astar_planner.planning.warm_up import warm_up
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped
from astar_planner.sensing.view import Observation
from astar_planner.sensing.warm_up import warm_up_sensor

Result = TypeVar("Result")

SHUTDOWN_TIMEOUT = 2.0  # s


def load_kernels(configuration: Configuration) -> None:
    """Compile or load all that a server with this configuration will run."""
    warm_up(configuration.planning, preparing=True)
    warm_up_speed_limit()
    for data_type in {source.data_type for source in configuration.sources.values()}:
        warm_up_sensor(data_type)


class Server:
    """Its methods only post, and return at once.

    It can be stopped and started again, and keeps its map and marks meanwhile. A simulation that
    turns the `clock` itself calls `settle` in place of `start`.
    """

    def __init__(
        self,
        outputs: Outputs,
        localisation: Localisation,
        configuration: Configuration,
        *,
        clock: Callable[[], float] = time.monotonic,
        make_planner: PlannerFactory = Planner.from_layers,
    ) -> None:
        self.ready = threading.Event()  # set once the kernels are loaded
        self.stopped = False  # while it is, every query fails at once
        self.world = WorldModel(localisation, configuration, clock)
        self._inbox, self._searcher = Inbox(), Searcher(make_planner)
        self._loop = ServerLoop(outputs, self.world, self._inbox, self._searcher)
        self.speed = self._loop.speed
        self._stopping = threading.Event()
        self._stopping.set()
        self._threads: list[threading.Thread] = []
        self._loading = self._searcher.call(lambda: self._load_kernels(configuration))

    def supervise(self, supervisor: Supervisor) -> None:
        """Give it the last word on what is published."""
        self._loop.supervisor = supervisor

    def wake(self) -> None:
        """Have the loop look again, as its supervisor has news."""
        self._inbox.wake.set()

    # Running

    def start(self) -> None:
        for thread in self._threads:  # a search that outlasted the last stop
            thread.join()
        self.stopped = False
        self._stopping = stopping = threading.Event()
        self._loop.open()
        self._threads = [
            threading.Thread(target=run, args=(stopping,), name=name, daemon=True)
            for name, run in (("server", self._run_loop), ("search", self._run_searches))
        ]
        for thread in self._threads:
            thread.start()

    def wait_until_ready(self) -> None:
        """Call it after `start`. Raises whatever kept the kernels from loading."""
        self._loading.result()

    def stop(self) -> None:
        """Withdraw the path and end the threads. A compile cannot be stopped, and is abandoned."""
        self.stopped = True
        self._stopping.set()
        self._inbox.wake.set()
        self._searcher.wake.set()
        for thread in self._threads:
            thread.join(SHUTDOWN_TIMEOUT)

    def settle(self) -> None:
        """Step the loop, and run its searches on this thread, until there is nothing left to do."""
        while True:
            self._searcher.run_jobs()
            self._loading.result()
            self._loop.step()
            if not self._searcher.busy:
                return

    def _run_loop(self, stopping: threading.Event) -> None:
        wake = self._inbox.wake
        while not stopping.is_set():
            wake.clear()
            if self._loading.done() or self.ready.is_set():
                self._loop.step()
            else:
                self._loop.publish()
            wake.wait(self._loop.pause())
        self._loop.close()

    def _run_searches(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._searcher.wake.clear()
            self._searcher.run_jobs(self._inbox.wake.set)
            if not stopping.is_set():
                self._searcher.wake.wait()

    def _load_kernels(self, configuration: Configuration) -> None:
        load_kernels(configuration)
        self.world.sensors.load_kernels(configuration.sources.values())
        self.ready.set()

    # Inputs

    def configure(self, configuration: Configuration) -> None:
        if not self.world.sensors.has_kernels(configuration.sources.values()):
            self._searcher.call(lambda: self._load_kernels(configuration))
        self._inbox.post(self._inbox.configurations, configuration)

    def set_map(self, frame: str, grid: Grid) -> None:
        self._inbox.post(self._inbox.maps, (frame, grid))

    def set_keepout(
        self, frame: str, mask: Grid | None, name: str = Keepout.name, threshold: int | None = None
    ) -> None:
        """Replace the mask of that name, or with None remove it. Masks of other names hold too."""
        self._inbox.grids.post(name, (frame, Keepout(mask, name, threshold)) if mask else None)
        self._inbox.wake.set()

    def set_costs(self, name: str, frame: str, grid: Grid) -> None:
        """It counts while `cost_layers` holds its name."""
        self._inbox.grids.post(COSTS + name, (frame, ExtraCost(COSTS + name, grid)))
        self._inbox.wake.set()

    def observe(self, source: str, observation: Observation) -> None:
        """Raises ValueError if the source's topic carries too many frames."""
        if not self.stopped:
            self.world.sensors.add(source, observation)
            self._inbox.wake.set()

    def refuse(self, source: str, frame: str, fault: object) -> None:
        """Report a sensor's malformed message."""
        with suppress(ValueError):
            self.world.sensors.refuse(source, frame, str(fault))
        self.notify(Notice.refusal(source, fault, recurring=True))

    def clear_marks(self, region: Region | None = None) -> None:
        """Forget what sensors have marked, everywhere or in a region. Later queries see that."""
        self._inbox.post(self._inbox.clearings, region)

    def notify(self, notice: Notice) -> None:
        """Warn in the status and the log. Only a refusal is worth waking the loop for."""
        self._inbox.notices.append(notice)
        if notice.refused:
            if notice.subject == "map":
                self.world.map_refusal = notice.text
            self._inbox.wake.set()

    def pose_changed(self) -> None:
        """Poses come too often to wake the loop, unless something is waiting for one."""
        goal = self._loop.goal
        if (goal and isinstance(goal.state, Awaiting)) or self.world.sensors.waiting:
            self._inbox.wake.set()

    # Goals and queries

    def set_goal(self, goal: Stamped | PlanningError) -> None:
        """Replace the goal, even in mid-search. An error stands for a goal that is faulty."""
        self._inbox.post(self._inbox.goals, goal)

    def cancel(self) -> None:
        self.set_goal(PlanningError(Reason.CANCELLED, "the goal was cancelled"))

    def plan(self, query: PlanQuery, done: Callable[[Answer], None]) -> threading.Event:
        """Have `done` called once; it must be quick. Set the returned event to cancel."""
        if self.stopped:
            inactive = PlanningError(Reason.CANCELLED, "the planner is not active")
            done(Answer(self.world.frame, error=inactive))
            return threading.Event()
        cancel = self._loop.desk.plan(query, done)
        self._inbox.wake.set()
        return cancel

    def check_path(
        self,
        frame: str,
        poses: Points,
        done: Callable[[Validity], None],
        lookahead: float = math.inf,
    ) -> None:
        """Have `done` told whether the rest of a path can be driven. It waits for no search."""
        check = partial(self._loop.desk.validity, frame, poses, lookahead)
        self._ask(partial(_answer, done, check, Validity(False)), partial(done, Validity(False)))

    def inspect(
        self, look: Callable[[str, Planner], Result], done: Callable[[Result | None], None]
    ) -> None:
        """Call `look` on the search thread, with the map's frame and the up-to-date planner.

        `done` gets its result, or None if there is no map or the server is swamped.
        """

        def work(frame: str, planner: Planner, _: threading.Event) -> None:
            _answer(done, partial(look, frame, planner), None)

        def submit() -> None:
            if self.world.has_map and self._searcher.backlog < MOST_WAITING:
                self._searcher.submit(self.world.layers, partial(work, self.world.frame))
            else:
                done(None)

        self._ask(submit, partial(done, None))

    def _ask(self, question: Callable[[], None], refuse: Callable[[], None]) -> None:
        if self.stopped or not self._loop.desk.ask(question):
            refuse()
        self._inbox.wake.set()


def _answer(done: Callable[[Result], None], work: Callable[[], Result], result: Result) -> None:
    """`done` is called even if the work raises, and then with `result`."""
    try:
        result = work()
    finally:
        done(result)
