"""All that a plan depends on besides its goal, as the server's loop knows it now."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Layers, Marks, Overlay
from astar_planner.navigation.inbox import Inbox, drain
from astar_planner.navigation.settings import Configuration
from astar_planner.navigation.site import GridFeeds
from astar_planner.planning.lanes.fit import misfit
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.path_check import PathChecker
from astar_planner.sensing.localisation import Localisation, RobotPose
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.sensors import Sensors
from astar_planner.sensing.transforms import Stamped, Transform

# A goal waits for these without limit.
AWAITED = (Reason.NO_MAP, Reason.NO_POSE, Reason.NO_SCAN)
SECOND_LOOK = 1.0  # s, at most, that queries wait for the sensors after marks were cleared


class WorldModel:
    """`layers` is an immutable snapshot, and a new object after any change.

    `edits` counts the changes other than to marks.
    """

    def __init__(
        self, localisation: Localisation, configuration: Configuration, clock: Callable[[], float]
    ) -> None:
        self.localisation, self.clock = localisation, clock
        self.sensors = Sensors(localisation, clock)
        self.frame = "map"
        self.edits = 0
        # By a mask's name: the topic on which it is due, or "" if no plan need wait for it.
        self.awaited_masks: dict[str, Callable[[], str]] = {}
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
            raise PlanningError(
                Reason.NO_MAP, "no map has arrived; start a map server, or remap the map topic"
            )
        return self._layers

    @property
    def looking_again(self) -> bool:
        """Whether cleared marks may be about to return. A path through them would be false."""
        recent = self.clock() < self._cleared_at + SECOND_LOOK
        return recent and not self.sensors.have_looked_since(self._cleared_at)

    # Questions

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
        """Raises while a mask is missing, a mask or lanes are unplaced, or the robot is blind."""
        if self._grids.unplaced:
            raise PlanningError(Reason.NO_TRANSFORM, self._grids.unplaced)
        for name, awaited in tuple(self.awaited_masks.items()):
            if not self._grids.has(name) and (topic := awaited()):
                missing = f"the keepout zones have not arrived on {topic}; activate its publisher"
                raise PlanningError(Reason.NO_MAP, missing)
        lanes = self.configuration.site.lanes
        if lanes and lanes.graph.frame not in ("", self.frame):
            frames = f"the frame '{lanes.graph.frame}', but the map is in '{self.frame}'"
            raise PlanningError(Reason.NO_TRANSFORM, f"the nodes of lanes_file are in {frames}")
        self.sensors.require_sight()

    def blocked_segments(self, poses: Points, way_out: int | None = 0) -> list[int]:
        """As `Planner.blocked_segments`, on the newest layers."""
        checker, self._checker = self._checker, None  # a fault must leave none half updated
        if checker is None:
            checker = PathChecker(self.layers)
        elif checker.layers is not self.layers:
            checker.update(self.layers)
        self._checker = checker
        return checker.blocked_segments(poses, way_out).tolist()

    # Changes

    def apply(self, inbox: Inbox) -> list[Notice]:
        """Take in all that has arrived. Gives what was wrong with any of it."""
        notices = self._apply_settings_and_map(inbox)
        clearings = drain(inbox.clearings)
        if self._layers is None:
            self.sensors.skip("there is no map")
            return notices
        notices += self._lay_grids(inbox.grids) + self._inspect_lanes()
        notices += self.sensors.update(self.frame, self.layers)
        for region in clearings:
            self.sensors.clear(region)
            self._cleared_at = self.clock()
        self._lay_marks()
        return notices

    def expire_marks(self) -> None:
        """Call it only while no trip depends on them."""
        with suppress(PlanningError):
            self.sensors.expire(self.layers, self.robot().pose)
            self._lay_marks()

    def edit(self, layers: Layers) -> None:
        self._layers = layers
        self.edits += 1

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
                notices.append(Notice("map size"))
            except ValueError as error:
                self._refused_map = newest
                notices.append(Notice.refusal("map size", error))
        try:
            if old := self._layers:
                overlays = self._with_lanes(old.overlays)
                if old.settings != wanted or set(overlays) != set(old.overlays):
                    self.edit(Layers(old.grid, wanted, overlays))
            notices.append(Notice("parameters"))
        except ValueError as error:
            notices.append(Notice.refusal("parameters", error))
        return notices

    def _take_map(self, frame: str, grid: Grid) -> None:
        frame, old = frame or "map", self._layers
        overlays = old.overlays if old and frame == self.frame else ()
        try:
            self.edit(Layers(grid, self.configuration.planning, self._with_lanes(overlays)))
        except ValueError:
            if old is None or old.settings == self.configuration.planning:
                raise
            self.edit(Layers(grid, old.settings, overlays))
        self.frame = frame

    def _placed(self, frame: str, grid: Grid) -> Grid:
        """A grid of any frame, in the map's."""
        if frame in ("", self.frame):
            return grid
        origin = self.on_map(Stamped(frame, Transform.from_pose(*grid.origin)))
        return Grid(grid.data, grid.resolution, origin)

    def _lay_grids(self, grids: GridFeeds) -> list[Notice]:
        self._grids, site = grids, self.configuration.site
        layers, notices = grids.laid_on(self.layers, self.frame, site, self._placed)
        if layers is not self.layers:
            self.edit(layers)
        return notices

    def _with_lanes(self, overlays: tuple[Overlay, ...]) -> tuple[Overlay, ...]:
        lanes = self.configuration.site.lanes
        others = tuple(each for each in overlays if not isinstance(each, Lanes))
        return (*others, lanes) if lanes else others

    def _inspect_lanes(self) -> list[Notice]:
        """Say which lanes the robot does not fit, when they or the settings are new."""
        lanes, doubts, _ = self.configuration.site
        if (inspected := (lanes, self.layers.settings)) == self._inspected:
            return []
        self._inspected = inspected
        if lanes is None:
            return [Notice("lanes")]
        bare = PathChecker(self.layers.without_kind(Lanes, Marks))
        unfit = misfit(lanes, partial(bare.blocked_segments, way_out=0))
        return [Notice("lanes", "; ".join(filter(None, (doubts, unfit))))]

    def _lay_marks(self) -> None:
        marks = self.sensors.overlays()
        if marks != self.layers.of_kind(Marks):
            others = (each for each in self.layers.overlays if not isinstance(each, Marks))
            self._layers = replace(self.layers, overlays=(*others, *marks))
