"""All that a plan depends on besides its goal, as the server's loop knows it now."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers, Marks, Overlay, ScaleError
from astar_planner.navigation.failure import Failure
from astar_planner.navigation.inbox import GridFeeds, Inbox, Region, drain
from astar_planner.navigation.settings import Configuration, Scales
from astar_planner.planning.body import Body, body_for
from astar_planner.planning.path_check import PathChecker
from astar_planner.planning.site import have_same_rules
from astar_planner.sensing.localisation import Localisation, RobotPose
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.sensors import Sensors
from astar_planner.sensing.transforms import Stamped, Transform

# A goal waits for these without limit.
AWAITED = (Reason.NO_MAP, Reason.NO_POSE, Reason.NO_SCAN)
SECOND_LOOK = 1.0  # s, at most, that queries wait for the sensors after marks were cleared


class Change(IntEnum):
    """How far the world has moved on from a snapshot. Each may include those before it."""

    NONE = 0
    MARKS = 1
    MAP = 2  # or a mask, a layer of cost, or what is closed
    RULES = 3  # the settings or the site, by which paths are made


class WorldModel:
    """`layers` is an immutable snapshot. `change_since` says how an older one differs."""

    def __init__(
        self, localisation: Localisation, configuration: Configuration, clock: Callable[[], float]
    ) -> None:
        self.localisation, self.clock = localisation, clock
        self.sensors = Sensors(localisation, clock)
        self.frame = "map"
        self.on_failure: Callable[[Failure], None] = lambda _: None  # it must be quick
        self.followers_lookahead = 0.0  # m, if it has said so
        self.map_refusal = ""  # of the last map, which matters while there is no other
        # By a mask's name: the topic on which it is due, or "" if no plan need wait for it.
        self.awaited_masks: dict[str, Callable[[], str]] = {}
        self.ignored: Region | None = None  # no mark is kept there
        self._layers: Layers | None = None
        self._checker: PathChecker | None = None
        self._refused_map: tuple[str, Grid] | None = None
        self._grids = GridFeeds()
        self._inspected: object = None
        self._cleared_at = -math.inf
        self._configure(configuration)

    @property
    def has_map(self) -> bool:
        return self._layers is not None

    @property
    def layers(self) -> Layers:
        """Raises `no_map` before the first map."""
        if self._layers is None:
            missing = "no map has arrived; start a map server, or remap the map topic"
            raise PlanningError(Reason.NO_MAP, self.map_refusal or missing)
        return self._layers

    @property
    def looking_again(self) -> bool:
        """Whether cleared marks may be about to return. A path through them would be false."""
        recent = self.clock() < self._cleared_at + SECOND_LOOK
        return recent and not self.sensors.have_looked_since(self._cleared_at)

    @property
    def body(self) -> Body:
        return body_for(self.layers.settings)

    @property
    def lookahead(self) -> float:
        return max(self.configuration.goal.lookahead, self.followers_lookahead)

    @property
    def scales(self) -> Scales:
        planning, sensing = self.layers.settings, self.configuration.sensing
        return Scales.of(planning, sensing.wall_margin, self.sensors.top_speed)

    # Questions

    def change_since(self, then: Layers | None) -> Change:
        now = self._layers
        if then is now:
            return Change.NONE
        if then is None or now is None or not have_same_rules(then, now):
            return Change.RULES
        same_map = then.grid is now.grid and then.settings == now.settings
        return Change.MARKS if same_map and _unsensed(then) == _unsensed(now) else Change.MAP

    def robot(self, max_age: float | None = None) -> RobotPose:
        """The robot's pose in the map's frame. Raises `no_map` or `no_pose`."""
        _, settings = self.layers, self.configuration.sensing
        max_age = max_age or settings.pose_timeout
        return self.localisation.robot(self.frame, settings.base_frame, max_age)

    def has_pose(self, max_age: float) -> bool:
        with suppress(PlanningError):
            return bool(self.robot(max_age))
        return False

    def on_map(self, pose: Stamped) -> Pose:
        """`pose` in the map's frame. Raises `no_map` or `no_transform`."""
        _ = self.layers
        return self.localisation.pose_in(self.frame, pose)

    def require_overlays(self) -> None:
        """Raises while a mask is missing, a mask or the site is unplaced, or the robot is blind."""
        if self._grids.unplaced:
            raise PlanningError(Reason.NO_TRANSFORM, self._grids.unplaced)
        for name, awaited in tuple(self.awaited_masks.items()):
            if not self._grids.has(name) and (topic := awaited()):
                missing = f"the keepout zones have not arrived on {topic}; activate its publisher"
                raise PlanningError(Reason.NO_MAP, missing)
        self.configuration.site.require_frame(self.frame)
        self.sensors.require_sight()

    def blocked_segments(
        self, poses: Points, way_out: int | None = 0, *, only_obstacles: bool = False
    ) -> list[int]:
        """As `Planner.blocked_segments`, on the newest layers."""
        checker, self._checker = self._checker, None  # a fault must leave none half updated
        if checker is None:
            checker = PathChecker(self.layers)
        elif checker.layers is not self.layers:
            checker.update(self.layers)
        self._checker = checker
        check = checker.obstructed_segments if only_obstacles else checker.blocked_segments
        return check(poses, way_out).tolist()

    # Changes

    def apply(self, inbox: Inbox) -> list[Notice]:
        """Take in all that has arrived. Gives what was wrong with any of it."""
        notices = self._apply_settings_and_map(inbox)
        clearings = drain(inbox.clearings)
        if self._layers is None:
            self.sensors.skip("there is no map")
            return notices
        notices += self._lay_grids(inbox.grids) + self._inspect_site()
        notices += self.sensors.update(self.frame, self.layers)
        for region in clearings:
            self.sensors.clear(region)
            self._cleared_at = self.clock()
        if self.ignored:
            self.sensors.clear(self.ignored)
        self._lay_marks()
        return notices

    def expire_marks(self, only_passers_by: bool) -> None:
        """Call it only while no trip has a way that depends on them."""
        with suppress(PlanningError):
            self.sensors.expire(self.layers, self.robot().pose, only_passers_by)
            self._lay_marks()

    def _configure(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.sensors.configure(configuration.sensing, configuration.sources, configuration.required)

    def _apply_settings_and_map(self, inbox: Inbox) -> list[Notice]:
        """Settings and a map may not suit each other. Either is tried again at the next change."""
        configurations, maps = drain(inbox.configurations), drain(inbox.maps)
        if not (configurations or maps):
            return []
        for configuration in configurations:
            self._configure(configuration)
        notices, wanted = [], self.configuration.planning
        if newest := maps[-1] if maps else self._refused_map:
            try:
                self._take_map(*newest)
                self._refused_map = None
                notices += [Notice("map size"), Notice("map values")]
            except ValueError as error:
                self._refused_map = newest
                notice = Notice.refusal(
                    "map values" if isinstance(error, ScaleError) else "map size", error
                )
                self.map_refusal = notice.text
                notices.append(notice)
        try:
            if old := self._layers:
                overlays = self.configuration.site.laid_among(old.overlays)
                if old.settings != wanted or set(overlays) != set(old.overlays):
                    self._layers = Layers(old.grid, wanted, overlays)
            notices.append(Notice("parameters"))
        except ValueError as error:
            notices.append(Notice.refusal("parameters", error))
        return notices

    def _take_map(self, frame: str, grid: Grid) -> None:
        frame, old = frame or "map", self._layers
        overlays = old.overlays if old and frame == self.frame else ()
        try:
            self._layers = Layers(
                grid, self.configuration.planning, self.configuration.site.laid_among(overlays)
            )
        except ValueError:
            if old is None or old.settings == self.configuration.planning:
                raise
            self._layers = Layers(grid, old.settings, overlays)
        self.frame = frame

    def _placed(self, frame: str, grid: Grid) -> Grid:
        """A grid of any frame, in the map's."""
        if frame in ("", self.frame):
            return grid
        origin = self.on_map(Stamped(frame, Transform.from_pose(*grid.origin)))
        return Grid(grid.data, grid.resolution, origin)

    def _lay_grids(self, grids: GridFeeds) -> list[Notice]:
        self._grids, costs = grids, self.configuration.site.cost_layers
        self._layers, notices = grids.laid_on(self.layers, self.frame, costs, self._placed)
        return notices

    def _inspect_site(self) -> list[Notice]:
        """Say what is doubtful about it, when it or the settings are new."""
        site = self.configuration.site
        if (inspected := (site, self.layers.settings)) == self._inspected:
            return []
        self._inspected = inspected
        return [Notice("site", site.warning(self.layers))]

    def _lay_marks(self) -> None:
        marks = self.sensors.overlays()
        if marks != self.layers.of_kind(Marks):
            self._layers = replace(self.layers, overlays=(*_unsensed(self.layers), *marks))


def _unsensed(layers: Layers) -> list[Overlay]:
    return [each for each in layers.overlays if not isinstance(each, Marks)]
