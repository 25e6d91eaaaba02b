"""Plane geometry on arrays. A point is a complex number, x + iy, so a rotation is one product.

Nothing here loads numba. What kernels call is in `kernel_geometry.py`.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.footprint import Polygon

Pose = tuple[float, float, float]  # x, y, yaw
Points = NDArray[np.float64]  # (N, 2) points, or (N, 3) poses
ComplexPoints = NDArray[np.complex128]

MOST_PIECES = 100_000  # into which `densely` cuts one segment


def as_complex(poses: ArrayLike) -> ComplexPoints:
    """The x and y of `(N, 2)` points or `(N, 3)` poses. It may share their memory."""
    return np.ascontiguousarray(np.asarray(poses)[:, :2], np.float64).view(np.complex128).ravel()


def as_points(places: ComplexPoints) -> Points:
    """The x and y of places, along a new last axis. It may share their memory."""
    return np.ascontiguousarray(places, np.complex128)[..., None].view(np.float64)


def cross(a: Any, b: Any) -> Any:
    """Above 0 where the direction `b` lies to the left of `a`."""
    return a.real * b.imag - a.imag * b.real


def dot(a: Any, b: Any) -> Any:
    return a.real * b.real + a.imag * b.imag


def poses_at(places: ComplexPoints, yaws: ArrayLike) -> Points:
    poses = np.empty((len(places), 3))
    poses[:, 0], poses[:, 1], poses[:, 2] = places.real, places.imag, yaws
    return poses


def wrapped(angles: Any) -> Any:
    """The same angle, or array of them, from -pi to pi."""
    return angles - math.tau * np.floor(angles / math.tau + 0.5)


def distances_along(path: ComplexPoints) -> NDArray[np.float64]:
    """From the first point of a path to each."""
    along = np.zeros(len(path))
    np.abs(path[1:] - path[:-1]).cumsum(out=along[1:])
    return along


def path_length(path: ComplexPoints) -> float:
    return float(np.abs(path[1:] - path[:-1]).sum())


def points_along(path: ComplexPoints, distances: ArrayLike) -> ComplexPoints:
    """The points at those distances from a path's start; beyond an end, that end."""
    return np.asarray(np.interp(np.asarray(distances), distances_along(path), path), complex)


def densely(path: ComplexPoints, spacing: float) -> tuple[ComplexPoints, NDArray[np.intp]]:
    """Points about `spacing` apart along a path, and the segment that each but the last opens."""
    steps = np.diff(path)
    counts = np.clip(np.rint(np.abs(steps) / spacing), 1, MOST_PIECES).astype(np.intp)
    segments = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(segments)) - (counts.cumsum() - counts)[segments]) / counts[segments]
    return np.append(path[segments] + shares * steps[segments], path[-1]), segments


def project(
    points: ArrayLike, starts: ArrayLike, steps: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For complex points and segments, broadcast: the nearest share of a step, and how near."""
    offsets = np.subtract(points, starts)
    shares = ((offsets * np.conj(steps)).real / np.maximum(np.abs(steps) ** 2, 1e-18)).clip(0, 1)
    return shares, np.abs(offsets - shares * steps)


def corners(polygon: Polygon) -> ComplexPoints:
    return np.array([complex(*point) for point in polygon])


def signed_distances(outline: ComplexPoints, places: ComplexPoints) -> NDArray[np.float64]:
    """From each place to the outline with these corners; negative inside."""
    nearest, inside = np.full(places.shape, np.inf), np.zeros(places.shape, np.bool_)
    for start, end in zip(outline, np.roll(outline, -1), strict=True):
        edge = end - start
        nearest = np.minimum(nearest, project(places, start, edge)[1])
        level_with_edge = (start.imag > places.imag) != (end.imag > places.imag)
        inside ^= level_with_edge & (((places - start) * edge.conjugate()).imag * edge.imag > 0)
    return np.where(inside, -nearest, nearest)


@lru_cache
def largest_circle(polygon: Polygon) -> tuple[complex, float]:
    """Centre and radius of the largest circle inside; of several, the one nearest the middle."""
    outline = corners(polygon)
    low = complex(outline.real.min(), outline.imag.min())
    span = (complex(outline.real.max(), outline.imag.max()) - low) / 2
    best = middle = low + span
    steps = np.linspace(-1, 1, 33)
    for _ in range(5):
        places = (best + steps * span.real + 1j * steps[:, None] * span.imag).ravel()
        depths = -signed_distances(outline, places)
        index = (depths - 1e-3 * np.abs(places - middle)).argmax()
        best, span = complex(places[index]), span / 8
    return best, max(float(depths[index]), 0.0)


def first_crossing(rings: Sequence[ComplexPoints]) -> complex | None:
    """A place where two edges of some closed rings cross, or where a ring runs through itself."""
    tails = np.concatenate(rings)
    steps = np.concatenate([np.roll(ring, -1) - ring for ring in rings])
    ring_of = np.arange(len(rings)).repeat([len(ring) for ring in rings])
    for edge, (tail, step) in enumerate(zip(tails, steps, strict=True)):
        # In the frame in which this edge runs from 0 to 1.
        starts, ends = (tails - tail) / step, (tails + steps - tail) / step
        across = starts.imag * ends.imag < -1e-18
        shares = (
            starts - (ends - starts) * starts.imag / np.where(across, (ends - starts).imag, 1)
        ).real
        meets = across & (shares > 1e-9) & (shares < 1 - 1e-9)
        touches = (np.abs(starts.imag) < 1e-12) & (starts.real > -1e-9) & (starts.real < 1 - 1e-9)
        touches[edge] = False
        if (found := meets | (touches & (ring_of == ring_of[edge]))).any():
            return complex(tail + step * shares[found.argmax()])
    return None


def runs_from(firsts: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each first number, so many from it on."""
    return np.repeat(firsts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
