"""All the robot's sensors: places their messages, keeps their marks, and notices a blind one."""

import math
import threading
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from astar_planner.base.geometry import Points
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers, Marks
from astar_planner.sensing.evidence import Evidence, pass_for_walls
from astar_planner.sensing.localisation import Localisation, Placement
from astar_planner.sensing.lookout import Lookout
from astar_planner.sensing.marks import FIRST_SEEN, LAST_SEEN, MAX_MARKS, STEADY
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.placer import Placer
from astar_planner.sensing.self_filter import body_reach, underfoot
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Arrival, Source
from astar_planner.sensing.transform_tree import NotYetError, TransformError
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Observation
from astar_planner.sensing.walls import Walls, same_place
from astar_planner.sensing.warm_up import warm_up_sensor

MAX_FRAMES_PER_TOPIC = 16
# A mark is within reach if it is this much beyond the range in which every return counts: the
# robot might get there before it has turned, and seen the place again.
TURNING_ROOM = 1.7  # m
START_UP = 2.0  # s in which a new sensor's transforms should have come


class Sensors:
    """`add` and `refuse` may be called from one thread, and all else from another."""

    def __init__(self, localisation: Localisation, clock: Callable[[], float]) -> None:
        self._localisation, self._clock = localisation, clock
        self.lookout = Lookout()
        self._lock = threading.Lock()  # guards the two dictionaries, which are replaced whole
        self._options: Mapping[str, SourceSettings] = {}
        self._sources: dict[tuple[str, str | None], Source] = {}
        self._settings = SensingSettings()
        self._loaded: set[str] = set()  # the data types whose kernels are ready
        self._map: tuple[str, Grid] | None = None
        self._to_grid = Transform()
        self._correction: tuple[str, Transform] | None = None  # the odometry's frame on the map
        self._near = self._settings.near_range  # from the robot's frame; every return counts there
        self.top_speed = 0.0  # m/s; max_speed, or the measured speed if that is greater
        self._unheard = ""  # the last warning about optional sources
        self._shown: dict[Source, tuple[int, Marks]] = {}

    def configure(
        self,
        settings: SensingSettings,
        options: Mapping[str, SourceSettings],
        required: Collection[str],
    ) -> None:
        """A source with a new topic or type starts afresh. `required` ones count from now."""

        def is_kept(name: str) -> bool:
            old, new = self._options[name], options.get(name)
            return bool(new and (old.topic, old.data_type) == (new.topic, new.data_type))

        if options != self._options:
            self.lookout = Lookout()
        with self._lock:
            sources = {key: source for key, source in self._sources.items() if is_kept(key[0])}
            for name in set(required) - {name for name, _ in sources}:
                sources[name, None] = Source(name, None, options[name], self._clock())
            for source in sources.values():
                source.options = options[source.name]
            self._localisation.odom_frame = settings.odom_frame.lstrip("/")
            self._settings, self._options, self._sources = settings, options, sources

    def has_kernels(self, options: Iterable[SourceSettings]) -> bool:
        return all(each.data_type in self._loaded for each in options)

    def load_kernels(self, options: Iterable[SourceSettings]) -> None:
        """Compile what these sources need. Any thread may; until then their messages wait."""
        for data_type in {each.data_type for each in options} - self._loaded:
            warm_up_sensor(data_type)
            self._loaded.add(data_type)

    def add(self, name: str, observation: Observation) -> None:
        if source := self._heard(name, observation.frame):
            source.add(Arrival(observation, source.heard))

    def refuse(self, name: str, frame: str, fault: str) -> None:
        """A malformed message, too, shows that the robot has this sensor."""
        if source := self._heard(name, frame):
            source.fault = fault

    def expect(self, name: str) -> None:
        """Something has advertised this source's topic, so from now on it must be heard."""
        source = self._sources.get((name, None))
        if source and not source.is_advertised:
            if self._can_spare(source):
                source.useful = self._clock()
            source.is_advertised = True

    @property
    def waiting(self) -> bool:
        return any(source.waiting for source in self._sources.values())

    def have_looked_since(self, moment: float) -> bool:
        return all(source.useful > moment for source in self._needed())

    def since_emptied(self) -> float:
        """Seconds since all that some sensor saw vanished at once, if it has seen nothing since."""
        return self._clock() - max((s.emptied for s in self._sources.values()), default=-math.inf)

    def require_sight(self) -> None:
        """Raises `no_scan`, naming each sensor that has been of no use for too long."""
        now, timeout = self._clock(), self._settings.scan_timeout
        troubles = [source.trouble(now, timeout) for source in self._needed()]
        if any(troubles):
            raise PlanningError(Reason.NO_SCAN, "; ".join(filter(None, troubles)))

    def update(self, frame: str, layers: Layers) -> list[Notice]:
        """Mark and clear by every message that can be placed. Gives what was wrong with any."""
        self._follow_map(frame, layers)
        notices = self._name_spared()
        if not self._sources:
            return notices
        try:
            placement = self._localisation.placement(frame, self._settings.base_frame)
            robot = self._to_grid @ placement.of(placement.base_frame)
        except TransformError as error:
            self.skip(str(error))
            return notices
        self._follow_correction(placement, robot)
        if not self.waiting:
            return notices
        body = layers.settings
        self.lookout.speed = placement.speed()
        self.top_speed = max(body.max_speed, self.lookout.speed)
        trusted = self._settings.trusted_range(self.top_speed, body.max_acceleration)
        self._near = trusted + body_reach(body)
        placer = Placer(placement, self._to_grid, robot, layers, self._settings)
        for source in self._sources.values():
            if source.waiting and source.options.data_type in self._loaded:
                notices += self._read(source, placer)
        return notices

    def skip(self, why: str) -> None:
        """While nothing can be placed, keep only each sensor's newest message."""
        for source in self._sources.values():
            while source.waiting > 1:
                source.pop()
            if source.waiting:
                source.fault, source.dropped = why, 0

    def overlays(self) -> list[Marks]:
        """Each sensor's marks in the map's frame: the same object while its cells are the same."""
        if self._map is None:
            return []
        grid, shown = self._map[1], {}
        for source in self._sources.values():
            store = source.marks
            if source in self._shown and self._shown[source][0] == store.revision:
                shown[source] = self._shown[source]
            elif len(store.rows):
                centres = np.floor(store.points / grid.resolution) + 0.5
                shown[source] = store.revision, Marks(str(source), grid.to_world(centres))
        self._shown = shown
        return [marks for _, marks in shown.values()]

    def seen_marks(self) -> Points:
        """The `(K, 2)` places on the map of the marks that a sensor sees now."""
        places = [np.empty((0, 2))]
        for source in self._sources.values():
            rows = source.marks.rows
            places.append(rows[source.useful - rows[:, LAST_SEEN] < STEADY, :2])
        return self._to_grid.inverse().apply(np.vstack(places))

    def clear(self, wanted: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        """Forget every mark, or those whose `(K, 2)` places on the map are `wanted`."""
        for source in self._sources.values():
            store = source.marks
            if wanted:
                store.drop(wanted(self._to_grid.inverse().apply(store.points)))
            else:
                store.drop(np.ones(len(store.rows), np.bool_))

    def expire(self, layers: Layers, robot: tuple[float, ...], only_passers_by: bool) -> None:
        """Forget marks that the robot would see again in good time, if they are still true."""
        here = (self._to_grid @ Transform.from_pose(*robot)).pose
        walls = Walls.of(layers.grid, layers.settings)
        for source in self._sources.values():
            store, rows = source.marks, source.marks.rows
            if not (source.looks_ahead and len(rows)):
                continue
            # Counted to the sensor's last use, so that marks do not age while it is dead.
            unseen, beyond = source.useful - rows[:, LAST_SEEN], store.distances(here) - self._near
            left_behind = (unseen >= min(STEADY, self._settings.mark_lifetime)) & (beyond > 0)
            gone = rows[:, LAST_SEEN] - rows[:, FIRST_SEEN] < STEADY
            if left_behind.any() and not only_passers_by:
                gone |= (unseen > self._settings.mark_lifetime) & (beyond > TURNING_ROOM)
                gone |= pass_for_walls(rows, walls, self._settings, here)
            store.drop(gone & left_behind)

    def _can_spare(self, source: Source) -> bool:
        """Shared parameter files list sensors that most robots of their kind do not carry."""
        if source.frame is not None or source.is_advertised or not source.options.optional:
            return False
        return any(
            each.frame is not None and each.options.marking for each in self._sources.values()
        )

    def _needed(self) -> list[Source]:
        return [source for source in self._sources.values() if not self._can_spare(source)]

    def _name_spared(self) -> list[Notice]:
        names = " and ".join(map(str, filter(self._can_spare, self._sources.values())))
        before, self._unheard = self._unheard, names
        text = f"planning without {names}, which nothing publishes" if names else ""
        return [Notice("optional sources", text)] if names != before else []

    def _heard(self, name: str, frame: str) -> Source | None:
        self._localisation.note_robot()
        now = self._clock()
        with self._lock:
            if name not in self._options:
                return None
            if (name, frame) not in self._sources:
                if sum(key[0] == name for key in self._sources) >= MAX_FRAMES_PER_TOPIC:
                    raise ValueError(f"its topic carries over {MAX_FRAMES_PER_TOPIC} frames")
                source = Source(name, frame, self._options[name], now)
                sources = {**self._sources, (name, frame): source}
                if (awaited := sources.pop((name, None), None)) and not self._can_spare(awaited):
                    source.useful = awaited.useful
                self._sources = sources
            source = self._sources[name, frame]
        source.heard = now
        return source

    def _follow_map(self, frame: str, layers: Layers) -> None:
        """Marks keep their places on a map that has grown or shifted. Another place drops them."""
        grid = layers.grid
        if self._map and self._map[0] == frame and self._map[1] is grid:
            return
        to_grid = Transform.from_pose(*grid.origin).inverse()
        if self._map and any(len(source.marks.rows) for source in self._sources.values()):
            old_frame, old = self._map
            if old_frame != frame or not same_place(old, grid, layers.settings.occupied_threshold):
                self.clear()
            elif not old.same_geometry(grid):
                for source in self._sources.values():
                    everything = np.ones(len(source.marks.rows), np.bool_)
                    source.marks.move(to_grid @ self._to_grid.inverse(), everything)
        self._map, self._to_grid = (frame, grid), to_grid

    def _follow_correction(self, placement: Placement, robot: Transform) -> None:
        """When the localiser moves the robot, what stands near the robot moves with it."""
        before, self._correction = self._correction, None
        for link in placement.corrections[:1]:
            self._correction = link.child, placement.of(link.child)
            if before and before[0] == link.child and before != self._correction:
                on_map = self._correction[1] @ before[1].inverse()
                shift = self._to_grid @ on_map @ self._to_grid.inverse()
                was_at = (shift.inverse() @ robot).pose
                for source in self._sources.values():
                    near = source.marks.distances(was_at) <= self._near + TURNING_ROOM
                    source.marks.move(shift, near)

    def _read(self, source: Source, placer: Placer) -> list[Notice]:
        notices = []

        def warn(about: str, text: str) -> None:
            notices.append(Notice(f"{source} {about}", f"{source}: {text}", recurring=True))

        # While a robot starts up, messages pile up and transforms are late. That is no fault.
        timeout = source.options.timeout or self._settings.scan_timeout
        source.first_read = min(source.first_read, self._clock())
        is_settled = max(source.useful, self._clock() - min(timeout, START_UP)) > source.first_read
        others = [other for other in self._sources.values() if other is not source]
        for _ in range(source.waiting):
            observation, heard = source.peek()
            waited = self._clock() - heard
            if waited > timeout and source.waiting > 1:
                source.pop()
                continue
            try:
                view = placer.view(source, observation, waited)
            except NotYetError:
                break
            except TransformError as error:
                source.pop()
                source.fault = str(error)
                if is_settled and waited <= timeout:
                    notices.append(Notice.refusal(source.name, error, recurring=True))
                continue
            source.pop()
            source.fault = view.blindness
            if view.advice:
                warn("advice", f"set {source.name}.{view.advice}")
            if view.blindness:
                warn("blindness", view.blindness)
                continue
            source.note_useful(view, heard)
            if source.options.marking:
                sweep = placer.sweep(view, observation.stamp)
                leaving = self.lookout.see(str(source), sweep, placer.placement, placer.body)
                view.returns = view.returns[~leaving]
            robot = placer.robot.pose
            evidence = Evidence(view, placer.walls, self._settings, robot, self._near, heard)
            if evidence.apply(source, others):
                warn("marks", f"it has over {MAX_MARKS:,} marks, and the oldest were dropped")
            # The robot cannot be standing on an obstacle, and its sensors cannot look there.
            source.marks.drop(source.marks.distances(robot) < underfoot(placer.body))
        if source.dropped and is_settled:
            warn("queue", f"{source.dropped} messages came too fast, and were dropped")
        source.dropped = 0
        return notices
