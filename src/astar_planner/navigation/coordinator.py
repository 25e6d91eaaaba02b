"""The planner as a service: owns the worker thread, its queues, and cancellation."""

import threading
import time
from collections.abc import Callable
from weakref import WeakSet

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid, Points
from astar_planner.maps.scan import Scan
from astar_planner.navigation.inbox import MAX_QUERIES, Inbox, Query
from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.outbox import Outbox, Outputs
from astar_planner.navigation.queries import Answer, PlanQuery, Validity
from astar_planner.navigation.status import Note
from astar_planner.navigation.surroundings import Surroundings
from astar_planner.navigation.transforms import Stamped
from astar_planner.navigation.worker import Worker
from astar_planner.settings import Settings

# Every post wakes the worker at once. This is how often it also looks at the robot and the time.
WATCH_PERIOD = 0.1  # s
SHUTDOWN_PATIENCE = 2.0  # s


class Coordinator:
    """Call its methods from one thread. They only post, and return at once."""

    def __init__(
        self,
        outputs: Outputs,
        localisation: Localisation,
        settings: Settings,
        options: NodeSettings,
    ) -> None:
        self._world = Surroundings(localisation, settings, options, time.monotonic)
        self._inbox = Inbox()
        self._outbox = Outbox(outputs)
        self._worker = Worker(self._world, self._inbox, self._outbox, outputs)
        self._query_cancels: WeakSet[threading.Event] = WeakSet()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="planner", daemon=True)

    def start(self) -> None:
        self._outbox.open()
        self._thread.start()

    def stop(self) -> None:
        """Withdraw the path and end the threads. A compile cannot be stopped, and is abandoned."""
        self._outbox.close()
        self._stopping = True
        for event in (*self._query_cancels, self._inbox.superseded, self._inbox.wake):
            event.set()
        self._thread.join(SHUTDOWN_PATIENCE)

    def configure(self, settings: Settings, options: NodeSettings) -> None:
        self._inbox.post(self._inbox.settings, (settings, options))

    def set_map(self, frame: str, grid: Grid) -> None:
        self._inbox.post(self._inbox.maps, (frame, grid))

    def set_keepout(self, frame: str, mask: Grid) -> None:
        self._inbox.post(self._inbox.keepouts, (frame, mask))

    def add_scan(self, scan: Scan) -> None:
        self._inbox.post(self._inbox.scans, (scan, self._world.clock()))

    def clear_marks(self) -> None:
        """Forget all that scans have marked. Later queries see the result."""
        self._inbox.scans.clear()
        self._inbox.post(self._inbox.clearings, None)

    def note(self, note: Note) -> None:
        """Warn in the status and the log. Only a refusal is worth waking the worker for."""
        self._inbox.notes.append(note)
        if note.refused:
            self._inbox.wake.set()

    def pose_changed(self) -> None:
        """Poses come too often to wake the worker, unless something is waiting for one."""
        if self._worker.awaits_pose:
            self._inbox.wake.set()

    def set_goal(self, goal: Stamped | PlanningError) -> None:
        """Replace the goal, even in mid-search. An error stands for a goal that is faulty."""
        self._outbox.outdate()
        self._inbox.goals.append(goal)
        self._inbox.superseded.set()
        self._inbox.wake.set()

    def cancel(self) -> None:
        self.set_goal(PlanningError(Reason.CANCELLED, "the goal was cancelled"))

    def plan(self, query: PlanQuery, done: Callable[[Answer], None]) -> threading.Event:
        """Have `done` called once, on the worker. Set the returned event to cancel."""
        cancel = threading.Event()
        self._query_cancels.add(cancel)

        def refuse(error: PlanningError) -> Answer:
            return Answer(self._world.map.frame, error=error)

        self._ask(Query(lambda desk: desk.plan(query, cancel), refuse, done))
        return cancel

    def check_path(self, frame: str, poses: Points, done: Callable[[Validity], None]) -> None:
        """Have `done` told, on the worker, whether the rest of a path can be driven."""
        self._ask(Query(lambda desk: desk.check(frame, poses), lambda _: Validity(False), done))

    def _ask(self, query: Query) -> None:
        if len(self._inbox.queries) < MAX_QUERIES:
            self._inbox.post(self._inbox.queries, query)
        else:
            busy = f"{MAX_QUERIES} queries are waiting already; send fewer at once"
            query.done(query.refuse(PlanningError(Reason.TIME_LIMIT, busy)))

    def _run(self) -> None:
        self._worker.start()
        while not self._stopping:
            self._worker.turn()
            self._inbox.wake.wait(WATCH_PERIOD)
            self._inbox.wake.clear()
        self._worker.stop()
