"""Read a floor that is given as polygons, and find where a robot's circle fits on it."""

import math
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from astar_planner.maps.grid import MAX_ORIGIN
from astar_planner.mesh.rings import Rings, check_outline_size
from astar_planner.mesh.simplify import simplified

ARC_STEPS = 8  # in a quarter circle
# GEOS draws an arc as chords inside it, each of up to one and a half steps.
OUTSIDE_CHORDS = 1 / math.cos(1.5 * math.pi / 4 / ARC_STEPS)
TOLERANCE = 0.02  # of the radius
LEAST_RADIUS = 1e-6  # m; enough to part two outlines that touch
FORMS = "shapely polygons, GeoJSON geometries, or lists of [outline, hole, ...] in x, y"


def floor_of(polygons: Any) -> Any:
    """One valid shapely geometry. Raises a ValueError that names the polygon at fault."""
    try:
        parts = _parts_of(polygons)
    except (TypeError, ValueError, KeyError, IndexError, shapely.errors.ShapelyError) as error:
        raise ValueError(f"the floor must be {FORMS}: {error}") from None
    check_outline_size(int(shapely.get_num_coordinates(parts).sum()) if parts else 0)
    for number, part in enumerate(parts):
        if not part.is_valid:
            raise ValueError(f"polygon {number} is not valid: {shapely.is_valid_reason(part)}")
        if np.abs(part.bounds).max() > MAX_ORIGIN:
            raise ValueError(f"polygon {number} lies more than {MAX_ORIGIN:g} m from zero")
    return shapely.union_all(shapely.force_2d(parts)) if parts else shapely.Polygon()


def inset(floor: Any, radius: float) -> Rings:
    """The outline of what lies at least `radius` inside the floor."""
    if not radius and floor.boundary is not None and floor.boundary.is_simple:
        return Rings.of_floor(floor)
    radius = max(radius, LEAST_RADIUS)
    rings = Rings.of_floor(floor.buffer(-radius * OUTSIDE_CHORDS, quad_segs=ARC_STEPS))
    return simplified(rings, TOLERANCE * radius)


def _parts_of(given: Any) -> list[Any]:
    if isinstance(given, dict) or hasattr(given, "__geo_interface__"):
        geometry = given if isinstance(given, shapely.Geometry) else shape(given)
        if hasattr(geometry, "geoms"):
            return _parts_of(list(geometry.geoms))
        if geometry.geom_type != "Polygon":
            raise ValueError(f"a {geometry.geom_type} has no area")
        return [] if geometry.is_empty else [geometry]
    depth = _depth(given)
    if depth == 2:
        return [shapely.Polygon(given)]
    if depth == 3:
        return [shapely.Polygon(given[0], list(given[1:]))]
    return [part for each in given for part in _parts_of(each)]


def _depth(given: Any) -> int:
    """How deep in lists the first number lies; 0 if something else comes first."""
    if isinstance(given, str):
        raise ValueError(f"{given!r:.40} is text")
    depth = 0
    while isinstance(given, list | tuple | np.ndarray) and len(given):
        depth, given = depth + 1, given[0]
    return depth if isinstance(given, int | float | np.number) else 0
