"""Polyanya (Cui, Harabor and Grastien, 2017): A* over what can be seen from a path's corners.

A node is a root, which is the start or a corner, and the cone of rays from it that pass through
one edge. Crossing the polygon behind that edge splits the cone among its other edges. Where a ray
grazes a corner, the corner becomes a root, whose cone is the shadow behind it.

Three things are added to the paper. A cone is kept as two directions, so that no rounding builds
up. Dead ends that do not hold the goal are not entered. And a corner waits in the queue with the
landmarks' bound on its distance to the goal, so most corners are never turned.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.heap import Heap, pop, push
from astar_planner.base.jit import helper, kernel, signed, subroutine, unsigned
from astar_planner.base.kernel_geometry import cross, dot, length_of
from astar_planner.mesh.polygons import (
    AFTER,
    BEFORE,
    NEXT,
    NONE,
    POLYGON,
    TAIL,
    TWIN,
    WALL,
    Mesh,
    polygon_at,
)

GRAZING = 1e-10  # rad; a point this near a ray is on it
ALONG_WALL = 1e-5  # rad; wider, as the same gap looks larger from the end of a short wall
TIE = 1e-10  # m
INWARD = 1e-8  # of the way to its polygon's middle, which takes an end off any edge
ROUNDING = 1e-6  # of a landmark's distance, which is stored as a float32
FIRST_ROOM = 1024  # nodes
UNLIMITED = 2**62

# `edge` is NONE for a corner that is yet to be turned. `right` and `left` are directions.
NODE = np.dtype(
    [("right", "c16"), ("left", "c16"), ("cost", "f8"), ("root", "i4"), ("edge", "i4")], align=True
)
QUEUED, STACKED, CROSSED = range(3)  # what `counts` holds

Floats = NDArray[np.float64]


class _Search(NamedTuple):
    """In `cost` and `parent`, the start and then the goal follow the mesh's points."""

    start: complex
    goal: complex
    goal_polygon: int  # NONE to reach every point
    cost: Floats
    parent: NDArray[np.int32]
    shut: NDArray[np.bool_]  # the polygons in dead ends
    goal_bounds: Floats  # (2, K) the least and the most that the goal is from each landmark
    queue: Heap
    queued: NDArray[Any]  # the nodes that the queue's items stand for
    stack: NDArray[Any]  # the cones to follow before the queue's top
    counts: NDArray[np.int64]


@kernel
def shortest_path(
    arrays: tuple[Any, ...], origin: complex, start: complex, goal: complex, first: int, last: int
) -> tuple[Points, float]:
    """Its points and length; no points if an end is off the mesh, or the two are not connected.

    `arrays` are a `Mesh`, which numba takes in more quickly as a plain tuple. Its points count
    from `origin`. `first` and `last` are the ends' polygons, or NONE to look them up.
    """
    mesh, a, b = Mesh(*arrays), start - origin, goal - origin
    first = polygon_at(mesh, a) if first == NONE else first
    last = polygon_at(mesh, b) if last == NONE else last
    if first == NONE or last == NONE or mesh.part[first] != mesh.part[last]:
        return np.empty((0, 2)), math.inf
    cost, parent, _ = _searched(mesh, a, first, b, last, signed(UNLIMITED))
    if cost[-1] == math.inf:
        return np.empty((0, 2)), math.inf

    count, corner = 2, parent[-1]
    while corner < len(mesh.points):
        count += mesh.points[corner] != a and mesh.points[corner] != b
        corner = parent[corner]
    path, length, place, corner = np.empty((count, 2)), 0.0, b, parent[-1]
    path[0, 0], path[0, 1], path[-1, 0], path[-1, 1] = start.real, start.imag, goal.real, goal.imag
    while corner < len(mesh.points):
        point, corner = mesh.points[corner], parent[corner]
        if point != a and point != b:
            count, length, place = count - 1, length + length_of(point - place), point
            path[count - 1, 0], path[count - 1, 1] = (point + origin).real, (point + origin).imag
    return path, length + length_of(a - place)


@kernel
def distances_from(mesh: Mesh, start: complex, polygon: int, most: int) -> tuple[Floats, int]:
    """To each point, and how many polygons were crossed. It gives up at more than `most`."""
    cost, _, crossed = _searched(mesh, start, polygon, start, signed(NONE), most)
    return cost[:-2], crossed


@helper
def _searched(
    mesh: Mesh, start: complex, start_polygon: int, goal: complex, goal_polygon: int, most: int
) -> tuple[Floats, NDArray[np.int32], int]:
    """Costs, parents and polygons crossed. Its memory is its own, so threads may share a mesh."""
    points, room = len(mesh.points) + 2, FIRST_ROOM + len(mesh.points)
    while True:
        size = np.zeros(1, np.int64)
        search = _Search(
            _inward(mesh, start_polygon, start),
            goal if goal_polygon == NONE else _inward(mesh, goal_polygon, goal),
            goal_polygon,
            np.full(points, math.inf),
            np.empty(points, np.int32),
            np.empty(len(mesh.part), np.bool_),
            np.empty((2, mesh.landmarks.shape[1])),
            Heap(np.empty(room, np.int32), np.empty(room), np.empty(0, np.int32), size),
            np.empty(room, NODE),
            np.empty(len(mesh.edges), NODE),
            np.zeros(3, np.int64),
        )
        _search(mesh, search, start_polygon, most)
        if search.counts[QUEUED] < room:
            return search.cost, search.parent, search.counts[CROSSED]
        room *= 8


@subroutine
def _search(mesh: Mesh, search: _Search, start_polygon: int, most: int) -> None:
    """It stops early if `queued` fills up."""
    _shut_dead_ends(mesh, search, start_polygon)
    _bound_goal(mesh, search)
    _look_round_start(mesh, search, start_polygon)
    queue, counts, key, has_split = search.queue, search.counts, 0.0, True
    while counts[QUEUED] < len(search.queued) and counts[CROSSED] <= most:
        if counts[STACKED]:
            counts[STACKED] -= 1
            node = search.stack[unsigned(counts[STACKED])]
            # A cone that has not split is followed at once.
            estimate = _estimate(mesh, search, node) if has_split else 0.0
            if estimate > key:
                _enqueue(search, node.root, node.edge, node.right, node.left, estimate)
                continue
        elif queue.size[0] and queue.keys[0] < search.cost[-1]:
            key = queue.keys[0]
            node = search.queued[unsigned(pop(queue))]
            if node.cost > search.cost[unsigned(node.root)]:
                continue  # a shorter way to its root has been found since
            if node.edge == NONE:
                _turn_corner(mesh, search, node.root, node.right, node.left)
                continue
        else:
            return
        has_split = _cross(mesh, search, node.root, node.edge, node.right, node.left) != 1


@helper
def _look_round_start(mesh: Mesh, search: _Search, polygon: int) -> None:
    root = len(mesh.points)
    search.cost[root] = 0.0
    if polygon == search.goal_polygon:
        _reach_goal(mesh, search, root, search.goal - search.start)
        return
    for edge in range(mesh.first[polygon], mesh.first[polygon + 1]):
        tail, head = mesh.edges[edge, TAIL], mesh.edges[mesh.edges[edge, NEXT], TAIL]
        right, left = mesh.points[tail] - search.start, mesh.points[head] - search.start
        _reach_point(mesh, search, root, tail, right)
        _pass_edge(mesh, search, root, edge, right, left)


@helper
def _turn_corner(mesh: Mesh, search: _Search, root: int, right: complex, left: complex) -> None:
    """Share a corner's shadow among the polygons round it, from one wall to the other."""
    edges, corner, arriving = mesh.edges, mesh.points[root], mesh.walls[root, WALL]
    while arriving != NONE:
        leaving = edges[arriving, NEXT]
        head = edges[edges[leaving, NEXT], TAIL]
        a, b = mesh.points[head] - corner, mesh.points[edges[arriving, TAIL]] - corner
        begins_within = _is_within(right, a, left)
        if begins_within:
            _reach_point(mesh, search, root, head, a)
        if begins_within or _is_within(a, right, b):
            part = a if begins_within else right, b if _is_within(right, b, left) else left
            _stack(search, root, leaving, *part)
        arriving = edges[leaving, TWIN]


@helper
def _cross(
    mesh: Mesh, search: _Search, root: int, entry: int, right: complex, left: complex
) -> int:
    """Take a cone across the polygon behind `entry`. Gives how many cones it has stacked."""
    edges, stacked = mesh.edges, search.counts[STACKED]
    eye = _place(mesh, search, root)
    search.counts[CROSSED] += 1
    in_goal_polygon = edges[unsigned(entry), POLYGON] == search.goal_polygon
    if in_goal_polygon and _is_within(right, search.goal - eye, left):
        _reach_goal(mesh, search, root, search.goal - eye)

    edge = edges[unsigned(entry), NEXT]
    a = mesh.points[unsigned(edges[unsigned(edge), TAIL])] - eye
    while edge != entry:
        onward = edges[unsigned(edge), NEXT]
        point = edges[unsigned(onward), TAIL]
        b = mesh.points[unsigned(point)] - eye
        if cross(right, b) > 0 and cross(a, left) > 0:
            narrowed = a if cross(right, a) > 0 else right, b if cross(b, left) > 0 else left
            _pass_edge(mesh, search, root, edge, *narrowed)
        if onward != entry and _is_within(right, b, left):
            _reach_point(mesh, search, root, point, b)
        edge, a = onward, b
    return search.counts[STACKED] - stacked


@helper
def _pass_edge(
    mesh: Mesh, search: _Search, root: int, edge: int, right: complex, left: complex
) -> None:
    twin = mesh.edges[unsigned(edge), TWIN]
    if twin == NONE or search.shut[unsigned(mesh.edges[unsigned(twin), POLYGON])]:
        return
    if cross(right, left) > 0:
        _stack(search, root, twin, right, left)


@helper
def _stack(search: _Search, root: int, entry: int, right: complex, left: complex) -> None:
    node = search.stack[unsigned(search.counts[STACKED])]
    node.root, node.edge, node.right, node.left = root, entry, right, left
    search.counts[STACKED] += 1


@helper
def _reach_goal(mesh: Mesh, search: _Search, root: int, ray: complex) -> None:
    goal, cost = len(mesh.points) + 1, search.cost[root] + length_of(ray)
    if cost < search.cost[goal]:
        search.cost[goal], search.parent[goal] = cost, root


@helper
def _reach_point(mesh: Mesh, search: _Search, root: int, point: int, ray: complex) -> None:
    """Note a way to a point. If that is the best one, and grazes a corner, queue its shadow."""
    at = unsigned(point)
    is_corner = mesh.walls[at, WALL] != NONE
    if not is_corner and search.goal_polygon != NONE:
        return
    cost = search.cost[unsigned(root)] + length_of(ray)
    if cost > search.cost[at] - TIE:
        return
    search.cost[at], search.parent[at] = cost, root
    if not is_corner:
        return
    before = mesh.points[unsigned(mesh.walls[at, BEFORE])] - mesh.points[at]
    after = mesh.points[unsigned(mesh.walls[at, AFTER])] - mesh.points[at]
    if cross(after, ray) > 0 and cross(before, ray) >= ALONG_WALL * dot(before, ray):
        right, left = after, ray
    elif cross(ray, before) > 0 and cross(ray, after) >= ALONG_WALL * dot(ray, after):
        right, left = ray, before
    else:
        return
    _enqueue(search, point, NONE, right, left, cost + _least_to_goal(mesh, search, point))


@helper
def _enqueue(
    search: _Search, root: int, edge: int, right: complex, left: complex, estimate: float
) -> None:
    count = search.counts[QUEUED]
    if count < len(search.queued) and estimate < search.cost[-1]:
        node = search.queued[unsigned(count)]
        node.root, node.edge, node.right, node.left = root, edge, right, left
        node.cost = search.cost[unsigned(root)]
        push(search.queue, count, estimate)
        search.counts[QUEUED] += 1


@helper
def _estimate(mesh: Mesh, search: _Search, node: Any) -> float:
    """The shortest path to the goal through the part of its edge that a cone covers."""
    if search.goal_polygon == NONE or mesh.edges[unsigned(node.edge), TAIL] == node.root:
        return 0.0  # a corner's own polygons are crossed as soon as it is turned
    eye, edge = _place(mesh, search, node.root), unsigned(node.edge)
    tail = mesh.points[unsigned(mesh.edges[edge, TAIL])] - eye
    along = mesh.points[unsigned(mesh.edges[unsigned(mesh.edges[edge, NEXT]), TAIL])] - eye - tail
    goal = search.goal - eye
    beyond = cross(along, goal - tail)
    if beyond < 0:  # the path must come back across the edge, so mirror the goal in it
        goal -= 1j * along * (2 * beyond / dot(along, along))
    cost = search.cost[unsigned(node.root)]
    if cross(node.right, goal) >= 0 and cross(goal, node.left) >= 0:
        return cost + length_of(goal)
    ray = node.right if cross(node.right, goal) < 0 else node.left
    share = cross(tail, ray) / cross(ray, along)
    bend = tail + along * (min(share, 1.0) if share > 0 else 0.0)
    return cost + length_of(bend) + length_of(goal - bend)


@helper
def _least_to_goal(mesh: Mesh, search: _Search, point: int) -> float:
    """The straight line, or what the triangle inequality gives with any landmark."""
    if search.goal_polygon == NONE:
        return 0.0
    least = length_of(search.goal - mesh.points[unsigned(point)])
    for landmark in range(mesh.landmarks.shape[1]):
        distance = mesh.landmarks[unsigned(point), landmark]
        nearest, farthest = search.goal_bounds[0, landmark], search.goal_bounds[1, landmark]
        least = max(least, nearest - distance, distance - farthest)
    return least * (1 - ROUNDING)


@helper
def _bound_goal(mesh: Mesh, search: _Search) -> None:
    """The goal sees the corners of its polygon, whose distances from the landmarks are known."""
    polygon, bounds = search.goal_polygon, search.goal_bounds
    for landmark in range(bounds.shape[1] if polygon != NONE else 0):
        nearest, farthest = 0.0, math.inf
        for edge in range(mesh.first[polygon], mesh.first[polygon + 1]):
            point = mesh.edges[edge, TAIL]
            distance = mesh.landmarks[point, landmark]
            away = length_of(search.goal - mesh.points[point]) + ROUNDING * distance
            nearest, farthest = max(nearest, distance - away), min(farthest, distance + away)
        bounds[0, landmark], bounds[1, landmark] = nearest, farthest


@helper
def _shut_dead_ends(mesh: Mesh, search: _Search, start_polygon: int) -> None:
    """All but the ways out from the start and the goal."""
    has_goal = search.goal_polygon != NONE
    for polygon in range(len(search.shut)):
        search.shut[polygon] = has_goal & (mesh.way_out[polygon] != NONE)
    for polygon in (start_polygon, search.goal_polygon):
        while polygon != NONE and search.shut[polygon]:
            search.shut[polygon], polygon = False, mesh.way_out[polygon]


@helper
def _is_within(right: complex, ray: complex, left: complex) -> bool:
    slack = -GRAZING * dot(right, ray), -GRAZING * dot(ray, left)
    return (cross(right, ray) >= slack[0]) & (cross(ray, left) >= slack[1])


@helper
def _place(mesh: Mesh, search: _Search, root: int) -> complex:
    return search.start if root == len(mesh.points) else mesh.points[unsigned(root)]


@helper
def _inward(mesh: Mesh, polygon: int, point: complex) -> complex:
    toward = 0j
    for edge in range(mesh.first[polygon], mesh.first[polygon + 1]):
        toward += mesh.points[mesh.edges[edge, TAIL]] - point
    return point + toward * (INWARD / (mesh.first[polygon + 1] - mesh.first[polygon]))
