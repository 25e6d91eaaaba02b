"""Places scans where they were taken, keeps their marks, and notices when they stop."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.scan import Marks, Scan, Sweep
from astar_planner.navigation.live_map import LiveMap
from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.status import Note
from astar_planner.navigation.transforms import NotYetError, Transform, TransformError

MAX_WAITING_SCANS = 10
TRANSFORM_PATIENCE = 0.1  # s that a scan waits for the transforms of its stamp


class Lidar:
    """The scans' part of a LiveMap. Times are seconds by `clock`."""

    def __init__(
        self, live_map: LiveMap, localisation: Localisation, clock: Callable[[], float]
    ) -> None:
        self._map = live_map
        self._localisation = localisation
        self._clock = clock
        self._waiting: deque[tuple[Scan, float]] = deque(maxlen=MAX_WAITING_SCANS)
        self._marks = Marks()
        self._marks_frame = live_map.frame
        self._last_heard: float | None = None

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, scan: Scan, heard: float) -> None:
        self._waiting.append((scan, heard))

    def forget(self) -> None:
        self._waiting.clear()
        self._marks = Marks()
        self._map.set_marks(self._marks.points)

    def apply(self, options: NodeSettings) -> list[Note]:
        """Mark and clear by every scan that can be placed. Returns what was wrong with any."""
        if not self._map.ready:
            self._waiting.clear()
        if not self._waiting:
            return []
        if self._marks_frame != self._map.frame:
            self._marks, self._marks_frame = Marks(), self._map.frame
        notes = []
        while self._waiting:
            scan, heard = self._waiting.popleft()
            try:
                if not self._use(scan, heard, options):
                    notes.append(Note("scan", "scan: no beam has a valid range"))
            except NotYetError:
                self._waiting.appendleft((scan, heard))
                break
            except (TransformError, ValueError) as error:
                notes.append(Note.refusal("scan", error))
        self._map.set_marks(self._marks.points)
        return notes

    def require_alive(self, options: NodeSettings) -> None:
        """Raise `no_scan` if scans were used and have stopped."""
        if self._last_heard is not None and self._clock() - self._last_heard > options.scan_timeout:
            raise PlanningError(
                Reason.NO_SCAN,
                f"no usable scan for over {options.scan_timeout:g} s; "
                "check the lidar and its transform, or raise scan_timeout",
            )

    def _use(self, scan: Scan, heard: float, options: NodeSettings) -> bool:
        """Apply one scan, and say whether it saw anything."""
        patient = self._clock() - heard < TRANSFORM_PATIENCE
        sensor = self._localisation.lookup(
            self._map.frame, scan.frame, scan.stamp, max_age=options.pose_timeout, patient=patient
        )
        sweep = Sweep(scan, sensor.planar)
        pause = math.inf if self._last_heard is None else heard - self._last_heard
        self._last_heard = heard
        if sweep.blind:
            return False

        grid, settings = self._map.planner.grid, self._map.settings
        # Marks grow old only while the lidar works: a dead one must not clear the road.
        if pause <= options.scan_timeout:
            self._marks.age(pause / options.mark_lifetime)
        self._marks.clear(sweep, grid.resolution)
        returns = sweep.returns(
            grid, settings.occupied_threshold, options.obstacle_max_range, options.wall_margin
        )
        centre = (sensor @ self._base_in(scan.frame, options)).translation[:2]
        self._marks.add(returns[np.hypot(*(returns - centre).T) > settings.robot_radius], grid)
        return True

    def _base_in(self, sensor_frame: str, options: NodeSettings) -> Transform:
        """The robot's centre as the sensor sees it, or the sensor itself if that is unknown."""
        try:
            return self._localisation.lookup(sensor_frame, options.base_frame)
        except TransformError:
            return Transform()
