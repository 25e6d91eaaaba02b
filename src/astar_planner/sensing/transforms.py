"""Rigid transforms in three dimensions."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Pose

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w

MAX_COORDINATE = 1e12  # m


class Transform(NamedTuple):
    """The pose of a child frame in its parent. Plain floats are many times quicker than arrays."""

    translation: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def checked(cls, translation: Vector, rotation: Quaternion) -> "Transform":
        """Normalise the rotation. A ValueError names the field that cannot be used."""
        if not abs(translation[0]) + abs(translation[1]) + abs(translation[2]) <= MAX_COORDINATE:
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
    def matrix(self) -> NDArray[np.float64]:
        """The `(3, 4)` matrix that takes (x, y, z, 1) in the child to the parent."""
        x, y, z, w = self.rotation
        px, py, pz = self.translation
        return np.array(
            [
                (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), px),
                (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), py),
                (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pz),
            ]
        )

    def apply(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Take `(N, 3)` points, or `(N, 2)` with no height, from the child to the parent."""
        size, matrix = points.shape[1], self.matrix
        # `@` could wake a thread of OpenBLAS, which then spins.
        return np.einsum("ij,nj->ni", matrix[:size, :size], points) + matrix[:size, 3]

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
        """Interpolate: `share` 0 gives this transform, 1 the other, and more goes on beyond."""
        if self == other:
            return self
        ax, ay, az = self.translation
        bx, by, bz = other.translation
        px, py, pz, pw = self.rotation
        qx, qy, qz, qw = other.rotation
        # q and -q are one rotation; take the sign that turns the short way.
        cosine = px * qx + py * qy + pz * qz + pw * qw
        angle = math.acos(min(abs(cosine), 1.0)) or 1e-9
        a = math.sin((1 - share) * angle)
        b = math.sin(share * angle) * math.copysign(1, cosine)
        return Transform.checked(
            (ax + share * (bx - ax), ay + share * (by - ay), az + share * (bz - az)),
            (a * px + b * qx, a * py + b * qy, a * pz + b * qz, a * pw + b * qw),
        )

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
