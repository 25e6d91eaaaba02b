"""The map as it stands now, with its keepout mask and marks, held in one Planner."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid, Points
from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.transforms import Stamped, Transform
from astar_planner.planning.planner import Planner
from astar_planner.settings import Settings


class LiveMap:
    """Keeps the last good value of each input. A change that raises ValueError changes nothing.

    `revision` grows with every change to what plans depend on; `edits` leaves out the marks.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.frame = "map"
        self.revision = 0
        self.edits = 0
        self._planner: Planner | None = None
        self._grid: Grid | None = None
        self._keepout: tuple[str, Grid] | None = None  # as it came: its frame and mask
        self._placed_keepout: Grid | None = None  # in the map's frame
        self._keepout_frame = ""  # the map frame that the newest mask has been laid in
        self._marks: Points = np.empty((0, 2))

    @property
    def ready(self) -> bool:
        return self._grid is not None

    def require(self) -> Grid:
        """The map. Raises `no_map` before the first."""
        if self._grid is None:
            raise PlanningError(
                Reason.NO_MAP, "no map has arrived; start a map server, or remap the map topic"
            )
        return self._grid

    @property
    def planner(self) -> Planner:
        if self._planner:
            return self._planner
        planner = Planner(self.require(), self.settings)
        planner.set_keepout(self._placed_keepout)
        planner.set_marks(self._marks)
        self._adopt(planner)
        return planner

    def distrust(self) -> None:
        """After a fault, have the next use build a new planner from the inputs."""
        self._planner = None

    def set_map(self, frame: str, grid: Grid) -> None:
        frame = frame or "map"
        if self.ready and frame == self.frame:
            with self._changing() as planner:
                planner.update(grid)
        else:
            self._adopt(Planner(grid, self.settings))
            self.frame, self._marks = frame, np.empty((0, 2))
            self._placed_keepout, self._keepout_frame = None, ""
        self._grid = grid

    def configure(self, settings: Settings) -> None:
        if self.ready:
            with self._changing() as planner:
                planner.configure(settings)
        self.settings = settings

    def set_keepout(self, frame: str, mask: Grid) -> None:
        """The mask takes effect at `place_keepout`; until then the last one stays."""
        self._keepout = frame, mask
        self._keepout_frame = ""

    def place_keepout(self, localisation: Localisation) -> None:
        """Lay any waiting mask on the map. Raises `no_transform`."""
        if not (self._keepout and self.ready) or self._keepout_frame == self.frame:
            return
        frame, mask = self._keepout
        if frame not in ("", self.frame):
            origin = Stamped(frame, Transform.from_pose(*mask.origin))
            try:
                mask = Grid(mask.data, mask.resolution, localisation.carry(origin, self.frame))
            except (PlanningError, ValueError) as error:
                raise PlanningError(
                    Reason.NO_TRANSFORM, f"the keepout mask cannot be laid on the map: {error}"
                ) from None
        self._keepout_frame = self.frame
        with self._changing() as planner:
            planner.set_keepout(mask)
        self._placed_keepout = mask

    def set_marks(self, points: Points) -> None:
        if self.ready:
            with self._changing(edit=False) as planner:
                planner.set_marks(points)
            self._marks = points

    def _adopt(self, planner: Planner) -> None:
        self._planner = planner
        self.revision += 1
        self.edits += 1

    @contextmanager
    def _changing(self, *, edit: bool = True) -> Iterator[Planner]:
        planner = self.planner
        before = planner.revision
        yield planner
        if planner.revision != before:
            self.revision += 1
            self.edits += edit
