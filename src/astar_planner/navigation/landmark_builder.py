"""When landmark tables are worth building, and the thread that builds them."""

import math
import threading
from collections.abc import Callable

import numpy as np

from astar_planner.maps.grid import Grid
from astar_planner.planning.landmarks import Landmarks
from astar_planner.planning.planner import Planner, engine_of

# Seconds without an edit before the first build, the second, and so on. A SLAM map that changes
# every few seconds outdates each build, and soon is never quiet for long enough to start another.
QUIET_BEFORE_BUILD = (0.0, 2.0, 15.0, 60.0)
# Tables that served this long were worth their build, and the count starts again.
WORTHWHILE_LIFE = 120.0  # s


class LandmarkBuilder:
    """Keeps a planner supplied with landmarks, without building them over and over."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.wanted = False  # whether `update` should be called again though nothing changes
        self._clock = clock
        self._edited_at = self._started_at = -math.inf
        self._grid: Grid | None = None
        self._recent_builds = 0
        self._landmarks: Landmarks | None = None
        self._thread: threading.Thread | None = None

    def update(self, planner: Planner, edited: bool) -> bool:
        """Start a build if one is due, and say whether it did."""
        now = self._clock()
        if self._thread and not self._thread.is_alive():
            self._landmarks = self._thread = None  # so that outdated tables are freed
        old, self._grid = self._grid, planner.grid
        if edited and not _is_repeat(old, planner.grid):
            self._edited_at = now
        if not self.wanted and now - self._started_at > WORTHWHILE_LIFE:
            self._recent_builds = min(self._recent_builds, 1)
        self.wanted = engine_of(planner).needs_preparing
        quiet = QUIET_BEFORE_BUILD[min(self._recent_builds, len(QUIET_BEFORE_BUILD) - 1)]
        if not self.wanted or now - self._edited_at < quiet:
            return False
        self.stop()
        self.wanted, self._started_at = False, now
        self._recent_builds += 1
        self._landmarks = engine_of(planner).start_preparing()
        self._thread = threading.Thread(target=self._landmarks.build, name="landmarks", daemon=True)
        self._thread.start()
        return True

    def stop(self) -> None:
        if self._landmarks and self._thread:
            self._landmarks.discard()
            self._thread.join()


def _is_repeat(old: Grid | None, new: Grid) -> bool:
    """Whether the same map has only been sent again, as SLAM does while the robot stands."""
    if old is None or old is new:
        return False
    return old.same_geometry(new) and np.array_equal(old.data, new.data)
