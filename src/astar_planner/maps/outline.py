"""Measures of the robot's outline, in metres."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.footprint import Polygon
from astar_planner.settings import Settings


def inscribed_radius(settings: Settings) -> float:
    """Of the largest circle within the padded robot. The costmap is inflated by it."""
    return settings.padding + (largest_circle(settings.footprint)[1] if settings.footprint else 0.0)


def corners(polygon: Polygon) -> ComplexPoints:
    return np.array([complex(*point) for point in polygon])


def signed_distances(outline: ComplexPoints, places: ComplexPoints) -> NDArray[np.float64]:
    """From each place to the outline with these corners; negative inside."""
    nearest, inside = np.full(places.shape, np.inf), np.zeros(places.shape, np.bool_)
    for start, end in zip(outline, np.roll(outline, -1), strict=True):
        edge, offsets = end - start, places - start
        seen_from_edge = offsets * edge.conjugate()
        along = (seen_from_edge.real / (abs(edge) ** 2 or 1.0)).clip(0, 1)
        nearest = np.minimum(nearest, np.abs(offsets - along * edge))
        level_with_edge = (start.imag > places.imag) != (end.imag > places.imag)
        inside ^= level_with_edge & (seen_from_edge.imag * edge.imag > 0)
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
