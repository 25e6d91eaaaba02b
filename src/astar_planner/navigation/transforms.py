"""Rigid transforms, and the tree of frames that /tf describes."""

import math
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, MutableMapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pose = tuple[float, float, float]  # x, y, yaw
Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w

MAX_COORDINATE = 1e12  # m
MAX_FRAMES = 1000
SAMPLES_PER_FRAME = 1000
# A link's first or last sample also serves for stamps this many seconds outside its history.
HOLD = 1.0


class TransformError(LookupError):
    """Two frames cannot be related. The text says why."""


class NotYetError(TransformError):
    """A transform for that stamp has not arrived, but is about to."""


class Transform(NamedTuple):
    """The pose of a child frame in its parent. Plain floats are many times quicker than arrays."""

    translation: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def checked(cls, translation: Vector, rotation: Quaternion) -> "Transform":
        """Normalise the rotation. A ValueError names the field that cannot be used."""
        if not all(abs(value) <= MAX_COORDINATE for value in translation):
            raise ValueError(
                f"position must be finite and within {MAX_COORDINATE:g} m, not {translation}"
            )
        norm = math.hypot(*rotation)
        if not 0 < norm < math.inf:
            raise ValueError(f"orientation must be a finite, non-zero quaternion, not {rotation}")
        x, y, z, w = rotation
        return cls(translation, (x / norm, y / norm, z / norm, w / norm))

    @classmethod
    def from_pose(cls, x: float, y: float, yaw: float = 0.0) -> "Transform":
        return cls((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    @property
    def pose(self) -> Pose:
        """x, y and yaw, as seen from above."""
        x, y, z, w = self.rotation
        yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        return self.translation[0], self.translation[1], yaw

    @property
    def planar(self) -> NDArray[np.float64]:
        """The `(2, 3)` matrix that takes (x, y, 1) in the child's plane to x, y in the parent."""
        columns = self._turn((1.0, 0.0, 0.0)), self._turn((0.0, 1.0, 0.0)), self.translation
        return np.array(columns).T[:2]

    def __matmul__(self, inner: "Transform") -> "Transform":
        """`a_from_b @ b_from_c` is `a_from_c`."""
        dx, dy, dz = self._turn(inner.translation)
        px, py, pz = self.translation
        ax, ay, az, aw = self.rotation
        bx, by, bz, bw = inner.rotation
        rotation = (
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        )
        return Transform((px + dx, py + dy, pz + dz), rotation)

    def inverse(self) -> "Transform":
        x, y, z, w = self.rotation
        px, py, pz = self.translation
        return Transform(rotation=(-x, -y, -z, w)) @ Transform((-px, -py, -pz))

    def towards(self, other: "Transform", share: float) -> "Transform":
        """Interpolate: `share` 0 gives this transform, and 1 the other."""
        # q and -q are one rotation; take the sign that turns the short way.
        sign = math.copysign(1, np.dot(self.rotation, other.rotation))
        ends = np.array([(*self.translation, *self.rotation), (*other[0], *other[1])])
        ends[1, 3:] *= sign
        px, py, pz, x, y, z, w = (ends[0] + share * (ends[1] - ends[0])).tolist()
        return Transform.checked((px, py, pz), (x, y, z, w))

    def _turn(self, vector: Vector) -> Vector:
        x, y, z, w = self.rotation
        vx, vy, vz = vector
        tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
        return (
            vx + w * tx + y * tz - z * ty,
            vy + w * ty + z * tx - x * tz,
            vz + w * tz + x * ty - y * tx,
        )


class Stamped(NamedTuple):
    """A pose in a named frame. An empty frame means the map's. `stamp` is in ROS seconds."""

    frame: str
    transform: Transform
    stamp: float = 0.0


@dataclass
class _Link:
    parent: str
    samples: deque[Stamped]  # oldest first, never empty
    heard: float  # when the last one came, by the tree's clock; infinite for a static link

    def at(self, child: str, stamp: float, patient: bool) -> Transform:
        if not stamp or self.heard == math.inf:
            return self.samples[-1].transform
        samples = tuple(self.samples)
        first, last = samples[0], samples[-1]
        if not first.stamp - HOLD <= stamp <= last.stamp + HOLD:
            raise TransformError(
                f"'{self.parent}' to '{child}' is known from {first.stamp:.0f} to "
                f"{last.stamp:.0f} s, not at {stamp:.0f} s; do all nodes agree on use_sim_time?"
            )
        if stamp > last.stamp and patient:
            raise NotYetError(f"'{self.parent}' to '{child}' has not reached {stamp:.3f} s")
        later = last
        for sample in reversed(samples):
            if sample.stamp <= stamp:
                span = later.stamp - sample.stamp
                share = (stamp - sample.stamp) / span if span else 0.0
                return sample.transform.towards(later.transform, share)
            later = sample
        return first.transform


class TransformTree:
    """Each frame's recent poses in its parent.

    One thread may add while others look up. Frames that this tree lacks come from `beneath`.
    Age is time since arrival by `clock`, so it does not depend on which clock made the stamps.
    """

    def __init__(self, clock: Callable[[], float], beneath: "TransformTree | None" = None) -> None:
        self._clock = clock
        self._own: dict[str, _Link] = {}
        self._links: MutableMapping[str, _Link] = (
            ChainMap(self._own, beneath._own) if beneath else self._own
        )

    def add(self, child: str, pose: Stamped, *, static: bool = False) -> None:
        """Record the pose of frame `child` in its parent, `pose.frame`."""
        if not child or not pose.frame or child == pose.frame:
            raise ValueError(
                f"frame_id and child_frame_id must name two frames, not '{pose.frame}' "
                f"and '{child}'"
            )
        heard = math.inf if static else self._clock()
        link = self._own.get(child)
        if link and link.parent == pose.frame and link.samples[-1].stamp <= pose.stamp:
            link.samples.append(pose)
            link.heard = heard
            return
        # A new frame, a new parent, or a clock that jumped back: no history applies.
        if link is None and len(self._own) >= MAX_FRAMES:
            del self._own[min(self._own, key=lambda frame: self._own[frame].heard)]
        self._own[child] = _Link(pose.frame, deque([pose], SAMPLES_PER_FRAME), heard)

    def lookup(
        self,
        target: str,
        source: str,
        stamp: float = 0.0,
        *,
        max_age: float = math.inf,
        patient: bool = False,
    ) -> Transform:
        """The pose of frame `source` in frame `target` at `stamp`, or the latest for 0.

        Raises TransformError, also if a link has been silent for `max_age` seconds. If `patient`,
        a stamp just ahead of a link raises NotYetError in place of using its last sample.
        """
        above_source, above_target = self._ancestry(source), self._ancestry(target)
        shared = next((frame for frame in above_source if frame in above_target), None)
        if shared is None:
            raise TransformError(
                f"no transform joins '{source}' to '{target}': "
                f"{_describe(above_source)}, and {_describe(above_target)}"
            )

        def climb(ancestry: dict[str, _Link | None]) -> Transform:
            total = Transform()
            for frame, link in ancestry.items():
                if frame == shared or link is None:
                    break
                if self._clock() - link.heard > max_age:
                    raise TransformError(
                        f"'{link.parent}' to '{frame}' has not arrived for over {max_age:g} s"
                    )
                total = link.at(frame, stamp, patient) @ total
            return total

        return climb(above_target).inverse() @ climb(above_source)

    def _ancestry(self, frame: str) -> dict[str, _Link | None]:
        """`frame` and those above it, each with its link. The last has one only in a loop."""
        ancestry: dict[str, _Link | None] = {}
        while frame not in ancestry:
            link = ancestry[frame] = self._links.get(frame)
            if link:
                frame = link.parent
        return ancestry


def _describe(ancestry: dict[str, _Link | None]) -> str:
    first, *above = ancestry
    if ancestry[above[-1] if above else first]:
        return f"'{first}' leads into a loop ({_quoted(ancestry)})"
    return f"'{first}' hangs from '{above[-1]}'" if above else f"'{first}' has no parent"


def _quoted(frames: Iterable[str]) -> str:
    return " -> ".join(f"'{frame}'" for frame in frames)
