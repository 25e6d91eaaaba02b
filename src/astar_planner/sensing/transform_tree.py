"""The tree of frames that /tf describes.

It is not tf2_ros, which has no wheel and imports rclpy, and which refuses a stamp that a
localiser's correction has not reached yet. Here that correction holds until the next one.
"""

import math
import threading
from bisect import bisect_left, bisect_right
from collections import ChainMap
from collections.abc import Callable, Collection, MutableMapping

from astar_planner.sensing.transforms import Stamped, Transform

MAX_FRAMES = 1000
FINEST = 0.01  # s; between two samples no farther apart, a third adds nothing
HISTORY = 10.0  # s that tf2 keeps; a sample older than that means that the clock was reset
# So does a run of samples that are all older than the newest, once it has lasted this long.
RESET_AFTER = 0.3  # s
EXTRAPOLATION = 0.06  # s past its last sample for which a link keeps its speed
HOLD = 1.0  # s outside its history for which a link's first or last sample serves
SPEED_INTERVAL = 0.25  # s
SWAY = 0.05  # m or rad that a body moves on its wheels
# A correction may be silent for this long, plus twice the longest pause that it has shown.
CORRECTION_AGE, LONGEST_PAUSE = 2.0, 5.0  # s


class TransformError(LookupError):
    """Two frames cannot be related. The text says why."""


class NotYetError(TransformError):
    """A transform for that stamp has not arrived, but is about to."""


class Link:
    """One frame's recent poses in its parent, in the order of their stamps."""

    def __init__(self, child: str, pose: Stamped, heard: float) -> None:
        self.child, self.parent = child, pose.frame
        self.heard = heard  # when the newest sample came; infinite for a static link
        self.pause: float | None = None  # the longest of late between two arrivals
        self.stamps, self.transforms = [pose.stamp], [pose.transform]
        self.has_travelled, self._first = False, pose.transform.pose

    @property
    def moves(self) -> bool:
        return self.heard < math.inf

    def takes(self, pose: Stamped, now: float) -> bool:
        """Whether `pose` belongs to this history."""
        late = self.stamps[-1] - pose.stamp
        reset = late > HISTORY or (late > 0 and now - self.heard > RESET_AFTER + (self.pause or 0))
        return self.moves and pose.frame == self.parent and not reset

    def add(self, pose: Stamped, now: float) -> None:
        if pose.stamp >= self.stamps[-1]:
            faded = (self.pause or 0.0) * 0.99
            self.pause, self.heard = min(max(now - self.heard, faded), LONGEST_PAUSE), now
        same = slice(bisect_left(self.stamps, pose.stamp), bisect_right(self.stamps, pose.stamp))
        self.stamps[same], self.transforms[same] = [pose.stamp], [pose.transform]
        middle = min(same.start, len(self.stamps) - 1) - 1
        if middle > 0 and self.stamps[middle + 1] - self.stamps[middle - 1] <= FINEST:
            del self.stamps[middle], self.transforms[middle]
        while len(self.stamps) > 2 and self.stamps[-1] - self.stamps[1] > HISTORY:
            del self.stamps[0], self.transforms[0]
        if not self.has_travelled:
            self.has_travelled = self._is_travelling()

    def _is_travelling(self) -> bool:
        """Whether it has left its first place or heading, and by steady motion, not by a jump."""
        if len(self.transforms) < 3 or len(set(self.transforms[-3:])) < 3:
            return False
        (x, y, yaw), (x0, y0, yaw0) = self.transforms[-1].pose, self._first
        return max(math.hypot(x - x0, y - y0), abs(math.remainder(yaw - yaw0, math.tau))) > SWAY

    def speed(self) -> float:
        """Over the slower of the last two intervals, so that a jump is no speed."""
        last = len(self.stamps) - 1
        middle = bisect_right(self.stamps, self.stamps[last] - SPEED_INTERVAL) - 1
        first = bisect_right(self.stamps, self.stamps[middle] - SPEED_INTERVAL) - 1
        if min(first, middle) < 0:
            return 0.0
        return min(
            math.dist(self.transforms[a].translation, self.transforms[b].translation)
            / (self.stamps[b] - self.stamps[a])
            for a, b in ((first, middle), (middle, last))
        )

    def correction_age(self, max_age: float) -> float:
        """How long this link may be silent if it is a localiser's, which may well be sparse."""
        pause = LONGEST_PAUSE if self.pause is None else self.pause
        return max(max_age, CORRECTION_AGE) + 2 * pause

    def at(self, stamp: float, wait: bool) -> Transform:
        """The pose at `stamp`, or the latest for 0."""
        stamps, transforms = self.stamps, self.transforms
        if not stamp or not self.moves:
            return transforms[-1]
        if not stamps[0] - HOLD <= stamp <= stamps[-1] + HOLD:
            raise TransformError(
                f"'{self.parent}' to '{self.child}' is known from {stamps[0]:.0f} to "
                f"{stamps[-1]:.0f} s, not at {stamp:.0f} s; do all nodes agree on use_sim_time?"
            )
        if stamp <= stamps[0] or (len(stamps) == 1 and not wait):
            return transforms[0]
        if stamp <= stamps[-1]:
            after = bisect_left(stamps, stamp)
            return self._between(after - 1, after, stamp)
        # A speed taken over less time than it is used for would magnify noise.
        ahead = stamp - stamps[-1]
        before = bisect_left(stamps, stamps[-1] - ahead) - 1
        if ahead <= EXTRAPOLATION and before >= 0:
            return self._between(before, -1, stamp)
        if wait:
            raise NotYetError(f"'{self.parent}' to '{self.child}' has not reached {stamp:.3f} s")
        return transforms[-1]

    def _between(self, first: int, second: int, stamp: float) -> Transform:
        share = (stamp - self.stamps[first]) / (self.stamps[second] - self.stamps[first])
        return self.transforms[first].towards(self.transforms[second], share)


Chain = tuple[list[Link], list[Link]]


class TransformTree:
    """One thread may add while others look up. Frames that this tree lacks come from `beneath`.

    Age is time since arrival by `clock`, so it does not depend on which clock made the stamps.
    """

    def __init__(self, clock: Callable[[], float], beneath: "TransformTree | None" = None) -> None:
        self._clock = clock
        self._lock: threading.RLock = beneath._lock if beneath else threading.RLock()
        self._chains: dict[tuple[TransformTree, str, str], Chain] = (
            beneath._chains if beneath else {}
        )
        self._own: dict[str, Link] = {}
        self._links: MutableMapping[str, Link] = (
            ChainMap(self._own, beneath._own) if beneath else self._own
        )

    def add(self, child: str, pose: Stamped, *, static: bool = False) -> None:
        """Record the pose of frame `child` in its parent, `pose.frame`."""
        if not child or not pose.frame or child == pose.frame:
            raise ValueError(
                f"frame_id and child_frame_id must name two frames, not '{pose.frame}' "
                f"and '{child}'"
            )
        now = self._clock()
        with self._lock:
            link = self._own.get(child)
            if link and not static and link.takes(pose, now):
                link.add(pose, now)
                return
            if link is None and len(self._own) >= MAX_FRAMES:
                del self._own[min(self._own, key=lambda frame: self._own[frame].heard)]
            self._own[child] = Link(child, pose, math.inf if static else now)
            self._chains.clear()

    def chain(self, target: str, source: str) -> Chain:
        """The links up from `target`, and up from `source`, to the first frame that they share."""
        with self._lock:
            if (key := (self, target, source)) not in self._chains:
                self._chains[key] = self._find_chain(target, source)
            return self._chains[key]

    def _find_chain(self, target: str, source: str) -> Chain:
        above_source, above_target = self._ancestry(source), self._ancestry(target)
        shared = next((frame for frame in above_source if frame in above_target), None)
        if shared is None:
            raise TransformError(
                f"no transform joins '{source}' to '{target}': "
                f"{_describe(above_source)}, and {_describe(above_target)}"
            )

        def below_shared(ancestry: dict[str, Link | None]) -> list[Link]:
            return [
                link for link in list(ancestry.values())[: list(ancestry).index(shared)] if link
            ]

        return below_shared(above_target), below_shared(above_source)

    def lookup(
        self,
        target: str,
        source: str,
        stamp: float = 0.0,
        *,
        max_age: float = math.inf,
        wait: bool = False,
        corrections: Collection[Link] = (),
    ) -> Transform:
        """The pose of frame `source` in frame `target` at `stamp`, or the latest for 0.

        Raises TransformError, also if a link has been silent for `max_age` seconds. With `wait`, a
        stamp just ahead of a link raises NotYetError in place of using its last sample.
        `corrections` count at their latest, as they do for the robot's own pose.
        """

        def climb(links: list[Link]) -> Transform:
            total = None
            for link in links:
                held = link in corrections
                allowed = link.correction_age(max_age) if held else max_age
                if self._clock() - link.heard > allowed:
                    raise TransformError(
                        f"'{link.parent}' to '{link.child}' has not arrived for over "
                        f"{allowed:.2g} s"
                    )
                step = link.at(0.0 if held else stamp, wait)
                total = step @ total if total else step
            return total or Transform()

        with self._lock:
            to_target, to_source = self.chain(target, source)
            return climb(to_target).inverse() @ climb(to_source) if to_target else climb(to_source)

    def speed(self, target: str, source: str, corrections: Collection[Link]) -> float:
        """Of the quickest link that `source` hangs from."""
        with self._lock:
            links = self.chain(target, source)[1]
            return max((link.speed() for link in links if link not in corrections), default=0.0)

    def _ancestry(self, frame: str) -> dict[str, Link | None]:
        """`frame` and those above it, each with its link. The last has one only in a loop."""
        ancestry: dict[str, Link | None] = {}
        while frame not in ancestry:
            link = ancestry[frame] = self._links.get(frame)
            if link:
                frame = link.parent
        return ancestry


def _describe(ancestry: dict[str, Link | None]) -> str:
    first, *above = ancestry
    if ancestry[above[-1] if above else first]:
        return f"'{first}' leads into a loop ({' -> '.join(map(repr, ancestry))})"
    return f"'{first}' hangs from '{above[-1]}'" if above else f"'{first}' has no parent"
