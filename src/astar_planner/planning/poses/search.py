"""A search over poses: its two trees, their memory, and when to stop. Units are cells."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.base.hash_table import new_table, table_with_room
from astar_planner.base.heap import at_least, new_heap, with_room
from astar_planner.errors import PlanningError, Reason
from astar_planner.planning.budget import Budget
from astar_planner.planning.poses import tree as kernels
from astar_planner.planning.poses.arcs import GridPose, Steering, workspace
from astar_planner.planning.poses.clearance import RobotMap
from astar_planner.planning.poses.collision import Yaws
from astar_planner.planning.poses.shortcuts import ArcChain
from astar_planner.planning.poses.tree import (
    JOIN_COST,
    JOIN_FROM,
    JOIN_TO,
    MOST_MOVES,
    NEAREST,
    NODE,
    NODES,
    WEIGHT,
    Guide,
    Lattice,
    Tree,
)

Flood = Callable[[Guide], NDArray[np.float32]]

NO_ARCS = np.empty((0, 2))
NO_FIELD = np.empty((0, 0), np.float32)
FIRST_BATCH, LARGEST_BATCH = 64, 2048  # poses
# Poses tried along the grid's route before the whole map is flooded: about as long as that takes.
ALONG_ROUTE, CELLS_A_POSE = 2000, 200
THROUGH_GAPS = 100_000  # and then, if every way has a gap with less than the promised room
# In robot sizes: what setting off and arriving add to a good path, and to a hard manoeuvre.
EASY_ENDS, HARD_ENDS = 4.0, 16.0
# Poses tried for a better path since the last gain: for a fair path, and for one that costs more.
PATIENCE, LONG_PATIENCE = 400, 2000
REFINING = 8  # times the poses of a tree that ran out
GAIN = 0.98  # a path that saves less is kept, but earns no more patience


class Roots(NamedTuple):
    """The clear poses at which a path may begin, or end, and what each costs."""

    places: ComplexPoints
    yaws: Yaws
    costs: NDArray[np.float64]
    any_yaw: bool  # they are one place, whose heading is free
    direction: int = 0  # 1 if the robot had better not stop there


class Solution(NamedTuple):
    root: int  # which of the starts
    chain: ArcChain
    cost: float


class PoseSearch:
    """One trip's search."""

    def __init__(
        self,
        scene: RobotMap,
        steering: Steering,
        lattices: tuple[Lattice, Lattice],
        ends: tuple[Roots, Roots],
        budget: Budget,
    ) -> None:
        self._scene, self._steering, self._budget = scene, steering, budget
        self._lattices, self._roots = lattices, ends
        self._fine_nodes = [0.0, 0.0]  # how many of each tree's first poses take fine steps
        self._curves = workspace()
        self._kept: Solution | None = None
        self._enough = 0.0  # a path that costs no more ends the search
        self._trees: list[Tree] = []

    def find(self, guide: Guide, flood: Flood) -> Solution | None:
        """The path, or None if there is none. `flood` gives every cell's cost to the goal.

        At a limit a path that has been found is returned. Otherwise the budget raises.
        """
        try:
            self._search(guide, flood)
        except PlanningError as error:
            if error.reason is Reason.CANCELLED or not self._kept:
                raise
        return self._kept

    def exists(self, guide: Guide, flood: Flood) -> bool:
        """Whether there is any path, however costly."""
        self._enough = math.inf
        return self.find(guide, flood) is not None

    def nearest(self) -> Solution:
        """After a limit: the way to the pose that came nearest to the goal."""
        return self._found(int(self._trees[0].state[NEAREST]), NO_ARCS, math.inf)

    def _search(self, guide: Guide, flood: Flood) -> None:
        fair = max(WEIGHT * guide.remaining[0] + HARD_ENDS * self._steering.size, self._enough)
        self._run(guide, ALONG_ROUTE + self._scene.cost.size // CELLS_A_POSE + 8 * len(guide.route))
        if self._kept.cost <= fair if self._kept else self.exhausted():
            return
        # The route may lead through a gap that the core passes and the body does not.
        field = flood(guide)
        least = float(field[int(guide.route[0].imag), int(guide.route[0].real)])
        if least >= 0:
            scaled = guide.remaining * (least / max(guide.remaining[0], 1.0))
            self._run(Guide(guide.route, scaled, field), math.inf)
        elif not self._kept:
            self._fine_nodes = [math.inf, math.inf]
            self._run(guide, THROUGH_GAPS)

    def dead_end(self) -> GridPose:
        """After a failure: where the tree that ran out came nearest to the other end."""
        tree = self._trees[bool(self._trees[0].queue.size[0])]
        node = tree.nodes[tree.state[NEAREST]]
        return GridPose(complex(node["place"]), float(node["yaw"]))

    def _run(self, guide: Guide, most: float) -> None:
        self._trees = [self._planted(0), self._planted(1)]
        homeward = guide.route[::-1].copy(), guide.remaining[0] - guide.remaining[::-1]
        guides = guide, Guide(*homeward, guide.field)
        best = np.full(9, math.inf)
        good = WEIGHT * guide.remaining[0] + EASY_ENDS * self._steering.size
        fair = good + (HARD_ENDS - EASY_ENDS) * self._steering.size
        spent, last_gain = 0, math.inf
        if self._kept:  # a new run first has to cover the route
            best[JOIN_COST] = last_gain = self._kept.cost
            most = self._patience(fair) + 8 * len(guide.route)
        while spent < most:
            batch = min(FIRST_BATCH + spent // 4, LARGEST_BATCH)
            # Most trips need little of the goal's tree; the hard ones need as much as of the other.
            share = batch if spent > PATIENCE + len(guide.route) else batch // 8
            spent += self._grow(1, guides[1], best, share)
            spent += (expanded := self._grow(0, guide, best, batch))
            self._keep(best)
            if not self._kept:
                if self.exhausted() and not self._refine():
                    break
            elif self._kept.cost <= max(good, self._enough) or not expanded:
                break
            elif self._kept.cost < GAIN * last_gain:
                most, last_gain = spent + self._patience(fair), self._kept.cost

    def _refine(self) -> bool:
        """Plant a tree that has run out again, with fine steps for longer, unless all were fine.

        Most run out at once, in a tight spot, and can stride as soon as they have left it.
        """
        for side, tree in enumerate(self._trees):
            if not tree.queue.size[0]:
                if tree.state[NODES] <= self._fine_nodes[side]:
                    return False
                self._fine_nodes[side] = REFINING * (int(tree.state[NODES]) + FIRST_BATCH // 2)
                self._trees[side] = self._planted(side)
        return True

    def _patience(self, fair: float) -> float:
        """The worse the path, the longer it pays to look for another."""
        excess = self._kept.cost / fair if self._kept else math.inf
        return PATIENCE if excess <= 1 else LONG_PATIENCE * min(excess, 2)

    def _keep(self, best: NDArray[np.float64]) -> None:
        if best[JOIN_COST] < (self._kept.cost if self._kept else math.inf):
            _, last = kernels.branch(self._lattices[0], self._trees[1], int(best[JOIN_TO]))
            arcs = np.concatenate([best[:6].reshape(3, 2), last])
            self._kept = self._found(int(best[JOIN_FROM]), arcs, best[JOIN_COST])

    def exhausted(self) -> bool:
        """Whether either tree has reached all that it can."""
        return not all(tree.queue.size[0] for tree in self._trees)

    def _found(self, node: int, onward: NDArray[np.float64], cost: float) -> Solution:
        root, arcs = kernels.branch(self._lattices[0], self._trees[0], node)
        arcs = np.concatenate([arcs, onward])
        pose = complex(self._roots[0].places[root]), float(self._roots[0].yaws[root])
        return Solution(root, ArcChain(*pose, arcs[arcs.any(axis=1)]), cost)

    def _planted(self, side: int) -> Tree:
        roots = self._roots[side]
        size = len(roots.places) + 1024
        tree = Tree(
            -1 if side else 1,
            roots.any_yaw,
            np.empty(size, NODE),
            new_heap(4 * size, np.float32),
            new_table(size),
            np.zeros(1 << 14, np.int32),
            np.zeros(3, np.int64),
        )
        kernels.plant(self._scene, tree, roots.places, roots.yaws, roots.costs, roots.direction)
        return tree

    def _grow(self, side: int, guide: Guide, best: NDArray[np.float64], batch: int) -> int:
        batch = min(batch, self._budget.next_batch()[1])
        tree = self._trees[side] = _with_room(self._trees[side], batch)
        lattice = self._lattices[int(tree.state[NODES] <= self._fine_nodes[side])]
        fixed = self._scene, self._steering, lattice, guide
        expanded = kernels.grow(*fixed, tree, self._trees[1 - side], self._curves, best, batch)
        self._budget.expansions += expanded
        return expanded


def _with_room(tree: Tree, batch: int) -> Tree:
    nodes = int(tree.state[NODES]) + batch
    return tree._replace(
        nodes=at_least(tree.nodes, nodes),
        queue=with_room(tree.queue, batch * MOST_MOVES),
        taken=table_with_room(tree.taken, nodes),
    )
