"""The A* loop over poses. `search.py` sets it up and runs it in batches. Units are cells.

A tree of arcs grows from the start, and another backwards in time from the goal. Poses are exact,
but only the first to reach a bin of position and heading is kept. Bins and arcs are large where
the body has room and small where it has little. An arc is checked when it leaves the queue, which
most never do. A path is found when a curve joins the two trees.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.hash_table import HashTable, hashed, slot_of
from astar_planner.base.heap import Heap, pop, push
from astar_planner.base.jit import helper, kernel, lean_kernel, signed, subroutine
from astar_planner.base.kernel_geometry import length_of
from astar_planner.planning.poses.arcs import (
    FREE,
    Arcs,
    GridPose,
    Steering,
    connect,
    direction_of,
    effort,
    scaled,
)
from astar_planner.planning.poses.clearance import RobotMap, cell_at, drive, room_at, weight_at
from astar_planner.planning.poses.collision import Yaws

NODE = np.dtype(
    [
        ("place", "c16"),
        ("yaw", "f8"),
        ("cost", "f4"),
        ("room", "f4"),
        ("parent", "i4"),  # -1 for a root
        ("mark", "i4"),  # the nearest point of the guide's route
        ("level", "i1"),  # of the moves from here
        ("move", "i1"),  # that led here, among the parent's
        ("direction", "i1"),
    ],
    align=True,
)
MOVE = np.dtype([("length", "f8"), ("turn", "f8"), ("chord", "c16"), ("rotation", "c16")])
MOST_MOVES, STAY = 15, 15  # an item of the queue is a parent, and a move in 4 bits
WEIGHT = 1.3  # of the estimate
SHOT_RANGE = 5.0  # robot sizes from the goal, within which each pose tries a curve to it
ROOT_RANGE = 20.0  # the same for the first pose of a robot that may reverse

# What a tree keeps between batches, by position in `Tree.state`.
NODES, NEAREST, NEAREST_ESTIMATE = range(3)
# The best join so far, by position in its array. The three arcs come first.
JOIN_COST, JOIN_FROM, JOIN_TO = range(6, 9)


class Lattice(NamedTuple):
    """The moves and bins of each level. A bin of level k is 2**k cells wide."""

    moves: NDArray[Any]  # [level, move]
    bins_per_radian: NDArray[np.float64]
    finest: int
    bin_per_room: float


class Guide(NamedTuple):
    """What the grid knows of the way: its best route, and perhaps every cell's cost to the goal."""

    route: ComplexPoints  # from this tree's root
    remaining: NDArray[np.float64]
    field: NDArray[np.float32]  # negative where the robot's core does not fit; may be empty


class Tree(NamedTuple):
    sense: int  # 1 from the start, -1 from the goal
    any_yaw: bool  # whether the roots are one place, which may be left facing any way
    nodes: NDArray[Any]
    queue: Heap
    taken: HashTable  # of bins
    meeting_points: NDArray[np.int32]  # a node for each coarse bin, by its hash
    state: NDArray[np.int64]


@helper
def _bin(place: complex, yaw: float, level: int, per_radian: float) -> int:
    heading = int((yaw - math.tau * math.floor(yaw / math.tau)) * per_radian)
    column, row = int(place.real) >> level & 0xFFFF, int(place.imag) >> level & 0xFFFF
    return (level + 1) << 56 | heading << 32 | row << 16 | column


@lean_kernel
def plant(
    scene: RobotMap, tree: Tree, places: ComplexPoints, yaws: Yaws, costs: Yaws, direction: int
) -> None:
    """Give an empty tree its roots."""
    for index in range(len(places)):
        node = tree.nodes[index]
        node.place, node.yaw, node.cost = places[index], yaws[index], costs[index]
        node.room = room_at(scene, places[index], cmath.rect(1.0, yaws[index]))
        node.parent, node.mark, node.direction = -1, 0, direction
        push(tree.queue, index << 4 | STAY, np.float32(0))
    tree.state[NODES] = len(places)
    tree.state[NEAREST_ESTIMATE] = 1 << 62


@kernel
def branch(lattice: Lattice, tree: Tree, index: int) -> tuple[int, Arcs]:
    """A node's root, and the arcs between the two in the order in which the robot drives them."""
    depth, root = 0, index
    while tree.nodes[root].parent >= 0:
        depth, root = depth + 1, signed(tree.nodes[root].parent)
    arcs = np.empty((depth, 2))
    for step in range(depth):
        node = tree.nodes[index]
        move = lattice.moves[tree.nodes[node.parent].level, node.move]
        row, index = depth - 1 - step if tree.sense > 0 else step, signed(node.parent)
        arcs[row, 0], arcs[row, 1] = move.length, move.turn * tree.sense
    return root, arcs


@helper
def _nearest_mark(route: ComplexPoints, mark: int, place: complex) -> int:
    for step in (3, -3):
        while 0 <= mark + step < len(route):
            if length_of(route[mark + step] - place) >= length_of(route[mark] - place):
                break
            mark += step
    return mark


@helper
def _estimate(
    guide: Guide, size: float, sense: int, mark: int, core: complex, facing: complex
) -> float:
    """The cost from a pose to the far end of the guide; negative if that is not known."""
    route, remaining, field = guide
    if field.size:
        to_goal = float(field[cell_at(field, core)])
        if sense > 0 or to_goal < 0:
            return to_goal
        return max(remaining[0] - to_goal, length_of(route[-1] - core))
    # Head for a point further along the route, at the route's own cost for each cell.
    ahead = int(1.5 * size) + 12
    target = min(mark + ahead, len(route) - 1)
    behind = max(target - ahead, 0)
    rate = (remaining[behind] - remaining[target] + 1) / (
        length_of(route[target] - route[behind]) + 1
    )
    way = route[target] - core
    distance = length_of(way)
    misalignment = length_of(way - facing * (sense * distance)) / max(distance, size)  # 0 to 2
    return remaining[target] + rate * distance + misalignment * min(size, remaining[target] / 4)


@subroutine
def _join(
    scene: RobotMap,
    steering: Steering,
    outward: Tree,
    homeward: Tree,
    first: int,
    last: int,
    curves: Arcs,
    best: NDArray[np.float64],
) -> None:
    """Keep the curve from a node of the start's tree to one of the goal's, if it is the best."""
    a, b = outward.nodes[first], homeward.nodes[last]
    yaw = FREE if homeward.any_yaw and b.parent < 0 else b.yaw
    ends = (
        GridPose(a.place, a.yaw, signed(a.direction)),
        GridPose(b.place, yaw, signed(b.direction)),
    )
    limit = best[JOIN_COST] - a.cost - b.cost - 1
    cost, row = connect(scene, steering, ends[0], ends[1], limit, curves)
    if row >= 0:
        for index in range(6):
            best[index] = curves[row, index]
        best[JOIN_COST], best[JOIN_FROM], best[JOIN_TO] = a.cost + cost + b.cost, first, last


@helper
def _back_from(nodes: NDArray[Any], index: int, distance: float) -> int:
    """An ancestor at that distance, or the root. A curve needs some length to close a gap."""
    place = nodes[index].place
    while nodes[index].parent >= 0 and length_of(nodes[index].place - place) < distance:
        index = signed(nodes[index].parent)
    return index


@lean_kernel
def grow(
    scene: RobotMap,
    steering: Steering,
    lattice: Lattice,
    guide: Guide,
    tree: Tree,
    other: Tree,
    curves: Arcs,
    best: NDArray[np.float64],
    batch: int,
) -> int:
    """Expand up to `batch` poses, for which the tree must have room. Returns how many.

    It stops early if the queue is empty, or holds nothing that is expected to beat `best`.
    """
    sense, _, nodes, queue, taken, meeting_points, state = tree
    outward, homeward = (tree, other) if sense > 0 else (other, tree)
    coarsest, expanded = len(lattice.moves) - 1, 0
    while queue.size[0] and queue.keys[0] < best[JOIN_COST] and expanded < batch:
        expected, entry = queue.keys[0], pop(queue)
        index, choice = entry >> 4, entry & 15

        # Drive the arc, unless another has reached its bin meanwhile.
        if choice != STAY:
            parent = nodes[index]
            level = signed(parent.level)
            move = lattice.moves[level, choice]
            place = parent.place + move.chord * cmath.rect(float(sense), parent.yaw)
            yaw = parent.yaw + move.turn
            key = _bin(place, yaw, level, lattice.bins_per_radian[level])
            slot = slot_of(taken, key)
            if taken[slot]:
                continue
            arc = sense * move.length, move.turn
            floor, room = drive(
                scene, parent.place, parent.yaw, np.float64(parent.room), *arc, math.inf
            )
            if floor == math.inf:
                continue
            taken[slot] = key
            node = nodes[state[NODES]]
            node.place, node.yaw, node.room, node.mark = place, yaw, room, parent.mark
            node.parent, node.move, node.direction = index, choice, direction_of(move.length)
            node.cost = parent.cost + scaled(floor, move.length)
            node.cost += effort(steering, move.length, move.turn, parent.direction)
            index, state[NODES] = state[NODES], state[NODES] + 1
        node = nodes[index]
        place, facing = node.place, cmath.rect(1.0, node.yaw)
        level = lattice.finest
        while level < coarsest and 2 << level <= node.room * lattice.bin_per_room:
            level += 1
        core = place + scene.core * facing
        node.level, node.mark = level, _nearest_mark(guide.route, signed(node.mark), core)
        expanded += 1

        # Try to reach the goal, or the other tree.
        left = _estimate(guide, steering.size, sense, node.mark, core, facing)
        if left < 0:
            left = max(expected - node.cost, 0.0) / WEIGHT
        promising = left < state[NEAREST_ESTIMATE] + 1 or not index % 8
        if left < state[NEAREST_ESTIMATE]:
            state[NEAREST], state[NEAREST_ESTIMATE] = index, int(left)
        weight = weight_at(scene, place, facing)
        # Backing up always comes nearer, so a search would give up before it had turned round.
        shot_range = ROOT_RANGE if steering.reverses and not index else SHOT_RANGE
        if promising and left < shot_range * steering.size * weight:
            first, last = (index, signed(0)) if sense > 0 else (signed(0), index)
            _join(scene, steering, outward, homeward, first, last, curves, best)
        spot = hashed(_bin(place, node.yaw, coarsest, 2.0), len(meeting_points))
        if length_of(nodes[meeting_points[spot]].place - place) > 2 << coarsest:
            meeting_points[spot] = index
        met = signed(other.meeting_points[spot])
        if met and promising and length_of(other.nodes[met].place - place) <= 2 << coarsest:
            met = _back_from(other.nodes, met, 1.5 * steering.size)
            first, last = (index, met) if sense > 0 else (met, index)
            _join(scene, steering, outward, homeward, first, last, curves, best)

        # Queue each move to a bin that is still free.
        for choice in range(MOST_MOVES):
            move = lattice.moves[level, choice]
            if not move.length and not move.turn:
                break
            onward, turned = place + move.chord * facing * sense, facing * move.rotation
            key = _bin(onward, node.yaw + move.turn, level, lattice.bins_per_radian[level])
            if taken[slot_of(taken, key)]:
                continue
            floor = abs(move.length) * (weight + weight_at(scene, onward, turned)) / 2
            cost = scaled(floor, move.length) + effort(
                steering, move.length, move.turn, node.direction
            )
            core = onward + scene.core * turned
            ahead = _estimate(guide, steering.size, sense, node.mark, core, turned)
            estimate = np.float32(node.cost + cost + WEIGHT * (ahead if ahead >= 0 else left))
            push(queue, index << 4 | choice, estimate)
    return expanded
