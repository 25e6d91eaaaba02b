"""Simplify an outline by giving up floor, never by adding any, and without shutting a passage.

There are two steps, as in the progressive hulls of Sander and others (2000). Each gives up one
triangle: a corner of the floor is cut off, or two corners of an obstacle become the one in which
their outer edges meet.
"""

from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, as_points
from astar_planner.base.jit import helper, lean_kernel
from astar_planner.base.kernel_geometry import cross, distance_to_segment, dot
from astar_planner.mesh.rings import Indices, Rings

STAGES = (1e-6, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1.0)  # of the tolerance: the mildest steps come first
LEAST_SHARE = 1 / 50  # of the tolerance; where that is still too much, nothing is simplified
FEWEST_CORNERS = 4


class _Chain(NamedTuple):
    """The edge from corner i to the next stands for the original points between their indices."""

    original: ComplexPoints
    following: Indices  # among the original points
    allowed: NDArray[np.float64]  # how far from each of them the outline may pass
    corners: ComplexPoints
    before: Indices
    after: Indices  # -1 once a corner is gone


def simplified(rings: Rings, tolerance: float) -> Rings:
    """Fewer points, within `tolerance` of the outline. No hole may be as thin as that."""
    following, allowed = rings.following(), np.full(len(rings.points), tolerance)
    preceding, is_hole = following.argsort(kind="stable"), rings.areas() < 0
    corners, before, after = rings.points.copy(), preceding.copy(), following.copy()
    chain = _Chain(rings.points, following, allowed, corners, before, after)
    edges = np.empty(len(following), object)  # a shapely line from each corner to the next
    redone = np.arange(len(following))
    while True:
        fresh = _sweep_until_done(chain, redone, rings.ring)
        edges[fresh] = shapely.linestrings(as_points(corners[np.c_[fresh, after[fresh]]]))
        alive = np.flatnonzero(after >= 0)
        simple = Rings(corners[alive], rings.ring[alive])

        # Where two sides of a passage have met, or an island is inside out, try again with less.
        at_fault = np.isin(alive, _touching(edges, after, fresh, alive))
        at_fault |= ((simple.areas() < 0) != is_hole)[simple.ring]
        retried = at_fault[_edge_of_each(rings, alive, simple)] & (allowed > 0)
        if not retried.any():
            return simple
        allowed[retried] /= 4
        allowed[allowed < LEAST_SHARE * tolerance] = 0
        redone = np.flatnonzero(np.isin(rings.ring, rings.ring[retried]))
        corners[redone] = rings.points[redone]
        before[redone], after[redone] = preceding[redone], following[redone]


def _sweep_until_done(chain: _Chain, alive: Indices, ring: Indices) -> Indices:
    """Simplify the rings of these corners, and give those that remain."""
    sizes = np.bincount(ring[alive])
    for stage in STAGES:
        while _sweep(chain, alive, ring, sizes, stage):
            alive = alive[chain.after[alive] >= 0]
    return alive


def _touching(edges: NDArray[Any], after: Indices, some: Indices, every: Indices) -> Indices:
    """The pairs of edges that meet, and are not neighbours."""
    one, other = shapely.STRtree(edges[every]).query(edges[some])
    one, other = some[one], every[other]
    pairs = np.array([one, other])[
        :, (one != other) & (after[one] != other) & (after[other] != one)
    ]
    return pairs[:, shapely.intersects(*edges[pairs])]


def _edge_of_each(rings: Rings, alive: Indices, simple: Rings) -> Indices:
    """The simplified edge that stands for each original point."""
    edges = alive.searchsorted(np.arange(len(rings.ring)), "right") - 1
    last_of_ring = simple.ring.searchsorted(rings.ring, "right") - 1
    return np.where((edges >= 0) & (simple.ring[edges] == rings.ring), edges, last_of_ring)


@lean_kernel
def _sweep(chain: _Chain, alive: Indices, ring: Indices, sizes: Indices, share: float) -> int:
    """Take each step that is allowed, but no two side by side, so that edges grow evenly."""
    steps, resting = 0, -1
    for corner in alive:
        if corner == resting or chain.after[corner] < 0 or sizes[ring[corner]] <= FEWEST_CORNERS:
            continue
        if _cut_off(chain, corner, share) or _extend_edges(chain, corner, share):
            sizes[ring[corner]] -= 1
            steps += 1
            resting = _drop(chain, corner)
    return steps


@helper
def _cut_off(chain: _Chain, corner: int, share: float) -> bool:
    """Whether this corner of the floor may go."""
    first, last = chain.before[corner], chain.after[corner]
    a, b, c = chain.corners[first], chain.corners[corner], chain.corners[last]
    if cross(b - a, c - b) < -1e-12 * dot(c - a, c - a):
        return False
    return _stays_near(chain, first, last, a, c, c, share)


@helper
def _extend_edges(chain: _Chain, corner: int, share: float) -> bool:
    """Move the next corner of an obstacle to where it can stand for this one too, if it may."""
    first, second = chain.before[corner], chain.after[corner]
    last = chain.after[second]
    a, b, c, d = (
        chain.corners[first], chain.corners[corner], chain.corners[second], chain.corners[last]
    )  # fmt: skip
    if max(cross(b - a, c - b), cross(c - b, d - c), cross(b - a, d - c)) >= 0:
        return False
    apex = b + (b - a) * (cross(c - b, d - c) / cross(b - a, d - c))
    if not _is_near(chain, first, last, apex, share):
        return False
    if not _stays_near(chain, first, last, a, apex, d, share):
        return False
    chain.corners[second] = apex
    return True


@helper
def _stays_near(
    chain: _Chain, first: int, last: int, a: complex, b: complex, c: complex, share: float
) -> bool:
    """Whether the original points from `first` to `last` lie near the line a, b, c.

    A corner that has moved may have left some of them to the edges beyond a and c.
    """
    before, after = chain.corners[chain.before[first]], chain.corners[chain.after[last]]
    index = first
    while index != last:
        point, allowed = chain.original[index], share * chain.allowed[index]
        if not (
            distance_to_segment(point, a, b) < allowed
            or distance_to_segment(point, b, c) < allowed
            or distance_to_segment(point, c, after) < allowed
            or distance_to_segment(point, before, a) < allowed
        ):
            return False
        index = chain.following[index]
    return True


@helper
def _is_near(chain: _Chain, first: int, last: int, point: complex, share: float) -> bool:
    """Whether a point lies near the original outline between `first` and `last`."""
    index = first
    while index != last:
        onward = chain.following[index]
        distance = distance_to_segment(point, chain.original[index], chain.original[onward])
        if distance < share * chain.allowed[index]:
            return True
        index = onward
    return False


@helper
def _drop(chain: _Chain, corner: int) -> int:
    """Unlink a corner, and give the one after it."""
    before, after = chain.before[corner], chain.after[corner]
    chain.after[before], chain.before[after], chain.after[corner] = after, before, -1
    return after
