"""The search thread. It owns the Planner, and runs one job at a time on a snapshot."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.layers import Layers
from astar_planner.planning.planner import Planner

Result = TypeVar("Result")
PlannerFactory = Callable[[Layers], Planner]


class Job(Future[Result]):
    """Work for the search thread. Set `stop` to end its search early."""

    def __init__(self, work: Callable[[], Result], stop: threading.Event) -> None:
        super().__init__()
        self._work, self.stop = work, stop

    def run(self) -> None:
        try:
            if self.stop.is_set():
                raise PlanningError(Reason.CANCELLED, "the search was cancelled")
            self.set_result(self._work())
        except Exception as error:
            self.set_exception(error)


class Searcher:
    """One thread submits jobs, and another calls `run_jobs`.

    A ThreadPoolExecutor would hold up the process's exit until a compile ends.
    """

    def __init__(self, make_planner: PlannerFactory) -> None:
        self.wake = threading.Event()
        self._make_planner = make_planner
        self._planner: Planner | None = None
        self._jobs: deque[Job[Any]] = deque()  # the first may be running

    @property
    def busy(self) -> bool:
        return any(not job.done() for job in tuple(self._jobs))

    @property
    def backlog(self) -> int:
        return len(self._jobs)

    @property
    def prepared(self) -> bool:
        planner = self._planner
        return planner is not None and planner.prepared

    def submit(
        self,
        layers: Layers,
        work: Callable[[Planner, threading.Event], Result],
        cancel: threading.Event | None = None,
    ) -> Job[Result]:
        """Have `work` called with a planner that stands on `layers`."""
        event = cancel or threading.Event()
        return self.call(lambda: self._run_on(layers, work, event), event)

    def call(
        self, work: Callable[[], Result], cancel: threading.Event | None = None
    ) -> Job[Result]:
        job = Job(work, cancel or threading.Event())
        self._jobs.append(job)
        self.wake.set()
        return job

    def run_jobs(self, on_done: Callable[[], None] = lambda: None) -> None:
        while self._jobs:
            self._jobs[0].run()
            self._jobs.popleft()
            on_done()

    def _run_on(
        self,
        layers: Layers,
        work: Callable[[Planner, threading.Event], Result],
        cancel: threading.Event,
    ) -> Result:
        try:
            if self._planner is None:
                self._planner = self._make_planner(layers)
            elif self._planner.layers is not layers:
                self._planner.set_layers(layers)
            return work(self._planner, cancel)
        except PlanningError:
            raise
        except Exception:
            self._planner = None  # it may be half changed
            raise
