"""Points as complex numbers, x + iy, so that a rotation is one multiplication."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Pose = tuple[float, float, float]  # x, y, yaw
Points = NDArray[np.float64]  # (N, 2) points, or (N, 3) poses
ComplexPoints = NDArray[np.complex128]


def as_complex(poses: ArrayLike) -> ComplexPoints:
    """The x and y of `(N, 2)` points or `(N, 3)` poses. It may share their memory."""
    return np.ascontiguousarray(np.asarray(poses)[:, :2], np.float64).view(np.complex128).ravel()


def distances_along(path: ComplexPoints) -> NDArray[np.float64]:
    """From the first point of a path to each."""
    along = np.zeros(len(path))
    np.abs(path[1:] - path[:-1]).cumsum(out=along[1:])
    return along


def path_length(path: ComplexPoints) -> float:
    return float(np.abs(path[1:] - path[:-1]).sum())
