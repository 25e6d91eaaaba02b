"""One turn of the worker: apply changes, serve the goal, answer a query, tidy up."""

import traceback
from collections.abc import Callable
from functools import partial

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.scan import warm_up_scans
from astar_planner.navigation.clocks import ClockWatch
from astar_planner.navigation.goal import GoalLife
from astar_planner.navigation.inbox import Inbox, drain
from astar_planner.navigation.landmark_builder import LandmarkBuilder
from astar_planner.navigation.outbox import NO_POSES, Outbox, Outputs
from astar_planner.navigation.query_desk import RECHECKS, QueryDesk
from astar_planner.navigation.status import INTERNAL_ERROR, Note
from astar_planner.navigation.surroundings import Surroundings
from astar_planner.planning.planner import warm_up
from astar_planner.start_up import loading_for_good

COSTMAP_PERIOD = 0.5  # s between costmaps that differ only in their marks


class Worker:
    """The only user of the map and the goal. All its methods run on one thread."""

    def __init__(self, world: Surroundings, inbox: Inbox, outbox: Outbox, outputs: Outputs) -> None:
        self._world, self._inbox, self._outbox, self._outputs = world, inbox, outbox, outputs
        self._life = GoalLife(world, on_outdated=outbox.outdate)
        self._desk = QueryDesk(world, self._catch_up)
        self._landmarks = LandmarkBuilder(world.map, world.clock)
        self._clocks = ClockWatch()
        self._unapplied: dict[str, Callable[[], None]] = {}
        self._edition_sent = self._life.edition
        self._costmap_sent = (0, 0, 0.0)  # its revision, its edits, and when

    @property
    def awaits_pose(self) -> bool:
        """Whether a new transform would let something go on. Any thread may ask."""
        status = self._life.status
        unplaced = status.message in (Reason.NO_POSE, Reason.NO_TRANSFORM)
        return (status.active and unplaced) or self._world.lidar.waiting

    def start(self) -> None:
        self._guarded(_load_kernels)

    def turn(self) -> None:
        self._guarded(self._serve_goal)
        if self._inbox.queries:
            self._guarded(self._answer_query, drops_goal=False)
        if self._inbox.queries:
            self._inbox.wake.set()
        if not self._inbox.goals:
            self._guarded(self._tidy_up)

    def stop(self) -> None:
        self._landmarks.stop()

    def _serve_goal(self) -> None:
        inbox, life = self._inbox, self._life
        inbox.superseded.clear()
        for goal in drain(inbox.goals):
            self._outbox.outdate()
            if isinstance(goal, PlanningError):
                life.end(goal.reason.value, str(goal))
            else:
                life.begin(goal)
        self._apply_changes()
        life.step(inbox.superseded)
        for _ in range(RECHECKS):
            if life.edition == self._edition_sent or not self._apply_changes():
                break
            life.step(inbox.superseded)
        # A step that was cut short has not checked the path, and a newer goal wants another.
        if not (life.plan and inbox.superseded.is_set()):
            self._publish()

    def _publish(self) -> None:
        """The path goes first: nothing else has a robot waiting for it."""
        frame, life = self._world.map.frame, self._life
        if life.edition != self._edition_sent:
            self._edition_sent = life.edition
            self._outbox.path(frame, life.plan.poses if life.plan else NO_POSES)
        for note in drain(self._inbox.notes):
            self._outbox.note(note)
        self._outbox.report(frame, life.status)

    def _apply_changes(self) -> bool:
        """Bring the surroundings up to date, and say whether that could change a plan."""
        world, inbox = self._world, self._inbox
        before = world.map.revision
        self._apply_settings_and_map()
        for frame, mask in drain(inbox.keepouts):
            world.map.set_keepout(frame, mask)
        for _ in drain(inbox.clearings):
            world.lidar.forget()
        for scan, heard in drain(inbox.scans):
            world.lidar.add(scan, heard)
        self._place_keepout()
        for note in world.lidar.apply(world.options):
            self._outbox.note(note)
        return world.map.revision != before

    def _apply_settings_and_map(self) -> None:
        """Radii can be too large for a map. What is refused is tried again at the next change."""
        inbox, live_map = self._inbox, self._world.map
        if not (inbox.settings or inbox.maps):
            return
        for settings, options in drain(inbox.settings):
            self._world.options = options
            self._unapplied["parameters"] = partial(live_map.configure, settings)
        for frame, grid in drain(inbox.maps):
            self._unapplied["map size"] = partial(live_map.set_map, frame, grid)
        notes = {}
        for topic in ("parameters", "map size", "parameters"):  # either may make room for the other
            if change := self._unapplied.pop(topic, None):
                try:
                    change()
                    notes[topic] = Note(topic)
                except ValueError as error:
                    self._unapplied[topic] = change
                    notes[topic] = Note.refusal(topic, error)
        for note in notes.values():
            self._outbox.note(note)

    def _place_keepout(self) -> None:
        try:
            self._world.map.place_keepout(self._world.localisation)
        except PlanningError as error:
            self._outbox.note(Note("keepout frame", str(error)))

    def _answer_query(self) -> None:
        query = self._inbox.queries.popleft()
        fault = PlanningError(Reason.INVALID_INPUT, "an internal error; see the planner's log")
        result = query.refuse(fault)
        try:
            self._catch_up()
            result = query.answer(self._desk)
        finally:
            query.done(result)

    def _catch_up(self) -> bool:
        """Apply changes for a query. A path that they block must not wait for its answer."""
        if changed := self._apply_changes():
            self._life.check_path()
        return changed

    def _tidy_up(self) -> None:
        world = self._world
        self._send_costmap()
        if self._landmarks.update():
            self._outputs.log("building landmarks")
        self._outbox.landmarks_ready = self._landmarks.ready
        stamp = world.localisation.latest_stamp
        if note := self._clocks.check(world.clock(), self._outputs.ros_time(), stamp):
            self._outbox.note(note)

    def _send_costmap(self) -> None:
        live_map, now = self._world.map, self._world.clock()
        revision, edits, when = self._costmap_sent
        due = edits != live_map.edits or now - when >= COSTMAP_PERIOD
        if due and revision != live_map.revision and self._outputs.wants_costmap():
            planner = live_map.planner
            self._costmap_sent = live_map.revision, live_map.edits, now
            self._outputs.costmap(live_map.frame, planner.grid, planner.costmap)

    def _guarded(self, work: Callable[[], None], *, drops_goal: bool = True) -> None:
        """No fault may end the thread, or leave a path out that nobody is watching."""
        try:
            work()
        except Exception as error:
            explanation = f"{type(error).__name__}: {error}; the goal was dropped"
            self._world.map.distrust()
            if not drops_goal:
                self._outputs.log(traceback.format_exc(), warning=True)
            elif self._life.has_goal or explanation != self._life.status.explanation:
                self._outputs.log(traceback.format_exc(), warning=True)
                self._life.end(INTERNAL_ERROR, explanation)
                self._publish()


def _load_kernels() -> None:
    with loading_for_good():
        warm_up()
        warm_up_scans()
