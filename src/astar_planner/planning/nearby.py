"""The passable cells around a point: nearest first, and which are in its sight. Units are cells."""

import math
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import kernel
from astar_planner.maps.clearance import clearance
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.grid import Cell, Cells, Point
from astar_planner.maps.inflation import INSCRIBED, LETHAL, ROUNDING, Costs
from astar_planner.maps.layers import Overlay
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget

Wanted = Callable[[Cells], Cells]  # picks some of the passable cells that it is given

NUDGE = 1e-4  # a point may touch a wall, so a line from it is judged from this far away
LARGEST_RING = 16_000  # cells, which are sorted between two looks at the clock
A_TRY = 4000  # what a caller does with one cell takes at least as long as reading this many
STRIDE = 8.0  # a line of sight is followed in pieces, so that a near wall ends the work


def rings(
    cost: Costs, point: Point, reach: float, budget: Budget, wanted: Wanted | None = None
) -> Iterator[Cells]:
    """The passable cells within `reach`, in ever larger rings so that near finds are quick."""
    inner, outer = -1.0, 16.0
    reach = min(reach, math.hypot(*cost.shape))
    while inner < reach:
        outer = min(outer, reach)
        cells = _ring(cost, *point, inner, outer)
        budget.spend(A_TRY + 64 * len(cells))
        yield wanted(cells) if wanted else cells
        inner, outer = outer, min(1.5 * outer, math.sqrt(outer**2 + LARGEST_RING / math.pi))


def outwards(
    cost: Costs, point: Point, reach: float, budget: Budget, wanted: Wanted | None = None
) -> Iterator[Cell]:
    """The passable cells within `reach`, nearest first."""
    for cells in rings(cost, point, reach, budget, wanted):
        for index in np.hypot(*(cells + 0.5 - point).T).argsort(kind="stable"):
            budget.spend(A_TRY)
            yield int(cells[index, 0]), int(cells[index, 1])


@kernel
def _ring(cost: Costs, x: float, y: float, inner: float, outer: float) -> Cells:
    """The passable cells whose centres lie beyond `inner` and within `outer` of a point."""
    height, width = cost.shape
    cells = np.empty((int(math.pi * ((outer + 1) ** 2 - max(inner - 1, 0) ** 2)) + 1, 2), np.int64)
    count = 0
    for row in range(max(int(y - outer), 0), min(int(y + outer) + 1, height)):
        dy = row + 0.5 - y
        half_chord = math.sqrt(max(outer**2 - dy**2, 0))
        hole = math.sqrt(max(max(inner, 0) ** 2 - dy**2, 0)) - 1
        column, end = max(int(x - half_chord), 0), min(int(x + half_chord) + 1, width)
        while column < end:
            dx = column + 0.5 - x
            if cost[row, column] < INSCRIBED and inner < math.hypot(dx, dy) <= outer:
                cells[count, 0], cells[count, 1], count = column, row, count + 1
            column = max(column + 1, int(x + hole)) if abs(dx) < hole else column + 1
    return cells[:count]


class Sight:
    """What lies within `reach` of a point, and a few cells more, with no obstacle between.

    A point that is in an obstacle sees out of it: out of one on the map, past everything. A lidar
    draws only the outline of a thing, so where walls or marks hide all the floor on which the robot
    fits, the point is inside one.
    """

    def __init__(
        self,
        world: Costmap,
        point: Point,
        reach: float,
        budget: Budget,
        walls_only: bool = False,
    ) -> None:
        reach += 2 * world.radius  # a corner of a room is so far from its floor
        window = Window.around(point, reach + 3, world.cost.shape)
        self._corner = np.array(window.corner)
        x, y = point[0] - window.corner[0], point[1] - window.corner[1]
        cost = world.cost[window]
        # On a border between cells, the point belongs to the freest.
        row, column = min(
            product({int(y), int(y - NUDGE)}, {int(x), int(x - NUDGE)}), key=lambda cell: cost[cell]
        )
        self._eye = x + 4 * NUDGE * (column + 0.5 - x), y + 4 * NUDGE * (row + 0.5 - y)

        walls = world.mapped(window)
        budget.spend(window.area)

        def floor_is_hidden() -> bool:
            return not any(map(len, rings(world.cost, point, reach, budget, self.visible)))

        def in_a_hollow() -> bool:
            """By the map alone: a person who stands by a wall does not make one."""
            bare = world.cost_with(world.layers.without_kind(Overlay), window, budget.spend)
            floor = rings(np.ascontiguousarray(bare), (x, y), reach, budget)
            return not any(len(self.visible(cells + self._corner)) for cells in floor)

        self._barriers = walls * np.uint8(LETHAL)
        if walls[row, column] or (floor_is_hidden() and in_a_hollow()):
            self._barriers[:] = 0
        elif not walls_only:
            zones, marked = world.kept_out(window), world.marked(window)
            if not zones[row, column]:
                self._barriers[zones] = LETHAL
            if marked.any() and not marked[row, column]:
                unmarked = self._barriers.copy()
                self._barriers[marked] = LETHAL
                if floor_is_hidden():
                    self._barriers = unmarked

    def visible(self, cells: Cells) -> Cells:
        return cells[self.shows(np.add(cells, 0.5, dtype=np.float64))]

    def shows(self, points: Points) -> NDArray[np.bool_]:
        return _in_sight(self._barriers, *self._eye, points - self._corner)


@kernel
def _in_sight(barriers: Costs, x: float, y: float, points: Points) -> NDArray[np.bool_]:
    seen = np.ones(len(points), np.bool_)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        pieces = int(math.hypot(dx, dy) / STRIDE) + 1
        for piece in range(pieces):
            ax, ay = x + dx * piece / pieces, y + dy * piece / pieces
            if clearance(barriers, ax, ay, ax + dx / pieces, ay + dy / pieces, ROUNDING) < ROUNDING:
                seen[i] = False
                break
    return seen
