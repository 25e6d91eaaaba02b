"""Cut a floor into convex polygons, and lay them out for the search."""

import math
from typing import Any, NamedTuple

import numpy as np
import pythoncdt
from numpy.typing import NDArray

from astar_planner.base import geometry
from astar_planner.base.geometry import ComplexPoints, as_points
from astar_planner.base.jit import helper, kernel, lean_kernel
from astar_planner.base.kernel_geometry import cross
from astar_planner.mesh.rings import Rings

Indices = NDArray[np.int32]

NONE = -1
TAIL, NEXT, TWIN, POLYGON = range(4)  # the columns of `edges`
BEFORE, AFTER, WALL = range(3)  # the columns of `walls`


class Mesh(NamedTuple):
    """Half-edges run anticlockwise round each polygon. One with no twin is a wall."""

    points: ComplexPoints
    edges: Indices
    first: Indices  # each polygon's first edge, and the end of the last one's
    walls: Indices  # each point's neighbours on the outline; at a corner, the wall that ends there
    part: Indices  # of each polygon: those of one part are connected
    way_out: Indices  # for a polygon in a dead end, its neighbour toward the rest; else NONE
    boxes: ComplexPoints  # (G, 2) the lowest and highest corner round each group of polygons
    landmarks: NDArray[np.float32]  # (V, K) the shortest distances from a few places


def triangulated(rings: Rings) -> Indices:
    """The half-edges of the floor's constrained Delaunay triangles, three by three."""
    triangulation: Any = pythoncdt.Triangulation(
        pythoncdt.VertexInsertionOrder.AUTO, pythoncdt.IntersectingConstraintEdges.NOT_ALLOWED, 0.0
    )
    triangulation.insert_vertices(as_points(rings.points))
    outline = np.column_stack([np.arange(len(rings.points)), rings.following()])
    triangulation.insert_edges(outline.astype(np.uintc))
    triangulation.erase_outer_triangles_and_holes()
    tails = triangulation.triangles_array()["vertices"].astype(np.int64).ravel()

    index = np.arange(len(tails))
    onward = index - index % 3 + (index + 1) % 3
    heads = tails[onward]
    names = np.minimum(tails, heads) << 32 | np.maximum(tails, heads)
    order = names.argsort()
    pairs = np.flatnonzero(np.diff(names[order]) == 0)
    twins = np.full(len(tails), NONE)
    twins[order[pairs]], twins[order[pairs + 1]] = order[pairs + 1], order[pairs]
    return np.column_stack([tails, onward, twins, index // 3]).astype(np.int32)


def convex_mesh(rings: Rings) -> Mesh:
    """The floor within the rings, with no landmarks yet."""
    points, edges = rings.points, triangulated(rings)
    inner = np.flatnonzero(edges[:, TWIN] > np.arange(len(edges)))
    lengths = np.abs(points[edges[inner, TAIL]] - points[edges[edges[inner, TWIN], TAIL]])
    _merge(points, edges, inner[(-lengths).argsort(kind="stable")])
    edges, first = _by_polygon(edges, _near_together(points, edges))
    return Mesh(
        points,
        edges,
        first,
        _walls(rings, edges),
        _parts(edges, first),
        _ways_out(edges, first),
        _boxes(points[edges[:, TAIL]], first),
        np.zeros((len(points), 0), np.float32),
    )


def centres(mesh: Mesh) -> ComplexPoints:
    corners = mesh.points[mesh.edges[:, TAIL]]
    return np.asarray(np.add.reduceat(corners, mesh.first[:-1]) / np.diff(mesh.first), complex)


@kernel
def _merge(points: ComplexPoints, edges: Indices, diagonals: NDArray[np.intp]) -> None:
    """Remove each diagonal that leaves a convex polygon (Hertel and Mehlhorn, 1983)."""
    previous = np.empty(len(edges), np.int32)
    for edge in range(len(edges)):
        previous[edges[edge, NEXT]] = edge
    for edge in diagonals:
        twin = np.int64(edges[edge, TWIN])
        if _is_convex(points, edges, previous[edge], edges[twin, NEXT]) and _is_convex(
            points, edges, previous[twin], edges[edge, NEXT]
        ):
            for one, other in ((edge, twin), (twin, edge)):
                edges[previous[one], NEXT] = edges[other, NEXT]
                previous[edges[other, NEXT]] = previous[one]
            edges[edge, NEXT] = edges[twin, NEXT] = NONE


@helper
def _is_convex(points: ComplexPoints, edges: Indices, arriving: int, leaving: int) -> bool:
    a, b = points[edges[arriving, TAIL]], points[edges[leaving, TAIL]]
    before, after = b - a, points[edges[edges[leaving, NEXT], TAIL]] - b
    return cross(before, after) > 1e-9 * abs(before) * abs(after)


def _near_together(points: ComplexPoints, edges: Indices) -> NDArray[np.intp]:
    """The edges that remain, strip by strip, so that a run of polygons fills a small box."""
    alive = np.flatnonzero(edges[:, NEXT] != NONE)
    places = points[edges[alive, TAIL]]
    strips = places.real.argsort().argsort() * int(len(alive) ** 0.25) // len(alive)
    return alive[np.lexsort((np.where(strips % 2, places.imag, -places.imag), strips))]


@kernel
def _by_polygon(edges: Indices, order: NDArray[np.intp]) -> tuple[Indices, Indices]:
    """The edges numbered anew, each polygon's in a row, and where each row begins."""
    renamed = np.full(len(edges) + 1, NONE, np.int32)  # the last entry renames NONE
    laid, first = np.empty((len(order), 4), np.int32), np.zeros(len(order) + 1, np.int32)
    count = polygons = 0
    for edge in order:
        if renamed[edge] != NONE:
            continue
        while renamed[edge] == NONE:
            for column in (TAIL, NEXT, TWIN):
                laid[count, column] = edges[edge, column]
            laid[count, POLYGON], renamed[edge] = polygons, count
            count, edge = count + 1, edges[edge, NEXT]
        polygons += 1
        first[polygons] = count
    for row in laid:
        row[NEXT], row[TWIN] = renamed[row[NEXT]], renamed[row[TWIN]]
    return laid, first[: polygons + 1].copy()


def _walls(rings: Rings, edges: Indices) -> Indices:
    points, after = rings.points, rings.following()
    before, walls = after.argsort(), np.flatnonzero(edges[:, TWIN] == NONE)
    arriving = np.full(len(points), NONE)
    arriving[edges[edges[walls, NEXT], TAIL]] = walls
    juts_out = geometry.cross(points - points[before], points[after] - points) < 0
    return np.column_stack([before, after, np.where(juts_out, arriving, NONE)]).astype(np.int32)


@kernel
def _parts(edges: Indices, first: Indices) -> Indices:
    part = np.full(len(first) - 1, NONE, np.int32)
    stack = np.empty(len(part), np.int32)
    for seed in range(len(part)):
        if part[seed] != NONE:
            continue
        part[seed], stack[0], size = seed, seed, 1
        while size:
            size -= 1
            for edge in range(first[stack[size]], first[stack[size] + 1]):
                twin = edges[edge, TWIN]
                if twin != NONE and part[edges[twin, POLYGON]] == NONE:
                    part[edges[twin, POLYGON]], stack[size] = seed, edges[twin, POLYGON]
                    size += 1
    return part


@kernel
def _ways_out(edges: Indices, first: Indices) -> Indices:
    """Peel off each polygon that has one neighbour left, until only loops remain."""
    way_out = np.full(len(first) - 1, NONE, np.int32)
    for polygon in range(len(way_out)):
        while way_out[polygon] == NONE:
            neighbours, neighbour = 0, NONE
            for edge in range(first[polygon], first[polygon + 1]):
                twin = edges[edge, TWIN]
                if twin != NONE and way_out[edges[twin, POLYGON]] == NONE:
                    neighbours, neighbour = neighbours + 1, edges[twin, POLYGON]
            if neighbours != 1:
                break
            way_out[polygon], polygon = neighbour, neighbour
    return way_out


def _boxes(corners: ComplexPoints, first: Indices) -> ComplexPoints:
    begins = first[: -1 : group_size(len(first) - 1)]
    xy = as_points(corners)
    lowest, highest = np.minimum.reduceat(xy, begins), np.maximum.reduceat(xy, begins)
    return np.column_stack([lowest, highest]).view(np.complex128)


def walls_near(mesh: Mesh, point: complex, reach: float) -> Indices:
    """The edges of all walls within `reach`, and of some more."""
    low, high = as_points(mesh.boxes - point).transpose(1, 0, 2)
    bounds = np.append(mesh.first[: -1 : group_size(len(mesh.part))], len(mesh.edges))
    groups = np.flatnonzero((np.maximum(low, -high) <= reach).all(axis=1))
    edges = np.concatenate(
        [mesh.edges[:0], *(mesh.edges[bounds[g] : bounds[g + 1]] for g in groups)]
    )
    return edges[edges[:, TWIN] == NONE]


@lean_kernel
def group_size(polygons: int) -> int:
    return int(math.sqrt(polygons) / 2) + 1


@lean_kernel
def polygon_at(mesh: Mesh, point: complex) -> int:
    """The polygon that holds a point, or NONE."""
    count = len(mesh.part)
    size = group_size(count)
    for group in range(len(mesh.boxes)):
        low, high = mesh.boxes[group, 0], mesh.boxes[group, 1]
        if low.real <= point.real <= high.real and low.imag <= point.imag <= high.imag:
            for polygon in range(group * size, min((group + 1) * size, count)):
                if _holds(mesh, polygon, point):
                    return polygon
    return NONE


@helper
def _holds(mesh: Mesh, polygon: int, point: complex) -> bool:
    a = mesh.points[mesh.edges[mesh.first[polygon + 1] - 1, TAIL]] - point
    for edge in range(mesh.first[polygon], mesh.first[polygon + 1]):
        b = mesh.points[mesh.edges[edge, TAIL]] - point
        if cross(a, b) < 0:
            return False
        a = b
    return True
