"""When landmark tables are worth building, and the thread that builds them."""

import math
import threading
from collections.abc import Callable

from astar_planner.navigation.live_map import LiveMap
from astar_planner.planning.landmarks import Landmarks

# Seconds without an edit before the first build, the second, and so on. A SLAM map that changes
# every few seconds outdates each build, and soon is never quiet for long enough to start another.
QUIET_BEFORE_BUILD = (0.0, 2.0, 15.0, 60.0)
# Tables that served this long were worth their build, and the count starts again.
WORTHWHILE_LIFE = 120.0  # s


class LandmarkBuilder:
    """Keeps a LiveMap supplied with landmarks, without building them over and over."""

    def __init__(self, live_map: LiveMap, clock: Callable[[], float]) -> None:
        self._map = live_map
        self._clock = clock
        self._edits = 0
        self._edited_at = -math.inf
        self._started_at = -math.inf
        self._recent_builds = 0
        self._landmarks: Landmarks | None = None
        self._thread: threading.Thread | None = None

    @property
    def ready(self) -> bool:
        return self._map.ready and self._map.planner.landmarks_ready

    def update(self) -> bool:
        """Start a build if one is due, and say whether it did."""
        now = self._clock()
        if self._thread and not self._thread.is_alive():
            self._landmarks = self._thread = None  # so that outdated tables are freed
        if self._edits != self._map.edits:
            self._edits, self._edited_at = self._map.edits, now
        if self.ready and now - self._started_at > WORTHWHILE_LIFE:
            self._recent_builds = 1
        if not (self._map.ready and self._map.planner.needs_landmarks):
            return False
        quiet = QUIET_BEFORE_BUILD[min(self._recent_builds, len(QUIET_BEFORE_BUILD) - 1)]
        if now - self._edited_at < quiet:
            return False
        self.stop()
        self._started_at = now
        self._recent_builds += 1
        self._landmarks = self._map.planner.start_landmarks()
        self._thread = threading.Thread(target=self._landmarks.build, name="landmarks", daemon=True)
        self._thread.start()
        return True

    def stop(self) -> None:
        if self._landmarks and self._thread:
            self._landmarks.discard()
            self._thread.join()
