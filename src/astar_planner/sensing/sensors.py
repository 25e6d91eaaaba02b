"""All the robot's sensors: places their messages, keeps their marks, and notices a blind one."""

import math
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers, Marks
from astar_planner.sensing.localisation import Localisation, Placement
from astar_planner.sensing.marks import LAST_SEEN, MAX_MARKS
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.obstacles import MarkingRules
from astar_planner.sensing.self_filter import body_reach, on_body, underfoot
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Arrival, Source
from astar_planner.sensing.transform_tree import NotYetError, TransformError
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context, Observation, View
from astar_planner.sensing.walls import Walls, same_place
from astar_planner.sensing.warm_up import warm_up_sensor

MAX_FRAMES_PER_TOPIC = 16
TRANSFORM_WAIT = 0.6  # s that a message waits for the transforms of its stamp
# Within this of its body, the robot could reach a mark before it sees the place again.
WITHIN_REACH = 3.5  # m
OFF_THE_FLOOR = 0.5  # m; a base frame this far from z = 0 shows that the floor is elsewhere too


class Sensors:
    """`add` and `refuse` may be called from one thread, and all else from another."""

    def __init__(self, localisation: Localisation, clock: Callable[[], float]) -> None:
        self._localisation, self._clock = localisation, clock
        self._lock = threading.Lock()  # guards the two dictionaries, which are replaced whole
        self._options: Mapping[str, SourceSettings] = {}
        self._sources: dict[tuple[str, str | None], Source] = {}
        self._settings = SensingSettings()
        self._loaded: set[str] = set()  # the data types whose kernels are ready
        self._map: tuple[str, Grid] | None = None
        self._to_grid = Transform()
        self._correction: tuple[str, Transform] | None = None  # the odometry's frame on the map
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

        with self._lock:
            sources = {key: source for key, source in self._sources.items() if is_kept(key[0])}
            for name in set(required) - {name for name, _ in sources}:
                sources[name, None] = Source(name, None, options[name].data_type, self._clock())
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

    @property
    def waiting(self) -> bool:
        return any(source.waiting for source in self._sources.values())

    def have_looked_since(self, moment: float) -> bool:
        return all(source.useful > moment for source in self._sources.values())

    def require_sight(self) -> None:
        """Raises `no_scan`, naming each sensor that has been of no use for too long."""
        now, timeout = self._clock(), self._settings.scan_timeout
        troubles = [source.trouble(now, timeout) for source in self._sources.values()]
        if any(troubles):
            raise PlanningError(Reason.NO_SCAN, "; ".join(filter(None, troubles)))

    def update(self, frame: str, layers: Layers) -> list[Notice]:
        """Mark and clear by every message that can be placed. Gives what was wrong with any."""
        self._follow_map(frame, layers)
        if not self._sources:
            return []
        try:
            placement = self._localisation.placement(frame, self._settings.base_frame)
            robot = self._to_grid @ placement.of(placement.base_frame)
        except TransformError as error:
            self.skip(str(error))
            return []
        self._follow_correction(placement, robot, body_reach(layers.settings))
        notices = []
        for source in self._sources.values():
            if source.waiting and self._options[source.name].data_type in self._loaded:
                notices += self._read(source, placement, robot, layers)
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

    def clear(self, wanted: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        """Forget every mark, or those whose `(K, 2)` places on the map are `wanted`."""
        for source in self._sources.values():
            store = source.marks
            if wanted:
                store.drop(wanted(self._to_grid.inverse().apply(store.points)))
            else:
                store.drop(np.ones(len(store.rows), np.bool_))

    def expire(self, layers: Layers, robot: tuple[float, ...]) -> None:
        """Forget old marks that the robot would see again in good time, if they are still true."""
        here = (self._to_grid @ Transform.from_pose(*robot)).pose
        reach = WITHIN_REACH + body_reach(layers.settings)
        for source in self._sources.values():
            store = source.marks
            if source.looks_ahead and len(store.rows):
                # Counted to the sensor's last use, so that marks do not age while it is dead.
                old = source.useful - store.rows[:, LAST_SEEN] > self._settings.mark_lifetime
                store.drop(old & (store.distances(here) > reach))

    def _heard(self, name: str, frame: str) -> Source | None:
        self._localisation.note_robot()
        now = self._clock()
        with self._lock:
            if name not in self._options:
                return None
            if (name, frame) not in self._sources:
                if sum(key[0] == name for key in self._sources) >= MAX_FRAMES_PER_TOPIC:
                    raise ValueError(f"its topic carries over {MAX_FRAMES_PER_TOPIC} frames")
                source = Source(name, frame, self._options[name].data_type, now)
                sources = {**self._sources, (name, frame): source}
                if awaited := sources.pop((name, None), None):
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

    def _follow_correction(self, placement: Placement, robot: Transform, body: float) -> None:
        """When the localiser moves the robot, what stands near the robot moves with it."""
        before, self._correction = self._correction, None
        for link in placement.corrections:
            self._correction = link.child, placement.of(link.child)
            if before and before[0] == link.child and before != self._correction:
                on_map = self._correction[1] @ before[1].inverse()
                shift = self._to_grid @ on_map @ self._to_grid.inverse()
                was_at = (shift.inverse() @ robot).pose
                for source in self._sources.values():
                    near = source.marks.distances(was_at) <= WITHIN_REACH + body
                    source.marks.move(shift, near)

    def _read(
        self, source: Source, placement: Placement, robot: Transform, layers: Layers
    ) -> list[Notice]:
        notices = []

        def warn(about: str, text: str) -> None:
            notices.append(Notice(f"{source} {about}", f"{source}: {text}", recurring=True))

        walls, body = Walls.of(layers.grid, layers.settings), body_reach(layers.settings)
        rules = MarkingRules(walls, self._settings, robot.pose, self._settings.near_range + body)
        options = self._options[source.name]
        others = [other for other in self._sources.values() if other is not source]
        for _ in range(source.waiting):
            arrival = source.peek()
            try:
                view = self._view(source, arrival, options, placement, robot, layers)
            except NotYetError:
                break
            except TransformError as error:
                source.pop()
                source.fault = str(error)
                notices.append(Notice.refusal(source.name, error, recurring=True))
                continue
            source.pop()
            source.fault = view.blindness
            if view.advice:
                warn("advice", f"set {source.name}.{view.advice}")
            if view.blindness:
                warn("blindness", view.blindness)
                continue
            source.useful, source.looks_ahead = arrival.heard, view.looks_ahead
            source.surrounded = view.surrounded
            if rules.apply(view, source, options, others, arrival.heard):
                warn("marks", f"it has over {MAX_MARKS:,} marks, and the oldest were dropped")
            # The robot cannot be standing on an obstacle, and its sensors cannot look there.
            source.marks.drop(source.marks.distances(robot.pose) < underfoot(layers.settings))
        if source.dropped:
            warn("queue", f"{source.dropped} messages came too fast, and were dropped")
            source.dropped = 0
        return notices

    def _view(
        self,
        source: Source,
        arrival: Arrival,
        options: SourceSettings,
        placement: Placement,
        robot: Transform,
        layers: Layers,
    ) -> View:
        observation, settings = arrival.observation, self._settings
        wait = self._clock() - arrival.heard < TRANSFORM_WAIT
        height = robot.translation[2]
        floor = height if abs(height) > OFF_THE_FLOOR else 0.0
        to_grid = Transform((0.0, 0.0, -floor)) @ self._to_grid
        above_floor = options.on_floor_at(floor)
        if above_floor is None or options.max_global_height <= floor:
            raise TransformError(f"its heights leave nothing above the floor, at z = {floor:.2f} m")

        def place(frame: str, stamp: float) -> Transform:
            return to_grid @ placement.of(frame, stamp, settings.pose_timeout, wait)

        # A cloud may come in a fixed frame, such as odom, which moves against the robot.
        mount = placement.tree.lookup(
            placement.base_frame,
            observation.frame or "(none)",
            observation.stamp,
            wait=wait,
            corrections=placement.corrections,
        )
        reach = options.obstacle_max_range or settings.obstacle_max_range
        walls, body = Walls.of(layers.grid, layers.settings), partial(on_body, layers.settings)
        up, down = placement.tree.chain(placement.base_frame, observation.frame)
        fixed = bool(up and not down)
        context = Context(walls, above_floor, reach, place, mount, body, fixed, source.surrounded)
        view = observation.view(context)
        lag = placement.latest_stamp - (observation.stamp or math.inf)
        if lag > settings.scan_timeout:
            raise TransformError(f"its stamps are {lag:.0f} s behind the robot's pose")
        return view
